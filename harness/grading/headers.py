"""Tells the headers that may choose a model from those that carry a key or mark a request.

A gateway can send the same request to another model by one header, so a header is part of the
judge unless something shows that it is not.
"""

import re

_CHOOSES = re.compile(
    r"model|deployment|config|provider|rout(e|ing)|target|backend|upstream|endpoint|url|host"
    r"|version|variant|revision|adapter|lora|engine|preset|profile|pool|cluster|prompt",
    re.I,
)
_PASSES = re.compile(
    r"auth|(?<!port)key|token|secret|passw|credential|cookie|signature|jwt"
    r"|trace|span|baggage|correlation|idempotency|session|timestamp|nonce|^(x-)?(b3|date)"
    r"|(request|invocation|call|run)[_-]?id|user.agent|referer|title",
    re.I,
)
_OPAQUE = re.compile(
    r"^(Bearer|Basic|Token) |^sk-|^[\da-f]{8}(-[\da-f]{4}){3}-"
    r"|^[\w.~+/=-]*?(?=[a-z]{0,99}\d)(?=\d{0,99}[a-z])[a-z\d]{12}",
    re.I,
)


def is_part_of_judge(name: object, value: object) -> bool:
    """The name decides. Where it says both or neither, a random-looking value is a key or an id."""
    chooses = bool(_CHOOSES.search(str(name)))
    passes = bool(_PASSES.search(str(name)))
    return chooses if chooses != passes else not _OPAQUE.search(str(value))
