"""Whether a judge thinks before it replies, and what that changes in a request."""

import re

from harness.grading.definition import Definition
from harness.grading.listing import traits_of

USUAL_ROOM = 8192
_ROOM_BY_EFFORT = {"none": 0, "disable": 0, "high": 16_384, "xhigh": 32_768, "max": 32_768}
"""Each is above the budget that litellm gives Anthropic for that effort."""
_FIXED_WHILE_THINKING = re.compile(r"claude|\bgpt-\d|\bo\d")
_GEMINI_3_OR_LATER = re.compile(r"gemini-(?![12]\.)")


def thinking_room(definition: Definition) -> int:
    """The tokens to allow for thinking, which counts against a reply's cap. 0 if there is none."""
    match definition.params:
        case {"thinking": {"type": "disabled"}}:
            return 0
        case {"thinking": {"budget_tokens": int(budget)}} if budget >= 0:
            return budget
        case {"reasoning_effort": str(effort) | {"effort": str(effort)}}:
            return _ROOM_BY_EFFORT.get(effort, USUAL_ROOM)
        case {"thinking": dict()}:
            return USUAL_ROOM
    return USUAL_ROOM if _thinks_unasked(definition) else 0


def takes_temperature_zero(definition: Definition) -> bool:
    """OpenAI and Anthropic refuse it while a model thinks, and Google advises against it."""
    if traits_of(definition).get("supports_sampling_params") is False:
        return False
    if _GEMINI_3_OR_LATER.search(definition.model):
        return False
    return not (thinking_room(definition) and _FIXED_WHILE_THINKING.search(definition.model))


def _thinks_unasked(definition: Definition) -> bool:
    traits = traits_of(definition)
    if "claude" in definition.model:
        return bool(traits.get("thinking_always_on") or traits.get("thinking_on_by_default"))
    is_off = traits.get("default_reasoning_effort") == "none"
    return bool(traits.get("supports_reasoning")) and not is_off
