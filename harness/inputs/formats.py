"""The file formats. To add one, write a reader and list its suffix in READERS."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness.inputs import limits
from harness.inputs.columns import Header
from harness.inputs.json_files import read_inspect_log, read_json
from harness.inputs.raw_rows import RawRow, read_objects
from harness.inputs.spreadsheets import read_delimited, read_workbook


def read_parquet(path: Path, header: Header) -> Iterator[RawRow]:
    from pyarrow.parquet import ParquetFile

    def rows() -> Iterator[dict[str, Any]]:
        with ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                if group.total_byte_size > 4 * limits.ROW_CHARACTERS * max(group.num_rows, 1):
                    raise limits.too_long(f"{path}, a row")
                # A value that is stored once can fill every row, so big groups get small batches.
                size = min(max(limits.DOCUMENT_BYTES // (group.total_byte_size + 1), 8), 256)
                for batch in file.iter_batches(size, row_groups=[index], use_threads=False):
                    yield from batch.to_pylist()

    return read_objects(str(path), rows())


READERS: dict[str, Callable[[Path, Header], Iterator[RawRow]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".xlsx": read_workbook,
    ".parquet": read_parquet,
    ".eval": read_inspect_log,
}
