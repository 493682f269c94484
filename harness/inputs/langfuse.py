"""A Langfuse trace's observations as one list of messages."""

import json
from collections import Counter
from typing import Any

from harness.errors import InputError
from harness.inputs.chat_formats import SIDE_CALLS, read_turns
from harness.inputs.chat_parts import are_blocks, first_of, snake_keys, tool_call, tool_result
from harness.inputs.envelopes import LoggedRequest, reply_messages, request_of
from harness.inputs.turns import Part, ToolCall, ToolResult, Turn, every_part, part_text, readable
from harness.inputs.values import as_structure, as_text

Observation = dict[str, Any]
_STEPS = ("TOOL", "RETRIEVER")
_SPANS = ("SPAN", "EVENT", "GUARDRAIL")
_KINDS = (*_STEPS, *_SPANS, "GENERATION", "AGENT", "CHAIN", "EVALUATOR", "EMBEDDING")


class UnclearTrace(InputError):
    """The reader of the table adds the row."""


def gather(values: dict[str, Any]) -> None:
    """If the row is a trace, put its input, its observations and its output in `messages`."""
    listed = as_structure(values.get("observations"))
    if not isinstance(listed, list) or not listed:
        return
    observations = [snake_keys(o) for o in map(as_structure, listed) if isinstance(o, dict)]
    if not observations and values.keys() & {"htmlPath", "html_path"}:
        values["messages"] = _unread("observations given only by their ids")
    if not any(o.get("type") in _KINDS or {"type", "start_time"} <= o.keys() for o in observations):
        return
    if len(observations) < len(listed) or not all("type" in each for each in observations):
        values["messages"] = _unread("an observation without a type")
        return
    observations = [each | {"type": as_text(each["type"]).upper()} for each in observations]
    trace = as_structure(values.get("trace"))
    trace = trace if isinstance(trace, dict) else {}
    asked = as_structure(values.pop("question", None) or trace.get("input"))
    said = values.pop("answer", None)
    said = as_structure(trace.get("output") if said is None else said)
    if all("start_time" in each for each in observations):
        observations.sort(key=lambda each: as_text(each["start_time"]))
    messages = _observed(observations, values)
    if asked is not None and not any(turn.role == "user" for turn in read_turns(messages)):
        messages = _request(asked).messages + messages
    if said is not None:
        messages = _ending_in(messages, _reply(said))
    elif len({_task(each) for each in observations if each["type"] == "GENERATION"}) > 1:
        raise UnclearTrace(
            "the trace has no `output`, and its generations reply to several requests, so it is "
            "unclear which is the answer. Give it an `output`, or use --map answer=COLUMN."
        )
    values["messages"] = messages
    if values.get("id") is None and trace.get("id"):
        values["id"] = trace["id"]


def _task(generation: Observation) -> tuple[tuple[str, ...], ...]:
    """The same for every step of a tool loop, and another for a side call such as a title."""
    logged = _request(as_structure(generation.get("input", ""))).messages
    turns = read_turns([each for each in logged if not _is_definition(each)])
    return tuple(_gist(turn) for turn in turns if turn.role in ("system", "user") and turn.text)


def _unread(what: str) -> list[Any]:
    return [_said("user", ""), {"type": what}]


def _ending_in(messages: list[Any], reply: list[Any]) -> list[Any]:
    """The trace's output is the answer. What ran after it, such as writing a title, is not."""
    _extend(messages, reply)
    answers = [_gist(turn) for turn in read_turns(reply) if turn.role == "assistant"]
    for end in range(len(messages), 0, -1):
        if answers and answers[-1] in map(_gist, read_turns([messages[end - 1]])):
            later = messages[end:]
            return messages[:end] + ([{SIDE_CALLS: later}] if later else [])
    return messages


def _observed(observations: list[Observation], values: dict[str, Any]) -> list[Any]:
    # A tool is often logged twice: as an observation, and in the next generation's input.
    generated: list[Any] = []
    for observation in observations:
        if observation["type"] == "GENERATION":
            _add_generation(generated, observation, values)
    parts = list(every_part(read_turns(generated)))
    results = Counter((p.name, _outcome(p)) for p in parts if isinstance(p, ToolResult))
    calls: dict[str | None, list[ToolCall]] = {}
    for part in parts:
        if isinstance(part, ToolCall):
            calls.setdefault(part.name, []).append(part)
    parents = {as_text(each.get("parent_observation_id")) for each in observations}
    messages: list[Any] = []
    for observation in observations:
        name = as_text(observation.get("name")) or "tool"
        if observation["type"] == "GENERATION":
            _add_generation(messages, observation, values)
        elif _is_step(observation, parents):
            step = _step(observation, name, _take_call(calls.get(name, []), observation))
            logged = name, _outcome(tool_result(step[-1]))
            results[logged] -= 1
            if results[logged] < 0:
                messages += step
    return messages


