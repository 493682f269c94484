"""An item's columns as the parts that a page shows."""

from collections.abc import Iterable, Mapping
from typing import Any

from harness.inputs import conversation
from harness.inputs.columns import ANSWERS
from harness.inputs.images import IMAGE_COLUMNS, images_of
from harness.inputs.values import as_structure
from harness.render.item_parts import Block, Data, Passage, Picture, Prose, ShownItem, ToolUse

CAPTIONS = {
    "question": "Question",
    "context": "Records",
    "reference": "Reference",
    "answer": "Answer",
    "answer_a": "Answer a",
    "answer_b": "Answer b",
}
BLIND_CAPTIONS = CAPTIONS | {"answer_a": "First answer", "answer_b": "Second answer"}


def shown_item(texts: Mapping[str, Any], captions: Mapping[str, str] = CAPTIONS) -> ShownItem:
    """The item as it is shown, with every one of `texts` in it.

    Args:
        texts: The columns to show, and no others. Any with no place of its own is a record.
        captions: What to call each column.
    """
    given = {name: value for name, value in texts.items() if value is not None}
    passages = {
        name: Passage(name, captions[name], [_block(given.pop(name))])
        for name in ("question", *ANSWERS)
        if name in given
    }
    asked = [passages.pop("question")] if "question" in passages else []
    if transcript := conversation.conversation_of(texts):
        del given["messages"]
        turns = _turns(transcript.turns)
        if "answer" in passages and turns and turns[-1].name == "assistant":
            passages["answer"] = Passage("answer", captions["answer"], turns.pop().blocks)
        # The question is usually these turns as one text.
        is_repeated = transcript.turns[0].text in str(texts.get("question"))
        asked = turns if is_repeated else [*turns, *asked]
    in_turns = transcript.images if transcript else []
    if images := [Picture(image.url) for image in images_of(texts) if image not in in_turns]:
        asked.append(Passage("images", "Images", images))
    if images or in_turns:
        given = {name: value for name, value in given.items() if name not in IMAGE_COLUMNS}
    records = {captions.get(name, name): _records(value) for name, value in given.items()}
    return ShownItem(asked, list(passages.values()), records)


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
