"""What a call asks of a judge that gives probabilities and no reasons."""

from string import ascii_uppercase
from typing import Any

import orjson

from harness.errors import InputError
from harness.grading.definition import Definition
from harness.grading.reply_form import ReplyForm
from harness.inputs.rubric import Question
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import JUDGES_NOT_APPLICABLE, Choice

USUAL_THRESHOLD = 0.5
TOP_LOGPROBS = 20
"""The most alternatives for a token that providers give."""
MOST_LEVELS = 10
"""Of a decision model's `score` question."""


class DecisionForm(ReplyForm):
    """The same questions, each answered with a probability for every verdict that it allows."""

    def __init__(self, definition: Definition, item: ItemQuestions) -> None:
        super().__init__(definition.kind, definition.rubric, item)
        self.thresholds = {each.id: threshold_of(definition, each) for each in item.asked}
        self.request = self._request()
        """What goes with the prompt, in place of a reply format."""
        self.schema = self.request
        self.schema_json = orjson.dumps(self.request)

    def _request(self) -> dict[str, Any]:
        raise NotImplementedError


class TypedQuestions(DecisionForm):
    """For a decision model, which takes the questions apart from the material."""

    @property
    def example(self) -> str:
        return ""

    @property
    def tokens(self) -> int:
        """An allowance: most decision models bill nothing for their answers."""
        return 16 * sum(map(len, self.allowed.values()))

    def _request(self) -> dict[str, Any]:
        return {"questions": list(map(self._typed, self.item.asked))}

    def _typed(self, question: Question) -> dict[str, Any]:
        allowed = list(map(str, self.allowed[question.id]))
        text = question.text
        if self.kind == "pair":
            text = f"Which answer is better on this question, the first or the second? {text}"
        asked = {"name": question.id, "instructions": text}
        if allowed == ["yes", "no"]:
            return {"type": "predicate", **asked}
        is_score = question.scale and self.kind == "single" and not question.may_not_apply
        if is_score and len(allowed) <= MOST_LEVELS:
            return {"type": "score", **asked, "levels": [{"label": each} for each in allowed]}
        return {"type": "choice", **asked, "choices": [{"value": each} for each in allowed]}


class OneWordAnswers(DecisionForm):
    """For a chat model. Each verdict is one token, whose alternatives give the probabilities."""

    not_applicable = "skip"

    def __init__(self, definition: Definition, item: ItemQuestions) -> None:
        super().__init__(definition, item)
        self.words = {name: self._words(name) for name in self.allowed}
        """For each question, the verdict that each word stands for."""
        self.ending = f"\n\n{self.example}"
        if len(self.allowed) == 1 and "reply_format" in definition.prompt.variables:
            # What follows the item is read afresh in every call, so it is kept short.
            self.ending = f"\n\n{item.asked[0].id}:"

    @property
    def example(self) -> str:
        choices = {name: _listed(words) for name, words in self.words.items()}
        if len(choices) == 1:
            return f"Reply with one word: {''.join(choices.values())}."
        lines = (f"{name}: <{listed}>" for name, listed in choices.items())
        return "\n".join(["Reply with these lines, one word in each, and nothing else:", *lines])

    @property
    def tokens(self) -> int:
        """The most that a reply which follows the form can take."""
        if len(self.allowed) == 1:
            return 1
        return sum(len(name.encode()) + 4 for name in self.allowed)

    def _request(self) -> dict[str, Any]:
        return {"logprobs": True, "top_logprobs": TOP_LOGPROBS}

    def _words(self, question: str) -> dict[str, Choice]:
        allowed = self.allowed[question]
        if len(allowed) > TOP_LOGPROBS:
            raise InputError(
                f"The question {question} has {len(allowed)} verdicts, and a chat model gives "
                f"probabilities for at most {TOP_LOGPROBS}. Shorten its scale."
            )
        words = list(map(str, allowed))
        # A tokenizer may split 10 or -1, so such a scale is lettered.
        scores = [each for each in allowed if isinstance(each, int)]
        if any(not 0 <= score <= 9 for score in scores):
            words[: len(scores)] = ascii_uppercase[: len(scores)]
        if allowed[-1] == JUDGES_NOT_APPLICABLE:
            words[-1] = self.not_applicable
        return dict(zip(words, allowed, strict=True))


def form_for(definition: Definition, item: ItemQuestions) -> ReplyForm:
    """The form in which this judge is asked about an item."""
    match definition.mode:
        case "decision model":
            return TypedQuestions(definition, item)
        case "logprobs":
            return OneWordAnswers(definition, item)
    return ReplyForm(definition.kind, definition.rubric, item)


def threshold_of(definition: Definition, question: Question) -> float:
    given = definition.threshold
    threshold = given.get(question.id) if isinstance(given, dict) else given
    return USUAL_THRESHOLD if threshold is None else threshold


def _listed(words: dict[str, Choice]) -> str:
    *others, last = (
        word if word == str(verdict) else f"{word} for {verdict}" for word, verdict in words.items()
    )
    return f"{', '.join(others)} or {last}"
