"""Probes a run: plans the calls, makes them, and stores what they show."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from harness.api.judge import Judge
from harness.api.sources import VerdictSource, load_source
from harness.calibration import same_model, self_preference
from harness.errors import InputError
from harness.grading.budget import Budget
from harness.grading.calls import Call
from harness.grading.definition import Definition
from harness.grading.dry_run import DryRun, estimate
from harness.grading.replies import GRADED
from harness.probes import catalog, saved_results
from harness.probes.analysis import analyse
from harness.probes.catalog import SELF_PREFERENCE, Chosen
from harness.probes.probe_log import ProbeLog
from harness.probes.result import Probed
from harness.probes.selection import SAMPLE
from harness.probes.subjects import Subject, make_plan
from harness.render.text import count
from harness.runs.cascade_summary import cut_of
from harness.runs.folder import Run, as_run, locked
from harness.runs.grader import Grader
from harness.validation.records import changed_at
from harness.verdicts.findings import Experiment
from harness.verdicts.table import Verdicts

_NEEDS = {
    catalog.QUESTION_ORDER: "it needs single answers and two or more questions",
    catalog.RECORD_ORDER: (
        "it needs single answers whose `context` is a list of records, not cited by number"
    ),
    SELF_PREFERENCE: "no `model`, `model_a` or `model_b` column names the judge's model",
}


def probe(
    run: Run | str | Path,
    *,
    probes: Iterable[Chosen] | Chosen | None = None,
    sample: int = SAMPLE,
    seed: int | None = None,
    max_cost: float | None = None,
    second: VerdictSource | None = None,
    concurrency: int | None = None,
    settings: str | Path | None = None,
    api_base: str | None = None,
    progress: bool = True,
) -> Probed:
    """Run experiments on the judge of a run, and add the results to its card.

    The same call resumes.

    Args:
        run: A run, or its folder.
        probes: Built-in names and your own `Probe`s. By default, every built-in one that applies.
        sample: How many of the run's items to probe.
        seed: Decides which items those are. By default, the run's.
        max_cost: The most to spend on all the probes together, in US dollars.
        second: Another judge's verdicts on the same items, for self-preference.
        concurrency: The most calls in flight.
        settings: The file that says how to reach the judge. By default, judge.yaml.
        api_base: The judge's address, if it has moved since the run.
        progress: Whether to show progress on standard error.
    """
    folder = as_run(run).folder
    with locked(folder):
        run = Run(folder)  # the caller's may be from before the run was last written
        definition = _definition(run, settings, concurrency, api_base)
        chosen, subjects_of = _prepare(run, probes, sample, seed)
        subjects = subjects_of(definition)
        cut = cut_of(folder)
        since = changed_at(run.workspace, definition.fingerprint)
        log = ProbeLog(saved_results.replies_path(run), subjects, since)
        verdicts = load_source(run)
        rival = None if second is None else _second_judge(second, verdicts)
        if subjects:
            _announce(subjects, log, cut)
        grader = Grader(
            run.workspace, definition, changed_at, budget=Budget(max_cost), progress=progress
        )
        try:
            # Item by item, so that a ceiling leaves every probe the same sample.
            with grader, closing(log):
                grader.experiment(
                    lambda judge: [each.calls for each in subjects_of(judge)], log, "Probing", cut
                )
        finally:
            run.record_spend()
        found = {
            name: _self_preference(verdicts, rival)
            if name == SELF_PREFERENCE
            else analyse(each, subjects, log.replies, run.rubric, verdicts)
            for name, each in chosen.items()
        }
        if (own := found.get(SELF_PREFERENCE)) and not own.finding.score:
            earlier = {each.name: each for each in saved_results.load_experiments(run, since)}
            found[SELF_PREFERENCE] = earlier.get(SELF_PREFERENCE, own)
        experiments = [experiment for experiment in found.values() if experiment]
        # What needs no second judge, the card works out afresh from the labels that it then has.
        derived = _self_preference(verdicts, None)
        saved_results.save_experiments(run, (each for each in experiments if each != derived))
    graded = {call_id for call_id, reply in log.replies.items() if reply.status == GRADED}
    return Probed(
        run=folder.name,
        judge_model=definition.model,
        items=len(subjects),
        experiments=experiments,
        skipped={name: _why_not(name, subjects) for name in found if not found[name]},
        calls=len(log.replies) - log.reused + grader.passed_over,
        reused=log.reused,
        failed=sum(any(call.call_id not in graded for call in each.calls) for each in subjects),
        failures=dict(Counter(r.status for r in log.replies.values() if r.status != GRADED)),
        stopped=grader.stopped,
    )


def dry_run(
    run: Run | str | Path,
    *,
    probes: Iterable[Chosen] | Chosen | None = None,
    sample: int = SAMPLE,
    seed: int | None = None,
    settings: str | Path | None = None,
    api_base: str | None = None,
) -> DryRun:
    """Say what `probe` would take. Nothing is called or stored."""
    run = as_run(run)
    definition = _definition(run, settings, None, api_base)
    _, subjects_of = _prepare(run, probes, sample, seed)
    subjects = subjects_of(definition)
    if not subjects:
        raise InputError(f"These probes would make no call on {run.folder}. Leave out --dry-run.")
    since = changed_at(run.workspace, definition.fingerprint)
    log = ProbeLog(saved_results.replies_path(run), subjects, since)
    todo = list(log.lacking([subject.calls for subject in subjects]))

    def estimate_for(judge: Definition, calls: list[list[Call]]) -> DryRun:
        return estimate(run.workspace, judge, subjects[0].calls[0], len(subjects), calls)

    planned = estimate_for(definition, todo)
    if (first := definition.first) and cut_of(run.folder) < math.inf:
        lacking = {(call.id, call.variant) for calls in todo for call in calls}
        calls = (call for subject in subjects_of(first) for call in subject.calls)
        cheap = estimate_for(
            first, [[each] for each in calls if (each.id, each.variant) in lacking]
        )
        planned = planned.after(cheap, estimate_for(definition, []))
    return replace(planned, cached=log.reused)


def _definition(
    run: Run, settings: str | Path | None, concurrency: int | None, api_base: str | None
) -> Definition:
    judge = Judge.from_run(run, settings, concurrency=concurrency, api_base=api_base)
    return judge.definition(run.manifest.judge.kind)


def _prepare(
    run: Run, probes: Iterable[Chosen] | Chosen | None, sample: int, seed: int | None
) -> tuple[dict[str, Chosen], Callable[[Definition], list[Subject]]]:
    """The probes, and what they ask of a judge. A cascade's two get the same items."""
    if sample < 1:
        raise InputError("--sample must be at least 1.")
    chosen = catalog.choose(probes, run.manifest.judge.kind)
    order = run.manifest.seed if seed is None else seed
    plans: dict[str, list[Subject]] = {}

    def subjects_of(judge: Definition) -> list[Subject]:
        if judge.fingerprint not in plans:
            plans[judge.fingerprint] = make_plan(run, judge, chosen, sample, order)
        return plans[judge.fingerprint]

    return chosen, subjects_of


