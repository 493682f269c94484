"""Labels on one block of rows, which are a random sample only of a file in no order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness import stats
from harness.calibration.randomness import differ
from harness.calibration.sample import Sample, copy_codes, stands_alone, stated_groups
from harness.calibration.slices import coded_cells, columns_with_few_values, describing_columns
from harness.calibration.table_sample import began
from harness.inputs.columns import LENGTHS
from harness.stats.arrays import Codes, Floats, Mask
from harness.verdicts.table import Verdicts

FALSE_ALARMS = 0.001
"""The most often that a file in no order is taken for a sorted one."""
MOST_STRAYS = 0.1
"""A block is still the sample with this share of the labels on rows elsewhere."""
EPOCH_SECONDS = 1e9
"""Distinct whole numbers below this number the rows. From here on they may be times."""
_ABOUT_LABELLING = re.compile(r"label|annotat|reviewe[dr]|rater|(?<![a-z])rated|human", re.I)


@dataclass(frozen=True)
class LabelBlock:
    rows: int
    sorted_by: str | None
    """What these rows differ in from the others, beyond chance."""


def label_block(verdicts: Verdicts, chosen: Mask | None = None) -> LabelBlock | None:
    """None unless the `chosen` rows, by default those with a label, are one block among others."""
    rows = Sample.whole(verdicts)
    labelled = began(rows)
    places = np.flatnonzero(~(stands_alone(verdicts) & labelled))
    chosen = (labelled if chosen is None else chosen)[places]
    if (copies := copy_codes(verdicts.frame)) is not None:  # a label on any copy is the item's
        firsts = np.sort(np.unique(copies[places], return_index=True)[1])
        places, chosen = places[firsts], np.isin(copies[places[firsts]], copies[places[chosen]])
    if not _lie_together(chosen):
        return None
    return LabelBlock(int(chosen.sum()), _sorted_by(rows, places, chosen))


def _lie_together(marks: Mask) -> bool:
    """Whether so many random rows would hardly ever fit, but for strays, in as short a stretch."""
    rows = np.flatnonzero(marks)
    if not len(rows):
        return False
    strays = int(MOST_STRAYS * len(rows))
    inside = len(rows) - strays
    span = int((rows[inside - 1 :] - rows[: strays + 1]).min()) + 1
    elsewhere = len(marks) - span
    return (elsewhere + 1) * stats.fisher_test(inside, span, strays, elsewhere) < FALSE_ALARMS


def _sorted_by(rows: Sample, places: Codes, block: Mask) -> str | None:
    groups = stated_groups(rows.verdicts.frame)
    # Neighbours of one group, or copies, are alike in any file, so they count once.
    alike = places if rows.groups is None else rows.groups[places]
    once = np.diff(alike, prepend=-1) != 0
    kinds, amounts = _traits(rows.verdicts, places[~block])
    level = FALSE_ALARMS / max(len(kinds) + len(amounts) + (groups is not None), 1)
    for name, codes in kinds.items():
        if _kinds_differ(codes[places[once]], block[once], level):
            return name
    for name, values in amounts.items():
        if differ(values[places[once]], block[once], level):
            return name
    return "group" if groups is not None and _kinds_differ(groups[places], block, level) else None


def _traits(verdicts: Verdicts, rest: Codes) -> tuple[dict[str, Codes], dict[str, Floats]]:
    """What can be seen of the items: their kinds, and whatever they can be put in order by."""
    frame = verdicts.frame
    few = set(columns_with_few_values(verdicts))
    kinds = {}
    amounts = {"length": _total_length(frame)}
    for name in describing_columns(verdicts):
        # What raters fill in differs in any file.
        is_blank = frame[name].iloc[rest].isna() | frame[name].iloc[rest].isin([""])
        if name == "group" or _ABOUT_LABELLING.search(name) or is_blank.all():
            continue
        if name in few:
            kinds[name] = coded_cells(frame[name])[0]
        in_order = _amounts(frame[name])
        amounts[name] = next(in_order, kinds[name].astype(float) if name in few else np.zeros(0))
    return kinds, {name: values for name, values in amounts.items() if len(values)}


def _total_length(frame: pd.DataFrame) -> Floats:
    lengths = frame.reindex(columns=list(LENGTHS.values())).astype(float)
    return lengths.sum(axis=1, min_count=1).to_numpy()


def _amounts(cells: "pd.Series[str]") -> Iterator[Floats]:
    """The cells as numbers or as dates, if most are. Row numbers rise in any file."""
    texts = cells.astype(str)
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    if len(known := numbers.dropna()) > cells.count() / 2:
        if not (known.is_unique and (known % 1 == 0).all() and known.max() < EPOCH_SECONDS):
            yield np.asarray(numbers, dtype=float)
        return
    for layout in ("ISO8601", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y"):
        days = texts if layout == "ISO8601" else texts.str[:10].str.partition(" ")[0]
        dates = pd.to_datetime(days, errors="coerce", format=layout, utc=True)
        if dates.count() > 0.9 * cells.count():
            yield np.asarray(dates.rank(method="dense"), dtype=float)


def _kinds_differ(codes: Codes, block: Mask, level: float) -> bool:
    """Whether any one value is commoner or rarer in the block."""
    sizes = np.bincount(codes)
    inside = np.bincount(codes[block], minlength=len(sizes))
    counts = np.unique(np.column_stack([inside, sizes - inside]), axis=0).tolist()
    return any(
        stats.fisher_test(hits, int(block.sum()), others, int((~block).sum()))
        < level / np.count_nonzero(sizes)
        for hits, others in counts
    )
