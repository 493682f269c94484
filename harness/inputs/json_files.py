"""JSON and JSONL, in the shapes that people and other tools save."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from harness.errors import InputError
from harness.inputs import importers, limits
from harness.inputs.columns import Header, canonical
from harness.inputs.problems import listed, quoted
from harness.inputs.raw_rows import RawRow, not_an_object, read_objects
from harness.inputs.text_files import encoding_of, read_lines, read_text
from harness.inputs.values import as_plain, exact_json, whole_number

_ZSTANDARD = 93
_OF_THE_WHOLE_FILE = ("model", "model_a", "model_b", "judge_model", "split")
_NESTS = frozenset([list, dict])


def read_json(path: Path, header: Header) -> Iterator[RawRow]:
    """One object a line, or one document. The content decides, since the suffixes get mixed up."""
    encoding = encoding_of(path)
    with path.open(encoding=encoding, errors="replace") as file:
        start = file.read(limits.ROW_CHARACTERS // 10).lstrip()
    by_line = re.match(r"\{.*\}[ \t]*\n\s*\ufeff?\{", start)
    whole = path.suffix.lower() == ".json" or re.match(r"\[|\{ *\n", start)
    if start and whole and not by_line:
        limits.check_size(
            str(path),
            path.stat().st_size,
            limits.DOCUMENT_BYTES,
            "Save it as .jsonl, one row a line.",
        )
        return read_objects(str(path), _rows_of(path, _parse_json(read_text(path), path), header))
    records = _read_lines(path, encoding)
    if (first := next(records, None)) is None:
        return records
    records = chain([first], records)
    if importers.is_promptfoo_result(dict(zip(first[1], first[2], strict=True))):
        results = [dict(zip(keys, cells, strict=True)) for _, keys, cells in records]
        return read_objects(str(path), _rows_of(path, results, header))
    return records


def _read_lines(path: Path, encoding: str) -> Iterator[RawRow]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        try:
            row = exact_json(line)
        except orjson.JSONDecodeError:
            if line.isspace() or line.startswith("```"):  # copied from a chat
                continue
            row = _parse_json(line, path, number)
        if type(row) is not dict:
            raise not_an_object(f"{path}, row {number}", row)
        cells = list(row.values())
        if len(line) > 2 * limits.NESTING and not _NESTS.isdisjoint(map(type, cells)):
            limits.check_nesting(f"{path}, row {number}", cells)
        yield number, tuple(row), cells


def _parse_json(text: str, path: Path, line: int = 1) -> Any:
    try:
        with suppress(orjson.JSONDecodeError):
            return exact_json(text)
        # Python writes NaN and half an emoji, which strict JSON forbids.
        return as_plain(json.loads(text.lstrip("\ufeff"), strict=False, parse_int=whole_number))
    except RecursionError:
        raise limits.too_deep(f"{path}, line {line}") from None
    except json.JSONDecodeError as error:
        line += text.count("\n", 0, min(error.pos, len(text.rstrip())))
        near = quoted(text[max(error.pos - 25, 0) : error.pos + 15])
        raise InputError(
            f"{path}, line {line}: not valid JSON near {near} ({error.msg.removesuffix(' at')}). "
            "Look for a stray comma or quote, or a line that was cut short."
        ) from None


def _rows_of(path: Path, document: Any, header: Header) -> Iterable[Any]:
    """The rows of a JSON document: a list, another tool's results, or a shape that pandas saves."""
    if (imported := importers.imported_rows(document)) is not None:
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
    known = [
        part
        for name, part in document.items()
        if header.knows(name) and canonical(name) not in _OF_THE_WHOLE_FILE
    ]
    are_lists = len(parts) > 1 and all(isinstance(part, list) for part in known)
    # A list of objects may be the turns or the records of a single row.
    if are_lists and any(not part or not isinstance(part[0], dict) for part in known):
        return _rows_of_columns(path, document, header)
    tables = [
        part
        for name, part in document.items()
        if isinstance(part, list) and part and isinstance(part[0], dict) and not header.knows(name)
    ]
    return tables[0] if len(tables) == 1 and "answer" not in document else [document]


def _rows_of_columns(path: Path, document: Mapping[str, Any], header: Header) -> Iterable[Any]:
    """Rows from a list for each column. Any other entry, such as a note, holds for every row."""
    lists = {name: part for name, part in document.items() if isinstance(part, list)}
    sizes = {name: len(part) for name, part in lists.items() if header.knows(name)}
    size = max(sizes.values())
    if min(sizes.values()) < size:
        raise InputError(
            f"{path}: the lists {listed(sizes)} have {listed(sizes.values())} entries. "
            "Give each an entry for every row, with null for a blank."
        )
    columns = {name: part for name, part in lists.items() if len(part) == size}
    rest = {name: part for name, part in document.items() if not isinstance(part, list | dict)}
    return (rest | {name: part[row] for name, part in columns.items()} for row in range(size))


def read_inspect_log(path: Path, header: Header) -> Iterator[RawRow]:
    """An .eval file is a zip archive with one JSON file for each sample."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename: member for member in archive.infolist()}
        size = sum(member.file_size for member in members.values())
        limits.check_size(f"{path}, unpacked,", size, limits.FILE_BYTES, "Split the run.")

        def load(name: str) -> Any:
            size = members[name].file_size
            limits.check_size(f"{path}, in {quoted(name)},", size, limits.DOCUMENT_BYTES, "")
            return _parse_json(_unpack(archive, members[name]).decode(), path)

        log = load("header.json" if "header.json" in members else "_journal/start.json")
        names = [name for name in members if re.fullmatch(r"samples/.+\.json", name)]
        by_epoch = sorted(names, key=lambda name: (int(name[:-5].rpartition("_")[2]), name))
        rows = _rows_of(path, log | {"samples": map(load, by_epoch)}, header)
    return read_objects(str(path), rows)


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as file:
            return file.read(member.file_size)
    import pyarrow

    # zipfile knows Zstandard only from Python 3.14, so it is asked for the packed bytes.
    packed = copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC
    with pyarrow.input_stream(memoryview(archive.read(packed)), "zstd") as stream:
        return bytes(stream.read(member.file_size))
