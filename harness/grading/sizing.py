"""How large a request is. The ceiling, the dry run and Ollama's window all measure it here."""

from typing import NamedTuple

from harness.grading.reply_form import ReplyForm
from harness.inputs.prompt import Message

FRAMING_TOKENS = 32
"""What the provider adds around the messages."""
BYTES_A_TOKEN = (5.5, 2.5)
"""The providers' own tokenizers are not all public, so an estimate is a range."""


class InputTokens(NamedTuple):
    low: float
    high: float
    most: int
    """What a provider could bill at worst."""


def input_tokens(messages: list[Message], form: ReplyForm) -> InputTokens:
    """The tokens of a request that sends `messages` and asks for a reply in `form`."""
    prompt = sum(len(message["content"].encode()) for message in messages)
    billable = prompt + len(form.schema_json)  # some providers bill the schema
    return InputTokens(
        low=prompt / BYTES_A_TOKEN[0],
        high=billable / BYTES_A_TOKEN[1] + FRAMING_TOKENS,
        most=billable + FRAMING_TOKENS,  # no tokenizer makes more tokens than there are bytes
    )
