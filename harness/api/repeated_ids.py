"""Tables in which an id names a question, and has a row for each model or sample."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.api.sources import VerdictSource, load_source
from harness.errors import InputError
from harness.inputs.tables import Source, read_rows
from harness.runs.folder import Run
from harness.verdicts.table import Verdicts


def load_with_repeats(
    source: VerdictSource, mapping: Mapping[str, str] | None, **options: Any
) -> Verdicts:
    """As `load_source`, except that the rows of one id become a group with ids of their own."""
    if isinstance(source, Iterator):
        source = list(source)
    try:
        return load_source(source, mapping=mapping, **options)
    except InputError:
        is_path = isinstance(source, str | Path)
        if isinstance(source, Run | Verdicts) or (is_path and Path(str(source)).is_dir()):
            raise
        if not _has_repeats(source, mapping):
            raise
    verdicts = load_source(_numbered(source, mapping), **options)
    return replace(verdicts, name=Path(str(source)).name) if is_path else verdicts


def _has_repeats(table: Source, mapping: Mapping[str, str] | None) -> bool:
    """An id with verdicts from two judges is no repeat."""
    judges: dict[str, object] = {}
    rows = 0
    for row in read_rows(table, mapping):
        if key := row.values.get("id"):
            judge = row.values.get("judge_model")
            if judges.setdefault(key, judge) != judge:
                return False
            rows += 1
    return rows > len(judges)


def _numbered(table: Source, mapping: Mapping[str, str] | None) -> Iterator[dict[str, Any]]:
    seen: Counter[str] = Counter()
    for row in read_rows(table, mapping):
        values = row.values
        if key := values.get("id"):
            seen[key] += 1
            group = key if values.get("group") is None else values["group"]
            values |= {"id": f"{key}#{seen[key]}", "group": group}
        yield values
