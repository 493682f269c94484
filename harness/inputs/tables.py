"""The one reader of tables: any format in, rows under the documented column names out."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.columns import ANSWERS, Header, Layout
from harness.inputs.conversation import Conversation
from harness.inputs.formats import READERS
from harness.inputs.langfuse import UnclearTrace
from harness.inputs.problems import unopened
from harness.inputs.raw_rows import RawRow, read_objects
from harness.inputs.transcripts import may_unfold, unfold
from harness.inputs.values import as_text

if TYPE_CHECKING:
    from pandas import DataFrame

# Union, because pandas is slow to import and so is named in quotes.
Source: TypeAlias = Union[str, Path, "DataFrame", Iterable[Mapping[str, Any]]]


@dataclass(slots=True)
class Row:
    table: str
    number: int
    """As a spreadsheet shows it; for JSONL, the line; otherwise counted from 1."""
    values: dict[str, Any]
    as_written: dict[str, Any] | None = None
    """The values before a transcript or the like gave the question and the answer."""
    is_transcript: bool = False
    conversation: Conversation | None = None
    """That of the values, kept because reading it is most of the work on a transcript."""

    @property
    def place(self) -> str:
        return f"{self.table}, row {self.number}"


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the table"


def read_rows(source: Source, mapping: Mapping[str, str] | None = None) -> Iterator[Row]:
    """Stream the rows that are not empty. `mapping` holds each --map NAME=COLUMN.

    Values are what JSON can hold, and `id` is text. A blank is None, except that an empty answer
    stays empty in the formats that can tell it from a missing one.
    """
    table = source_name(source)
    header = Header(table, mapping)
    layouts: dict[tuple[str, ...], Layout] = {}
    last_keys, layout = None, Layout((), ())
    for number, keys, cells in _records(source, header):
        if keys != last_keys:
            if len(layouts) > 1000:
                layouts.clear()
            last_keys, layout = keys, layouts.get(keys) or header.layout(keys)
            layouts[keys] = layout
        values = dict(zip(layout.names, cells))  # noqa: B905  (strict= costs a tenth of the time)
        for name, cell, steps in layout.paths:
            values[name] = None if cell is None else header.follow(name, cells[cell], steps)
        for value in cells:
            if value is not None and not (type(value) is str and value.isspace()):
                break
        else:
            continue
        values.pop("", None)
        if "" in cells or layout.paths:
            values = {k: None if v == "" and k not in ANSWERS else v for k, v in values.items()}
        as_written = None
        conversation = None
        is_instructed = bool(layout.system_prompt and values[layout.system_prompt])
        if layout.task_input is not None or is_instructed or may_unfold(values):
            as_written = dict(values)
            if layout.task_input is not None and cells[layout.task_input] not in (None, ""):
                task = values["question"], cells[layout.task_input]
                values["question"] = "\n\n".join(filter(None, map(as_text, task)))
            try:
                conversation = unfold(values, is_instructed)
            except UnclearTrace as error:
                raise InputError(f"{table}, row {number}: {error}") from None
        if (key := values.get("id")) is not None:
            if type(key) is float and abs(key) >= 2**53:
                raise InputError(
                    f"{table}, row {number}: the id {key} has lost digits. Store the ids as text."
                )
            values["id"] = (key if type(key) is str else as_text(key)).strip() or None
        yield Row(table, number, values, as_written, conversation is not None, conversation)
    if last_keys:
        header.check_mapping()


def _records(source: Source, header: Header) -> Iterator[RawRow]:
    if isinstance(source, str | os.PathLike):
        return _file_records(Path(source).expanduser(), header)
    if hasattr(source, "itertuples"):
        return _frame_records(source, header)
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"A table is a path, a DataFrame or a list of dicts, not a {type(source).__name__}."
        )
    return read_objects(source_name(source), source)


def _frame_records(frame: Any, header: Header) -> Iterator[RawRow]:
    if header.knows(frame.index.name) and frame.index.name not in frame:
        frame = frame.reset_index()
    header.layout([str(name) for name in frame.columns])  # refuses a column that is there twice
    rows = frame.itertuples(index=False, name=None)
    names = list(frame.columns)
    return read_objects(source_name(frame), (dict(zip(names, row, strict=True)) for row in rows))


def _file_records(path: Path, header: Header) -> Iterator[RawRow]:
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        if suffix not in READERS or not path.is_file():
            raise InputError(f"{path} is not a table. Save it as one of {', '.join(READERS)}.")
        limits.check_size(str(path), size, limits.FILE_BYTES, "Split it.")
        yield from READERS[suffix](path, header)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise unopened(path, error) from None
    except Exception as error:  # the libraries raise nearly anything on a damaged file
        raise InputError(
            f"{path} cannot be read as {suffix} ({type(error).__name__}: {str(error)[:200]}). "
            "It may be damaged, or of another format. Save it again."
        ) from error
