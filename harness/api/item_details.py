"""What a page says of an item: a line in a list, or all that the judge and people said of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isnan, nan
from typing import Any

from harness.api.browsing import OpenSource
from harness.api.marks import NO_VERDICT, Mark, judges_mark, mark
from harness.api.showing_items import SHOWN_COLUMNS, as_logged, preview, shown_item, told_by
from harness.api.why_failed import required_first, score_words, why_failed
from harness.grading.replies import Reply
from harness.inputs.columns import JUDGED_BY, PROBABILITY, is_about_grading, is_label
from harness.inputs.conversation import conversation_of
from harness.inputs.pairing import CONTEXT_BY_SIDE
from harness.inputs.rubric import Question
from harness.inputs.values import as_plain, as_text
from harness.labels import question_keys
from harness.labels.question_keys import OVERALL
from harness.labels.store import LabelBook
from harness.render.item_parts import ShownItem
from harness.stats.arrays import Codes
from harness.verdicts.by_item import BY_CODE, as_stored
from harness.verdicts.rules import INAPPLICABLE, verdict_number

PREVIEW = 200


@dataclass(frozen=True)
class ItemLine:
    id: str
    preview: str
    judge: Mark
    people: Mark | None
    failed: list[str]
    """The ids of the questions that it fails."""
    reason: str
    """What made it fail."""


@dataclass(frozen=True)
class Assessment:
    """What was said on one question, or on the item as a whole."""

    question: Question | None
    judge: Mark | None
    facts: list[str]
    """How the verdict came about, such as its probability."""
    reasons: list[tuple[str, Mark | None, str]]
    """The order shown, the verdict in that order and the reason. A single answer has no order."""
    labels: dict[str, Mark]
    """By rater."""


@dataclass(frozen=True)
class ItemDetails:
    id: str
    shown: ShownItem
    assessments: list[Assessment]
    """The whole item's comes first."""
    notes: dict[str, str]
    """By rater."""
    errors: list[str]
    columns: dict[str, Any]
    """The item's other columns."""
    logged: dict[str, Any]
    """Those from which its transcript was read. They may also hold times and costs."""


def item_lines(source: OpenSource, rows: Codes, question: str = "") -> list[ItemLine]:
    """An item that fails `question` gives its reason for that one."""
    cells = source.frame.iloc[rows].to_dict("records")
    texts = source.verdicts.texts(each["id"] for each in cells)
    failing = {} if source.is_pair else source.failures
    lines = []
    for row, each in zip(rows, cells, strict=True):
        values = texts[each["id"]]
        failed = required_first(source.verdicts, [q for q, fails in failing.items() if fails[row]])
        verdict = judges_mark(source, each) or NO_VERDICT
        reason = as_text(values.get(f"reason.{question}")) if question in failed else ""
        if not reason and verdict.tone == "bad":
            reason = why_failed(source.verdicts, each | values, failed)
        start = preview(values, conversation_of(values))[:PREVIEW]
        people = mark(source, each["human"])
        lines.append(ItemLine(each["id"], start, verdict, people, failed, reason[:PREVIEW]))
    return lines


def item_details(source: OpenSource, row: int) -> ItemDetails:
    (cells,) = as_stored(source.frame.iloc[[row]]).to_dict("records")
    values = source.verdicts.texts([cells["id"]])[cells["id"]]
    replies = []
    book = None
    transcript = conversation_of(values)
    logged = as_logged(transcript, values)
    shown_elsewhere = {"id", CONTEXT_BY_SIDE, *SHOWN_COLUMNS, *told_by(transcript, values), *logged}
    if run := source.run:
        ((_, received),) = run.index.entries([run.index.rows[cells["id"]]])
        replies = [reply for reply in received if reply]
        book = LabelBook(run.workspace, run.rubric, source.verdicts.kind, run.index)
        shown_elsewhere.add(run.rubric.criteria or "")
    votes = _votes(source, cells, book)
    assessments = []
    for question in (None, *source.questions_of(row)):
        name = question.id if question else OVERALL
        labels = {rater: mark(source, given.get(name), question) for rater, given in votes.items()}
        is_asked = not _is_decided_in_code(cells, name)
        facts = _facts_of_question(cells, question) if question else _facts_of_item(source, cells)
        assessments.append(
            Assessment(
                question,
                judges_mark(source, cells, question),
                list(facts),
                _reasons(source, values | cells, replies, question) if is_asked else [],
                {rater: label for rater, label in labels.items() if label and is_asked},
            )
        )
    return ItemDetails(
        cells["id"],
        shown_item(values),
        assessments,
        book.notes(cells["content"]) if book else {},
        _errors(cells, replies),
        {
            name: value
            for name, value in values.items()
            if name not in shown_elsewhere and not is_about_grading(name) and value is not None
        },
        logged,
    )


