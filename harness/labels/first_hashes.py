"""Keeps the first release's labels on items whose hash now covers more than it did then."""

from collections.abc import Callable, Iterable
from functools import cached_property

from harness.inputs.items import Item
from harness.storage import journal
from harness.storage.workspace import Workspace


class FirstHashes:
    """Says which items of one table keep the hash that the first release gave them.

    If it stored a label on any of those whose hash has changed, they all do, since its draws name
    the unlabelled items too. Of rows that it took for one item, the labelled or first one does.

    Args:
        workspace: Where the labels are.
        read: Reads the table once more. Most tables have no such item, and are spared that.
    """

    def __init__(self, workspace: Workspace, read: Callable[[], Iterable[Item]]) -> None:
        self._workspace = workspace
        self._read = read

    def keeps(self, content: str) -> bool:
        return content in self._keeping

    @cached_property
    def _keeping(self) -> set[str]:
        labelled = {
            (fields.get("item"), fields.get("id"))
            for path in self._workspace.labels.glob("*.jsonl")
            for _, fields in journal.read(path)
            if fields.get("format", 1) == 1
        }
        if not labelled:
            return set()
        heirs: dict[str, str] = {}
        for item in self._read():
            is_unchanged = item.content == item.first_content
            is_labelled = (item.first_content, item.id) in labelled
            heir = heirs.setdefault(item.first_content, item.content)
            if is_unchanged or (is_labelled and heir != item.first_content):
                heirs[item.first_content] = item.content
        changed = {first: content for first, content in heirs.items() if first != content}
        return set(changed.values()) if any(first in changed for first, _ in labelled) else set()
