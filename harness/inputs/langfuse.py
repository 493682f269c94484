"""A Langfuse trace's observations as one list of messages."""

from collections import Counter
from typing import Any

from harness.inputs.chat_formats import read_turns
from harness.inputs.chat_parts import first_of, snake_keys
from harness.inputs.envelopes import Request, reply_messages, request_of
from harness.inputs.turns import ToolCall, ToolResult, Turn, every_part, readable
from harness.inputs.values import as_structure, as_text

Observation = dict[str, Any]


def gather(values: dict[str, Any]) -> None:
    """If the row is a trace, put its input, its observations and its output in `messages`."""
    listed = as_structure(values.get("observations"))
    if not isinstance(listed, list) or not listed:
        return
    observations = [snake_keys(each) for each in listed if isinstance(each, dict)]
    if not observations and values.keys() & {"htmlPath", "html_path"}:
        values["messages"] = [_said("user", ""), {"type": "observations given only by their ids"}]
    if not observations or not all("type" in o and "start_time" in o for o in observations):
        return
    trace = as_structure(values.get("trace"))
    trace = trace if isinstance(trace, dict) else {}
    asked = as_structure(values.pop("question", None) or trace.get("input"))
    said = as_structure(values.pop("answer", None) or trace.get("output"))
    observations.sort(key=lambda each: as_text(each["start_time"]))
    messages = _observed(observations, values)
    if asked is not None and not any(turn.role == "user" for turn in read_turns(messages)):
        messages = _request(asked).messages + messages
    if said is not None:
        _extend(messages, _reply(said))
    values["messages"] = messages
    if values.get("id") is None and trace.get("id"):
        values["id"] = trace["id"]


def _observed(observations: list[Observation], values: dict[str, Any]) -> list[Any]:
    # A tool is often logged twice: as an observation, and in the next generation's input.
    generated: list[Any] = []
    for observation in observations:
        if observation["type"] == "GENERATION":
            _add_generation(generated, observation, values)
    parts = list(every_part(read_turns(generated)))
    results = Counter(part.name for part in parts if isinstance(part, ToolResult))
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
            call = calls[name].pop(0) if calls.get(name) else None
            results[name] -= 1
            if results[name] < 0:
                messages += _step(observation, name, call)
    return messages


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


def _is_definition(message: Any) -> bool:
    content = message.get("content") if isinstance(message, dict) else None
    return isinstance(content, dict) and content.get("type") == "function"


def _is_step(observation: Observation, parents: set[str]) -> bool:
    """Chains, agents and the spans around others only hold steps. Scores are not the agent's."""
    if observation["type"] in ("TOOL", "RETRIEVER"):
        return True
    if as_text(observation.get("id", "?")) in parents or observation["type"] == "EVALUATOR":
        return False
    has_result = observation["type"] in ("SPAN", "EVENT", "GUARDRAIL") and "output" in observation
    return has_result or observation.get("level") == "ERROR"


def _step(observation: Observation, name: str, call: ToolCall | None) -> list[Any]:
    key = call.id if call else observation.get("id")
    result = {"role": "tool", "tool_call_id": key, "name": name}
    result["content"] = observation.get("output")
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
    """One turn may be logged in two formats, but its calls keep their ids."""
    ids = [p.id for p in turn.parts if isinstance(p, ToolCall) and p.id]
    ids += [p.call_id for p in turn.parts if isinstance(p, ToolResult) and p.call_id]
    return turn.role, *(ids or [repr(turn.parts)])


def _request(value: Any) -> Request:
    return request_of(value) or Request([_said("user", value)])


def _reply(value: Any) -> list[Any]:
    return reply_messages(value) or [_said("assistant", value)]


def _said(role: str, value: Any) -> dict[str, str]:
    return {"role": role, "content": readable(value)}
