"""The gate on a run's own sample: a test that may be read after every label.

docs/gate.md gives the method. The last axis of every array runs over the strata. `lowest_bar`,
`highest_bar` and `allocate_for_bar` also take many samples at once, along the other axes.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy.special import betaln, xlogy

from harness.stats.allocation import next_strata, share_out
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.same_run import Strata

THRESHOLD = 1 / 0.03
"""The evidence that rejects a bar. With one stratum, luck reaches it at most 3% of the time."""
DOUBT = 0.2
"""The weight of Jeffreys' prior beside the given one, so that a wrong record costs few labels."""
MOST_LABELS = 2000
"""No plan asks for more new labels than this."""
FOUR_IN_FIVE = 0.84
"""The normal quantile that makes a plan succeed four times in five."""

# The rate at which people pass a stratum, and the number of labels that this guess is worth.
_TYPICAL = {
    "fail": (0.35, 3),
    "pass": (0.95, 8),
    "b": (0.2, 3),
    "tie": (0.5, 3),
    "a": (0.85, 5),
}
_FLAT = (0.5, 2)


def stratum_priors(
    names: Sequence[str], observed: float, error_rates: tuple[float, float] | None
) -> Floats:
    """Each stratum's Beta(a, b), as a row. Priors change how soon the gate decides.

    Args:
        names: "fail", "pass", "a", "tie" or "b" for a verdict. Any other name gets a flat prior.
        observed: The share of this run's graded items that the judge passes.
        error_rates: The validation record's TPR and TNR, if there is one.
    """
    guesses: dict[str, tuple[float, float]] = dict(_TYPICAL)
    if error_rates is not None and sum(error_rates) > 1 and np.isfinite(observed):
        tpr, tnr = np.clip(error_rates, 0.01, 0.99)
        rate = np.clip((observed + tnr - 1) / max(tpr + tnr - 1, 0.01), 0.03, 0.97)
        among_fails = rate * (1 - tpr) / (rate * (1 - tpr) + (1 - rate) * tnr)
        among_passes = rate * tpr / (rate * tpr + (1 - rate) * (1 - tnr))
        guesses["fail"] = guesses["b"] = (np.clip(among_fails, 0.05, 0.95), 8)
        guesses["pass"] = guesses["a"] = (np.clip(among_passes, 0.05, 0.99), 30)
    rates, worth = np.array([guesses.get(name, _FLAT) for name in names]).T
    return np.stack([rates * worth, (1 - rates) * worth], axis=-1)


def gate_interval(strata: Strata, priors: Floats, chances: int = 1) -> tuple[float, float]:
    """The bars that the labels do not reject. Ship is low >= bar, and hold is high < bar.

    Args:
        strata: The sample so far. What is unknown fails at the low end and passes at the high.
        priors: From `stratum_priors`.
        chances: How many samples could each hold the release, and so share the high end's error.
    """
    return float(lowest_bar(strata, priors)), float(highest_bar(strata, priors, chances))


def gate_decision(
    strata: Strata, priors: Floats, bar: float
) -> Literal["ship", "hold", "undecided"]:
    """What `gate_interval` says of `bar`, from the one end that could decide it."""
    if strata.rate >= bar:
        return "ship" if lowest_bar(strata, priors) >= bar else "undecided"
    return "hold" if highest_bar(strata, priors) < bar else "undecided"


def allocate_for_bar(
    strata: Strata, priors: Floats, bar: float, taken: Floats, most: Floats, more: int
) -> Codes:
    """How many new items each stratum gets, so that the gate decides soonest.

    Args:
        strata: The sample so far, which may have no labels.
        priors: From `stratum_priors`.
        bar: The rate to decide on.
        taken: The distinct items of each stratum that are drawn already.
        most: The most that each stratum can give, with those.
        more: The number of new items.
    """
    return share_out(_variances_at_bar(strata, priors, bar), taken, most, more)


