"""Twins are items that differ only in the unseen checks that they fail."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.inputs.content import Keys, content_keys
from harness.inputs.unseen_checks import UnseenChecks, toggled
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import ITEM_FIELDS, Items
from harness.runs.folder import Run


def newly_failing(run: Run) -> "pd.Series[int]":
    """The keys of the items that fail unseen checks, by the key that each has if it fails none.

    Only this way round may a sample follow an item. The other way, mending just the drawn rows
    would raise its rate for nothing. A pair's check has no better way, and so none is followed.
    """
    checks = UnseenChecks(run.rubric).questions if run.manifest.judge.kind == "single" else []
    passing = {}
    for row, content in enumerate(run.index.contents if checks else ()):
        decided = run.index.unworded(row).decided
        if failed := [each.id for each in checks if decided[each.id] == int(each.is_fault)]:
            passing[content] = toggled(content, failed)
    keys = pd.Series(content_keys(list(passing)), index=content_keys(list(passing.values())))
    return keys[~keys.index.duplicated(keep=False) & ~np.isin(keys.index, run.source_keys)]


def followed(keys: Keys, failing: "pd.Series[int]") -> Keys:
    """Another set's keys, each as its item now is. `failing` is from `newly_failing`."""
    failing = failing[~np.isin(failing, keys)]
    places = failing.index.get_indexer(pd.Index(keys))
    now = keys.copy()
    now[places >= 0] = failing.to_numpy()[places[places >= 0]]
    return now


def with_keys(items: Items, keys: Keys) -> Items:
    """A draw's items under `followed` keys. The labels that it kept tell of the checks as were."""
    if not (is_followed := items["key"] != keys).any():
        return items
    items = items.copy()
    items["key"] = keys
    for name in set(items.dtype.names or ()) - dict(ITEM_FIELDS).keys():
        items[name][is_followed] = np.nan
    return items


def with_shortfall(sample: DrawnSample, drawn_as: Keys) -> DrawnSample:
    """Rows that have begun to fail count as changed, as far as the sample lacks its share of them.

    It lacks it if someone has mended the drawn ones. `drawn_as` are the draw's own keys.
    """
    items = sample.items
    if not (is_followed := items["key"] != drawn_as).any():
        return sample
    in_set = np.average(is_followed, weights=items["rows"])
    in_sample = np.average(is_followed[sample.taken], weights=sample.weights())
    return replace(sample, changed=(sample.changed or 0) + max(float(in_set - in_sample), 0))
