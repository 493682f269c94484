"""Turns what the endpoint returned into the record of a call."""

import time
from dataclasses import replace
from typing import Any

from harness.grading.calls import Call
from harness.grading.decision_form import DecisionForm
from harness.grading.distributions import read_distributions
from harness.grading.parsing import Unreadable, parse_reply
from harness.grading.replies import GRADED, Reply
from harness.grading.thresholds import apply_thresholds, outcome_sureness
from harness.grading.wire import WINDOW_FULL, Cause, Completion, Fault
from harness.inputs.fence import as_prompt_text
from harness.verdicts import rules

# No endpoint cuts a prompt below this, so shorter prompts need no check.
SMALLEST_WINDOW = 1000


def completed(call: Call, completion: Completion, sent: dict[str, Any]) -> Reply:
    reply = Reply(
        *call.call_id,
        GRADED,
        time.time(),
        text=completion.text,
        finish_reason=completion.finish_reason,
        model=completion.model,
        sent=sent,
        input_tokens=completion.input_tokens,
        output_tokens=completion.output_tokens,
        cost=completion.cost,
    )
    try:
        _read(call, reply, completion)
    except Fault as fault:
        reply.status, reply.detail = fault.cause, fault.detail
    return _scored(call, reply)


def failed(call: Call, fault: Fault) -> Reply:
    return Reply(*call.call_id, fault.cause, time.time(), detail=fault.detail, cost=fault.cost)


def reused(call: Call, cached: Reply) -> Reply:
    """The same request may belong to another id or order, or to other pass marks."""
    reply = replace(
        cached, id=call.id, order=call.order, variant=call.variant, key=call.key, cached=True
    )
    return _scored(call, reply)


def unasked(call: Call) -> Reply:
    """The record of an item that leaves the judge nothing to answer."""
    reply = Reply(*call.call_id, GRADED, time.time(), said={}, reasons={}, cost=0.0, cached=True)
    return _scored(call, reply)


def _read(call: Call, reply: Reply, completion: Completion) -> None:
    if reply.finish_reason == "content_filter":
        raise Fault(Cause.FILTERED, "the model refused, or a content filter withheld its reply")
    if _read_only_part(call, reply.input_tokens):
        raise Fault(
            Cause.TOO_LONG,
            f"the endpoint read only {reply.input_tokens} tokens of the prompt; "
            "raise its context window",
        )
    cut_off = reply.finish_reason in ("length", WINDOW_FULL)
    # A system message matters only if it holds fenced text.
    texts = (m["content"] for m in call.messages if m["role"] == "user" or "</" in m["content"])
    shown = "\n".join(texts if call.graded is None else map(as_prompt_text, call.graded))
    try:
        if isinstance(call.form, DecisionForm):
            reply.distributions = read_distributions(call.form, completion)
        else:
            reply.said, reply.reasons = parse_reply(
                reply.text, call.form.allowed, shown=shown, cut_off=cut_off
            )
    except Unreadable as error:
        if reply.finish_reason == WINDOW_FULL:
            raise Fault(Cause.TOO_LONG, "the context window has no room for the reply") from None
        if cut_off:
            detail = "the reply, or the thinking before it, used up the token cap"
            raise Fault(Cause.TRUNCATED, f"{detail}; raise max_tokens in params") from None
        raise Fault(Cause.UNREADABLE, str(error)) from None


def _scored(call: Call, reply: Reply) -> Reply:
    if reply.distributions and isinstance(call.form, DecisionForm):
        decided = apply_thresholds(call.form, reply.distributions, reply.order)
        reply.said = {name: each.said for name, each in decided.items()}
        reply.probabilities = {name: each.probability for name, each in decided.items()}
        reply.sureness = outcome_sureness(call.form, decided)
    if reply.said is not None:
        answers = rules.meaning(reply.said, reply.order)
        reply.verdicts, reply.outcome = call.form.item.judged(answers)
    return reply


def _read_only_part(call: Call, tokens_read: int | None) -> bool:
    characters = sum(len(message["content"]) for message in call.messages)
    if not tokens_read or tokens_read * 2 > characters or characters < 2 * SMALLEST_WINDOW:
        return False
    words = [word for message in call.messages for word in message["content"].split()]
    fewest_tokens = max(0.9 * len(words), sum(map(len, words)) / 10)
    return fewest_tokens > max(tokens_read, SMALLEST_WINDOW)
