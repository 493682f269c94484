"""`judge label`: draws items for people to label, and stores what they say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.sources import VerdictSource, load_source
from harness.calibration.slices import By
from harness.errors import InputError
from harness.inputs.stated_bars import StatedBars, bars_by_name
from harness.inputs.tables import Source
from harness.labels import sheet_import, sheets
from harness.labels.counting import with_samples
from harness.labels.sharing import Share
from harness.labels.sheet_homes import by_home
from harness.labels.store import Split
from harness.labels.task import Task
from harness.runs.folder import Run, as_run
from harness.validation import review
from harness.validation.records import Check
from harness.validation.status import JudgeStatus
from harness.verdicts.table import Sampled


@dataclass(frozen=True)
class StoredLabels(sheet_import.Imported):
    checks: list[Check]
    """The tests of the judge's record that these labels completed."""


def draw_labels(
    run: Run | str | Path,
    n: int | None = None,
    *,
    bar: StatedBars = None,
    by: By = None,
    split: Split = "test",
    rater: str | None = None,
    review: bool = False,
    second: VerdictSource | None = None,
    share: str | None = None,
    settle: bool = False,
) -> list[dict[str, Any]]:
    """Draw items to label, as the rows of a blind sheet. Fill them in for `store_labels`.

    Label the rows in order. Stopping early costs nothing, but a row that is left blank before a
    labelled one counts against the decision.

    Args:
        run: A run, or its folder.
        n: How many items. By default, as many as will probably decide on `bar`, or else up to 50.
        bar: What to decide on, as for `report`. There are no rows once the decision is made.
        by: A column, or several, whose every slice must be decided, and so needs its own labels.
        split: "dev" draws items to tune a judge on, which test nothing.
        rater: Who will label. By default, the login name.
        review: Draw a review, which tests the judge against its record.
        second: For a review, another judge's verdicts. The items that it disputes come first.
        share: "K/N" for the Kth part of what N raters label between them.
        settle: Draw nothing, and give the items on which raters differ.
    """
    task = start_task(run, rater)
    line_up(
        task,
        n,
        bar=bar,
        by=by,
        split=split,
        review=review,
        second=second,
        share=share,
        settle=settle,
        at_once=True,
    )
    return sheets.sheet_rows(task)


def store_labels(
    run: Run | str | Path,
    labels: Source,
    *,
    rater: str | None = None,
    split: Split = "test",
    sampled: Sampled | None = None,
) -> StoredLabels:
    """Store every label of a table or, if any row is bad, none.

    Rows that were drawn before the run took other items are stored for the texts that they show.

    Args:
        run: A run, or its folder.
        labels: Filled rows from `draw_labels`, or any file, DataFrame or dicts with `id` and
            `human` or `human.<question>`.
        rater: Who labelled. By default, whom the rows were drawn for, or else the login name.
        split: "dev" marks labels on items that the tool did not draw as being for tuning.
        sampled: "random" or "by-verdict", if you chose such items in that way. Without it their
            labels count in no rate.
    """
    if sampled not in (None, "random", "by-verdict"):
        raise InputError(
            "A sample is chosen at random or by-verdict. For labels chosen by-label, import them "
            "without --sampled, and give that to `judge report`."
        )
    lines = sheet_import.read_sheet(labels)
    task = start_task(run, rater or sheet_import.rater_of(lines))
    imported = sheet_import.import_sheet(by_home(lines, task), split, sampled)
    if imported.earlier:
        task = start_task(run, task.rater)  # to see what the earlier items' tasks stored
    return StoredLabels(**vars(imported), checks=check_record_on_labels(task))


def start_task(run: Run | str | Path, rater: str | None) -> Task:
    run = Run(as_run(run).folder)  # the caller's may be from before the run was last written
    status = JudgeStatus.of_run(run)
    record = status.record or status.earlier
    if record and record.tpr and record.tnr:
        return Task(run, rater, (record.tpr.value, record.tnr.value))
    return Task(run, rater)


def line_up(
    task: Task,
    count: int | None,
    *,
    bar: StatedBars,
    by: By = None,
    split: Split,
    review: bool,
    second: VerdictSource | None,
    share: str | None = None,
    settle: bool = False,
    at_once: bool,
) -> None:
    """Fill the task's queue. `draw_labels` explains the arguments; a sheet needs all `at_once`."""
    if count is not None and count < 1:
        raise InputError("The number of items to label must be at least 1.")
    bars = bars_by_name(bar)
    is_review = review or second is not None
    if is_review + (split == "dev") + bool(bars or by) > 1:
        raise InputError(
            "Choose one of --bar, --review and --split dev: each draws in its own way. "
            "--by goes with --bar, or alone."
        )
    if is_review + settle + (share is not None) > 1 or (settle and split == "dev"):
        raise InputError(
            "Choose one of --share, --settle and --review. --settle takes no --split either."
        )
    if settle:
        task.draw_splits(count)
    elif share is not None:
        task.draw_share(Share.read(share), count, split, bars, by)
    elif is_review:
        task.draw_review(None if second is None else load_source(second), count)
    elif bars:
        task.draw_for_bar(bars, count, by=by, at_once=at_once)
    else:
        task.draw(count, split, by)
    task.file_offer()


def check_record_on_labels(task: Task) -> list[Check]:
    """Hold the judge's record against the labels that the run now has."""
    labelled = task.labelled
    verdicts = with_samples(labelled)
    reviewed = review.settle_review(labelled, verdicts, JudgeStatus.of_run(task.run))
    sampled = review.test_record(labelled, verdicts, JudgeStatus.of_run(task.run))
    return [check for check in (reviewed, sampled) if check]