def labels_to_decide(
    strata: Strata, priors: Floats, bar: float, room: int, *, expected_rates: Floats | None = None
) -> int | None:
    """The more labels that would settle `bar` about four times in five, or None if too many.

    Drawn items that are unknown stay so, and every new item gets a label.

    Args:
        strata: The sample so far, which may have no labels.
        priors: From `stratum_priors`.
        bar: The rate to decide on.
        room: The number of distinct items that are not drawn yet.
        expected_rates: Each stratum's true rate. By default, what the labels and priors suggest.
    """
    if gate_decision(strata, priors, bar) != "undecided":
        return 0
    expected = _smoothed(strata, priors)[1] if expected_rates is None else expected_rates
    if strata.shares @ expected < bar:
        strata = strata.mirrored()
        priors = priors[..., ::-1]
        expected = 1 - expected
        bar = 1 - bar
    now = strata.at_worst()
    free = np.maximum(now.items - now.labels, 0)
    if room < 1 or not free.any():
        return None

    # Groups have shrunk the items that are left by as much as they will shrink their labels.
    worth = min(1.0, free.sum() / room)
    taken = now.labels / worth
    variances = _variances_at_bar(strata, priors, bar)
    turns = next_strata(variances, taken, taken + free / worth, min(room, MOST_LABELS))
    sizes = np.unique(np.geomspace(1, len(turns), 200).round().astype(int))
    new = worth * np.cumsum(turns[:, None] == np.arange(len(free)), axis=0)[sizes - 1]

    # The new labels fall short of what is expected by as much as they would one time in five.
    labels = now.labels + new
    per_label = now.shares / np.maximum(labels, 1e-9)
    pull = per_label * new * expected * (1 - expected)
    deviation = np.sqrt((per_label * pull).sum(-1, keepdims=True))
    new_passes = np.maximum(new * expected - FOUR_IN_FIVE * pull / np.maximum(deviation, 1e-9), 0)
    rates = (now.labels * now.rates + new_passes) / np.maximum(labels, 1e-9)
    enough = sizes[lowest_bar(Strata(now.items, labels, rates), priors) >= bar]
    return int(enough[0]) if len(enough) else None


def _likeliest_rates(passes: Floats, labels: Floats, shares: Floats, pull: Floats) -> Floats:
    """The likeliest rates among those with the same overall rate, which falls as `pull` grows.

    `pull` is the Lagrange multiplier λ in (passes - labels·p) / (p(1 - p)) = λ·share.
    """
    force = pull[..., None] * shares
    root = np.sqrt(np.square(labels - force) + 4 * force * np.maximum(labels - passes, 0))
    return np.asarray(np.minimum(2 * passes / (labels + force + root + 1e-300), 1))


def highest_bar(strata: Strata, priors: Floats, chances: int = 1) -> Floats:
    """The overall rate, above the estimate, at which the evidence reaches the threshold."""
    return 1 - lowest_bar(strata.mirrored(), priors[..., ::-1], chances)


def lowest_bar(strata: Strata, priors: Floats, chances: int = 1) -> Floats:
    """The overall rate, below the estimate, at which the evidence reaches the threshold."""
    worst = strata.at_worst()
    shares = worst.shares
    labels = worst.labels
    passes = labels * worst.rates
    fails = labels - passes
    best = _log_likelihood(passes, fails, worst.rates).sum(-1)
    limit = _cost_of_guessing(worst, priors) + np.log(THRESHOLD * chances)
    from_sizes = worst.size_variance()
    per_label = np.where(labels > 0, np.square(shares) / np.maximum(labels, 1e-300), 0)

    def rejected(pull: Floats) -> Mask:
        rates = _likeliest_rates(passes, labels, shares, pull)
        # The likelihood has no term for the noise in the strata's sizes, so it counts for less.
        # The labels' share of the variance is taken on the way to the bar, since at the observed
        # rates a judge without a labelled mistake would leave them none.
        halfway = (rates + worst.rates) / 2
        from_labels = (per_label * halfway * (1 - halfway)).sum(-1) + 1e-300
        weight = from_labels / (from_labels + from_sizes)
        return np.asarray(weight * (best - _log_likelihood(passes, fails, rates).sum(-1)) >= limit)

    pull = _least_pull(rejected, limit.shape)
    return np.asarray((shares * _likeliest_rates(passes, labels, shares, pull)).sum(-1))


