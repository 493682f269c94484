"""One label for each item and question, from the raters in the store and the items' own file."""

from itertools import compress, count

import numpy as np
import pandas as pd

from harness.inputs.columns import FIRST_LABEL, HUMAN_SCORE, MEDIAN_OF, is_label
from harness.inputs.content import Keys, content_keys
from harness.labels.draws import Items
from harness.labels.question_keys import OVERALL, column, kept_columns
from harness.labels.store import LabelBook
from harness.stats.arrays import Floats
from harness.verdicts import by_item
from harness.verdicts.derived import UNFINISHED, derive
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import INAPPLICABLE, verdict_number

_FILE = "human_(file)"
"""The vote of a file's `human` column, which names no rater."""
_DERIVED = [UNFINISHED, HUMAN_SCORE]
"""Columns that follow from the labels, and go wherever those do."""


def file_labels(frame: pd.DataFrame, keys: Keys) -> pd.DataFrame:
    """The labels that came with a run's items, by key. Copies of an item share theirs."""
    every = map(str, frame.columns)
    names = [name for name in every if is_label(name.removeprefix(MEDIAN_OF)) or name in _DERIVED]
    labels = by_item.as_stored(frame)[names].set_axis(pd.Index(keys)).dropna(how="all")
    if labels.index.is_unique:
        return labels
    answered = labels.mask(labels == INAPPLICABLE).groupby(level=0).median()
    return answered.fillna(labels.groupby(level=0).max())


def merged_labels(
    book: LabelBook,
    keys: Keys,
    from_file: pd.DataFrame,
    items: Items | None,
    *,
    file_votes: bool,
    every_vote: bool = False,
) -> pd.DataFrame:
    """The label columns of those of `keys` that have a label.

    Args:
        book: The stored labels.
        keys: The items that are wanted.
        from_file: From `file_labels`.
        items: A draw's items, which keep the labels that their file once had.
        file_votes: Whether the file's labels vote beside the raters, or give way to them.
        every_vote: Give a column to the file's vote too, and to a rater who is the only one.
    """
    given = from_file if items is None else _with_kept(from_file, items, book)
    contents = _stored_among(book, keys)
    if not contents:
        return given
    index = pd.Index(content_keys(contents))
    known = given.reindex(index).drop(columns=_DERIVED, errors="ignore")
    of_file = _file_votes(known) if file_votes else {}
    bases = _rater_bases(book, contents, given)
    columns = _derived(book, contents, of_file | _rater_columns(book, contents, bases))
    raters = {name.partition(".")[0] for name in columns if name.startswith("human_")} - {_FILE}
    hidden = set() if every_vote else {_FILE} | (raters if len(raters) < 2 else set())
    if every_vote and of_file:
        given = given.assign(**_file_votes(given.drop(columns=_DERIVED, errors="ignore")))
    shown = {name: cells for name, cells in columns.items() if name.partition(".")[0] not in hidden}
    if len(raters) > 1 or every_vote:
        shown |= _first_labels(book, contents, bases, columns)
    stored = pd.DataFrame(shown, index=index, dtype=float).combine_first(known)
    return pd.concat([given[~given.index.isin(index)], stored]).astype(float)


def rater_names(book: LabelBook, keys: Keys, from_file: pd.DataFrame) -> dict[str, str]:
    """Whose labels each numbered column of `merged_labels` holds."""
    bases = _rater_bases(book, _stored_among(book, keys), from_file)
    return {base: rater for rater, base in bases.items()} | {_FILE: "the items' file"}


def _stored_among(book: LabelBook, keys: Keys) -> list[str]:
    contents = list(book.items)
    return list(compress(contents, np.isin(content_keys(contents), keys)))


def _derived(book: LabelBook, contents: list[str], votes: dict[str, Floats]) -> dict[str, Floats]:
    by_code = _by_code(book, contents)
    columns = votes | by_code
    derive(columns, book.kind, book.rubric.questions, pass_score=book.rubric.pass_at)
    for name in (*by_code, by_item.UNASKED):
        columns.pop(name, None)
    return columns


