"""Keeps the first release's labels on items whose hash now covers more than it did then.

That hash does not tell whether an image or a system prompt has changed since, so an item keeps it
only if it equals, in full, the row that the release stored.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson

from harness.errors import InputError
from harness.inputs.first_reading import first_texts
from harness.inputs.items import Item, read_items
from harness.inputs.pairing import Dropped
from harness.inputs.rubric import Rubric
from harness.inputs.tables import Source
from harness.inputs.unseen_checks import UnseenChecks
from harness.render.text import count
from harness.runs.index import ITEMS
from harness.storage import journal
from harness.storage.workspace import Workspace

CONFIRMED = Path("first-release", "confirmed.jsonl")
"""Under labels/: the items that were found unchanged, for a clone that has no runs."""


def items_as_labelled(
    workspace: Workspace,
    source: Source,
    rubric: Rubric,
    mapping: Mapping[str, str] | None = None,
    against: Source | None = None,
    dropped: Dropped | None = None,
) -> Iterator[Item]:
    """`read_items`, under the hashes that this working folder's labels know the items by."""
    labelled = cache(partial(first_labels, workspace))

    def rereadable(table: Source) -> Source:
        return list(table) if isinstance(table, Iterator) and labelled() else table

    other = None if against is None else rereadable(against)
    checks = UnseenChecks(rubric)
    columns = [name for name in rubric.item_columns if name not in checks.columns]
    read = partial(read_items, rereadable(source), mapping, other)
    # Worked out only on meeting an item whose hash has changed, which most tables never do.
    keeping = cache(lambda: _keeping(workspace, read(columns), columns, labelled()))
    return read(
        rubric.item_columns,
        keeps_first_hash=lambda content: bool(labelled()) and content in keeping(),
        dropped=dropped,
        checks=checks,
    )


def first_labels(workspace: Workspace) -> set[tuple[str, str]]:
    """The hash and the id of each item that has a label from the first release."""
    return {
        (str(fields.get("item")), str(fields.get("id")))
        for path in workspace.labels.glob("*.jsonl")
        for _, fields in journal.read(path)
        if fields.get("format", 1) == 1
    }


def _keeping(
    workspace: Workspace,
    items: Iterable[Item],
    columns: Sequence[str],
    labelled: set[tuple[str, str]],
) -> set[str]:
    """The items that keep their first hash.

    If one whose hash has changed was labelled, all that are as they were do, since a draw names the
    unlabelled items too.
    """
    firsts = {item.content: item.first_content for item in items}
    changed = {content: first for content, first in firsts.items() if first not in firsts}
    with_label = {first for first, _ in labelled}.intersection(changed.values())
    if not with_label:
        return set()
    path = workspace.labels / CONFIRMED
    known = {(line.get("content"), line.get("first")) for _, line in journal.read(path)}
    keeping = {content for content, first in changed.items() if (content, first) in known}
    wanted = set(changed.values()) - {changed[content] for content in keeping}
    stored = _hashes_of_stored(workspace, wanted, columns, labelled) if wanted else {}
    if found := [c for c, first in changed.items() if c in stored.get(first, ())]:
        with closing(journal.Appender(path, sync=True)) as file:
            file.append(*({"content": content, "first": changed[content]} for content in found))
    if unsure := (with_label & wanted) - stored.keys():
        logging.getLogger("harness").warning(
            "The first release's labels on %s are not used: nothing here shows that their images, "
            "transcripts and needed columns are unchanged. If they are, restore the run that was "
            "labelled and repeat this command, with another --out.",
            count(len(unsure), "item"),
        )
    return keeping.union(found)


def _hashes_of_stored(
    workspace: Workspace, wanted: set[str], columns: Sequence[str], labelled: set[tuple[str, str]]
) -> dict[str, set[str]]:
    """For each first hash, today's hashes of the row that was labelled under it.

    Of rows that were taken for one item, that is the labelled one, or else the first. Where
    the stored files differ on it, there is none.
    """
    from harness.labels.draws import read_files  # these load pandas, which is slow
    from harness.labels.draws_format_1 import Format1Draw

    draws = [
        Format1Draw.parse(fields, path)
        for fields, path in read_files(workspace)
        if fields["format"] == 1
    ]
    # A draw gives only the name of its run, which --out may have put beside runs/.
    homes = [workspace.root, *workspace.root.glob("*/"), *workspace.runs.glob("*/")]
    drawn_from = {home / draw.run for home in homes for draw in draws}
    drawn = {content for draw in draws for content in draw.items}

    def hashes_in(paths: Iterable[Path], firsts: set[str]) -> dict[str, set[str]]:
        agreed: dict[str, set[str]] = {}
        for path in paths if firsts else ():
            here: dict[str, set[str]] = {}
            for _, line in journal.read(path):
                first = line.get("content")
                if first in firsts and (
                    first not in here or (first, line["values"].get("id")) in labelled
                ):
                    here[first] = _todays_hashes(line["values"], columns)
            agreed |= {first: each & agreed.get(first, each) for first, each in here.items()}
        return agreed

    found = hashes_in((run / ITEMS for run in drawn_from if _is_first_run(run)), wanted)
    found |= hashes_in(workspace.labelled_sets.glob("*.jsonl"), wanted - found.keys())
    # An imported label names no run, so it may be of any.
    runs = (path for path in workspace.runs.glob(f"*/{ITEMS}") if _is_first_run(path.parent))
    return found | hashes_in(runs, wanted - found.keys() - drawn)


def _is_first_run(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(orjson.loads((folder / "run.json").read_bytes()).get("format") == 1)
    return False


def _todays_hashes(values: dict[str, Any], columns: Sequence[str]) -> set[str]:
    """A stored row does not say whether its question and answer came from its transcript."""
    rows = [values]
    for derived in (("question",), ("answer",), ("question", "answer")):
        written = {name: value for name, value in values.items() if name not in derived}
        texts = first_texts(written)
        if all(texts[name] == values.get(name) for name in derived):
            rows.append(written)
    hashes: set[str] = set()
    for row in rows:
        with suppress(InputError):  # what is refused today equals no item of today
            hashes.update(item.content for item in read_items([row], columns=columns))
    return hashes
