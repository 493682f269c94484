"""Images in a call: which models can be sent them, and how they are sent."""

from collections.abc import Sequence
from typing import Any

from harness.errors import InputError
from harness.grading.credentials import provider_of
from harness.grading.definition import Definition
from harness.grading.listing import traits_of
from harness.inputs.problems import quoted
from harness.inputs.prompt import Message

_PASSES_ADDRESSES_ON = ("openai", "azure", "anthropic", "openrouter", "hosted_vllm")
"""For other providers, and for plain http, litellm may download an image on this machine."""


def check_sees(definition: Definition, urls: Sequence[str]) -> None:
    """A model that litellm does not list is left to its provider, which refuses for itself."""
    if definition.mode == "decision model":
        raise InputError(
            f"this item has an image, and a decision model such as {definition.model} is sent "
            "only text. Choose a chat model with vision."
        )
    traits = traits_of(definition)
    if definition.is_local or (traits and not traits.get("supports_vision")):
        raise InputError(
            f"this item has an image, which {definition.model} cannot see. "
            "Choose a model with vision, with --model."
        )
    passes_on = provider_of(definition.model) in _PASSES_ADDRESSES_ON
    for url in urls:
        if not url.startswith(("data:", "https://") if passes_on else "data:"):
            raise InputError(
                f"to show {definition.model} the image at {quoted(url)}, this machine might have "
                "to fetch it, and no address in an item is fetched. Give the image as a data: URL, "
                "or as a file with --map images=COLUMN."
            )


def with_images(messages: list[Message], urls: Sequence[str]) -> list[Any]:
    """The messages as they are sent: the images follow the last one's text, each with a number."""
    if not urls:
        return messages
    *earlier, last = messages
    content: list[dict[str, Any]] = [{"type": "text", "text": last["content"]}]
    for number, url in enumerate(urls, 1):
        content.append({"type": "text", "text": f"Image {number}:"})
        content.append({"type": "image_url", "image_url": {"url": url}})
    return [*earlier, {"role": last["role"], "content": content}]
