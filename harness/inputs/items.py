"""Items: the rows to be graded, checked and given ids."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.errors import InputError
from harness.inputs.columns import SIDES, canonical, is_label
from harness.inputs.content import HASH, DefaultIds, content_hash, repeated_id, texts_hash
from harness.inputs.first_reading import first_texts
from harness.inputs.images import IMAGE_COLUMNS, check_images, with_files_read
from harness.inputs.listed_answers import answer_turns, unshowable
from harness.inputs.pairing import Dropped, paired
from harness.inputs.problems import Problems, listed, quoted, suggestion
from harness.inputs.shared_ids import MODEL_SOURCES, SharedIds, model_of
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.inputs.turns import Unread, every_part
from harness.inputs.values import as_text, half_label, parse_label

if TYPE_CHECKING:
    from harness.inputs.rubric import Question
    from harness.inputs.unseen_checks import UnseenChecks

__all__ = ["Item", "check_labels", "content_hash", "read_items", "reads_image_files", "repeated_id"]


@dataclass(slots=True)
class Item:
    id: str
    content: str
    """The hash of what is graded."""
    values: dict[str, Any]
    place: str
    first_content: str
    """The hash that the first release gave this row, which saw less of some items."""
    is_transcript: bool

    @property
    def kind(self) -> Literal["single", "pair"]:
        return "single" if self.values.get("answer_a") is None else "pair"


def read_items(
    source: Source,
    mapping: Mapping[str, str] | None = None,
    against: Source | None = None,
    columns: Sequence[str] = (),
    keeps_first_hash: Callable[[str], bool] | None = None,
    dropped: Dropped | None = None,
    checks: "UnseenChecks | None" = None,
) -> Iterator[Item]:
    """Stream the items. After a faulty row nothing more is yielded, and the error names them all.

    Args:
        source: The table.
        mapping: Each --map NAME=COLUMN.
        against: Another table, whose answer with the same id makes a pair with each of these.
        columns: Those that the rubric makes part of an item.
        keeps_first_hash: Takes an item's hash, where the first release gave it another, and says
            whether that one is to stay.
        dropped: Collects the rows of `against` that `source` lacks.
        checks: The rubric's checks on some of `columns`, of which only the results count.
    """
    problems, default_ids = Problems(), DefaultIds()
    rows = _as_the_rubric_spells(_answered(source, mapping, problems), columns)
    if against is not None:
        others = _as_the_rubric_spells(_answered(against, mapping, problems), columns)
        rows = paired(rows, others, problems, dropped or Dropped())
    else:
        rows = _with_own_ids(rows, source, mapping)
    numbers: dict[str, int] = {}
    seen = [name for name in columns if not checks or name not in checks.columns]
    for row in rows:
        content, first_content = _hashes(row, seen, keeps_first_hash, checks)
        key = row.values["id"] = row.values.get("id") or default_ids.next(content, numbers)
        if key in numbers:
            problems.add(row.place, repeated_id(key, numbers[key]))
        numbers.setdefault(key, row.number)
        if not problems:
            yield Item(key, content, row.values, row.place, first_content, row.is_transcript)
    problems.raise_any()


def _as_the_rubric_spells(rows: Iterator[Row], columns: Sequence[str]) -> Iterator[Row]:
    """A column in another letter case gets the rubric's name too, and keeps its own for --by."""
    wanted = {name.casefold(): name for name in columns}
    for row in rows:
        for name in list(row.values) if wanted else ():
            row.values.setdefault(wanted.get(name.casefold(), name), row.values[name])
        yield row


def _with_own_ids(
    rows: Iterator[Row], source: Source, mapping: Mapping[str, str] | None
) -> Iterator[Row]:
    """Where ids repeat under different models. Only a table that names models is read twice."""
    head = list(islice(rows, 1))
    rows = chain(head, rows)
    if not head or head[0].values.keys().isdisjoint(MODEL_SOURCES):
        yield from rows
        return
    rows, ahead = tee(rows) if isinstance(source, Iterator) else (rows, read_rows(source, mapping))
    shared = SharedIds((row.values.get("id"), model_of(row.values)) for row in ahead)
    for row in rows:
        values = row.values
        if shared and (key := values.get("id")):
            values["id"] = shared.own_id(key, model_of(values))
            if values.get("group") is None:
                values["group"] = key
        yield row


def _hashes(
    row: Row,
    columns: Sequence[str],
    keeps_first_hash: Callable[[str], bool] | None,
    checks: "UnseenChecks | None",
) -> tuple[str, str]:
    """The item's hash, and the first release's."""
    values = row.values
    content = by_itself = first_content = content_hash(values, (), row.conversation)
    if columns:
        content = content_hash(values, columns, row.conversation)
    if row.as_written is not None or not values.keys().isdisjoint(IMAGE_COLUMNS):
        written = row.as_written or values
        if (
            "messages" in written
            and row.is_transcript
            and written.get("question") == values.get("question")
        ):
            written = written | {"question": None}  # in an export, it came from the turns
        first_content = texts_hash(values | first_texts(written))
    if content != first_content and keeps_first_hash and keeps_first_hash(content):
        content = first_content
    if checks and checks.questions:
        content = checks.marked(content, values)
    # An export is read without its rubric, so it carries any hash that its texts do not give.
    if content != by_itself or HASH.fullmatch(str(values.get("content"))):
        values["content"] = content
    return content, first_content


