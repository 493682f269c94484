"""An export's verdicts and labels are about the texts that it was written with."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote
from zlib import crc32

from harness.inputs.columns import IMAGE_COLUMNS, TEXT_CHECK, TEXTS
from harness.inputs.content import ALWAYS_PART, plain_texts, untyped
from harness.inputs.images import column_images
from harness.inputs.values import as_text
from harness.render.text import count
from harness.verdicts.counted_sample import MOST_CHANGED
from harness.verdicts.findings import Validation
from harness.verdicts.table import Verdicts

CHECKED = (*TEXTS, "messages")
_quoted = lru_cache(quote)


def text_check(values: Mapping[str, Any], item_columns: Iterable[str] = ()) -> str:
    """A short hash of each part of the row's item, such as `question-3f9a answer-71c`.

    Args:
        values: The row.
        item_columns: The rubric's. A reader has no rubric, so even a blank one gets its hash.
    """
    marks = _marks(values, item_columns)
    return " ".join([f"{_quoted(name)}-{mark}" for name, mark in marks.items()])


def has_other_texts(values: Mapping[str, Any]) -> bool:
    """Whether a part differs from the row's check. A column that was taken out does not."""
    parts = (each.rpartition("-") for each in as_text(values[TEXT_CHECK]).split())
    then = {unquote(name): mark for name, _, mark in parts}
    return _marks(values, then) != {name: mark for name, mark in then.items() if name in values}


def _marks(values: Mapping[str, Any], item_columns: Iterable[str]) -> dict[str, str]:
    texts = plain_texts(values, CHECKED)
    for name in filter(values.__contains__, IMAGE_COLUMNS):
        if images := column_images({name: values[name]}):
            texts[name] = " ".join(image.url for image in images)
    for name in item_columns:
        if name in values and name not in ALWAYS_PART:
            texts[name] = _cell_text(values[name])
    return {
        name: f"{crc32(text.encode(errors='replace')) % 2**16:x}" for name, text in texts.items()
    }


def _cell_text(cell: Any) -> str:
    text = plain_texts({"cell": untyped(cell)}, ["cell"]).get("cell", "")
    with suppress(ValueError):  # pandas saves 2 as 2.0 in a column that has a blank
        return repr(float(text))
    return text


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
