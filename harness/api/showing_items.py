"""An item's columns as the parts that a page shows."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from harness.inputs import conversation
from harness.inputs.columns import ANSWERS, IMAGE_COLUMNS, TEXTS
from harness.inputs.conversation import SYSTEM_KEYS, TOOL_KEYS, Conversation, conversation_of
from harness.inputs.images import column_images
from harness.inputs.pairing import records_by_side
from harness.inputs.transcripts import TRANSCRIPT_COLUMNS
from harness.inputs.values import as_structure, as_text
from harness.render.item_parts import Block, Data, Passage, Picture, Prose, ShownItem, ToolUse

CAPTIONS = {
    "question": "Question",
    "context": "Records",
    "context_a": "Records of answer a",
    "context_b": "Records of answer b",
    "reference": "Reference",
    "answer": "Answer",
    "answer_a": "Answer a",
    "answer_b": "Answer b",
}
BLIND_CAPTIONS = CAPTIONS | {
    "answer_a": "First answer",
    "answer_b": "Second answer",
    "context_a": "Records of the first answer",
    "context_b": "Records of the second answer",
}
TOOLS_CAPTION = "Tools on offer"
SHOWN_COLUMNS = (*TEXTS, *IMAGE_COLUMNS, "messages")
_USERS_TURN = re.compile(r"^user: (.*)", re.MULTILINE)


def shown_item(values: Mapping[str, Any], others: Iterable[str] = ()) -> ShownItem:
    """The item as the viewer and the card show it.

    Args:
        values: All of its columns, since a transcript is read with its system prompt and tools.
        others: The columns to show as records, beside its texts and images.
    """
    transcript = conversation_of(values)
    logged = as_logged(transcript, values)
    return shown_texts(
        texts_of(values, [name for name in others if name not in logged]), transcript
    )


def as_logged(transcript: Conversation | None, values: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that hold the transcript again, in the form in which it was logged."""
    names = (name for name in values if name in TRANSCRIPT_COLUMNS or name.startswith("gen_ai."))
    cells = {name: as_structure(values[name]) for name in names if name not in SHOWN_COLUMNS}
    return {name: v for name, v in cells.items() if transcript and isinstance(v, list | dict)}


def texts_of(values: Mapping[str, Any], others: Iterable[str] = ()) -> dict[str, Any]:
    """The item's texts and images, and its `others` columns. A pair's records are told apart."""
    by_side = records_by_side(values)
    names = (name for name in (*SHOWN_COLUMNS, *others) if name != "context" or not by_side)
    return by_side | {name: values[name] for name in names if values.get(name) is not None}


def shown_texts(
    texts: Mapping[str, Any],
    transcript: Conversation | None,
    captions: Mapping[str, str] = CAPTIONS,
) -> ShownItem:
    """Every one of `texts` is shown, and only once.

    Args:
        texts: The columns to show, and no others. Any with no place of its own is a record.
        transcript: The item's, which takes the place of the columns that it was read from.
        captions: What to call each column.
    """
    told = told_by(transcript, texts)
    given = {name: value for name, value in texts.items() if value is not None and name not in told}
    passages = {
        name: Passage(name, captions[name], [_block(given.pop(name))])
        for name in ("question", *ANSWERS)
        if name in given
    }
    asked = [passages.pop("question")] if "question" in passages else []
    if transcript:
        asked = _turns(transcript.turns)
        if "answer" in passages and asked and asked[-1].name == "assistant":
            passages["answer"] = Passage("answer", captions["answer"], asked.pop().blocks)
        if transcript.tools:
            asked.insert(0, Passage("tools", TOOLS_CAPTION, [Data(list(transcript.tools))]))
    in_turns = transcript.images if transcript else []
    if images := [Picture(image.url) for image in column_images(texts) if image not in in_turns]:
        asked.append(Passage("images", "Images", images))
    if images or in_turns:
        given = {name: value for name, value in given.items() if name not in IMAGE_COLUMNS}
    records = {captions.get(name, name): _records(value) for name, value in given.items()}
    return ShownItem(asked, list(passages.values()), records)


def told_by(transcript: Conversation | None, values: Mapping[str, Any]) -> set[str]:
    """The columns that say nothing that the transcript does not."""
    if not transcript:
        return set()
    filled = ([key for key in keys if values.get(key)] for keys in (SYSTEM_KEYS, TOOL_KEYS))
    return {"messages", "question", *(keys[0] for keys in filled if keys)}


def users_words(values: Mapping[str, Any], transcript: Conversation | None) -> str:
    """What the user asked, without a system prompt, tools or an agent's steps."""
    if transcript:
        parts = (part for turn in transcript.turns if turn.role == "user" for part in turn.parts)
        return " \N{MIDDLE DOT} ".join(p.text for p in parts if isinstance(p, conversation.Text))
    question = as_text(values.get("question"))
    # A pair that was made of two transcripts keeps their shared turns only as a text.
    is_flattened = question.startswith(("system: ", "tools on offer: ", "user: "))
    said = _USERS_TURN.search(question) if is_flattened else None
    return said[1] if said else question


def preview(values: Mapping[str, Any], transcript: Conversation | None) -> str:
    """The words by which a list shows the item."""
    return users_words(values, transcript) or as_text(
        values.get("answer") or values.get("answer_a")
    )


def _records(value: Any) -> list[Block]:
    value = as_structure(value)
    records = value if isinstance(value, list) else [value]
    return [_block(record) for record in records]


def _block(value: Any) -> Block:
    return Prose(value) if isinstance(value, str) else Data(value)


def _turns(turns: Iterable[conversation.Turn]) -> list[Passage]:
    waiting: list[tuple[str | None, ToolUse]] = []
    passages = (
        Passage(turn.role, turn.heading.capitalize(), _parts(turn.parts, waiting)) for turn in turns
    )
    return [passage for passage in passages if passage.blocks or passage.name == "assistant"]


def _parts(
    parts: Iterable[conversation.Part], waiting: list[tuple[str | None, ToolUse]]
) -> list[Block]:
    """A result moves up to the call that is `waiting` for it, by the call's id."""
    blocks: list[Block] = []
    for part in parts:
        match part:
            case conversation.Text():
                blocks.append(Prose(part.text))
            case conversation.Image():
                blocks.append(Picture(part.url))
            case conversation.Unread():
                blocks.append(Prose(f"[{part.kind}]"))
            case conversation.ToolCall():
                use = ToolUse(part.name, None if part.arguments is None else Data(part.arguments))
                waiting.append((part.id, use))
                blocks.append(use)
            case conversation.ToolResult():
                places = (
                    place
                    for place, (call_id, call) in enumerate(waiting)
                    if call_id == part.call_id and part.name in (None, call.name)
                )
                if (place := next(places, None)) is None:
                    use = ToolUse(part.name or "unnamed")
                    blocks.append(use)
                else:
                    _, use = waiting.pop(place)
                use.result = [
                    Data(as_structure(block.text)) if isinstance(block, Prose) else block
                    for block in _parts(part.parts, [])
                ]
                use.is_error = part.is_error
    return blocks