def _first_labels(
    book: LabelBook, contents: list[str], bases: dict[str, str], latest: dict[str, Floats]
) -> dict[str, Floats]:
    """What raters said before they changed it, perhaps knowing the verdict or another's answer."""
    if not any(book.items[content].may_be_corrected for content in contents):
        return {}
    columns = {}
    votes = _rater_columns(book, contents, bases, first=True)
    for name, first in _derived(book, contents, votes).items():
        differs = (first != latest.get(name, np.nan)) & (first != INAPPLICABLE) & ~np.isnan(first)
        if name.startswith("human_") and differs.any():
            columns[FIRST_LABEL + name] = np.where(differs, first, np.nan)
    return columns


def _by_code(book: LabelBook, contents: list[str]) -> dict[str, Floats]:
    if not book.rubric.differs_by_item:
        return {}
    unknown = ItemQuestions(book.rubric, book.kind)
    items = (book.questions_of(content) or unknown for content in contents)
    return by_item.item_columns(items, len(contents))


def _with_kept(from_file: pd.DataFrame, items: Items, book: LabelBook) -> pd.DataFrame:
    """A label that has since left the file, with or without its item, still counts."""
    fields = items.dtype.names or ()
    gone = items[items["given"]]
    gone = gone[from_file.index.get_indexer(pd.Index(gone["key"])) < 0]
    columns = {
        name: gone[key].astype(float)
        for key, name in kept_columns(book.rubric).items()
        if key in fields
    }
    if not len(gone) or not columns:
        return from_file
    if not book.rubric.differs_by_item:  # otherwise only the overall label that was kept counts
        score = columns.get(HUMAN_SCORE)
        derive(columns, book.kind, book.rubric.questions, pass_score=book.rubric.pass_at)
        if score is not None:  # the raters' own answers, which gave it, were not kept
            derived = columns.get(HUMAN_SCORE, np.nan)
            columns[HUMAN_SCORE] = np.where(np.isnan(score), derived, score)
    return pd.concat([from_file, pd.DataFrame(columns, index=pd.Index(gone["key"]))])


def _file_votes(known: pd.DataFrame) -> dict[str, Floats]:
    """The file's raters or, on a row that names none, its final label."""
    names = [name for name in map(str, known.columns) if not name.startswith(MEDIAN_OF)]
    votes = {name: known[name].to_numpy(dtype=float) for name in names if name.startswith("human_")}
    has_raters = known[list(votes)].notna().any(axis=1).to_numpy()
    for name in set(names) - votes.keys():
        final = known[name].to_numpy(dtype=float)
        votes[_FILE + name.removeprefix("human")] = np.where(has_raters, np.nan, final)
    return votes


def _rater_bases(book: LabelBook, contents: list[str], given: pd.DataFrame) -> dict[str, str]:
    """Each rater's column. They are numbered, after those of the file."""
    taken = {str(name).partition(".")[0] for name in given.columns}
    free = (name for number in count(1) if (name := f"human_{number}") not in taken)
    raters = dict.fromkeys(rater for content in contents for rater in book.answers(content))
    return dict(zip(raters, free, strict=False))


def _rater_columns(
    book: LabelBook, contents: list[str], bases: dict[str, str], *, first: bool = False
) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for row, content in enumerate(contents):
        asked = {OVERALL}
        if item := book.questions_of(content):  # without it, no outcome follows from the answers
            asked.update(question.id for question in item.asked)
        for rater, answers in book.answers(content, first=first).items():
            for question, answer in answers.items():
                if question not in asked or rater not in bases:
                    continue
                if (name := column(question, bases[rater])) not in columns:
                    columns[name] = np.full(len(contents), np.nan)
                columns[name][row] = verdict_number(answer)
    return columns
