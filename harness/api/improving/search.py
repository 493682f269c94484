"""From a labelled run to a better judge, or to the news that none was found."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from harness.api.assembly import load_run
from harness.api.improving import lessons, refitting, saving
from harness.api.improving.choosing import Baseline, Proposal, Tried, best_of, confirm, try_on_dev
from harness.api.improving.lessons import LabelledItems, RuleWriter
from harness.api.improving.result import Improvement, ImprovementPlan
from harness.api.improving.trial_runs import TEST, TrialRuns, TrialStopped
from harness.api.judge import Judge
from harness.api.judge_settings import model_name
from harness.errors import InputError
from harness.grading.budget import Budget
from harness.grading.credentials import provider_of
from harness.grading.definition import Definition
from harness.grading.dry_run import DryRun
from harness.grading.listing import price_of
from harness.inputs.settings import Settings
from harness.runs.as_verdicts import run_verdicts
from harness.runs.folder import Run, as_run
from harness.stats.cascade_cut import calibration_size
from harness.verdicts.findings import DEV_LABELS, ENOUGH_LABELS
from harness.verdicts.seen import instructions_of, seen_ids
from harness.verdicts.table import Verdicts

Rows = dict[str, dict[str, Any]]
STAND_IN_RULE = "This stands in for a rule that is yet to be written, and is about as long as one."


@overload
def improve(
    run: Run | str | Path, *, dry_run: Literal[True], **options: Any
) -> ImprovementPlan: ...
@overload
def improve(run: Run | str | Path, **options: Any) -> Improvement: ...
def improve(  # type: ignore[misc]
    run: Run | str | Path,
    *,
    models: str | Sequence[str] = (),
    max_cost: float | None = None,
    dry_run: bool = False,
    settings: str | Path | None = None,
    progress: bool = True,
) -> Improvement | ImprovementPlan:
    """Try changes to a run's judge on its dev labels, and confirm the best on its test labels.

    A confirmed gain is written to a new folder in judges/. The same call resumes.

    Args:
        run: A run with dev and test labels, or its folder.
        models: Other models to try with the same prompt and rubric, as `--try` names them.
            A settings file names a model, and gives its price, address and parameters.
        max_cost: The most to spend in all, in US dollars.
        dry_run: Call nothing, and say what it would take.
        settings: The file that says how to reach the judge. By default, judge.yaml.
        progress: Whether to show progress on standard error.
    """
    run = as_run(run)
    items = LabelledItems(run, _baseline(run))
    trials = TrialRuns(run, Budget(max_cost), progress)
    old = Judge.from_run(run, settings).definition(run.manifest.judge.kind)
    names = dict.fromkeys(map(model_name, [models] if isinstance(models, str) else models))
    others = [_with_model(old, name) for name in names if name != old.model]
    for other in others:
        if max_cost is not None and price_of(other) is None:
            raise InputError(
                f"--max-cost needs the price of {other.model}, which is unknown. Put its `model` "
                "and `price: {input: 1, output: 4}` (dollars a million tokens) in a settings file, "
                "and give that: --try other.yaml"
            )
    return (_plan if dry_run else _search)(items, trials, old, others)


def _baseline(run: Run) -> Baseline:
    baseline = Baseline.of(load_run(run, with_record=False))
    label = f"judge label {shlex.quote(run.folder.as_posix())}"
    draw_test = f"{label} -n {ENOUGH_LABELS}"
    if not baseline.dev:
        raise InputError(
            f"{run.folder} has no dev labels to learn from, and test labels must stay unseen. "
            f"Draw some with: {label} -n {DEV_LABELS} --split dev"
        )
    if not baseline.test:
        raise InputError(
            f"{run.folder} has no test labels to confirm a gain on. Draw some with: {draw_test}"
        )
    if baseline.unusable:
        raise InputError(f"{baseline.unusable} Draw them with: {draw_test}")
    return baseline


def _with_model(old: Definition, tried: str) -> Definition:
    """`tried` is a model's id, or a settings file that names one."""
    shared: dict[str, Any] = {"rubric": old.rubric, "prompt": old.prompt}
    if old.mode != "reasons":  # the prompt asks for no reasons
        shared["mode"] = "decision"
    if tried.endswith((".yaml", ".yml")):
        if not Settings.from_file(tried).model:
            raise InputError(
                f"{tried} names no model to try. Add a line such as `model: {old.model}`."
            )
        judge = Judge.from_file(tried, **shared)
    else:
        judge = Judge(tried, timeout=old.timeout, **shared, **_reach(old, tried))
    new = judge.definition(old.kind)
    if old.first and not new.first and old.first.model != new.model:
        return replace(new, first=old.first, match=old.match)
    return new


