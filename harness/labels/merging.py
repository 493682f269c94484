"""One label for each item and question, from the raters in the store and the items' own file."""

import numpy as np
import pandas as pd

from harness.inputs.columns import is_label
from harness.inputs.content import Keys, content_keys
from harness.labels.draws import Items
from harness.labels.store import LabelBook, column
from harness.stats.arrays import Floats
from harness.verdicts.derived import UNFINISHED, derive
from harness.verdicts.rules import verdict_number

_FILE = "human_(file)"
"""The vote of a file's `human` column, which names no rater."""


def file_labels(frame: pd.DataFrame, keys: Keys) -> pd.DataFrame:
    """The labels that came with a run's items, by key. Copies of an item share theirs."""
    names = [name for name in map(str, frame.columns) if is_label(name) or name == UNFINISHED]
    labels = frame[names].set_axis(pd.Index(keys)).dropna(how="all")
    return labels if labels.index.is_unique else labels.groupby(level=0).median()


def merged_labels(
    book: LabelBook, keys: Keys, from_file: pd.DataFrame, items: Items | None, *, file_votes: bool
) -> pd.DataFrame:
    """The label columns of those of `keys` that have a label.

    Args:
        book: The stored labels.
        keys: The items that are wanted.
        from_file: From `file_labels`.
        items: A draw's items, which keep the labels that their file once had.
        file_votes: Whether the file's labels vote beside the raters, or give way to them.
    """
    given = from_file if items is None else _with_kept(from_file, items, book)
    contents = np.array(list(book.items), dtype=object)
    contents = contents[np.isin(content_keys(contents.tolist()), keys)]
    if not len(contents):
        return given
    index = pd.Index(content_keys(contents.tolist()))
    known = given.reindex(index).drop(columns=UNFINISHED, errors="ignore")
    columns = _file_votes(known) if file_votes else {}
    columns |= _rater_columns(book, contents.tolist(), taken=set(map(str, given.columns)))
    derive(columns, book.kind, book.rubric.questions)

    raters = {name.partition(".")[0] for name in columns if name.startswith("human_")} - {_FILE}
    hidden = {_FILE} | (raters if len(raters) < 2 else set())
    shown = {name: cells for name, cells in columns.items() if name.partition(".")[0] not in hidden}
    stored = pd.DataFrame(shown, index=index, dtype=float).combine_first(known)
    return pd.concat([given[~given.index.isin(index)], stored]).astype(float)


def _with_kept(from_file: pd.DataFrame, items: Items, book: LabelBook) -> pd.DataFrame:
    """A label that has since left the file, with or without its item, still counts."""
    fields = items.dtype.names or ()
    gone = items[items["given"]]
    gone = gone[from_file.index.get_indexer(pd.Index(gone["key"])) < 0]
    columns = {column(n): gone[w].astype(float) for n, w in book.wordings.items() if w in fields}
    if not len(gone) or not columns:
        return from_file
    derive(columns, book.kind, book.rubric.questions)
    return pd.concat([from_file, pd.DataFrame(columns, index=pd.Index(gone["key"]))])


def _file_votes(known: pd.DataFrame) -> dict[str, Floats]:
    """The file's raters or, on a row that names none, its final label."""
    names = list(map(str, known.columns))
    votes = {name: known[name].to_numpy(dtype=float) for name in names if name.startswith("human_")}
    has_raters = known[list(votes)].notna().any(axis=1).to_numpy()
    for name in set(names) - votes.keys():
        final = known[name].to_numpy(dtype=float)
        votes[_FILE + name.removeprefix("human")] = np.where(has_raters, np.nan, final)
    return votes


def _rater_columns(book: LabelBook, contents: list[str], taken: set[str]) -> dict[str, Floats]:
    """Raters are numbered, after those of the file."""
    taken = {name.partition(".")[0] for name in taken}
    numbers = range(1, len(taken) + len(book.raters) + 1)
    free = (name for number in numbers if (name := f"human_{number}") not in taken)
    bases: dict[str, str] = {}
    columns: dict[str, Floats] = {}
    for row, content in enumerate(contents):
        for rater, answers in book.answers(content).items():
            base = bases[rater] = bases.get(rater) or next(free)
            for question, answer in answers.items():
                if (name := column(question, base)) not in columns:
                    columns[name] = np.full(len(contents), np.nan)
                columns[name][row] = verdict_number(answer)
    return columns
