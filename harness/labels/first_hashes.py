"""Keeps the first release's labels on items whose hash now covers more than it did then."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

from harness.inputs.items import Item, read_items
from harness.inputs.tables import Source
from harness.storage import journal
from harness.storage.workspace import Workspace


def items_as_labelled(
    workspace: Workspace,
    source: Source,
    columns: Sequence[str],
    mapping: Mapping[str, str] | None = None,
    against: Source | None = None,
) -> Iterator[Item]:
    """`read_items`, under the hashes that this working folder's labels know the items by."""
    labelled = cache(partial(_first_labels, workspace))

    def rereadable(table: Source) -> Source:
        return list(table) if isinstance(table, Iterator) and labelled() else table

    other = None if against is None else rereadable(against)
    read = partial(read_items, rereadable(source), mapping, other, columns)
    # Worked out only on meeting an item whose hash has changed, which most tables never do.
    keeping = cache(lambda: _keeping(read(), labelled()) if labelled() else set())
    return read(keeps_first_hash=lambda content: content in keeping())


def _first_labels(workspace: Workspace) -> set[tuple[str, str]]:
    """The hash and the id of each item that has a label from the first release."""
    return {
        (str(fields.get("item")), str(fields.get("id")))
        for path in workspace.labels.glob("*.jsonl")
        for _, fields in journal.read(path)
        if fields.get("format", 1) == 1
    }


def _keeping(items: Iterable[Item], labelled: set[tuple[str, str]]) -> set[str]:
    """The items that keep their first hash.

    If one whose hash has changed was labelled, they all do, since a draw names the unlabelled items
    too. Of rows that were taken for one item, the labelled one does, or else the first.
    """
    heirs: dict[str, str] = {}
    for item in items:
        is_unchanged = item.content == item.first_content
        is_labelled = (item.first_content, item.id) in labelled
        heir = heirs.setdefault(item.first_content, item.content)
        if is_unchanged or (is_labelled and heir != item.first_content):
            heirs[item.first_content] = item.content
    changed = {first: content for first, content in heirs.items() if first != content}
    return set(changed.values()) if any(first in changed for first, _ in labelled) else set()
