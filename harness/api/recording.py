"""Files a judge's record: from a labelled run, or by grading an earlier labelled set again."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from harness.api.assembly import load_run
from harness.calibration.sample import is_in_prompt
from harness.calibration.seen_labels import is_test_spent
from harness.card import make_card
from harness.errors import InputError
from harness.grading.calls import CallMaker
from harness.inputs.columns import IN_PROMPT, JUDGED_BY
from harness.labels.first_hashes import items_as_labelled
from harness.labels.question_keys import rated_wordings
from harness.render import Document, Headline, Printable, Sentence, Table
from harness.runs import writing
from harness.runs.folder import Run, locked
from harness.runs.grader import Grader
from harness.runs.plan import planned
from harness.storage.workspace import Workspace, relative
from harness.validation import labelled_set, repeat
from harness.validation.labelled_set import LabelledItem
from harness.validation.records import LONG_AGO, Check, Record
from harness.validation.showing import judge_title, record_rows, seen_caution
from harness.verdicts.by_item import BY_CODE, WEIGHT_OF, as_stored
from harness.verdicts.findings import ENOUGH_LABELS
from harness.verdicts.table import Sampled

LEAST_GRADED = 0.9
_BIASES = ("position_bias", "verbosity_bias", "self_preference", "confidence_bias")


@dataclass(frozen=True)
class ValidationResult(Printable):
    path: Path
    provisional: bool
    record: Record
    earlier: Record | None

    @classmethod
    def of(cls, workspace: Workspace, record: Record, earlier: Record | None) -> "ValidationResult":
        return cls(record.path(relative(workspace.records)), record.is_provisional, record, earlier)

    def document(self) -> Document:
        headline = Headline(f"Validated. The record is {self.path.as_posix()}.", "good")
        if self.provisional:
            headline = Headline(
                f"Provisional: {self.record.labels} test labels, and {ENOUGH_LABELS} are needed. "
                "Until then, this record gives other runs no rate.",
                "warning",
            )
        shown = {"Before": self.earlier, "Now": self.record}
        records = {name: record for name, record in shown.items() if record}
        table = Table(["", *records], record_rows(list(records.values())))
        notes = [Sentence("Commit labels/ and validations/, so that later runs can use them.")]
        if self.record.seen:
            notes.insert(0, Sentence(seen_caution(self.record.seen)))
        return Document(
            "Validation record", [headline, table, *notes], judge_title(self.record.judge)
        )


def file_record(
    run: Run,
    earlier: Record | None,
    sampled: Sampled | None = None,
    not_before: datetime = LONG_AGO,
) -> ValidationResult:
    verdicts = load_run(run, with_record=False, sampled=sampled)
    if is_test_spent(verdicts):
        raise InputError(
            f"The judge's prompt, rubric or examples hold test items of {run.folder}, and the rest "
            "would make it look better than it is, so no record is filed. Take them out and tune "
            "on dev items, or label a run of other items and validate that."
        )
    card = make_card(verdicts)
    rows, weights = labelled_set.sample_of(verdicts)
    frame = as_stored(verdicts.frame.iloc[rows])
    if not rows or not card.calibration_set:
        imported = " For imported labels that you chose at random, add --sampled random."
        raise InputError(
            f"{run.folder} has no labels of its own sample. Add them with: judge label {run.folder}"
            + imported * (verdicts.sampled == "undrawn")
        )
    sample = verdicts.samples[0] if verdicts.samples else None
    if sample and sample.labels < LEAST_GRADED * (sample.labels + sample.unknown):
        raise InputError(
            f"{sample.unknown} drawn items have no label, and a record without them may describe "
            f"only the easy ones. Label them with: judge label {run.folder}"
        )
    if (graded := np.average(frame["judge"].notna(), weights=weights)) < LEAST_GRADED:
        raise InputError(
            f"Only {graded:.0%} of the items have a verdict, so no record is filed. "
            "Run the command that graded them again."
        )
    items = labelled_set.no_older_than(not_before, labelled_set.from_run(run, verdicts))
    seen = is_in_prompt(verdicts)[rows]
    is_test = np.array([item.values["split"] == "test" for item in items])
    if verdicts.instructions:
        frame = frame.assign(**{IN_PROMPT: seen.astype(float)})
    record = Record(
        judge=run.manifest.judge,
        run=run.workspace.name_of(run.folder),
        sampled_at=labelled_set.sampled_at(items),
        reported_models=sorted(filter(None, run.index.reported_models)),
        labelled_set=labelled_set.save(run.workspace, items),
        labels=int((is_test & ~seen).sum()),
        **{name: getattr(card, name) for name in ("agreement", "kappa", "tpr", "tnr")},
        false_passes=card.false_passes,
        false_fails=card.false_fails,
        bias={name: finding for name in _BIASES if (finding := getattr(card, name))},
        experiments=[replace(each, examples=(), illustration=None) for each in card.experiments],
        cascade=verdicts.cascade,
        wordings=rated_wordings(run.rubric),
        verdicts={
            name: [None if np.isnan(cell) else cell for cell in frame[name].tolist()]
            for name in frame.columns
            if name.startswith(("judge", BY_CODE, WEIGHT_OF, IN_PROMPT)) and name != JUDGED_BY
        },
    )
    record.file(run.workspace.records)
    return ValidationResult.of(run.workspace, record, earlier)


def regrade(
    grader: Grader,
    items: list[LabelledItem],
    parent: Path,
    earlier: Record | None,
    drift: Check | None,
) -> ValidationResult:
    """Grade a labelled set as a run inside `parent`, and file the record."""
    definition = grader.definition
    rows = labelled_set.as_rows(items, definition.rubric)
    # A folder for each drift, so that no reply from before one is taken up again.
    folder = parent / (f"validation-{drift.at:%Y%m%d-%H%M%S%f}" if drift else "validation")
    checked = items_as_labelled(grader.workspace, rows, definition.rubric)
    planning = planned(CallMaker(definition), checked, parent, seed_for=lambda *_: 0)
    with locked(folder), planning as plan:
        plan = writing.start(grader.workspace, folder, plan.as_labelled_set(), "the labelled set")
        grader.grade(plan, folder, "Validating")
    run = Run(folder)
    if grader.stopped:
        raise InputError(f"The judge is not validated yet. {grader.stopped}")
    verdicts = load_run(run, with_record=False)
    unlabelled = int(verdicts.frame["human"].isna().sum())
    if unlabelled > (1 - LEAST_GRADED) * len(items):
        raise InputError(
            f"{unlabelled} of the {len(items)} labelled items need a label for a new or reworded "
            f"question. Give them with `judge label {folder}`, then `judge validate {folder}`."
        )
    if drift and drift.kind == "repeat":
        repeat.check_since_drift(drift, run, verdicts)
    return file_record(run, earlier)
