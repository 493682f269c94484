"""CSV, TSV and xlsx: grids of cells, with a header somewhere near the top."""

import csv
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.columns import STRUCTURED, Header, canonical
from harness.inputs.escapes import unescape_csv, unescape_xlsx
from harness.inputs.problems import listed
from harness.inputs.raw_rows import RawRow
from harness.inputs.text_files import encoding_of, read_lines
from harness.inputs.values import as_plain, as_structure, as_text

_ROWS_ABOVE_HEADER = 30
_TAGS_AT_ONCE = 2_000_000


def read_delimited(path: Path, header: Header) -> Iterator[RawRow]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))
    encoding = encoding_of(path)
    top = [line[:100_000] for line in islice(read_lines(path, encoding), _ROWS_ABOVE_HEADER)]
    if top and top[0].startswith(("PK\x03\x04", "PAR1")):
        raise InputError(f"{path} is not text. Give it its real suffix, such as .xlsx or .parquet.")

    def fit(delimiter: str) -> tuple[tuple[int, bool], int]:
        return _find_header(list(csv.reader(top, delimiter=delimiter)), header)

    delimiter = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=lambda d: fit(d)[0])
    names = list(csv.reader(top, delimiter=delimiter))[fit(delimiter)[1]] if top else []
    padded = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    bare = delimiter == "\t" and _is_unquoted(path, encoding)
    reader = partial(
        csv.reader,
        delimiter=delimiter,
        skipinitialspace=padded,
        strict=True,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
    )

    def rows() -> Iterator[list[str]]:
        lines, number = read_lines(path, encoding), 0
        try:
            for row in reader(lines):
                number += 1
                yield row
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.too_long(f"{path}, row {number + 1}") from None
            raise InputError(
                f"{path}, row {number + 1}: a quote is not closed, or text follows it. Put the "
                'whole cell in quotes, and write each quote inside it twice: "a ""b"" c".'
            ) from None

    return _read_grid(str(path), rows(), header, "'", unescape_csv)


def _is_unquoted(path: Path, encoding: str) -> bool:
    """Google Sheets quotes nothing in a TSV file, so a cell there may start with a quote."""
    try:
        deque(csv.reader(read_lines(path, encoding), delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        widths = {line.count("\t") for line in read_lines(path, encoding) if line.strip()}
        return len(widths) == 1 and not next(read_lines(path, encoding)).startswith('"')
    return False


def _find_header(rows: Sequence[Sequence[Any]], header: Header) -> tuple[tuple[int, bool], int]:
    """How well the likeliest row fits as a header, and its index. A title may stand above it."""
    starts = (row[: limits.COLUMNS] for row in rows)
    fits = [(sum(map(header.knows, set(row))), sum(map(bool, row)) > 1) for row in starts]
    best = max(fits, default=(0, False))
    return best, fits.index(best) if fits else 0


def _read_grid(
    name: str, rows: Iterator[list[Any]], header: Header, mark: str, unescape: Callable[[str], str]
) -> Iterator[RawRow]:
    """Records from the rows of a spreadsheet. Only a cell that holds `mark` can be escaped."""
    top = list(islice(rows, _ROWS_ABOVE_HEADER))
    if not top:
        return
    start = _find_header(top, header)[1]
    if any(top[start][limits.COLUMNS :]):
        raise limits.too_wide(name)
    keys = tuple(unescape(as_text(cell)) for cell in top[start][: limits.COLUMNS])
    width = len(keys)
    structured = [cell for cell, key in enumerate(keys) if canonical(key) in STRUCTURED]
    for number, row in enumerate(chain(top[start + 1 :], rows), start + 2):
        if row == top[start]:  # files that were joined end to end
            continue
        if len(row) != width:
            if row == ["```"]:  # copied from a chat
                continue
            if any(as_text(cell).strip() for cell in filter(None, row[width:])):
                raise InputError(
                    f"{name}, row {number}: {len(row)} cells under a header of {width}. "
                    "Name every column, and put text that holds the separator in quotes."
                )
            row = row[:width] + [None] * (width - len(row))
        for index in structured:
            if type(cell := row[index]) is str and cell.startswith(("[", "{")):
                parsed = as_structure(unescape(cell))
                row[index] = cell if isinstance(parsed, str) else parsed
        for cell in row:
            if type(cell) is str and mark in cell:
                row = [unescape(cell) if type(cell) is str else cell for cell in row]
                break
        yield number, keys, [None if cell == "" else cell for cell in row] if "" in row else row


def read_workbook(path: Path, header: Header) -> Iterator[RawRow]:
    import openpyxl

    _check_workbook(path)
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        fits, widths = {}, {}
        for sheet in book.worksheets:
            top = list(islice(_cells(path, sheet, limits.COLUMNS + 1), _ROWS_ABOVE_HEADER))
            if top and sheet.sheet_state == "visible":
                fits[sheet.title], start = _find_header(top, header)
                widths[sheet.title] = max((i for i, c in enumerate(top[start]) if c), default=0) + 1
        if not fits:
            return
        best = max(fits, key=fits.__getitem__)
        if len(rivals := [title for title in fits if fits[title] == fits[best] > (0, True)]) > 1:
            raise InputError(
                f"{path}: the sheets {listed(rivals)} each hold a table. "
                "Hide or delete all but one."
            )
        rows = _cells(path, book[best], widths[best])
        yield from _read_grid(str(path), rows, header, "_x", unescape_xlsx)


def _check_workbook(path: Path) -> None:
    """Refuse a small file that would unpack to fill the memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_size(f"{path}, unpacked,", size, limits.DOCUMENT_BYTES, "Save it as .csv.")
        for member in archive.infolist():
            # openpyxl holds all the XML of one row, or of one shared string, at once.
            tags = 0
            with archive.open(member) as file:
                for block in iter(partial(file.read, 1 << 20), b""):
                    tags = block.count(b"<") + (0 if b"row>" in block or b"si>" in block else tags)
                    if tags > _TAGS_AT_ONCE:
                        raise InputError(f"{path} has too many cells or styles. Save it as .csv.")


def _cells(path: Path, sheet: Any, columns: int) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, row in enumerate(sheet.iter_rows(max_col=columns, values_only=True), 1):
        if number > limits.EXCEL_ROWS:
            raise InputError(f"{path} has more than {limits.EXCEL_ROWS:,} rows. Save it as .csv.")
        cells = [cell if cell is None else as_plain(cell) for cell in row]
        limits.check_row(str(path), number, cells)
        yield cells
