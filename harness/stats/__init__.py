"""Statistics: arrays in, Estimate out. No I/O."""

from harness.stats.agreement import kappa, kappa_band
from harness.stats.averages import mean, proportion
from harness.stats.equal_length import equal_length_rate
from harness.stats.estimate import Estimate, NoEstimate, difference
from harness.stats.same_run import corrected_rate
from harness.stats.significance import fisher_test, mantel_test, sign_test
from harness.stats.transfer import bootstrap_rate, rogan_gladen, transferred_rate

__all__ = [
    "Estimate",
    "NoEstimate",
    "bootstrap_rate",
    "corrected_rate",
    "difference",
    "equal_length_rate",
    "fisher_test",
    "kappa",
    "kappa_band",
    "mantel_test",
    "mean",
    "proportion",
    "rogan_gladen",
    "sign_test",
    "transferred_rate",
]