def _errors(cells: Mapping[Any, Any], replies: list[Reply]) -> list[str]:
    """Why the item has no verdict."""
    errors = [f"{reply.status}: {reply.detail}" for reply in replies if reply.detail]
    status = as_plain(cells.get("status")) if isnan(cells["judge"]) else None
    return errors or ([f"No verdict: {status}."] if status else [])


def _reasons(
    source: OpenSource, cells: Mapping[Any, Any], replies: list[Reply], question: Question | None
) -> list[tuple[str, Mark | None, str]]:
    name = question.id if question else OVERALL
    reasons: list[tuple[str, Mark | None, str]] = []
    for order in ("ab", "ba"):
        if said := mark(source, cells.get(question_keys.column(name, f"judge_{order}"))):
            given = ((each.reasons or {}).get(name) for each in replies if each.order == order)
            reasons.append((f"{order[0]} shown first", said, next(given, None) or ""))
    reason = as_text(as_plain(cells.get(question_keys.column(name, "reason"))))
    if reason and not (reasons and replies):
        reasons.append(("", None, reason))
    return reasons


def _is_decided_in_code(cells: Mapping[Any, Any], name: str) -> bool:
    return not isnan(cells.get(BY_CODE + name, nan))


def _facts_of_item(source: OpenSource, cells: Mapping[Any, Any]) -> Iterator[str]:
    if model := as_plain(cells.get(JUDGED_BY)):
        yield f"judged by {model}"
    if score := score_words(source.verdicts, cells):
        yield score


def _facts_of_question(cells: Mapping[Any, Any], question: Question) -> Iterator[str]:
    if _is_decided_in_code(cells, question.id):
        is_ruled_out = cells[BY_CODE + question.id] == INAPPLICABLE
        condition = question.applies_if if is_ruled_out else question.check
        how = "ruled out in code" if is_ruled_out else "decided in code"
        yield f"{how}, by {condition}" if isinstance(condition, str) else how
    if not isnan(probability := cells.get(PROBABILITY + question.id, nan)):
        yield f"probability {probability:.3f}"
    if question.weight != 1:
        yield f"weight {question.weight:g}" + ", so yes is a fault" * question.is_fault


def _votes(
    source: OpenSource, cells: Mapping[Any, Any], book: LabelBook | None
) -> dict[str, dict[str, float]]:
    """Each rater's labels by question, and the final label where it is not simply one rater's."""
    run = source.run
    votes: dict[str, dict[str, float]] = {}
    for column in filter(is_label, run.index.sparse if run else map(str, cells)):
        rater, _, question = column.partition(".")
        if rater != "human" and not isnan(number := cells.get(column, float("nan"))):
            votes.setdefault(rater.removeprefix("human_"), {})[question or OVERALL] = number
    if run and book:
        for rater, answers in book.answers(cells["content"]).items():
            overall = run.index.questions_of(run.index.rows[cells["id"]]).outcome(answers)
            said = answers if overall is None else {OVERALL: overall} | answers
            votes[rater] = {name: verdict_number(answer) for name, answer in said.items()}
    questions = (*source.verdicts.questions, *source.verdicts.criteria)
    names = (OVERALL, *(question.id for question in questions))
    final = {name: cells.get(question_keys.column(name), float("nan")) for name in names}
    is_one_raters = [given.get(OVERALL) for given in votes.values()] == [final[OVERALL]]
    return votes if is_one_raters else {"People": final} | votes
