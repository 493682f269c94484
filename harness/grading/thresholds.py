"""From a judge's probabilities to its verdicts, and to how sure it is of the item's outcome."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.grading.decision_form import DecisionForm
from harness.grading.distributions import Distribution
from harness.inputs.rubric import Question
from harness.verdicts.rules import JUDGES_NOT_APPLICABLE, Choice

DIGITS = 12
"""So that a probability which equals the threshold is not rounded to just below it."""


@dataclass(frozen=True, slots=True)
class Decided:
    """One question's verdict, in the judge's words."""

    said: Choice
    probability: float | None
    """Of yes, or of a score that passes, or that answer a is better, with a tie as half. On a
    scale without a pass mark, of the score given. None where the question does not apply."""
    sureness: float
    """From 0, where the verdict could as well be another, to 1."""
    fails_item: bool = False


def apply_thresholds(
    form: DecisionForm, distributions: Mapping[str, Distribution], order: str | None
) -> dict[str, Decided]:
    """By question. `order` is a pair's, and says which answer was shown first."""
    return {
        each.id: _decided(form, each, distributions[each.id], order) for each in form.item.asked
    }


def outcome_sureness(form: DecisionForm, decided: Mapping[str, Decided]) -> float:
    """One sure failure settles an item. Otherwise it is as sure as its least sure question."""
    if form.item.decided and form.item.outcome({}) is not None:  # its checks have settled it
        return 1.0
    deciding = [decided[each.id] for each in form.item.deciding if each.id in decided]
    if failures := [each.sureness for each in deciding if each.fails_item]:
        return max(failures)
    return min((each.sureness for each in deciding), default=1.0)


def _decided(
    form: DecisionForm, question: Question, distribution: Distribution, order: str | None
) -> Decided:
    does_not_apply = distribution.get(JUDGES_NOT_APPLICABLE, 0.0)
    sure_of_applying = abs(1 - 2 * does_not_apply)
    if does_not_apply > 0.5:
        return Decided(JUDGES_NOT_APPLICABLE, None, sure_of_applying)
    chances = {
        verdict: distribution[str(verdict)] / (1 - does_not_apply)
        for verdict in form.allowed[question.id]
        if verdict != JUDGES_NOT_APPLICABLE
    }
    if order or not question.has_pass_mark:
        return _likeliest(chances, order, sure_of_applying)
    passing = [verdict for verdict in chances if _passes(verdict, question)]
    probability = round(sum(chances[verdict] for verdict in passing), DIGITS)
    threshold = form.thresholds[question.id]
    passes = probability >= threshold
    side = passing if passes else [verdict for verdict in chances if verdict not in passing]
    margin = abs(probability - threshold) / (1 - threshold if passes else threshold)
    return Decided(
        max(side, key=chances.__getitem__),
        probability,
        min(margin, sure_of_applying),
        fails_item=question.required and not passes,
    )


def _likeliest(chances: dict[Choice, float], order: str | None, most_sureness: float) -> Decided:
    best, second, *_ = sorted(chances, key=chances.__getitem__, reverse=True)
    margin = chances[best] - chances[second]
    probability = chances[best]
    if order:
        probability = chances["first" if order == "ab" else "second"] + chances["tie"] / 2
        best = best if margin else "tie"
    return Decided(best, round(probability, DIGITS), min(margin, most_sureness))


def _passes(verdict: Choice, question: Question) -> bool:
    if isinstance(verdict, int) and question.pass_at is not None:
        mark = question.pass_at if question.judge_pass_at is None else question.judge_pass_at
        return verdict >= mark
    return verdict == "yes"
