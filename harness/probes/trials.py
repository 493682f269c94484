"""The verdicts that one probe compares, as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from harness.inputs.rubric import Question
from harness.stats.arrays import Column, Floats
from harness.verdicts.rules import both_orders

TOO_MANY_LOST = 0.1
"""Calls may fail because of the change, so past this share of the items nothing is ruled out."""


@dataclass(frozen=True)
class Trials:
    """Verdicts by item, by order, then the outcome followed by each question's verdict.

    Every item has all its verdicts, or NaN where a question does not apply. In a pair,
    1 is a win for the side that was changed.
    """

    stored: Floats
    """From the run. It chose the sample and may be old, so a change is never tested against it."""
    repeat: Floats
    changed: Floats
    weights: Floats
    groups: Column | None = None
    questions: tuple[Question, ...] = ()
    lost: int = 0
    """Items left out because a call ended with no verdict."""
    pass_at: float | None = None
    has_criteria: bool = False
    """Whether the items' own criteria bear on the outcome."""

    def where_answered(self, column: int) -> "Trials":
        """The items to which a question applied each time."""
        keep = ~np.isnan(self.stored + self.repeat + self.changed)[:, :, column].any(axis=1)
        return replace(
            self,
            stored=self.stored[keep],
            repeat=self.repeat[keep],
            changed=self.changed[keep],
            weights=self.weights[keep],
            groups=None if self.groups is None else np.asarray(self.groups, dtype=object)[keep],
        )

    @property
    def pairs(self) -> bool:
        return bool(self.stored.shape[1] == 2)

    @property
    def can_rule_out(self) -> bool:
        return self.lost <= TOO_MANY_LOST * (self.lost + len(self.weights))

    def conclusion(self, *sentences: str) -> str:
        lost = f"Left out for want of a verdict: {self.lost:,}." if self.lost else ""
        return " ".join(filter(None, [*sentences, lost]))


def verdict(verdicts: Floats, column: int = 0) -> Floats:
    """One value an item. A pair's is the winner that both orders name, and otherwise a tie."""
    return np.asarray(both_orders(verdicts[:, 0, column], verdicts[:, -1, column]))
