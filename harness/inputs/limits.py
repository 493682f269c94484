"""How much input is read before it is refused. docs/files.md states the same figures."""

from harness.errors import InputError

FILE_BYTES = 50_000_000_000
DOCUMENT_BYTES = 500_000_000
"""For what is held whole: a .json file, an unpacked workbook, one sample of a log."""
YAML_BYTES = 200_000
ROW_CHARACTERS = 20_000_000
COLUMNS = 1_000
CELLS = 100_000_000
"""In a table of verdicts, which is held whole."""
NESTING = 50
SCORES = 101
EXCEL_CELL = 32_767
EXCEL_ROWS = 1_048_576


def check_size(name: str, size: int, limit: int, fix: str) -> None:
    if size > limit:
        raise InputError(f"{name} holds {size:,} bytes, and the limit is {limit:,}. {fix}")


def check_nesting(place: str, value: object) -> None:
    level = [value]
    for _ in range(NESTING + 1):
        nests = [part for part in level if isinstance(part, dict | list)]
        if not nests:
            return
        level = [part for n in nests for part in (n.values() if isinstance(n, dict) else n)]
    raise too_deep(place)


def check_row(table: str, number: int, cells: list[object]) -> None:
    if sum(len(cell) for cell in cells if type(cell) is str) > ROW_CHARACTERS:
        raise too_long(f"{table}, row {number}")


def too_wide(table: str) -> InputError:
    return InputError(f"{table} has more than {COLUMNS:,} columns. Remove the unused ones.")


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested more than {NESTING} levels deep. Flatten it.")


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: longer than the limit of {ROW_CHARACTERS:,} characters. "
        "Look for a missing line break or closing quote, or shorten the text."
    )
