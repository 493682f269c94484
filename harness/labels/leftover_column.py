"""Tells a label column that was left in a file whose answers were then generated again."""

import numpy as np
import pandas as pd

from harness.inputs.content import Keys
from harness.labels.draws import Items

FEWEST_SHARED = 10
"""Fewer labels than this, out of more, match an earlier file's by chance."""
MOST_EDITED = 0.01
FAILS_FOR_AN_EDIT = 3
"""A few fresh labels of two good releases match nearly everywhere, but not in where they fail."""


class LabelColumn:
    """The `human` column of an items file, by the id of each row."""

    def __init__(self, frame: pd.DataFrame, keys: Keys) -> None:
        self._rows = pd.DataFrame(
            {
                "key": keys,
                "row_id": pd.util.hash_array(frame["id"].to_numpy(dtype=object)),
                "row_label": frame["human"].to_numpy(dtype=np.float32),
            }
        )

    def written_into(self, items: Items) -> Items:
        """A draw's items, each with the id and the label of its first row."""
        rows = self._rows.drop_duplicates("key").set_index("key")
        items = items.copy()
        for name in ("row_id", "row_label"):
            items[name] = rows[name].reindex(items["key"], fill_value=0)
        return items

    def repeats(self, earlier: Items) -> bool:
        """Whether it is that draw's column, blanks and all, but for a stray edit."""
        then = pd.DataFrame(earlier[["key", "row_id", "row_label"]])
        both = self._rows.merge(then, on="row_id", suffixes=("", "_then"))
        both = both.dropna(subset=["row_label", "row_label_then"], how="all")
        if len(both) < min(FEWEST_SHARED, self._rows["row_label"].count()):
            return False
        is_same = both["row_label"] == both["row_label_then"]
        is_changed = both["key"] != both["key_then"]
        kept_fails = (is_same & is_changed & (both["row_label"] == 0)).sum()
        edits = max(MOST_EDITED * is_changed.sum(), kept_fails >= FAILS_FOR_AN_EDIT)
        return bool((~is_same).sum() <= edits)
