"""`--share K/N`: one round of items, divided among raters so that they overlap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Self

from harness.errors import InputError
from harness.inputs.problems import quoted

OVERLAP_SHARE = 0.2
LEAST_OVERLAP = 20


def overlap_of(count: int) -> float:
    """How many of `count` items need several raters, for their agreement to be measured."""
    return max(LEAST_OVERLAP, OVERLAP_SHARE * count)


@dataclass(frozen=True)
class Share:
    number: int
    raters: int

    @classmethod
    def read(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(\d{1,3})\s*/\s*(\d{1,3})\s*", str(text))
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(
                f"{quoted(text)} is no share. Write K/N: 2/3 is the second of three raters."
            )
        return cls(int(match[1]), int(match[2]))

    def part_of(self, rows: Sequence[int]) -> dict[int, bool]:
        """This rater's rows in their order, each with whether every rater gets it.

        Only its place decides who gets a row. The others are dealt in turn, so that raters who
        keep pace leave few gaps in the sample. At most every second row goes to all of them.
        """
        part = {}
        turns = cycle(range(1, self.raters + 1))
        common = 0
        for count, row in enumerate(rows, 1):
            if common < min(count / 2, overlap_of(count)):
                common += 1
                part[row] = True
            elif next(turns) == self.number:
                part[row] = False
        return part
