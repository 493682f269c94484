"""cascade.json: what a cascade sent on, how well it matched its dear judge, and what it saved."""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from harness import stats
from harness.runs.routing import Mask, Part, Routing
from harness.stats.estimate import Estimate
from harness.storage.stored import Stored
from harness.verdicts.findings import CascadeSummary

CASCADE = "cascade.json"


class StoredCascade(Stored):
    summary: CascadeSummary | None
    cut: float | None = None
    """The sureness above which the first judge's verdicts stood. None if none did."""
    gaps: dict[str, float] = Field(default_factory=dict)
    """By id, on the items that set the cut and lie above it: the first verdict less the second."""

    @classmethod
    def of(cls, summary: CascadeSummary | None, routing: Routing) -> Self:
        """JSON has no infinity, and no sureness is below 0."""
        cut = None if routing.cut == math.inf else max(routing.cut, -1.0)
        gaps = routing.first.outcome - routing.second.outcome
        checked = routing.calibrating & routing.is_sure & ~np.isnan(gaps)
        ids = (calls[0].call_id[0] for calls in Part(routing.second.calls, checked))
        by_id = dict(zip(ids, gaps[checked].tolist(), strict=True))
        return cls(summary=summary, cut=cut, gaps=by_id)


def cut_of(folder: Path) -> float:
    """The cut that a run set. It is infinite where `model` graded everything."""
    path = folder / CASCADE
    cut = StoredCascade.load(path).cut if path.exists() else None
    return math.inf if cut is None else cut


def summarise(routing: Routing, end: int, first_model: str, kind: str) -> CascadeSummary | None:
    """Of the items before `end` in the order of grading. None until one of them has a verdict."""
    if not (routing.calibrating & routing.second.is_graded)[:end].any():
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
    names = {name or first_model for name in first.reported_models}
    return CascadeSummary(
        first=first_model,
        target=routing.match,
        calibration_items=int(np.count_nonzero(routing.calibrating[:end])),
        escalated=1 - kept / end,
        match=share(~differs, 1.0),
        added_passes=share(differs & (first.outcome == 1), 0.0) if kind == "single" else None,
        saved=None if math.isnan(saved) else round(saved, 8),
        decided_by=tuple(sorted(names)) if kept else (),
        first_failed=int(np.count_nonzero(first.is_answered & ~first.is_graded)),
    )