def _reach(old: Definition, model: str) -> dict[str, Any]:
    """An address, a key or a parameter is meant for one provider, and goes to no other."""
    if provider_of(model) != provider_of(old.model):
        return {}
    return {name: getattr(old, name) for name in ("params", "api_base", "concurrency")}


def _changes(
    items: LabelledItems, old: Definition, others: list[Definition], write: RuleWriter
) -> list[Proposal[Definition]]:
    """A tie goes to the earlier one, so those that cost nothing to use come first."""
    if not items.baseline.mistakes:
        return []
    changes: list[Proposal[Definition]] = []
    if old.kind == "single" and old.mode != "reasons":
        changes.append(
            Proposal("threshold", partial(refitting.with_refitted_thresholds, old, items))
        )
    if old.kind == "single":
        changes.append(Proposal("pass mark", partial(refitting.with_refitted_marks, old, items)))
    changes += [Proposal(other.model, partial(_as_it_is, other)) for other in others]
    if old.mode != "decision model" and not old.prompt.variables.isdisjoint({"rules", "rubric"}):
        changes.append(Proposal("rules", partial(lessons.taught_by_rules, old, items, write)))
    return [*changes, Proposal("examples", partial(lessons.taught_by_examples, old, items))]


def _as_it_is(definition: Definition, _ids: list[str]) -> Definition:
    return definition


def _unseen(definition: Definition, rows: Rows) -> Rows:
    """No judge is asked about an item that its prompt holds."""
    seen = seen_ids(instructions_of(definition.prompt.text, definition.rubric), rows)
    return {item_id: row for item_id, row in rows.items() if item_id not in seen}


def _for_cut(items: LabelledItems, definition: Definition) -> Rows:
    """The random items on which a cascade sets its cut. Any change to it may move the cut."""
    if not definition.match:
        return {}
    size = calibration_size(definition.match)
    spare = _unseen(definition, items.first_graded(size + len(items.baseline.labels)))
    return dict(islice(spare.items(), size))


def _to_grade(items: LabelledItems, definition: Definition, ids: list[str]) -> list[dict[str, Any]]:
    """What it takes for these items to be graded as they would be in use."""
    rows = _unseen(definition, items.rows(ids))
    return list((_for_cut(items, definition) | rows).values()) if rows else []


def _on_test(trial: Run, test: list[str], name: str) -> Verdicts:
    """The trial without the items that only set a cut, or their cost."""
    verdicts = run_verdicts(trial)
    is_tested = verdicts.frame["id"].isin(test).to_numpy()
    entries = trial.index.entries(np.flatnonzero(is_tested))
    cost = sum(reply.cost or 0.0 for _, replies in entries for reply in replies if reply)
    frame = verdicts.frame[is_tested].reset_index(drop=True)
    if is_tested.all():
        return replace(verdicts, name=name)
    return replace(verdicts, name=name, frame=frame, cost=verdicts.cost and cost)


