"""The unattended check: ask the judge again about a few labelled items, past the cache."""

import time
from pathlib import Path

import numpy as np

from harness import stats
from harness.grading import scoring
from harness.grading.calls import Call, CallMaker, turn
from harness.grading.grader import Grader
from harness.grading.replies import Reply
from harness.labels.store import OVERALL, wordings
from harness.stats.arrays import Floats
from harness.stats.drift import repeat_change, repeat_sample
from harness.validation import labelled_set
from harness.validation.records import CHECKS, Check, Record
from harness.verdicts import as_number

SIZE = 30
FRESH_FOR_SECONDS = 24 * 3600
_CHANGES = {
    "single": {"up": "passes more of them", "down": "fails more of them"},
    "pair": {"up": "prefers answer a more often", "down": "prefers answer b more often"},
}


def latest(run: Path) -> Check | None:
    return max(map(Check.load, run.glob("repeat/*.json")), key=lambda c: c.at, default=None)


def sample(
    maker: CallMaker, record: Record, variant: str | None = None
) -> tuple[list[list[Call]], Floats, Floats]:
    """The calls for the same few items each time, with the record's verdicts and their labels."""
    pairs = zip(labelled_set.load(record), record.verdicts["judge"], strict=True)
    items, verdicts = zip(*((item, v) for item, v in pairs if v is not None), strict=True)
    overall = wordings(maker.definition.rubric)[OVERALL]
    human = np.array([as_number(item.labels[overall]) for item in items], dtype=float)
    turns = np.array([turn(0, item.content) for item in items])
    rows = repeat_sample(human, np.array([item.weight for item in items]), turns, SIZE)
    calls = [maker.all_orders(items[row].values, variant, fresh=True) for row in rows]
    return calls, np.array(verdicts)[rows], human[rows]


def check_judge(grader: Grader, record: Record, run: Path, resuming: bool) -> Check | None:
    """None when too few calls came back to tell. A resumed run is not checked twice in a day."""
    last = latest(run)
    if (
        last
        and resuming
        and last.at > record.at
        and time.time() - last.at.timestamp() < FRESH_FOR_SECONDS
    ):
        return last
    definition = grader.definition
    variant = f"repeat after {(last or record).at.timestamp():.3f}"
    calls, before, human = sample(CallMaker(definition), record, variant)
    replies = grader.answer(calls, run / "repeat" / "replies.jsonl", "Checking for drift")
    after = np.array([_verdict(each) for each in replies])
    known = ~np.isnan(after)
    if grader.stopped or 2 * known.sum() < len(calls):
        return None
    before, after, human = before[known], after[known], human[known]
    models = {reply.model for each in replies for reply in each if reply and reply.model}
    renamed = models and record.reported_models and models.isdisjoint(record.reported_models)

    moved = f"{np.sum(before != after)} of {len(after)} labelled items got another verdict"
    problem = None
    if change := repeat_change(before, after, human):
        way = _CHANGES[definition.kind].get(change, "agrees less with people")
        problem = f"Asked again, {moved}: the judge now {way}."
    elif renamed and not definition.is_local:
        now, then = (", ".join(sorted(names)) for names in (models, record.reported_models))
        problem = f"The provider now answers with {now}, and the record is for {then}."
    check = Check(
        judge=record.judge,
        run=run.name,
        kind="repeat",
        agreement=stats.proportion(after == human),
        drifted=problem is not None,
        conclusion=problem or f"Asked again, {moved}, which shows no drift.",
        since=time.time(),
    )
    if check.drifted:
        check.file(CHECKS)
    check.file(run / "repeat")
    return check


def _verdict(replies: list[Reply | None]) -> float:
    outcomes = [reply.outcome for reply in replies if reply and reply.outcome is not None]
    if len(outcomes) < len(replies):
        return np.nan
    return as_number(scoring.both_orders(outcomes[0], outcomes[-1]))