def _take_call(calls: list[ToolCall], step: Observation) -> ToolCall | None:
    """Calls to one tool may run in any order, so the arguments say which one this was."""
    arguments = tool_call({"input": step.get("input")}).arguments
    at = next((at for at, call in enumerate(calls) if call.arguments == arguments), 0)
    return calls.pop(at) if calls else None


def _add_generation(messages: list[Any], generation: Observation, values: dict[str, Any]) -> None:
    if "input" in generation:
        request = _request(as_structure(generation["input"]))
        # Langfuse's LangChain handler lists the tools' definitions among the messages.
        offered = [each for each in request.messages if _is_definition(each)]
        _extend(messages, [each for each in request.messages if not _is_definition(each)])
        if tools := request.tools or [each["content"] for each in offered]:
            values["tools"] = tools
    if "output" in generation:
        messages += _reply(as_structure(generation["output"]))
    if generation.get("level") == "ERROR":
        messages.append(_said("error", first_of(generation, "status_message", "level")))


def _is_definition(message: Any) -> bool:
    content = message.get("content") if isinstance(message, dict) else None
    return isinstance(content, dict) and content.get("type") == "function"


def _is_step(observation: Observation, parents: set[str]) -> bool:
    """Chains, agents and the spans around others only hold steps. Scores are not the agent's."""
    if observation["type"] in _STEPS:
        return True
    if as_text(observation.get("id", "?")) in parents or observation["type"] == "EVALUATOR":
        return False
    has_result = observation["type"] in _SPANS and "output" in observation
    return has_result or observation.get("level") == "ERROR"


def _step(observation: Observation, name: str, call: ToolCall | None) -> list[Any]:
    key = call.id if call else observation.get("id")
    result = {"role": "tool", "tool_call_id": key, "name": name}
    output = result["content"] = observation.get("output")
    if isinstance(output, dict) and "tool_call_id" in output:  # LangChain logs the whole message
        result |= {field: output.get(field) for field in ("content", "status")}
    if observation.get("level") == "ERROR":
        result["error"] = first_of(observation, "status_message", "level")
    made = {"id": key, "name": name, "arguments": observation.get("input")}
    return [result] if call else [{"role": "assistant", "tool_calls": [made]}, result]


def _extend(messages: list[Any], later: list[Any]) -> None:
    """Each generation's input repeats the conversation so far, so only what is new is added."""
    known = Counter(map(_gist, read_turns(messages)))
    for message in later:
        gists = Counter(map(_gist, read_turns([message])))
        if gists <= known:
            known -= gists
        else:
            messages.append(message)


def _gist(turn: Turn) -> tuple[str, ...]:
    """One turn may be logged in two formats. An id alone will not do, as some models reuse one."""
    steps = [part for part in turn.parts if isinstance(part, ToolCall | ToolResult)]
    return turn.role, *map(_part_gist, steps or turn.parts)


def _part_gist(part: Part) -> str:
    if isinstance(part, ToolResult):
        return repr((part.call_id, _outcome(part)))
    if isinstance(part, ToolCall):
        return json.dumps([part.id, part.name, part.arguments or None], sort_keys=True)
    return repr(part)


def _outcome(result: ToolResult) -> tuple[bool, str]:
    return result.is_error, "\n".join(map(part_text, result.parts))


def _request(value: Any) -> LoggedRequest:
    return request_of(value) or LoggedRequest([_said("user", value)])


def _reply(value: Any) -> list[Any]:
    if messages := reply_messages(value):
        return messages
    blocks = value.get("content", [value]) if isinstance(value, dict) else value
    return [{"role": "assistant", "content": blocks if are_blocks(blocks) else readable(value)}]


def _said(role: str, value: Any) -> dict[str, str]:
    return {"role": role, "content": readable(value)}
