"""Reads the probability of each verdict out of a reply. A missing or absurd one is no verdict."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from harness.grading.decision_form import DecisionForm, OneWordAnswers
from harness.grading.parsing import Unreadable
from harness.grading.wire import Completion, Token
from harness.verdicts.rules import Choice

Distribution = dict[str, float]
"""The probability of each verdict that a question allows, by the verdict as text."""

ROUNDING = 0.05
"""How far from 1 the probabilities that a provider has rounded may add up."""
LEAST_ON_VERDICTS = 0.5
"""A chat model that would rather have said something else has given no verdict."""
_LOGPROB_ROUNDING = 1e-4
_BEFORE_AN_ANSWER = re.compile(r"(.*:)?[\W\d_]*")
_PUNCTUATION = " \t\r\n\"'`*<>.,:"


def read_distributions(form: DecisionForm, completion: Completion) -> dict[str, Distribution]:
    """By question. Raises Unreadable unless every question has one."""
    if isinstance(form, OneWordAnswers):
        return _from_tokens(form, completion.tokens)
    try:
        answers = {each["name"]: each for each in orjson.loads(completion.text or "")}
    except (KeyError, TypeError, ValueError):
        raise Unreadable("the reply holds no answers") from None
    return {
        name: _from_answer(name, answers.get(name, {}), allowed)
        for name, allowed in form.allowed.items()
    }


def _from_answer(question: str, answer: Mapping[str, Any], allowed: list[Choice]) -> Distribution:
    match answer:
        case {"type": "predicate", "probability": float(yes)}:
            given = {"yes": yes, "no": 1 - yes}
        case {"type": "score", "probabilities": levels}:
            by_place = {each["value"]: each["probability"] for each in levels}
            given = {str(score): by_place.get(place, 0.0) for place, score in enumerate(allowed)}
        case {"type": "choice", "probabilities": choices}:
            by_value = {each["value"]: each["probability"] for each in choices}
            given = {str(each): by_value.get(str(each), 0.0) for each in allowed}
        case _:
            raise Unreadable(f"the reply has no probability for {question}")
    are_probabilities = all(each is not None and 0 <= each <= 1 for each in given.values())
    if not are_probabilities or abs(sum(given.values()) - 1) > ROUNDING:
        raise Unreadable(f"the probabilities for {question} are impossible: {given}")
    return _adding_to_one(given)


def _from_tokens(form: OneWordAnswers, tokens: Sequence[Token]) -> dict[str, Distribution]:
    if not tokens:
        raise Unreadable("the reply has no log-probabilities, which `mode: decision` needs")
    known = {word.lower() for words in form.words.values() for word in words}
    answers = []
    line = ""
    for token in tokens:
        if _word(token.text) in known and _BEFORE_AN_ANSWER.fullmatch(line):
            answers.append(token)
        line = (line + token.text).rpartition("\n")[2]
    if len(answers) != len(form.words):
        raise Unreadable("the reply is not one of the allowed words for each question")
    return {
        name: _from_token(name, token, words)
        for (name, words), token in zip(form.words.items(), answers, strict=True)
    }


def _from_token(question: str, token: Token, words: Mapping[str, Choice]) -> Distribution:
    verdicts = {word.lower(): str(verdict) for word, verdict in words.items()}
    given = dict.fromkeys(verdicts.values(), 0.0)
    for text, logprob in token.alternatives:
        if not isinstance(logprob, int | float) or not logprob <= _LOGPROB_ROUNDING:
            raise Unreadable(f"a log-probability for {question} is impossible")
        if verdict := verdicts.get(_word(text)):
            given[verdict] += math.exp(logprob)
    total = sum(given.values())
    if not LEAST_ON_VERDICTS <= total <= 1 + ROUNDING:
        raise Unreadable(f"the verdicts for {question} have a probability of {total:.2f} in all")
    return _adding_to_one(given)


def _word(token: str) -> str:
    return token.strip(_PUNCTUATION).lower()


def _adding_to_one(given: Distribution) -> Distribution:
    total = sum(given.values())
    return {verdict: probability / total for verdict, probability in given.items()}
