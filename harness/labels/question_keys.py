"""The keys and columns under which the labels of a rubric's questions are kept."""

from collections import Counter

from harness.inputs.columns import HUMAN_SCORE, MEDIAN_OF, SCORE_OF
from harness.inputs.criteria import MOST_CRITERIA, criterion_id
from harness.inputs.rubric import Rubric
from harness.storage.digest import digest
from harness.verdicts import rules

OVERALL = "*"
"""In place of a question's id: a label for the item as a whole."""


def wordings(rubric: Rubric) -> dict[str, str]:
    """A key for each question's labels: its wording, and its id too if another is worded alike."""
    stored = stored_wordings(rubric)
    uses = Counter(stored.values())
    return {name: w if uses[w] == 1 else digest([w, name]) for name, w in stored.items()}


def stored_wordings(rubric: Rubric) -> dict[str, str]:
    """What each label belongs to. A criterion's text is part of its item, so its place is enough.

    An overall label belongs to the deciding questions together, with all that the pass rule uses.
    """
    by_id = {question.id: question.wording_hash for question in rubric.questions}
    for number in range(1, MOST_CRITERIA + 1) if rubric.criteria else ():
        by_id[criterion_id(number)] = digest([rubric.criteria, number])
    rule = []
    for question in rules.deciding(rubric.questions, rubric.pass_at):
        keys = {"applies_if", "required", "weight"} if rubric.pass_at else {"applies_if"}
        more = question.model_dump(mode="json", include=keys, exclude_defaults=True)
        rule.append(f"{question.wording_hash}:{question.pass_at}{more or ''}")
    by_score = [str(rubric.pass_at), str(rubric.criteria)] if rubric.pass_at else []
    return by_id | {OVERALL: digest([*sorted(rule), *by_score])}


def kept_columns(rubric: Rubric) -> dict[str, str]:
    """The columns of final labels, by the key that a file keeps each under."""
    by_question = wordings(rubric)
    scoring = [(by_question[q.id], q.pass_at, q.weight, q.applies_if) for q in rubric.questions]
    score = digest([sorted(map(str, scoring)), rubric.criteria])
    return {SCORE_OF + score: HUMAN_SCORE} | {
        prefix + wording: prefix + column(question)
        for question, wording in by_question.items()
        for prefix in ("", MEDIAN_OF)
    }


def rated_wordings(rubric: Rubric, *, deciding: bool = False) -> list[str]:
    """Those of the questions that people answer, or only of the `deciding` ones.

    The first criterion stands for all of them.
    """
    questions = rules.deciding(rubric.questions, rubric.pass_at) if deciding else rubric.questions
    names = [question.id for question in questions if not question.check]
    if rubric.criteria and (rubric.pass_at or not deciding):
        names.append(criterion_id(1))
    return list(map(stored_wordings(rubric).__getitem__, names))


def column(name: str, base: str = "human") -> str:
    return base if name == OVERALL else f"{base}.{name}"
