"""Every bar, on the whole set and on every slice. All must be cleared to ship."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.calibration.bars import Bar
from harness.calibration.slices import Slice
from harness.verdicts.counted_sample import CountedSample, Decision, decide


@dataclass(frozen=True)
class Hurdle:
    """One bar, on the whole set or on one slice."""

    bar: Bar
    slice: Slice | None
    sample: CountedSample | None
    decision: Decision

    @classmethod
    def of(cls, bar: Bar, slice: Slice | None, sample: CountedSample | None) -> "Hurdle":
        decision = decide(sample.gate(), bar.share) if sample else "undecided"
        return cls(bar, slice, sample, decision)

    def labels_needed(self) -> int | None:
        """How many more labels would probably decide it. None if too many, or unknown."""
        if not self.sample or not self.sample.priors:
            return None
        return self.sample.labels_to_decide(self.bar.share, self.sample.priors)


def all_cleared(decisions: Iterable[Decision | None]) -> Decision | None:
    """Any miss holds. None is no decision, for want of any evidence."""
    distinct = set(decisions)
    if "hold" in distinct:
        return "hold"
    return "undecided" if len(distinct) > 1 else next(iter(distinct), None)


def labels_for_all(needs: Sequence[tuple[Slice | None, int | None]]) -> int | None:
    """The labels that would settle these hurdles, each of which needs some on its own slice.

    One label serves every bar, and a slice of every column.
    """
    most: dict[Slice | None, int] = {}
    for where, labels in needs:
        if labels is None:
            return None
        most[where] = max(most.get(where, 0), labels)
    columns: dict[str | None, int] = {}
    for where, labels in most.items():
        column = where.column if where else None
        columns[column] = columns.get(column, 0) + labels
    return max(columns.values(), default=None)
