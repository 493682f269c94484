"""Items as the labelling page holds them, whether it is served or is a file."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.api.showing_items import BLIND_CAPTIONS, preview, shown_texts
from harness.app.server import rendered
from harness.grading.reply_form import choices
from harness.inputs.rubric import Question
from harness.labels.question_keys import OVERALL
from harness.labels.rater_view import RaterView, Shown, swap_sides
from harness.verdicts.rules import Choice, Kind, meaning

PREVIEW = 160
_OVERALL_WORDS: dict[Choice | None, str] = {1: "pass", 0: "fail", "a": "first", "b": "second"}


def page_items(
    view: RaterView, rows: Sequence[int], *, in_full: bool = True
) -> Iterator[dict[str, Any]]:
    """Each item with its questions and this rater's own label, and nothing that anyone else said.

    Args:
        view: The rater and the run.
        rows: The run's rows.
        in_full: Render the texts. A list needs only their first words.
    """
    for shown in view.shown(rows):
        own = swap_sides(view.own_answers(shown.row), view.is_swapped(shown.row))
        item = {
            "row": shown.row,
            "id": shown.id,
            "preview": preview(shown.texts, shown.transcript)[:PREVIEW],
            "questions": [
                {
                    "id": question.id,
                    "text": question.text,
                    "options": list(options(question, view.book.kind).items()),
                    "is_fault": question.is_fault,
                }
                for question in view.run.index.questions_of(shown.row).asked
            ],
            "answers": shown.answers,
            "overall": _OVERALL_WORDS.get(own.get(OVERALL), own.get(OVERALL)),
            "note": view.own_note(shown.row),
        }
        yield item | {"html": _html(shown)} if in_full else item


def options(question: Question, kind: Kind) -> dict[str, Choice]:
    """The answer that each of the question's words means."""
    order = "ab" if kind == "pair" else None
    words = {str(choice): choice for choice in choices(question, kind)}
    return meaning(words, order)


def _html(shown: Shown) -> str:
    texts = {**shown.texts, "images": list(shown.images) or None}
    if shown.has_records_by_side:
        texts["context_a"], texts["context_b"] = texts.pop("context")
    return rendered("blind_item.html", shown=shown_texts(texts, shown.transcript, BLIND_CAPTIONS))
