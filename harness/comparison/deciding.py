"""From measured differences to better, worse or undecided."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.comparison.contrasts import Conclusion, Contrast
from harness.stats.arrays import Floats
from harness.stats.estimate import ALPHA
from harness.stats.paired import Paired, holm
from harness.stats.rounding import round_up_count

LOST_LEAD = (
    "The version ahead has no verdict on enough items to lose its lead. Grade those again, and "
    "compare once more."
)
HELD_LEAD = (
    "The lead does not outlast the labelled items in a judge's prompt, rubric or examples: the "
    "judge ahead is counted wrong on those that it was shown. Take them out and tune on dev items, "
    "or compare on other items."
)


@dataclass(frozen=True)
class Study:
    """A contrast that awaits its verdict, which depends on the other contrasts too."""

    contrast: Contrast
    paired: Paired | None
    withheld: str | None = None
    """Why no winner can be named, whatever the test says."""
    sample: str = "items"
    labels: int | None = None
    """The labels on each side, when they and not the items limit the precision."""
    floor: float = 0.0
    """The variance that would remain if every item had a label."""
    is_score: bool = False
    p_despite_held: float = 0.0
    """With the items in its prompt counted against the judge that is ahead."""
    held_lead: str | None = None
    """Says so, if such items are most of a judge's lead. More labels are then no answer."""


def verdict_of(paired: Paired, p_value: float) -> Conclusion:
    if p_value >= ALPHA:
        return "undecided"
    return "better" if paired.difference.value > 0 else "worse"


def verdicts_of(changes: Sequence[Paired], comparisons: int) -> list[tuple[Conclusion, float]]:
    """Each one's verdict and p-value, with Holm's correction within each of the comparisons."""
    adjusted = holm([min(1.0, change.p_value * comparisons) for change in changes])
    return [(verdict_of(each, p), p) for each, p in zip(changes, adjusted, strict=True)]


def decide_contrasts(studies: Sequence[Study]) -> list[Contrast]:
    """Holm's correction, except for the one version that dev chose: its test was planned."""
    adjusted = holm([study.paired.p_value if study.paired else 1.0 for study in studies])
    on_dev = [study.contrast.dev_difference for study in studies]
    gains = [estimate.value if estimate else 0.0 for estimate in on_dev]
    chosen = int(np.argmax(gains)) if max(gains) > 0 else None
    contrasts = []
    for place, study in enumerate(studies):
        if study.paired is None:
            contrasts.append(replace(study.contrast, conclusion=study.withheld or ""))
        elif place == chosen:
            contrast = _conclude(study, study.paired, study.paired.p_value, ALPHA)
            contrasts.append(replace(contrast, chosen_on_dev=True))
        else:
            contrasts.append(_conclude(study, study.paired, adjusted[place], ALPHA / len(studies)))
    return contrasts


def lead_hidden_by_failures(old: Floats, new: Floats, weights: Floats) -> str | None:
    """No version may win by giving no verdict on the items that it would have lost."""
    lead = np.nansum(weights * (new - old))
    winner, loser = (new, old) if lead > 0 else (old, new)
    at_stake = np.nansum((weights * loser)[np.isnan(winner)])
    return LOST_LEAD if 0 < abs(lead) <= at_stake else None


def unpaired_lead_hidden(old: Floats, new: Floats) -> str | None:
    """The same for independent samples."""
    loser, winner = sorted((old, new), key=lambda values: float(np.nanmean(values)))
    at_worst = np.nan_to_num(winner).mean()
    return LOST_LEAD if at_worst <= np.nanmean(loser) < np.nanmean(winner) else None


def _conclude(study: Study, paired: Paired, p_value: float, alpha: float) -> Contrast:
    is_significant = p_value < ALPHA
    p_value = max(p_value, min(1.0, study.p_despite_held * ALPHA / alpha))
    contrast = replace(
        study.contrast, difference=paired.difference, p_value=p_value, raw_p_value=paired.p_value
    )
    verdict = verdict_of(paired, p_value)
    if is_significant and verdict == "undecided":
        return replace(contrast, conclusion=HELD_LEAD)
    if verdict == "better" and contrast.worse_slices and not study.withheld:
        conclusion = "The total rose, but a version that is worse in a slice is not called better."
        return replace(contrast, conclusion=conclusion)
    if verdict != "undecided":
        return (
            replace(contrast, conclusion=study.withheld)
            if study.withheld
            else replace(contrast, verdict=verdict)
        )
    if study.held_lead:
        return replace(contrast, conclusion=study.held_lead)
    growth, planned = paired.growth_to_decide(alpha)
    more = round_up_count(_to_add(study, paired, growth))
    size = f"{planned:.2f}" if study.is_score else f"{100 * planned:.1f} points"
    conclusion = (
        f"About {more:,} more {study.sample} would probably decide it, if the real difference is "
        f"{size}."
    )
    if planned > abs(paired.difference.value):
        conclusion += " The two may be equally good, which no sample can show."
    if study.withheld:
        conclusion = f"{study.withheld} {conclusion}"
    return replace(contrast, more_items=more, conclusion=conclusion)


def _to_add(study: Study, paired: Paired, growth: float) -> float:
    items = paired.difference.n
    if study.labels is None:
        return items * (growth - 1)
    wanted = paired.variance / growth
    if wanted <= study.floor or paired.variance <= study.floor:
        return items * min(study.floor, paired.variance) / wanted - study.labels
    kept = (wanted - study.floor) / (paired.variance - study.floor)
    return 1 / (kept / study.labels + (1 - kept) / items) - study.labels
