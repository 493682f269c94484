"""Rank the models that pairs set against each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.calibration import choose_evidence
from harness.calibration.slices import spelled_alike
from harness.comparison.matching import some
from harness.comparison.ranking.entrants import opinion_warning, question_codes
from harness.comparison.ranking.standings import CASCADE_NOTE, Ranking, Standing
from harness.comparison.readings import FEWEST_LABELS, Reading, picking_warnings
from harness.errors import InputError
from harness.render.text import count
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Codes
from harness.stats.bradley_terry import Strengths, at_stake, bradley_terry
from harness.stats.tally import Tally, count_items, share_estimate
from harness.verdicts.table import Sampled, Verdicts

MODELS = ["model_a", "model_b"]
MEANING = (
    "A win rate is the chance of beating another of these models, picked at random, by a "
    "Bradley-Terry fit. A tie counts half."
)


def rank_pairs(sources: Sequence[Verdicts], sampled: Sampled | None) -> Ranking:
    written = pd.concat([_models(source) for source in sources]).to_numpy(dtype=object)
    models = spelled_alike(pd.Series(written.ravel())).to_numpy().reshape(written.shape)
    readings = [Reading.of_verdicts(choose_evidence(each, None, sampled)) for each in sources]
    judge = np.concatenate([reading.judge for reading in readings])
    used = ~np.isnan(judge) & (models[:, 0] != models[:, 1])
    if not used.any():
        raise InputError("No pair of two different models has a verdict, so none can be ranked.")
    codes, names = pd.factorize(models[used].ravel())
    if lacking := [
        name for name in pd.unique(models[np.isnan(judge)].ravel()) if name not in names
    ]:
        raise InputError(
            f"There are no verdicts for {some(lacking)}, so the models cannot be ranked. "
            "Grade those pairs again."
        )
    sides = codes.reshape(-1, 2)
    questions = np.concatenate(question_codes(sources))[used]
    labelled = np.concatenate([~np.isnan(reading.human) for reading in readings])[used]
    games = np.bincount(codes)
    items = _item_codes(readings)[used]
    plays = [(sides == model).any(axis=1) for model in range(len(names))]
    labels = np.array([count_items(rows & labelled, items) for rows in plays])
    distinct = np.array([count_items(rows, items) for rows in plays])

    observed = best = _fitted(sides, Tally.observed(judge[used], copies=items), questions)
    tallies = list(filter(None, (reading.corrected() for reading in readings)))
    # Every strength leans on all the others, so either all are corrected or none is.
    enough = (labels >= np.minimum(distinct, FEWEST_LABELS)).all()
    corrected = bool(enough and len(tallies) == len(readings))
    if corrected:
        values = np.concatenate([tally.values for tally in tallies])[used]
        unseen = sum(tally.unseen * (len(tally.values) / len(judge)) ** 2 for tally in tallies)
        best = _fitted(sides, Tally(values, unseen, count_items(labelled, items)), questions)
    # No model may lead on failed calls, or on dropped answers, that would have been its losses.
    dropped = np.concatenate([np.full(len(each.frame), each.dropped) for each in sources])
    unknown = np.isnan(judge) + dropped
    rivals = models[:, 0] != models[:, 1]
    all_sides = pd.Index(names).get_indexer(pd.Index(models[rivals].ravel())).reshape(-1, 2)
    doubted = np.zeros(len(judge))
    if not corrected:
        leeways = np.concatenate([np.full(len(r.judge), max(r.leeway)) for r in readings])
        # Every verdict that a first judge got wrong may be in the pairs of one model.
        doubted[used] = np.minimum(leeways[used].sum() / games[sides].min(axis=1), 1)
    falls, rises = at_stake(best, all_sides, 1.0 * used[rivals], unknown[rivals], doubted[rivals])
    ranges = best.win_rates.rank_ranges(falls=falls, rises=rises)
    standings = [
        Standing(
            name=str(names[model]),
            estimate=_win_rate(best, model, games[model]),
            best_rank=best_rank,
            worst_rank=worst_rank,
            corrected=corrected,
            observed=_win_rate(observed, model, games[model]),
            items=int(games[model]),
            labels=int(labels[model]) * corrected,
            strength=float(best.log_odds[model]),
        )
        for model, (best_rank, worst_rank) in enumerate(ranges)
    ]
    standings.sort(key=lambda standing: -standing.estimate.value)
    notes = [MEANING]
    if left_out := int((~used).sum()):
        notes.append(f"Left out: {count(left_out, 'pair')} with no verdict, or of one model.")
    if unknown[rivals].any():
        notes.append("A lead counts only if it would outlast any outcome of the missing pairs.")
    if doubted.any():
        notes.append(CASCADE_NOTE)
    warnings = [*opinion_warning(standings), *picking_warnings(sources, readings)]
    return Ranking(measure="win rate", systems=standings, warnings=warnings, notes=notes)


def _models(source: Verdicts) -> pd.DataFrame:
    models = source.frame.reindex(columns=MODELS)
    unnamed = source.frame["id"][models.isna().any(axis=1)]
    if len(unnamed):
        raise InputError(
            f"{source.name}, id {unnamed.iloc[0]}: the pair does not say which models wrote its "
            "answers. Add the columns model_a and model_b, or name yours with --map."
        )
    return models


def _item_codes(readings: Sequence[Reading]) -> Codes:
    """One code for the copies of a pair within a source."""
    own = [np.arange(len(r.judge)) if r.copies is None else r.copies for r in readings]
    return np.concatenate([codes * len(own) + place for place, codes in enumerate(own)])


def _fitted(sides: Codes, outcomes: Tally, questions: Codes) -> Strengths:
    try:
        return bradley_terry(sides[:, 0], sides[:, 1], outcomes, questions)
    except NoEstimate as reason:
        raise InputError(f"There is no one order, as {reason}. Add pairs that join them.") from None


def _win_rate(strengths: Strengths, model: int, games: int) -> Estimate:
    rates = strengths.win_rates
    variance = rates.covariance[model, model]
    return share_estimate(rates.values[model], variance, games, "Bradley-Terry")
