"""Reads the probability of each verdict out of a reply. A missing or absurd one is no verdict."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import orjson

from harness.grading.decision_form import DecisionForm, OneWordAnswers
from harness.grading.parsing import THINKING_TAG, Unreadable
from harness.grading.wire import Completion, Token, has_logprobs
from harness.verdicts.rules import Choice

Distribution = dict[str, float]
"""The probability of each verdict that a question allows, by the verdict as text."""

ROUNDING = 0.05
"""How far from 1 the probabilities that a provider has rounded may add up."""
LEAST_ON_VERDICTS = 0.5
"""A chat model that would rather have said something else has given no verdict."""
_LOGPROB_ROUNDING = 1e-4
_LABEL = r"""(?:^|[\n,;])(?:[^\w\n,;]|\d+[.)])*(?<![\w-]){name}[ *`"']*:"""
"""A question's name and a colon, with no word before it in its line or its part of the line."""
_WHOLE_WORD = r"[^\w\n-]*(?P<word>\w+)\b(?! +\w)"
_ANSWER = re.compile(_WHOLE_WORD + r"[^\w\n]*(?P<next>\w*)")
"""The `next` word shows a hedge, as in yes/no, or a longer number, as in 2.5."""
_LONE_ANSWER = re.compile(_WHOLE_WORD + r"\W*(?P<next>\w*)")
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
    if not has_logprobs(tokens):
        raise Unreadable("the reply has no log-probabilities, which `mode: decision` needs")
    text = "".join(token.text for token in tokens)
    ends = list(accumulate(len(token.text) for token in tokens))
    start = _end_of_thinking(text)
    is_alone = len(form.words) == 1
    found = {}
    for name, words in form.words.items():
        place = _place_of_answer(name, text, start, is_alone)
        known = {word.lower() for word in words}
        answer = (_LONE_ANSWER if is_alone else _ANSWER).match(text, place)
        token = tokens[bisect_right(ends, answer.start("word"))] if answer else None
        if not (answer and token and answer["word"].lower() == _word(token.text) in known):
            raise Unreadable(f"the answer to {name} is not one of its allowed words")
        if (following := answer["next"].lower()) in known or following.isdigit():
            raise Unreadable(f"{name} has more than one answer")
        found[name] = _from_token(name, token, words)
    return found


def _end_of_thinking(text: str) -> int:
    tags = list(THINKING_TAG.finditer(text))
    if tags and not tags[-1][1]:
        raise Unreadable("the reply ends while the judge is still thinking")
    return tags[-1].end() if tags else 0


def _place_of_answer(question: str, text: str, start: int, is_alone: bool) -> int:
    """Just after the question's name. A question that is asked alone need not be named."""
    label = re.compile(_LABEL.format(name=re.escape(question)), re.IGNORECASE)
    reply = text[start:].lstrip()
    places = [len(text) - len(reply) + each.end() for each in label.finditer(reply)]
    if is_alone and not label.match(reply):
        places.append(len(text) - len(reply))
    if len(places) != 1:
        raise Unreadable(f"the reply does not answer {question} exactly once, after its name")
    return places[0]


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