def _announce(subjects: list[Subject], log: ProbeLog, cut: float) -> None:
    lacking = sum(len(subject.calls) for subject in subjects) - log.reused
    calls = count(lacking, "call")
    if lacking and cut < math.inf:
        calls += " to the first judge, and one more for each that it is unsure of"
    more = f" {log.reused:,} more were made earlier." if log.reused else ""
    logging.getLogger("harness").info(
        "Probing %s takes %s.%s", count(len(subjects), "item"), calls, more
    )


def _second_judge(source: VerdictSource, verdicts: Verdicts) -> Verdicts:
    second = load_source(source)
    # A run knows what it graded, and another system's answer may have the same id.
    keys = ["id", "content"] if second.folder else ["id"]
    second = replace(second, frame=second.frame.merge(verdicts.frame[keys], on=keys))
    if second.kind != verdicts.kind or second.frame.empty:
        raise InputError(
            f"{second.name} has none of the items of {verdicts.name}. "
            "Give --second another judge's verdicts on the same items, with the same ids."
        )
    if same_model(second.judge_model or "", verdicts.judge_model or ""):
        raise InputError(
            f"{second.name} was graded by the same model, which would share its preference. "
            "Give --second the verdicts of another model."
        )
    return second


def _self_preference(verdicts: Verdicts, second: Verdicts | None) -> Experiment | None:
    finding = self_preference(verdicts, second)
    return (
        Experiment(SELF_PREFERENCE, catalog.title_of(SELF_PREFERENCE), finding) if finding else None
    )


def _why_not(name: str, subjects: list[Subject]) -> str:
    if name == catalog.POSITION or any(name in subject.variants for subject in subjects):
        return "no item has its verdicts yet"
    return _NEEDS.get(name, "it changed none of the sampled answers")
