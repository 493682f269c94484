"""A judge against human labels: agreement, corrected rates and the bias that columns show."""

from harness.calibration.authorship import same_model, self_preference
from harness.calibration.bias import PRACTICAL_SIZE, is_biased, rule_remedy
from harness.calibration.correction import Correction
from harness.calibration.evidence import Evidence, choose_evidence
from harness.calibration.length import length_controlled_win_rate, verbosity_bias
from harness.calibration.measurements import Measurements, Unmeasured, measure
from harness.calibration.position import fitness_for_one_order, position_bias
from harness.calibration.randomness import AmbiguousSampling
from harness.calibration.sample import Sample

__all__ = [
    "PRACTICAL_SIZE",
    "AmbiguousSampling",
    "Correction",
    "Evidence",
    "Measurements",
    "Sample",
    "Unmeasured",
    "choose_evidence",
    "fitness_for_one_order",
    "is_biased",
    "length_controlled_win_rate",
    "measure",
    "position_bias",
    "rule_remedy",
    "same_model",
    "self_preference",
    "verbosity_bias",
]
