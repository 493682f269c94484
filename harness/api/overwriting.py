"""An export replaces only an earlier export, and only one that holds no label of its own."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from harness.errors import InputError
from harness.inputs.columns import is_about_grading, is_label
from harness.inputs.tables import read_rows
from harness.verdicts.loading import read_verdicts
from harness.verdicts.table import Verdicts


def refuse_to_overwrite(path: Path, verdicts: Verdicts, columns: Sequence[str]) -> None:
    """`verdicts` and `columns` are what would take the file's place."""
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(InputError):
        first = [row.values for row in islice(read_rows(path), 1)]
        if any(name.startswith("rubric.") for values in first for name in values):
            earlier = read_verdicts(path)
            if earlier.is_as_exported or _holds_nothing_more(earlier, verdicts, columns):
                return
    raise InputError(
        f"{path} holds data that this export would destroy. Choose another name, or first store "
        "its labels with `judge label RUN --import`."
    )


def _holds_nothing_more(earlier: Verdicts, verdicts: Verdicts, columns: Sequence[str]) -> bool:
    then = earlier.frame
    key = "content" if "content" in then else "id"
    now = verdicts.frame.drop_duplicates(key).set_index(key).reindex(then[key])
    for name in map(str, then.columns):
        filled = then[name].notna().to_numpy()
        if is_label(name):
            kept = now[name].to_numpy() if name in now else np.nan
            if (filled & (then[name].to_numpy() != kept)).any():
                return False
        elif filled.any() and not (name in columns or name in now or is_about_grading(name)):
            return False
    return True
