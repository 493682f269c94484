"""Decides what a run's labels stand for: which count in a rate, and with what weight."""

from dataclasses import replace

import numpy as np

from harness.labels.draws import Draw
from harness.labels.labelled_run import LabelledRun
from harness.labels.store import Split
from harness.stats.arrays import Floats
from harness.verdicts.table import Sampled, Verdicts


def weighted(joined: LabelledRun, record_size: int = 0, review_passed: bool = False) -> Verdicts:
    """`record_size` is the number of labels in a validation record that could serve instead."""
    plain, frame = joined.plain, joined.frame
    if joined.is_labelled_set and "label_weight" in frame:
        return replace(plain, frame=frame, sampled="by-label")
    if not joined.has_stored_labels:
        return plain
    test, dev = joined.best_draw("test"), joined.best_draw("dev")
    if test or dev:
        return _drawn(joined, test, dev, record_size if review_passed else 0)
    if joined.labelled.all() or (joined.labelled == joined.undrawn).all():
        return replace(plain, frame=frame)
    if joined.undrawn.any():  # it has labels of its own, which the others would only skew
        frame = frame.copy()
        frame.loc[~joined.undrawn, [c for c in frame.columns if c.startswith("human")]] = np.nan
        return replace(plain, frame=frame)
    return _carried_over(joined, record_size)


def _drawn(joined: LabelledRun, test: Draw | None, dev: Draw | None, record_size: int) -> Verdicts:
    weights = np.fmax(_weights(joined, "test", test), _weights(joined, "dev", dev))
    if joined.labelled.all() and not (joined.is_labelled_set or dev):
        weights[:] = 1
    used = int(np.isfinite(weights).sum())
    notes = []
    if test and not test.rounds and used < record_size:
        weights[:] = np.nan
        notes.append(
            f"The review's {used} labels bore out the validation record. The rate rests on the "
            f"record's {record_size}."
        )
    elif outside := int(joined.labelled.sum()) - used:
        notes.append(f"{outside} labels are outside the random sample, and count in no rate.")
    if test and (unanswered := int((joined.mask(test.items) & ~joined.labelled).sum())):
        notes.append(
            f"{unanswered} drawn items have no label. If they were skipped for being hard, "
            "the rate describes the easier ones."
        )
    sampled: Sampled = "by-label" if joined.is_labelled_set else "by-verdict"
    looks = max(draw.looks for draw in (test, dev) if draw)
    return replace(_with(joined, weights, notes), sampled=sampled, looks=looks)


def _carried_over(joined: LabelledRun, record_size: int) -> Verdicts:
    """Answers that another file shares with this one are no sample of this one."""
    count = int(joined.labelled.sum())
    note = f"{count} labels were given in a run of other items, so they are no random sample "
    weights = np.full(len(joined.frame), np.nan)
    if record_size:
        return _with(joined, weights, [note + "of this one. The validation record is used."])
    if draw := joined.carried_draw():
        weights = draw.weights(joined.rows, joined.labelled)
    if 2 * np.isfinite(weights).sum() < count:
        weights = np.where(joined.labelled, 1.0, np.nan)
    verdicts = _with(joined, weights, [note + "of this one. Only their TPR and TNR are used."])
    return replace(verdicts, sampled="carried-over")


def _weights(joined: LabelledRun, split: Split, draw: Draw | None) -> Floats:
    dev = joined.in_split("dev")
    labelled = joined.labelled & (dev if split == "dev" else ~dev)
    if draw and draw is not joined.own_draw(split):
        return draw.weights(joined.rows, labelled)
    members = joined.members(split)
    weights = np.full(len(labelled), np.nan)
    for _, size, rows in joined.sample_strata(split, members):
        weights[rows & labelled] = size / max((rows & labelled).sum(), 1)
    return weights


def _with(joined: LabelledRun, weights: Floats, notes: list[str]) -> Verdicts:
    frame = joined.frame.assign(label_weight=weights)
    return replace(joined.plain, frame=frame, notes=(*joined.plain.notes, *notes))
