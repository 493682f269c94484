"""Two versions of an item: their answers, and all else that the judge read and that differs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.showing_items import CAPTIONS, TOOLS_CAPTION, texts_of, told_by, users_words
from harness.inputs.columns import ANSWERS, IMAGE_COLUMNS
from harness.inputs.conversation import conversation_of
from harness.inputs.images import images_of
from harness.inputs.turns import readable, transcript_text
from harness.inputs.values import as_plain, as_structure
from harness.render.text import clip
from harness.render.word_changes import Stretches, word_changes
from harness.storage.digest import digest

LONGEST_UNCHANGED = 600
"""Outside the answers, a longer stretch that is the same on both sides is cut short."""
_ANSWER_CAPTIONS = [CAPTIONS[name] for name in ANSWERS]


@dataclass(frozen=True)
class ItemChanges:
    asked: str
    """The user's words, unless they differ."""
    marked: dict[str, tuple[Stretches, Stretches]]
    """The old and the new text, by caption. The answers come last."""


def item_changes(
    old: Mapping[str, Any], new: Mapping[str, Any], others: Sequence[str] = ()
) -> ItemChanges:
    """`others` are the columns that the judge read, beside the usual texts."""
    versions = [{name: as_plain(cell) for name, cell in cells.items()} for cells in (old, new)]
    before, after = (_texts(values, others) for values in versions)
    marked = {}
    for caption in sorted(before | after, key=_ANSWER_CAPTIONS.__contains__):
        texts = before.get(caption, ""), after.get(caption, "")
        if caption in _ANSWER_CAPTIONS:
            marked[caption] = word_changes(*texts)
        elif texts[0] != texts[1]:
            removed, added = map(_shortened, word_changes(*texts))
            marked[caption] = removed, added
    asked = {users_words(values, conversation_of(values)) for values in versions}
    return ItemChanges(asked.pop() if len(asked) == 1 else "", marked)


def _texts(values: Mapping[str, Any], others: Sequence[str]) -> dict[str, str]:
    texts = {}
    if transcript := conversation_of(values):
        is_last = transcript.answer_at == len(transcript.turns) - 1
        turns = transcript.turns[:-1] if is_last else transcript.turns
        texts = {
            TOOLS_CAPTION: _lines(list(transcript.tools)),
            "System": "\n".join(turn.text for turn in turns if turn.role == "system"),
            "Conversation": transcript_text(turn for turn in turns if turn.role != "system"),
        }
    images = images_of(values, transcript)
    texts["Images"] = _lines([f"image {digest(image.url)[:8]}" for image in images])
    told = {*told_by(transcript, values), *IMAGE_COLUMNS}
    for name, value in texts_of(values, others).items():
        if name not in told:
            is_as_written = name in ("question", *ANSWERS)
            texts[CAPTIONS.get(name, name)] = readable(value) if is_as_written else _lines(value)
    return texts


def _lines(value: Any) -> str:
    value = as_structure(value)
    return "\n".join(map(readable, value if isinstance(value, list) else [value]))


def _shortened(stretches: Stretches) -> Stretches:
    return [
        (words if differs else clip(words, LONGEST_UNCHANGED), differs)
        for words, differs in stretches
    ]
