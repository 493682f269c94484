"""Where the corrected rate's uncertainty comes from, in words."""

from harness.calibration import Correction
from harness.card.model import Variance

HARDLY_NARROWER = 0.15
SOURCES = {
    "judge_passes": "the labels on the judge's passes",
    "judge_fails": "the labels on the judge's fails",
    "tpr": "TPR, from the items that people passed",
    "tnr": "TNR, from the items that people failed",
    "items": "the number of graded items",
    "no_verdict": "the items with no verdict",
}
PAIR_SOURCES = SOURCES | {
    "judge_passes": "the labels on the pairs that the judge gave to a",
    "judge_ties": "the labels on the judge's ties",
    "judge_fails": "the labels on the pairs that the judge gave to b",
    "tpr": "the judge's accuracy where people chose a",
    "tnr": "the judge's accuracy where people chose b",
}


def variance_of(correction: Correction) -> Variance:
    target = correction.design.target
    names = PAIR_SOURCES if target.pairs else SOURCES
    parts = sorted(correction.counts.variances().items(), key=lambda part: -part[1])
    total = sum(variance for _, variance in parts)
    shares = {names[source]: variance / total for source, variance in parts if variance > 0}
    dominant = next(iter(shares))

    population = target.verdicts.population or 0
    graded = len(target.verdicts.frame)
    growth = population / graded if population > graded else 10
    more = f"all {population:,} items" if population > graded else "ten times as many items"
    narrowing = correction.narrowing(items=growth)
    helps = narrowing >= HARDLY_NARROWER
    conclusion = (
        f"The largest source of uncertainty is {dominant} ({shares[dominant]:.0%} of the "
        f"variance). Grading {more} would {'' if helps else 'hardly '}narrow the interval"
        f"{f' by {narrowing:.0%}' if helps else f' (by {narrowing:.0%})'}."
    )
    return Variance(dominant, shares, helps, conclusion)