def check_labels(item: Item, rubric_questions: Sequence["Question"]) -> None:
    """Refuse a human label that could not be used, before anything is paid for."""
    for name in _label_columns(tuple(item.values)):
        if (value := item.values[name]) is None:
            continue
        questions = {q.id.casefold(): q for q in rubric_questions}
        rater, _, question = name.casefold().partition(".")
        question = question or (rater[6:] if names_question(rater[6:], questions) else "")
        if question and question not in questions:
            raise InputError(f"{item.place}: {unknown_question(name, questions)}")
        asked = questions.get(question)
        half = half_label(asked.pass_at if asked else None) if rater == "human" else None
        try:
            parse_label(value, item.kind, asked.scale if asked else None, half, bool(asked))
        except ValueError as error:
            raise InputError(f"{item.place}, column {name}: {error}") from None


@lru_cache(maxsize=256)
def _label_columns(columns: tuple[str, ...]) -> list[str]:
    return list(filter(is_label, columns))


def names_question(rater: str, questions: Iterable[str]) -> bool:
    """human_grounded is a slip for human.grounded, not a rater of that name."""
    return not rater.isdigit() and rater.casefold() in questions


def unknown_question(column: str, questions: Iterable[str]) -> str:
    return (
        f"the column {quoted(column)} names no question of the rubric."
        f"{suggestion(column.partition('.')[2], questions)} The questions are {listed(questions)}."
    )


def _answered(
    source: Source, mapping: Mapping[str, str] | None, problems: Problems
) -> Iterator[Row]:
    """The rows that have their answers, as text, and are of the same kind as the first."""
    first: Row | None = None
    needed: tuple[str, ...] = ("answer",)
    columns: dict[str, Any] = {}
    folder = _image_folder(source, mapping)
    for row in read_rows(source, mapping):
        values = row.values
        try:
            _check_parts(row, folder)
        except ValueError as error:
            problems.add(row.place, error)
            continue
        is_pair = values.get("answer_a") is not None or values.get("answer_b") is not None
        if is_pair or values.get("answer") is not None:
            own = ("answer_a", "answer_b") if is_pair else ("answer",)
            if first is None:
                first, needed = row, own
            elif own != needed:
                problems.add(
                    row.place,
                    f"single answers and pairs are mixed, as row {first.number} has "
                    f"{' and '.join(needed)}. Keep them in separate files.",
                )
                continue
        if values.get("question") is not None:
            values["question"] = as_text(values["question"])
        for name in needed:
            if values.get(name) is None:
                columns |= values
                problems.add(
                    row.place,
                    f"{name} is missing. Fill it in or remove the row. "
                    f'To grade an empty answer, write "{name}": "" in JSON.',
                )
                break
            values[name] = as_text(values[name])
        else:
            yield row
    if first is None and not columns:
        problems.raise_any()
        raise InputError(f"{source_name(source)} has no rows to grade.")
    if first is None and "answer" not in columns:
        hint = " No transcript has an assistant's turn." if "messages" in columns else ""
        raise InputError(
            f"{source_name(source)} has no answer column (or answer_a and answer_b).{hint} "
            f"Its columns are {listed(columns)}. Name the right one with --map answer=COLUMN."
        )


def reads_image_files(mapping: Mapping[str, str] | None) -> bool:
    """Only --map images=COLUMN lets a table name files to be read."""
    return any(canonical(name) == "images" and path for name, path in (mapping or {}).items())


def _image_folder(source: Source, mapping: Mapping[str, str] | None) -> Path | None:
    """Where the paths of images start, if the user has asked for files to be read."""
    if not reads_image_files(mapping):
        return None
    return Path(source).expanduser().parent if isinstance(source, str | Path) else Path()


def _check_parts(row: Row, image_folder: Path | None) -> None:
    """Raise a ValueError for anything in the row that a judge could not be shown."""
    values = row.values
    if image_folder:
        values["images"] = with_files_read(values.get("images"), image_folder)
    conversation = row.conversation
    for part in every_part(conversation.turns if conversation else ()):
        if isinstance(part, Unread):
            raise ValueError(
                f"the transcript has a part that cannot be graded: {quoted(part.kind)}. "
                "Text, images, tool calls and their results can. Rewrite it as text, or remove it."
            )
    for name in SIDES if row.as_written else ():
        if kind := unshowable(answer_turns(values.get(name))):
            raise ValueError(
                f"{name} has a part that cannot be graded there: {quoted(kind)}. "
                "Rewrite it as text, or remove it."
            )
    check_images(values, conversation)
