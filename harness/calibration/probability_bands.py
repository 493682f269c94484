"""A judge's probabilities against people's labels."""

from dataclasses import dataclass

import numpy as np

from harness import stats
from harness.calibration.sample import Sample
from harness.inputs.columns import PROBABILITY
from harness.stats import Estimate

BANDS = 5


@dataclass(frozen=True)
class ProbabilityBand:
    """The labelled items whose probability on one question lies from `low` to `high`."""

    question: str
    low: float
    high: float
    probability: float
    """Their mean. A well calibrated judge's is close to `human`."""
    human: Estimate


def probability_bands(labels: Sample) -> list[ProbabilityBand]:
    """For each question with probabilities of a pass or a win, the bands that hold a label."""
    bands = []
    for question in labels.verdicts.questions:
        sample = labels.about(question)
        probability = sample.column(PROBABILITY + question.id)
        known = sample.labelled & (probability >= 0) & (probability <= 1) & sample.has_outcomes
        places = np.minimum(np.floor(probability * BANDS), BANDS - 1)
        for place in np.unique(places[known]).tolist():
            part = sample.only(known & (places == place))
            mean = np.average(part.column(PROBABILITY + question.id), weights=part.weights)
            outcomes = part.outcomes(part.human)
            human = stats.proportion(outcomes, groups=part.groups, weights=part.weights)
            edges = place / BANDS, (place + 1) / BANDS
            bands.append(ProbabilityBand(question.id, *edges, float(mean), human))
    return bands
