"""Writes a table that spreadsheets open safely and that read_rows reads back unchanged."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, compress, count
from operator import is_not
from pathlib import Path
from typing import Any

import orjson

from harness.errors import InputError
from harness.inputs.columns import STRUCTURED, TEXTS, canonical
from harness.inputs.escapes import escape_csv, escape_xlsx
from harness.inputs.limits import EXCEL_CELL, EXCEL_ROWS
from harness.inputs.values import as_plain, as_structure, as_text
from harness.storage import journal

_WIDE = (*TEXTS, "guide", "note", "reason")
"""The columns that a workbook makes wide, and wraps."""

Cells = Iterable[Sequence[Any]]


def write_table(
    path: str | Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]
) -> None:
    """Write the rows in the format that the suffix names. On any failure the old file stays."""
    path = Path(path)
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot write {path}. End its name with one of {', '.join(_WRITERS)}.")
    try:
        with journal.replacing(path) as draft:
            write(draft, columns, (list(map(row.get, columns)) for row in rows))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Close it in other programs, "
            "free some space, or choose another folder."
        ) from None
    except _TooLarge as error:
        raise InputError(f"Cannot write {path}: {error}. Use .csv or .jsonl instead.") from None


class _TooLarge(Exception):
    pass


def _write_jsonl(path: Path, columns: Sequence[str], rows: Cells) -> None:
    with path.open("wb", journal.BUFFER_BYTES) as file:
        for row in rows:
            file.write(orjson.dumps(dict(zip(columns, map(as_plain, row), strict=True))) + b"\n")


def _escaped(
    columns: Sequence[str],
    rows: Cells,
    escape: Callable[[str, bool], str],
    finish: Callable[[Any], Any] = lambda cell: cell,
) -> Iterator[list[Any]]:
    """The header and rows, with numbers left as they are and all else as safe text.

    Each cell then goes through `finish`. Most of an export's are the very one above, and are not
    worked out again.
    """
    structured = [canonical(name) in STRUCTURED for name in columns]
    above: Sequence[Any] = [object()] * len(columns)
    cells: list[Any] = [None] * len(columns)
    for row in chain([columns], rows):
        for place in compress(count(), map(is_not, row, above)):
            cell = row[place]
            if type(cell) is not str or not cell.isascii():
                cell = as_plain(cell)
            if type(cell) is str:
                cell = escape(cell, structured[place] and as_structure(cell) is not cell)
            elif type(cell) is list or type(cell) is dict:
                cell = escape(as_text(cell), False)
            cells[place] = finish(cell)
        above = row
        yield cells.copy()


def _write_delimited(path: Path, columns: Sequence[str], rows: Cells, delimiter: str) -> None:
    # Excel needs the byte-order mark to read UTF-8. The csv module would take five times as long,
    # since it goes through a text letter by letter.
    with path.open("wb", journal.BUFFER_BYTES) as file:
        file.write(codecs.BOM_UTF8)
        for fields in _escaped(columns, rows, escape_csv, _field):
            file.write(f"{delimiter.join(fields)}\r\n".encode())


def _field(cell: Any) -> str:
    """All text is quoted, or else a spreadsheet that splits at semicolons could find a formula."""
    if type(cell) is str:
        return '"' + cell.replace('"', '""') + '"'
    if cell is None or type(cell) is bool:
        return f'"{as_text(cell)}"'
    return str(int(cell) if type(cell) is float and cell.is_integer() else cell)


def _write_workbook(path: Path, columns: Sequence[str], rows: Cells) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    wide = {name for name in columns if name.partition(".")[0] in _WIDE}
    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, name in enumerate(columns, 1):
        width = 60 if name in wide else min(max(len(name) + 2, 12), 40)
        sheet.column_dimensions[get_column_letter(number)].width = width

    def typed(value: Any, name: str, number: int) -> Any:
        if isinstance(value, int) and abs(value) >= 10**15:  # Excel keeps 15 digits
            value = str(value)
        if not isinstance(value, str):
            return value
        if (size := len(value.encode("utf-16-le")) // 2) > EXCEL_CELL:
            raise _TooLarge(
                f"{name} in row {number} has {size:,} characters, "
                f"and a cell in Excel holds {EXCEL_CELL:,}"
            )
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        cell.quotePrefix = True  # it stays text even after someone edits the cell
        if name in wide:
            cell.alignment = wrapped
        return cell

    with path.open("wb") as file:
        try:
            for number, row in enumerate(_escaped(columns, rows, escape_xlsx), 1):
                if number > EXCEL_ROWS:
                    raise _TooLarge(f"a sheet in Excel holds {EXCEL_ROWS:,} rows")
                sheet.append([typed(v, name, number) for v, name in zip(row, columns, strict=True)])
        finally:
            book.save(file)  # also removes openpyxl's own temporary file


_WRITERS: dict[str, Callable[[Path, Sequence[str], Cells], None]] = {
    ".jsonl": _write_jsonl,
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_workbook,
}