def _cost_of_guessing(strata: Strata, priors: Floats) -> Floats:
    """How much worse the priors foretold the overall rate than hindsight does, as a logarithm.

    The strata are pooled into one that is as precise. Charging for each stratum's own rate would
    make the test several times stricter with two strata than with one.
    """
    shares = strata.shares * (strata.labels > 0)
    shares = shares / np.maximum(shares.sum(-1, keepdims=True), 1e-300)

    def pooled(passes: Floats, fails: Floats, added: float) -> tuple[Floats, Floats]:
        size = passes + fails
        smoothed = (passes + added) / (size + 2 * added)
        overall = (shares * smoothed).sum(-1)
        variances = np.square(shares) * smoothed * (1 - smoothed) / np.maximum(size, 1e-300)
        trials = overall * (1 - overall) / np.maximum(variances.sum(-1), 1e-300)
        rate = (shares * passes / np.maximum(size, 1e-300)).sum(-1)
        return trials * rate + 1e-9, trials * (1 - rate) + 1e-9

    passes, fails = pooled(strata.labels * strata.rates, strata.labels * (1 - strata.rates), 0.5)

    def foretold(a: Floats | float, b: Floats | float) -> Floats:
        return np.asarray(betaln(a + passes, b + fails) - betaln(a, b))

    given = foretold(*pooled(priors[..., 0], priors[..., 1], 0))
    mixed = np.logaddexp(np.log(1 - DOUBT) + given, np.log(DOUBT) + foretold(0.5, 0.5))
    return np.asarray(_log_likelihood(passes, fails, passes / (passes + fails)) - mixed)


def _log_likelihood(passes: Floats, fails: Floats, rates: Floats) -> Floats:
    # Rounding can leave a trace of a fail beside a rate of exactly 1.
    return np.asarray(xlogy(passes, rates) + xlogy(fails, np.maximum(1 - rates, 1e-300)))


def _least_pull(enough: Callable[[Floats], Mask], shape: tuple[int, ...]) -> Floats:
    """The least pull that is enough, to one part in 100,000, by bisection on its logarithm."""
    log_pull = np.full(shape, 24.0)
    for step in 16 / 2 ** np.arange(22):
        log_pull = log_pull - step * enough(np.exp(log_pull - step))
    return np.asarray(np.exp(log_pull))


def _smoothed(strata: Strata, priors: Floats) -> tuple[Floats, Floats]:
    """The labels and rates, with the priors counted as labels."""
    labels = strata.labels + priors.sum(-1)
    return labels, (strata.labels * strata.rates + priors[..., 0]) / labels


def _variances_at_bar(strata: Strata, priors: Floats, bar: float) -> Floats:
    """What one label of each stratum would add to the variance, if the true rate were the bar."""
    shares = strata.shares
    labels, rates = _smoothed(strata, priors)
    above = (shares * rates).sum(-1) >= bar
    passes = labels * np.where(above[..., None], rates, 1 - rates)
    target = np.where(above, bar, 1 - bar)

    def reached(pull: Floats) -> Mask:
        overall = (shares * _likeliest_rates(passes, labels, shares, pull)).sum(-1)
        return np.asarray(overall <= target)

    rates = _likeliest_rates(passes, labels, shares, _least_pull(reached, above.shape))
    rates = np.clip(rates, 0.02, 0.98)  # so that no stratum starves
    return np.asarray(np.square(shares) * rates * (1 - rates))
