"""Where the corrected rate's uncertainty comes from, in words."""

from collections import defaultdict

from harness.calibration import Correction
from harness.calibration.table_sample import NO_VERDICT
from harness.card.model import Variance
from harness.stats.applicable import is_pooled
from harness.stats.estimate import critical_z
from harness.stats.transfer import Transfer

HARDLY_NARROWER = 0.15
SOURCES = {
    "pass": "the labels on the judge's passes",
    "fail": "the labels on the judge's fails",
    "pool": "the number of labels",
    "tpr": "TPR, from the items that people passed",
    "tnr": "TNR, from the items that people failed",
    "items": "the number of graded items",
    "no_verdict": "the items with no verdict",
    "unknown": "the items for which no label stands",
    "changed": "the rows that have changed since the labels were drawn",
}
PAIR_SOURCES = SOURCES | {
    "a": "the labels on the pairs that the judge gave to a",
    "tie": "the labels on the judge's ties",
    "b": "the labels on the pairs that the judge gave to b",
    "tpr": "the judge's accuracy where people chose a",
    "tnr": "the judge's accuracy where people chose b",
}
_STRATA_AS = {"none": "no_verdict", "none at first": "no_verdict", "dev": "items", "apart": "items"}


def variance_of(correction: Correction) -> Variance:
    target = correction.evidence.target
    names = PAIR_SOURCES if target.pairs else SOURCES
    parts = sorted(_variances(correction).items(), key=lambda part: -part[1])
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


def _variances(correction: Correction) -> dict[str, float]:
    if isinstance(correction.counts, Transfer):
        return correction.counts.variances()
    sample = correction.evidence.sample
    assert sample
    by_stratum, items, unknown = correction.counts.variances()
    variances = defaultdict(float, items=items, changed=((sample.changed or 0) / critical_z()) ** 2)
    names = ["pool"] * len(sample.strata) if is_pooled(correction.counts) else sample.strata
    for name, variance in zip(names, by_stratum.tolist(), strict=True):
        variances[_STRATA_AS.get(name, name)] += variance
    strata = correction.counts
    is_ungraded = strata.items[NO_VERDICT] and not strata.labels[NO_VERDICT]
    variances["no_verdict" if is_ungraded else "unknown"] += unknown
    return variances
