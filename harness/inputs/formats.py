"""One reader for each file format. To add a format, add its suffix to READERS."""

import csv
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from harness.errors import InputError
from harness.inputs import importers, limits
from harness.inputs.columns import STRUCTURED, Header, canonical
from harness.inputs.escapes import unescape_csv, unescape_xlsx
from harness.inputs.problems import quoted
from harness.inputs.text_files import encoding_of, read_lines, undecodable
from harness.inputs.values import as_plain, as_structure, as_text

Record = tuple[int, tuple[str, ...], Sequence[Any]]
"""A row's number, its column names as written, and its cells."""

_ROWS_ABOVE_HEADER = 30
_USE_JSONL = "Save it as .jsonl or .csv, which are read row by row."


def read_objects(name: str, rows: Iterable[Any]) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        try:
            plain = as_plain(row)
        except RecursionError:
            raise limits.too_deep(f"{name}, row {number}") from None
        if not isinstance(plain, dict):
            raise _not_an_object(f"{name}, row {number}", plain)
        yield number, tuple(plain), list(plain.values())


def _not_an_object(place: str, value: object) -> InputError:
    return InputError(
        f'{place}: a row must be an object, such as {{"answer": "..."}}, not {quoted(value)}.'
    )


def _read_delimited(path: Path, header: Header) -> Iterator[Record]:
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

    def rows() -> Iterator[list[str]]:
        lines, number = read_lines(path, encoding), 0
        try:
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True):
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


def _find_header(rows: Sequence[Sequence[Any]], header: Header) -> tuple[tuple[int, bool], int]:
    """How well the likeliest row fits as a header, and its index. A title may stand above it."""
    fits = [(sum(map(header.knows, set(row))), sum(map(bool, row)) > 1) for row in rows]
    best = max(fits, default=(0, False))
    return best, fits.index(best) if fits else 0


def _read_grid(
    name: str, rows: Iterator[list[Any]], header: Header, mark: str, unescape: Callable[[str], str]
) -> Iterator[Record]:
    """Records from the rows of a spreadsheet. Only a cell that holds `mark` can be escaped."""
    top = list(islice(rows, _ROWS_ABOVE_HEADER))
    if not top:
        return
    start = _find_header(top, header)[1]
    keys = tuple(unescape(as_text(cell)) for cell in top[start])
    width = len(keys)
    structured = [cell for cell, key in enumerate(keys) if canonical(key) in STRUCTURED]
    for number, row in enumerate(chain(top[start + 1 :], rows), start + 2):
        if row == top[start]:  # files that were joined end to end
            continue
        if len(row) != width:
            if any(as_text(cell).strip() for cell in row[width:]):
                raise InputError(
                    f"{name}, row {number}: {len(row)} cells under a header of {width}. "
                    "Name every column, and put text that holds the separator in quotes."
                )
            row = row[:width] + [None] * (width - len(row))
        for cell in structured:
            row[cell] = as_structure(row[cell])
        cells = [(unescape(c) if mark in c else c or None) if type(c) is str else c for c in row]
        yield number, keys, cells


def _read_workbook(path: Path, header: Header) -> Iterator[Record]:
    import openpyxl

    _open_archive(path).close()
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        fits = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # type: ignore[attr-defined]  # some programs state them wrongly
            if sheet.sheet_state == "visible":
                top = list(islice(sheet.values, _ROWS_ABOVE_HEADER))
                fits[sheet.title] = _find_header(top, header)[0]
        best = max(fits, key=fits.__getitem__)
        if len(rivals := [title for title in fits if fits[title] == fits[best] > (0, True)]) > 1:
            raise InputError(
                f"{path}: the sheets {', '.join(map(quoted, rivals))} each hold a table. "
                "Hide or delete all but one."
            )
        rows = ([as_plain(cell) for cell in row] for row in book[best].values)
        yield from _read_grid(str(path), rows, header, "_x", unescape_xlsx)


