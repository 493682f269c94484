"""How large a request is. The ceiling, the dry run and Ollama's window all measure it here."""

from functools import cache
from typing import NamedTuple

from harness.grading.calls import Size

FRAMING_TOKENS = 32
"""What the provider adds around the messages."""
BYTES_A_TOKEN = (5.5, 2.5)
"""The providers' own tokenizers are not all public, so an estimate is a range."""


class InputTokens(NamedTuple):
    low: float
    high: float
    most: int
    """What a provider could bill at worst."""


def input_tokens(size: Size, model: str) -> InputTokens:
    """The tokens of a request of this size to `model`."""
    prompt = size.prompt_bytes
    billable = prompt + size.schema_bytes  # some providers bill the schema
    images = size.images
    each = _image_tokens(model)
    return InputTokens(
        low=prompt / BYTES_A_TOKEN[0] + images * each.low,
        high=billable / BYTES_A_TOKEN[1] + FRAMING_TOKENS + images * each.high,
        # No tokenizer makes more tokens than there are bytes.
        most=billable + FRAMING_TOKENS + images * each.most,
    )


@cache
def _image_tokens(model: str) -> InputTokens:
    """From a thumbnail to a large photograph. Its bytes say little, and an address says nothing."""
    if "gpt-4o-mini" in model:  # the dearest known: 2,833, and 5,667 for each of up to 8 tiles
        return InputTokens(2_833, 50_000, 50_000)
    # Ollama bills nothing, and its window, which takes memory, is sized from the last figure.
    return InputTokens(85, 5_000, 10_000 if model.startswith("ollama") else 50_000)
