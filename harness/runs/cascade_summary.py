"""cascade.json: what a cascade sent on, how well it matched its dear judge, and what it saved."""

import math

import numpy as np

from harness import stats
from harness.runs.routing import Mask, Routing
from harness.stats.estimate import Estimate
from harness.storage.stored import Stored
from harness.verdicts.findings import CascadeSummary

CASCADE = "cascade.json"


class StoredCascade(Stored):
    summary: CascadeSummary | None


def summarise(routing: Routing, end: int, first_model: str, kind: str) -> CascadeSummary | None:
    """Of the items before `end` in the order of grading. None while there are none."""
    if not end:
        return None
    first = routing.first
    second = routing.second
    kept = int(routing.kept[:end].sum())
    compared = routing.compared
    differs = routing.is_sure & (first.outcome != second.outcome)

    def share(events: Mask, if_none_kept: float) -> Estimate:
        if not kept:
            return Estimate(if_none_kept, if_none_kept, if_none_kept, end, "every item sent on")
        return stats.proportion(events[compared])

    avoided = kept * second.costs[routing.calibrating].sum(axis=1).mean() if kept else 0.0
    saved = float(avoided - first.costs[:end].sum())
    return CascadeSummary(
        first=first_model,
        target=routing.match,
        calibration_items=int(np.count_nonzero(routing.calibrating[:end])),
        escalated=1 - kept / end,
        match=share(~differs, 1.0),
        added_passes=share(differs & (first.outcome == 1), 0.0) if kind == "single" else None,
        saved=None if math.isnan(saved) else round(saved, 8),
    )
