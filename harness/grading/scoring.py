"""What the judge's words mean for the item. Code decides this, never the judge."""

from collections.abc import Mapping, Sequence

from harness.grading.calls import Order
from harness.grading.parsing import Choice
from harness.grading.replies import Reply
from harness.inputs.rubric import Question, Rubric


def mapped(verdicts: Mapping[str, Choice], order: Order | None) -> dict[str, Choice]:
    """Yes and no as 1 and 0, a score as it is, and a pair's `first` or `second` as a or b."""
    names: dict[Choice, Choice] = {"yes": 1, "no": 0}
    if order:
        names = {"first": order[0], "second": order[1]}
    return {question: names.get(said, said) for question, said in verdicts.items()}


def passes(question: Question, verdict: Choice) -> bool | None:
    """None for a scale with no pass mark."""
    if question.scale is None:
        return verdict == 1
    return None if question.pass_at is None else int(verdict) >= question.pass_at


def outcome(rubric: Rubric, verdicts: Mapping[str, Choice], order: Order | None) -> Choice:
    """1 when every required question passes. For a pair, who wins more required questions."""
    required = [question for question in rubric.questions if question.required]
    if order is None:
        return int(all(passes(question, verdicts[question.id]) for question in required))
    winners = [verdicts[question.id] for question in required]
    lead = winners.count("a") - winners.count("b")
    return "tie" if lead == 0 else "a" if lead > 0 else "b"


def both_orders(ab: Choice, ba: Choice) -> Choice:
    return ab if ab == ba else "tie"


def reasons(rubric: Rubric, replies: Sequence[Reply | None]) -> dict[str, str]:
    """By question. A pair's reason speaks of `first` and `second`, so it comes with its order."""
    read = [reply for reply in replies if reply and reply.reasons]
    return {
        question.id: " | ".join(_reason(reply, question.id) for reply in read)
        for question in (rubric.questions if read else ())
    }


def _reason(reply: Reply, question: str) -> str:
    assert reply.reasons and reply.said and reply.verdicts
    if reply.order is None:
        return reply.reasons[question]
    said, meant = reply.said[question], reply.verdicts[question]
    verdict = said if said == meant else f"{said} = {meant}"
    return f"[{reply.order[0]} shown first; {verdict}] {reply.reasons[question]}"
