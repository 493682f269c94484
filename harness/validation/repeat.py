"""The unattended check: ask the judge again about a few labelled items, past the cache."""

import time
from pathlib import Path

import numpy as np

from harness import stats
from harness.grading import scoring
from harness.grading.calls import SLOTS, CallMaker, draw
from harness.grading.grader import Grader
from harness.grading.replies import Reply
from harness.labels.store import OVERALL, wordings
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
    overall = wordings(definition.rubric)[OVERALL]
    verdicts = record.verdicts["judge"]
    graded = [
        (i, v) for i, v in zip(labelled_set.load(record), verdicts, strict=True) if v is not None
    ]
    human = np.array([as_number(item.labels[overall]) for item, _ in graded])
    weights = np.array([item.weight for item, _ in graded])
    turns = np.array([draw(0, item.content) >> 11 for item, _ in graded]) / 2**53
    rows = repeat_sample(human, weights, turns, SIZE)

    maker, variant = CallMaker(definition), f"repeat after {(last or record).at.timestamp():.3f}"
    calls = [
        [
            maker.make(graded[row][0].values, order, variant, fresh=True)
            for order in SLOTS[definition.kind]
        ]
        for row in rows
    ]
    replies = grader.answer(calls, run / "repeat" / "replies.jsonl", "Checking for drift")
    after = np.array([_verdict(each) for each in replies])
    known = ~np.isnan(after)
    if grader.stopped or 2 * known.sum() < len(rows):
        return None
    before, after, human = (
        np.array([graded[r][1] for r in rows])[known],
        after[known],
        human[rows][known],
    )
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
