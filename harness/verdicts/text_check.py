"""An export's verdicts and labels are about the texts that it was written with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from zlib import crc32

from harness.inputs.columns import TEXT_CHECK, TEXTS
from harness.inputs.content import plain_texts
from harness.inputs.values import as_text
from harness.render.text import count
from harness.verdicts.counted_sample import MOST_CHANGED
from harness.verdicts.findings import Validation
from harness.verdicts.table import Verdicts

CHECKED = (*TEXTS, "messages")


def text_check(values: Mapping[str, Any]) -> str:
    """A short hash of each of the row's texts, such as `question-3f9a answer-71c`."""
    return " ".join(_marks(values).values())


def has_other_texts(values: Mapping[str, Any]) -> bool:
    """Whether a text differs from the row's check. A column that was taken out does not."""
    then = {mark.partition("-")[0]: mark for mark in as_text(values[TEXT_CHECK]).split()}
    return _marks(values) != {name: mark for name, mark in then.items() if name in values}


def _marks(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: f"{name}-{crc32(text.encode(errors='replace')) % 2**16:x}"
        for name, text in plain_texts(values, CHECKED).items()
    }


def with_other_texts(export: Verdicts, rows: int) -> Verdicts:
    """As for a changed file, the samples carry over on a wider interval, and decide no slice."""
    share = rows / len(export.frame)
    samples = (
        each.model_copy(update={"changed": (each.changed or 0) + share}) for each in export.samples
    )
    note = (
        f"The texts of {count(rows, 'row')} have changed since the export, so their verdicts and "
        "labels are about other texts. Grade the file again with `judge run`."
    )
    return replace(
        export,
        samples=tuple(each for each in samples if (each.changed or 0) <= MOST_CHANGED),
        sampled="carried-over",
        is_as_exported=False,
        calibration=None,
        validation=Validation() if export.calibration else export.validation,
        notes=(*export.notes, note),
    )