def _open_archive(path: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    size = sum(member.file_size for member in archive.infolist())
    limits.check_size(f"{path}, unpacked,", size, limits.DOCUMENT_BYTES, _USE_JSONL)
    return archive


def _read_parquet(path: Path, header: Header) -> Iterator[Record]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
        yield from read_objects(str(path), rows)


def _parse_json(text: str, path: Path, line: int = 1) -> Any:
    try:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
        # Python writes NaN and half an emoji, which strict JSON forbids.
        return as_plain(json.loads(text.lstrip("\ufeff"), strict=False))
    except RecursionError:
        raise limits.too_deep(f"{path}, line {line}") from None
    except json.JSONDecodeError as error:
        line += text.count("\n", 0, min(error.pos, len(text.rstrip())))
        near = quoted(text[max(error.pos - 25, 0) : error.pos + 15])
        raise InputError(
            f"{path}, line {line}: not valid JSON near {near} ({error.msg.removesuffix(' at')}). "
            "Look for a stray comma or quote, or a line that was cut short."
        ) from None


def _read_json(path: Path, header: Header) -> Iterator[Record]:
    """One object a line, or one document. The content decides, since the suffixes get mixed up."""
    encoding = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        start = file.read(limits.ROW_CHARACTERS // 10).lstrip()
    by_line = re.match(r"\{.*\}[ \t]*\n\s*\ufeff?\{", start)
    whole = path.suffix.lower() == ".json" or re.match(r"\[|\{\s*\n", start)
    if start and whole and not by_line:
        limits.check_size(str(path), path.stat().st_size, limits.DOCUMENT_BYTES, _USE_JSONL)
        try:
            document = _parse_json(path.read_text(encoding), path)
        except UnicodeError as error:
            raise undecodable(path, error) from None
        yield from read_objects(str(path), _rows_of(document, header))
        return
    for number, line in enumerate(read_lines(path, encoding), 1):
        try:
            row = orjson.loads(line)
        except orjson.JSONDecodeError:
            if line.isspace():
                continue
            row = _parse_json(line, path, number)
        if not isinstance(row, dict):
            raise _not_an_object(f"{path}, row {number}", row)
        cells = list(row.values())
        if not {list, dict}.isdisjoint(map(type, cells)):
            limits.check_nesting(f"{path}, row {number}", cells)
        yield number, tuple(row), cells


def _rows_of(document: Any, header: Header) -> Iterable[Any]:
    """The rows of a JSON document: a list, another tool's results, or a shape that pandas saves."""
    if (imported := importers.rows_of(document)) is not None:
        return imported
    if not isinstance(document, Mapping):
        return document if isinstance(document, list) else [document]
    parts = list(document.values())
    named = any(map(header.knows, document))
    if {"columns", "data"} <= document.keys():
        return (dict(zip(document["columns"], row, strict=True)) for row in document["data"])
    if parts and all(isinstance(part, dict) for part in parts):
        if not named:
            return ({"id": key} | row for key, row in document.items())
        index = dict.fromkeys(chain.from_iterable(parts))
        return ({name: cells.get(key) for name, cells in document.items()} for key in index)
    if named and len(parts) > 1 and all(isinstance(part, list) for part in parts):
        return (dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True))
    tables = [
        part
        for name, part in document.items()
        if isinstance(part, list) and part and isinstance(part[0], dict) and not header.knows(name)
    ]
    return tables[0] if len(tables) == 1 and "answer" not in document else [document]


def _read_inspect_log(path: Path, header: Header) -> Iterator[Record]:
    with _open_archive(path) as archive:
        yield from read_objects(str(path), importers.rows_of_inspect_archive(archive))


READERS: dict[str, Callable[[Path, Header], Iterator[Record]]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".txt": _read_delimited,
    ".json": _read_json,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".xlsx": _read_workbook,
    ".parquet": _read_parquet,
    ".eval": _read_inspect_log,
}
