"""What error rates may claim when they carry over between runs of a cascade.

Each run sets its own cut, so its first judge's mistakes are its own, and no other run's labels show
them. The dear judge is what two runs share, and each has measured how far it is from that judge.
"""

from dataclasses import replace

import numpy as np

from harness.stats.transfer import Transfer
from harness.verdicts.findings import CascadeSummary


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
    fewer = more = 0.0
    if graded:
        differing = 1 - graded.match.low
        passes = graded.added_passes  # for pairs, any difference may go either way
        fewer += passes.high if passes else differing
        more += differing - (passes.low if passes else 0.0)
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
