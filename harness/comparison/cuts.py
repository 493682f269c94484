"""A column's values on both sides of a comparison, however each side spells them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from harness.calibration.slices import coded_cells, columns_with_few_values, slice_column
from harness.comparison.matching import Matched, Rows, Side
from harness.errors import InputError
from harness.inputs.few_values import slice_key
from harness.inputs.problems import quoted
from harness.stats.arrays import Codes

MOST_VALUES = 1000
FEWEST_ITEMS = 10
"""A smaller slice could hardly show a change, and would only weaken the others' tests."""
BLANK = "(blank)"


@dataclass(frozen=True, eq=False)
class Cut:
    column: str
    asked: bool
    values: list[str]
    old: Codes
    new: Codes
    """Each row's place among the values."""
    paired: bool

    @classmethod
    def of(cls, pair: Matched, headers: Sequence[str | None], *, asked: bool) -> "Cut":
        """`headers` holds each side's name for the column, or None where it has none."""
        sides = zip((pair.old, pair.new), headers, strict=True)
        coded = [coded_cells(side.words(header or "")) for side, header in sides]
        spellings = [[value or BLANK for value in values] for _, values in coded]
        # The baseline's spelling names a value.
        names = {slice_key(text): text for texts in spellings[::-1] for text in texts}
        places = {key: place for place, key in enumerate(sorted(names))}
        old, new = (
            np.array([places[slice_key(text)] for text in texts], dtype=np.intp)[codes]
            for (codes, _), texts in zip(coded, spellings, strict=True)
        )
        if pair.paired and BLANK in places:
            old = np.where(old == places[BLANK], new, old)
            new = np.where(new == places[BLANK], old, new)
        column = next(filter(None, headers))
        return cls(column, asked, [names[key] for key in places], old, new, pair.paired)

    @property
    def has_common_value(self) -> bool:
        """A column without one names the version or its day, unless every slice was renamed."""
        return bool(np.isin(self.old, self.new).any())

    def slices(self) -> Iterator[tuple[str, Rows]]:
        for place in np.union1d(self.old, self.new):
            rows = Rows(self.old == place, self.new == place)
            if self.paired:
                # Both sides count alike, so a column that follows the outcome fakes no change.
                either = rows.old | rows.new
                rows = Rows(either, either)
            yield self.values[place], rows


def cuts_of(pair: Matched, by: Sequence[str]) -> list[Cut]:
    """The columns in `by`, and then the others that have few values."""
    cuts = {cut.column.casefold(): cut for cut in (_asked(pair, name) for name in by)}
    sides = (pair.old, pair.new)
    for side in sides:
        for name in columns_with_few_values(replace(side.verdicts, frame=side.rows)):
            if name.casefold() in cuts:
                continue
            headers = [_header(each, name) for each in sides]
            if not pair.paired and not headers[1]:
                headers[1] = _renamed(pair, name)
            cut = Cut.of(pair, headers, asked=False)
            # From one side alone, a column such as the cause of a failure would fake a change.
            is_fair = all(headers) or (pair.paired and not _marks_failures(cut, side))
            if is_fair and len(cut.values) <= MOST_VALUES:
                cuts[name.casefold()] = cut
    return list(cuts.values())


def _asked(pair: Matched, name: str) -> Cut:
    """For the same items, one side may give the column for both."""
    sides = (pair.old, pair.new)
    headers = [_header(side, name) for side in sides]
    if not (pair.paired and any(headers)):
        headers = [slice_column(side.verdicts, name) for side in sides]
    cut = Cut.of(pair, headers, asked=True)
    if len(cut.values) > MOST_VALUES:
        raise InputError(f"{quoted(name)} has over {MOST_VALUES:,} values, too many to slice by.")
    return cut


def _header(side: Side, name: str) -> str | None:
    with suppress(InputError):
        return slice_column(side.verdicts, name)
    return None


def _renamed(pair: Matched, name: str) -> str | None:
    """The new side's own column that holds the very values of the baseline's column `name`."""

    def keys(side: Side, column: str) -> set[str]:
        return {slice_key(value) for value in coded_cells(side.words(column))[1] if value}

    wanted = keys(pair.old, name)
    own = (
        each for each in columns_with_few_values(pair.new.verdicts) if not _header(pair.old, each)
    )
    return next((each for each in own if len(wanted) > 1 and keys(pair.new, each) == wanted), None)


def _marks_failures(cut: Cut, side: Side) -> bool:
    """Whether some value is found on none but this side's failed items."""
    return bool(np.setdiff1d(cut.old[side.judged() == 0], cut.old[side.judged() > 0]).size)
