"""Results of other evaluation tools, as rows."""

import zipfile
from collections.abc import Iterator
from typing import Any


def rows_of(document: Any) -> Iterator[dict[str, Any]] | None:
    return None


def rows_of_inspect_archive(archive: zipfile.ZipFile) -> Iterator[dict[str, Any]]:
    raise NotImplementedError
