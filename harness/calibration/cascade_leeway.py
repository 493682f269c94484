"""What may be claimed of a cascade's run that no labels of its own correct.

Each run sets its own cut, so its first judge's mistakes are its own, and no other run's labels show
them. The dear judge is what two runs share, and each has measured how far it is from that judge.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from harness.stats.transfer import Transfer
from harness.verdicts.findings import CascadeSummary


class Leeway(NamedTuple):
    """How much lower, and how much higher, a rate may be by the dear judge alone."""

    fall: float = 0.0
    rise: float = 0.0

    def within(self, share: float) -> "Leeway":
        """For this share of the items, which may hold every verdict that differs."""
        return Leeway(min(self.fall / share, 1.0), min(self.rise / share, 1.0))


NO_LEEWAY = Leeway()


def leeway_of(cascade: CascadeSummary | None, *, is_matched: bool = True) -> Leeway:
    """At the upper bounds of what a run measured.

    Args:
        cascade: What the cascade did in the run. None for one model.
        is_matched: Whether the rate is of the overall verdicts, which alone set the cut. In any
            other measure, the first judge may differ on every item that it decided.
    """
    if not cascade:
        return NO_LEEWAY
    differing = 1 - (cascade.match.low if is_matched else cascade.escalated)
    if is_matched and (passes := cascade.added_passes):
        return Leeway(passes.high, differing - passes.low)
    return Leeway(differing, differing)


def shifted_interval(
    transfer: Transfer, graded: CascadeSummary | None, labelled: CascadeSummary | None
) -> tuple[float, float]:
    """The gate's interval, with room for the verdicts that differ from the dear judge's.

    At the low end, the run loses as many passes as its first judge may have added. It also loses
    the fails that were added in the labelled run, since error rates that hold those would correct
    for them here too. The high end is the mirror image.

    Args:
        transfer: The run's observed rate, and the labelled run's error rates.
        graded: What the cascade did in the run whose rate is wanted. None for one model.
        labelled: The same for the labelled run.
    """
    fewer, more = leeway_of(graded)
    if labelled:
        differing = 1 - labelled.match.value
        passes = labelled.added_passes
        fewer += differing - (passes.value if passes else 0.0)
        more += passes.value if passes else differing
    if not (fewer or more):
        return transfer.shifted_interval()
    low, _ = _moved(transfer, -fewer).shifted_interval()
    _, high = _moved(transfer, more).shifted_interval()
    return low, high


def _moved(transfer: Transfer, by: float) -> Transfer:
    observed = float(np.clip(transfer.rates.observed + by, 0, 1))
    return replace(transfer, rates=replace(transfer.rates, observed=observed))
