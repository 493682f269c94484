"""Rank systems by their single answers: by pass rate, or by mean score without a pass mark."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.calibration import choose_evidence
from harness.comparison.matching import some
from harness.comparison.ranking.entrants import opinion_warning, question_codes, shares_left_out
from harness.comparison.ranking.standings import CASCADE_NOTE, Ranking, Standing
from harness.comparison.readings import Reading, picking_warnings
from harness.render.charts import Unit
from harness.render.text import count, with_interval
from harness.stats import Estimate
from harness.stats.arrays import Codes, Floats
from harness.stats.ranks import Joint, chance_of_all
from harness.stats.tally import Tally
from harness.verdicts.table import Sampled, Verdicts


def rank_answers(systems: Sequence[Verdicts], sampled: Sampled | None) -> Ranking:
    readings = [Reading.of_verdicts(choose_evidence(each, None, sampled)) for each in systems]
    questions = question_codes(systems)
    corrected = [reading.corrected() for reading in readings]
    # The judge's errors would stay in some figures only, so either all are corrected or none is.
    tallies = list(filter(None, corrected))
    leeways = np.zeros((len(readings), 2))
    if len(tallies) < len(readings):
        tallies = [reading.observed() for reading in readings]
        leeways = np.array([reading.leeway for reading in readings])
    falls, rises = leeways.T
    joint = Joint.of(tallies, questions)
    # No system may win by leaving out the questions that it would have failed.
    left_out = joint.values * shares_left_out(systems, questions)
    ranges = joint.rank_ranges(falls=falls + left_out, rises=rises)
    k = None if readings[0].scale else _samples_of_a_question(systems, questions)
    standings = []
    for system, reading, tally, codes, (best, worst) in zip(
        systems, readings, tallies, questions, ranges, strict=True
    ):
        groups = _groups(codes)
        standing = Standing(
            name=system.name,
            estimate=reading.estimate(tally, groups),
            best_rank=best,
            worst_rank=worst,
            corrected=tally.labels > 0,
            observed=reading.estimate(reading.observed(), groups),
            items=len(codes),
            labels=tally.labels,
        )
        standings.append(_with_repeats(standing, reading.judge, codes, k) if k else standing)
    standings.sort(key=lambda standing: -standing.estimate.value)
    by_labels = {
        system.name: reading.estimate(tally, _groups(codes)) if tally else None
        for system, reading, tally, codes in zip(
            systems, readings, corrected, questions, strict=True
        )
    }
    unit: Unit = "number" if readings[0].scale else "rate"
    return Ranking(
        measure="mean score" if readings[0].scale else "pass rate",
        systems=standings,
        k=k,
        warnings=[
            *opinion_warning(standings),
            *picking_warnings(systems, readings),
            *_unused_labels(by_labels, unit),
        ],
        notes=[*_notes(systems, questions, k), *[CASCADE_NOTE] * bool(leeways.any())],
    )


def _groups(questions: Codes) -> Codes | None:
    return questions if np.bincount(questions).max() > 1 else None


def _unused_labels(by_labels: Mapping[str, Estimate | None], unit: Unit) -> Iterator[str]:
    lacking = [name for name, estimate in by_labels.items() if not estimate]
    known = [f"{name} at {with_interval(each, unit)}" for name, each in by_labels.items() if each]
    if lacking and known:
        yield (
            f"Labels put {', '.join(known)}. The order cannot use them until there are labels for "
            f"{some(lacking)} too."
        )


def _samples_of_a_question(systems: Sequence[Verdicts], questions: Sequence[Codes]) -> int | None:
    """How many every system has of most questions. None if a group is not one question."""
    sizes = []
    for system, codes in zip(systems, questions, strict=True):
        frame = system.frame
        if "question" in frame and frame["question"].groupby(codes).nunique().max() > 1:
            return None
        graded = codes[frame["judge"].notna()]
        sizes.append(int(pd.Series(graded).value_counts().quantile(0.5, interpolation="lower")))
    return min(sizes) if min(sizes) > 1 else None


def _with_repeats(standing: Standing, judge: Floats, questions: Codes, k: int) -> Standing:
    counts = pd.Series(judge).groupby(questions).agg(["sum", "count"])
    passes, samples = counts[counts["count"] >= k].to_numpy(dtype=float).T
    return replace(
        standing,
        pass_at_k=Tally.observed(1 - chance_of_all(samples - passes, samples, k)).estimate(),
        pass_all_k=Tally.observed(chance_of_all(passes, samples, k)).estimate(),
    )


def _notes(systems: Sequence[Verdicts], questions: Sequence[Codes], k: int | None) -> Iterator[str]:
    if k:
        yield (
            f"pass@{k} is how often any of {k} samples of a question passes, and pass^{k} how "
            "often all do. Both are the judge's opinion."
        )
    if failed := sum(int(system.frame["judge"].isna().sum()) for system in systems):
        yield f"The intervals are wider for {count(failed, 'item')} with no verdict."
    answered_by = np.bincount(np.concatenate([np.unique(codes) for codes in questions]))
    if ((answered_by > 0) & (answered_by < len(systems))).any():
        yield (
            "The systems did not all answer the same questions. One that lacks some of the "
            "others' must lead even if it failed them all. Systems with other questions altogether "
            "are in a fair order only if those are equally hard."
        )
