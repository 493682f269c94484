"""What differs between two sources, for someone to read: items, ids and the judge's text."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from harness.calibration.measurements import PASS_NAMES
from harness.comparison.contrasts import ChangedItem, SharedCounts
from harness.comparison.matching import Matched, Side, some
from harness.inputs.values import as_text
from harness.render.text import clip, count
from harness.stats.arrays import Floats, Mask
from harness.verdicts.rules import PAIR_WORDS

LISTED_OF_EACH_KIND = 50
LONGEST_TEXT = 2000
CAPTIONS = {
    "question": "Question",
    "answer": "Answer",
    "answer_a": "Answer a",
    "answer_b": "Answer b",
}


def counts(pair: Matched, compared: int) -> SharedCounts:
    if not pair.paired:
        ungraded = sum(int(side.rows["judge"].isna().sum()) for side in (pair.old, pair.new))
        return SharedCounts(0, compared, ungraded, len(pair.old.rows), len(pair.new.rows))
    failed = np.isnan(pair.old.numbers("judge") + pair.new.numbers("judge"))
    return SharedCounts(
        len(failed), compared, int(failed.sum()), len(pair.only_old), len(pair.only_new)
    )


def left_out(pair: Matched) -> Iterator[str]:
    for side, alone in ((pair.old, pair.only_old), (pair.new, pair.only_new)):
        if alone:
            yield f"Left out: {count(len(alone), 'id')} only in {side.name} ({some(alone)})."
        if failed := list(side.rows["id"][side.rows["judge"].isna()]):
            items = count(len(failed), "shared item" if pair.paired else "item")
            yield f"Left out: {items} with no verdict in {side.name} ({some(failed)})."


def judge_diff(pair: Matched) -> dict[str, list[str]]:
    old, new = pair.old.verdicts.definition, pair.new.verdicts.definition
    diffs = {
        part: list(
            difflib.unified_diff(old[part].splitlines(), new[part].splitlines(), lineterm="", n=1)
        )[2:]
        for part in old
        if part in new
    }
    return {part: lines for part, lines in diffs.items() if lines}


def changed_items(
    pair: Matched, kinds: Mapping[Any, Mask], labels: Floats | None = None
) -> list[ChangedItem]:
    """The first few of each kind. Dev items come first, since a prompt may be tuned on those."""
    dev, test = pair.in_split("dev"), pair.in_split("test")
    dev_first = np.argsort(~dev, kind="stable")
    listed = [
        (change, row)
        for change, mask in kinds.items()
        for row in dev_first[mask[dev_first]][:LISTED_OF_EACH_KIND]
    ]
    rows = [row for _, row in listed]
    return [
        ChangedItem(
            id=pair.new.rows["id"].iloc[row],
            change=change,
            split="dev" if dev[row] else "test" if test[row] else None,
            human=None
            if labels is None or np.isnan(labels[row])
            else _named(pair.old, labels[row]),
            before=_verdict(pair.old, row),
            after=_verdict(pair.new, row),
            texts=_texts(old, new, _steady_reasons(pair, row)),
        )
        for (change, row), old, new in zip(
            listed, row_texts(pair.old, rows), row_texts(pair.new, rows), strict=True
        )
    ]


def row_texts(side: Side, rows: list[Any]) -> list[dict[str, Any]]:
    ids = list(side.rows["id"].iloc[rows])
    found = side.verdicts.texts(ids) if ids else {}
    return [found[key] for key in ids]


def _verdict(side: Side, row: int) -> str:
    """A pair whose two orders differ counts as a tie, but the judge did not call it one."""
    if abs(side.numbers("judge_ab")[row] - side.numbers("judge_ba")[row]) > 0:
        return "flip"
    return _named(side, side.numbers("judge")[row])


def _named(side: Side, value: float) -> str:
    source = side.verdicts
    names = PAIR_WORDS if source.kind == "pair" else {} if source.scale else PASS_NAMES
    return names.get(value, f"{value:g}")


def _steady_reasons(pair: Matched, row: int) -> set[str]:
    """The reasons to leave out: where some questions' verdicts changed, those of the others."""
    verdicts = pair.old.verdicts
    questions = [question.id for question in (*verdicts.questions, *verdicts.criteria)]
    steady = {
        f"reason.{name}"
        for name in questions
        if pair.old.numbers(f"judge.{name}")[row] == pair.new.numbers(f"judge.{name}")[row]
    }
    return steady if len(steady) < len(questions) else set()


def _texts(old: Mapping[str, Any], new: Mapping[str, Any], steady: set[str]) -> dict[str, str]:
    shown: dict[str, str] = {}
    for column, caption in CAPTIONS.items():
        before, after = as_text(old.get(column)), as_text(new.get(column))
        if before and after and before != after:
            shown |= {f"{caption} before": before, f"{caption} after": after}
        else:
            shown[caption] = before or after
    shown |= {"Reason before": _reasons(old, steady), "Reason after": _reasons(new, steady)}
    return {caption: clip(text, LONGEST_TEXT) for caption, text in shown.items() if text}


def _reasons(row: Mapping[str, Any], steady: set[str]) -> str:
    by_question = (
        f"{name.removeprefix('reason.')}: {text}"
        for name, text in row.items()
        if name.startswith("reason.") and text and name not in steady
    )
    return as_text(row.get("reason")) or "\n".join(by_question)
