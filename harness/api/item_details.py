"""What a page says of an item: a line in a list, or all that the judge and people said of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isnan
from typing import Any

from harness.api.browsing import OpenSource
from harness.api.showing_items import shown_item
from harness.inputs.columns import JUDGED_BY, PROBABILITY, TEXTS, is_about_grading, is_label
from harness.inputs.images import IMAGE_COLUMNS
from harness.inputs.rubric import Question
from harness.inputs.values import as_text
from harness.labels import store
from harness.labels.store import OVERALL, LabelBook
from harness.render import Tone
from harness.render.item_parts import ShownItem
from harness.stats.arrays import Codes
from harness.verdicts.by_item import as_stored
from harness.verdicts.rules import INAPPLICABLE, PAIR_WORDS, passes, verdict_number

PREVIEW = 200
_SHOWN = (*TEXTS, *IMAGE_COLUMNS, "messages")


@dataclass(frozen=True)
class Mark:
    """A verdict or a label in a word."""

    word: str
    tone: Tone = "neutral"


NO_VERDICT = Mark("no verdict", "warning")


@dataclass(frozen=True)
class ItemLine:
    id: str
    preview: str
    judge: Mark
    people: Mark | None
    failed: list[str]
    """The ids of the questions that it fails."""


@dataclass(frozen=True)
class Assessment:
    """What was said on one question, or on the item as a whole."""

    question: Question | None
    judge: Mark | None
    reasons: list[tuple[str, Mark | None, str]]
    """The order shown, the verdict in that order and the reason. A single answer has no order."""
    labels: dict[str, Mark]
    """By rater."""


@dataclass(frozen=True)
class ItemDetails:
    id: str
    shown: ShownItem
    assessments: list[Assessment]
    notes: dict[str, str]
    """By rater."""
    errors: list[str]
    columns: dict[str, Any]
    """The item's other columns."""


def item_lines(source: OpenSource, rows: Codes) -> list[ItemLine]:
    cells = source.frame.iloc[rows].to_dict("records")
    texts = source.verdicts.texts(each["id"] for each in cells)
    failing = {} if source.is_pair else source.by_question
    return [
        ItemLine(
            each["id"],
            _preview(texts[each["id"]]),
            mark(source, each["judge"]) or NO_VERDICT,
            mark(source, each["human"]),
            [name for name, fails in failing.items() if fails[row]],
        )
        for row, each in zip(rows, cells, strict=True)
    ]


def item_details(source: OpenSource, row: int) -> ItemDetails:
    (cells,) = as_stored(source.frame.iloc[[row]]).to_dict("records")
    values = source.verdicts.texts([cells["id"]])[cells["id"]]
    replies = []
    questions = source.verdicts.questions
    if run := source.run:
        run_row = run.index.rows[cells["id"]]
        questions = run.index.questions_of(run_row).questions
        ((_, logged),) = run.index.entries([run_row])
        replies = [reply for reply in logged if reply]
    book = LabelBook(run.workspace, run.rubric, source.verdicts.kind, run.index) if run else None
    votes = _votes(source, cells, book)
    assessments = []
    for question in (None, *questions):
        name = question.id if question else OVERALL
        reasons: list[tuple[str, Mark | None, str]] = []
        for order in ("ab", "ba"):
            if said := mark(source, cells.get(store.column(name, f"judge_{order}"))):
                given = ((each.reasons or {}).get(name) for each in replies if each.order == order)
                reasons.append((f"{order[0]} shown first", said, next(given, None) or ""))
        reason = values.get(store.column(name, "reason"))
        if reason and not (reasons and replies):
            reasons.append(("", None, as_text(reason)))
        labels = {rater: mark(source, given.get(name), question) for rater, given in votes.items()}
        judge = mark(source, cells.get(store.column(name, "judge")), question)
        assessments.append(
            Assessment(question, judge, reasons, {k: v for k, v in labels.items() if v})
        )
    errors = [f"{reply.status}: {reply.detail}" for reply in replies if reply.detail]
    return ItemDetails(
        cells["id"],
        shown_item({name: values[name] for name in _SHOWN if name in values}),
        assessments,
        book.notes(cells["content"]) if book else {},
        errors,
        {
            name: value
            for name, value in values.items()
            if name not in ("id", *_SHOWN) and not is_about_grading(name) and value is not None
        }
        | _how_judged(cells),
    )


def _how_judged(cells: Mapping[Any, Any]) -> dict[str, str]:
    shown = {
        name: f"{cell:.3f}"
        for name, cell in cells.items()
        if name.startswith(PROBABILITY) and not isnan(cell)
    }
    return shown | {JUDGED_BY: cells[JUDGED_BY]} if cells.get(JUDGED_BY) else shown


def mark(source: OpenSource, number: float | None, question: Question | None = None) -> Mark | None:
    if number is None or isnan(number):
        return None
    if number == INAPPLICABLE:
        return Mark("n/a")
    if source.is_pair:
        return Mark({"tie": "tie"}.get(PAIR_WORDS[number], f"{PAIR_WORDS[number]} wins"))
    if not source.has_outcomes(question):
        return Mark(f"{number:g}")
    scored = question or source.verdicts
    outcome = passes(number, scored.pass_at)
    if outcome not in (0, 1):
        return Mark("split", "warning")
    is_fault = question is not None and question.is_fault
    words = ("no", "yes") if question else ("fail", "pass")
    word = f"{number:g}" if scored.scale else words[int(outcome)]
    return Mark(word, "bad" if outcome == is_fault else "good")


def _preview(values: Mapping[str, Any]) -> str:
    texts = (values.get(name) for name in ("question", "answer", "answer_a", "reason"))
    return as_text(next(filter(None, texts), ""))[:PREVIEW]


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
    final = {name: cells.get(store.column(name), float("nan")) for name in names}
    is_one_raters = [given.get(OVERALL) for given in votes.values()] == [final[OVERALL]]
    return votes if is_one_raters else {"People": final} | votes
