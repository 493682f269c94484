"""Twins are items that differ only in the unseen checks that they fail."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd

from harness.inputs.columns import HUMAN_SCORE
from harness.inputs.content import Keys, content_keys
from harness.inputs.unseen_checks import UnseenChecks, toggled
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import ITEM_FIELDS, Items
from harness.labels.question_keys import column, kept_columns
from harness.runs.folder import Run
from harness.stats.arrays import Codes, Floats
from harness.verdicts import rules

MOST_COMBINATIONS = 16
"""Of optional checks that a row may have failed before. With any other, it counts as changed."""


class Twins:
    """Finds another set's items in a run. A pair's check has no better way, and is not followed."""

    def __init__(self, run: Run) -> None:
        self._run = run
        rubric = run.rubric
        self._checks = UnseenChecks(rubric).questions if run.manifest.judge.kind == "single" else []
        deciding = rules.deciding(self._checks, rubric.pass_at)
        self._optional = [each.id for each in self._checks if each not in deciding]

    def followed(self, keys: Keys) -> Keys:
        """Another set's keys, with those of the items that have begun to fail as they now are.

        The other way, mending just the drawn rows would raise a sample's rate for nothing.
        """
        return _mapped(keys, self._newly_failing[~np.isin(self._newly_failing, keys)])

    def for_rate(self, keys: Keys) -> Keys:
        """Each as if its item passed the optional checks, which cannot move the pass rate."""
        return _mapped(keys, self._without_optional)

    def changed_share(self, keys: Keys, rows: Codes) -> float:
        """The most by which the run's rate can differ from that of a set, once it is followed."""
        now = self.for_rate(self.followed(keys))
        return _apart(_shares(now, rows), self.shares)

    @cached_property
    def shares(self) -> "pd.Series[float]":
        """The run's rows, by their key `for_rate`."""
        return _shares(self.for_rate(self._run.source_keys))

    def as_now(self, items: Items) -> Items:
        """A draw's items, `followed`, without the kept labels that tell of the checks as were."""
        keys = self.followed(items["key"])
        if not (is_followed := items["key"] != keys).any():
            return items
        has_other_outcome = self.for_rate(items["key"]) != self.for_rate(keys)
        of_checks = {HUMAN_SCORE, *(column(each.id) for each in self._checks)}
        columns = kept_columns(self._run.rubric)
        items = items.copy()
        items["key"] = keys
        for name in set(items.dtype.names or ()) - dict(ITEM_FIELDS).keys():
            is_outdated = is_followed if columns.get(name) in of_checks else has_other_outcome
            items[name][is_outdated] = np.nan
        return items

    def with_imbalance(self, sample: DrawnSample, keys: Keys, rows: Codes) -> DrawnSample:
        """Rows that have begun to fail count as changed, as far as the sample misweighs them.

        It does if just the drawn rows were mended, or just those got worse. `keys` and `rows` are
        those of the set that it was drawn from.
        """
        now = self.followed(keys)

        def imbalance(marks: Keys) -> float:
            if not marks.any():
                return 0.0
            weights = sample.weights()
            drawn = pd.Series(marks, index=now).reindex(weights.index, fill_value=0).to_numpy()
            return _apart(_shares(marks, rows), _shares(drawn, np.asarray(weights)))

        # Two twins' keys differ by a mark that stands for the checks that one of them fails.
        deciding = self.for_rate(now) ^ self.for_rate(keys)
        changed = (sample.changed or 0) + imbalance(deciding)
        in_score = 0.0
        if self._optional:
            unmatched = _apart(_shares(now, rows), _shares(self._run.source_keys))
            in_score = unmatched + imbalance(now ^ keys)
        return replace(
            sample,
            changed=changed,
            changed_in_score=max(in_score - changed, 0.0),
            newly_failing=float(np.average(deciding != 0, weights=rows)),
        )

    @cached_property
    def _by_failed(self) -> dict[tuple[str, ...], Keys]:
        """The keys of the run's items, by the unseen checks that they fail."""
        index = self._run.index
        contents = defaultdict(list)
        for row, content in enumerate(index.contents if self._checks else ()):
            decided = index.unworded(row).decided
            failed = (each.id for each in self._checks if decided[each.id] == int(each.is_fault))
            contents[tuple(failed)].append(content)
        return {failed: np.unique(content_keys(each)) for failed, each in contents.items()}

    @cached_property
    def _newly_failing(self) -> "pd.Series[int]":
        """The keys of the items that fail, by the key that each has if it fails nothing."""
        keys = _joined((k ^ _mark(failed), k) for failed, k in self._by_failed.items() if failed)
        is_gone = ~np.isin(keys.index, self._run.source_keys)
        return keys[~keys.index.duplicated(keep=False) & is_gone]

    @cached_property
    def _without_optional(self) -> "pd.Series[int]":
        sizes = range(1, len(self._optional) + 1)
        every = (some for size in sizes for some in combinations(self._optional, size))
        before = list(islice(every, MOST_COMBINATIONS))
        twins = []
        for failed, keys in self._by_failed.items() if before else ():
            deciding = [name for name in failed if name not in self._optional]
            passing = keys ^ _mark(failed)
            plain = passing ^ _mark(deciding)
            twins += [(keys, plain), *((passing ^ _mark([*deciding, *s]), plain) for s in before)]
        joined = _joined(twins)
        return joined[~joined.index.duplicated()]


def _mark(failed: Iterable[str]) -> np.uint64:
    return np.uint64(content_keys([toggled("0" * 32, list(failed))])[0])


def _joined(pairs: Iterable[tuple[Keys, Keys]]) -> "pd.Series[int]":
    none = content_keys([])
    keys, others = map(np.concatenate, zip((none, none), *pairs, strict=True))
    return pd.Series(others, index=keys)


def _mapped(keys: Keys, others: "pd.Series[int]") -> Keys:
    places = others.index.get_indexer(pd.Index(keys))
    now = keys.copy()
    now[places >= 0] = others.to_numpy()[places[places >= 0]]
    return now


def _shares(keys: Keys, rows: Codes | Floats | float = 1.0) -> "pd.Series[float]":
    totals = pd.Series(rows, index=keys, dtype=float).groupby(level=0, sort=False).sum()
    return totals / totals.sum()


def _apart(first: "pd.Series[float]", second: "pd.Series[float]") -> float:
    """The share of rows that is not common."""
    common = np.minimum(first.to_numpy(), second.reindex(first.index, fill_value=0).to_numpy())
    return max(0.0, round(1 - float(common.sum()), 12))