def _search(
    items: LabelledItems, trials: TrialRuns, old: Definition, others: list[Definition]
) -> Improvement:
    baseline = items.baseline
    tried: list[Tried] = []

    def result(**found: Any) -> Improvement:
        return Improvement(
            tried=tried,
            dev_labels=len(baseline.dev),
            test_labels=len(baseline.test),
            spent=None if trials.budget.unpriced else round(trials.budget.spent, 8),
            **found,
        )

    def write(writer: Definition, item: dict[str, Any]) -> list[str]:
        ((_, (reply,)),) = trials.grade(writer, [item], "rules").index.entries([0])
        if not (reply and reply.said and reply.reasons):
            return []
        return [rule for name, rule in reply.reasons.items() if reply.said[name] == "yes"]

    def grade(candidate: Definition, ids: list[str]) -> "pd.Series[float]":
        if not (rows := _to_grade(items, candidate, ids)):
            return pd.Series(np.empty(0))
        verdicts = run_verdicts(trials.grade(candidate, rows, "dev")).frame.set_index("id")["judge"]
        return verdicts[verdicts.index.isin(ids)]

    changes = {change.name: change for change in _changes(items, old, others, write)}
    try:
        for change in changes.values():
            tried += filter(None, [try_on_dev(baseline, change, grade)])
        best = best_of(tried)
        new = changes[best.name].learn(baseline.dev) if best else None
        if not best or not new or not (rows := _to_grade(items, new, baseline.test)):
            return result(chosen=best and best.name)
        trial = trials.grade(new, rows, TEST)
    except TrialStopped as stop:
        return result(stopped=str(stop))
    verdicts = _on_test(trial, baseline.test, f"The new judge ({best.name})")
    if verdicts.frame["judge"].isna().all():
        return result(stopped=f"The new judge ({best.name}) gave no verdict on any test item.")

    comparison = confirm(baseline, verdicts, len(tried), trials.turn_of(trial))
    (entry,) = comparison.comparisons
    found = result(chosen=best.name, comparison=entry, _whole_comparison=comparison)
    if entry.verdict != "better":
        return found
    notes = [
        f"The new settings leave out {name}, which may hold a key. Give it as you did before."
        for name in saving.withheld_settings(new)
    ]
    return replace(found, judge=saving.save_judge(items.run.workspace, new), notes=notes)


def _without(whole: DryRun, part: DryRun) -> DryRun:
    """The calls and the cost that are left."""
    cost = whole.cost
    if cost and part.cost:
        cost = max(cost[0] - part.cost[0], 0.0), max(cost[1] - part.cost[1], 0.0)
    return replace(whole, calls=max(whole.calls - part.calls, 0), cost=cost)


def _plan(
    items: LabelledItems, trials: TrialRuns, old: Definition, others: list[Definition]
) -> ImprovementPlan:
    baseline = items.baseline
    steps: list[DryRun] = []
    with_cut: set[str] = set()

    def estimate(judge: Definition, ids: list[str], purpose: str) -> list[DryRun]:
        """A cascade pays once for the items that set its cut. The cache then has them."""
        if not (rows := _to_grade(items, judge, ids)):
            return []
        whole = trials.estimate(judge, rows, purpose)
        if judge.match and judge.fingerprint in with_cut:
            for_cut = list(_for_cut(items, judge).values())
            return [_without(whole, trials.estimate(judge, for_cut, purpose))]
        with_cut.add(judge.fingerprint)
        return [whole]

    def write(writer: Definition, item: dict[str, Any]) -> list[str]:
        steps.append(trials.estimate(writer, [item], "rules"))
        return [f"{STAND_IN_RULE} {number}" for number in range(lessons.MOST_RULES)]

    def grade(candidate: Definition, ids: list[str]) -> "pd.Series[float]":
        steps.extend(estimate(candidate, ids, "dev"))
        return pd.Series(np.empty(0))

    changes = _changes(items, old, others, write)
    changes = [change for change in changes if try_on_dev(baseline, change, grade)]
    finalists = filter(None, [change.learn(baseline.dev) for change in changes])
    tests = [step for each in finalists for step in estimate(each, baseline.test, TEST)]
    cost = None
    if all(each.cost for each in (*steps, *tests)):
        low = sum(each.cost[0] for each in steps if each.cost)
        high = sum(each.cost[1] for each in steps if each.cost)
        cost = low, high + max((each.cost[1] for each in tests if each.cost), default=0.0)
    return ImprovementPlan(
        changes=[change.name for change in changes],
        dev_labels=len(baseline.dev),
        test_labels=len(baseline.test),
        calls=sum(each.calls for each in steps) + max((each.calls for each in tests), default=0),
        cost=cost,
    )
