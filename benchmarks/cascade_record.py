"""How often a cascade's record ships a release at the bar: python -m benchmarks.cascade_record

The dear judge errs alike in both releases. The first judge agrees with it in the validated one, and
in the next is sure that some bad answers are good. The bar is the true rate, so any ship is wrong.
"""

import sys
from types import SimpleNamespace

import numpy as np

from harness.calibration.cascade_leeway import shifted_interval
from harness.runs.cascade_summary import summarise
from harness.runs.routing import Routing
from harness.stats import NoEstimate
from harness.stats.confusion import LabelledTable
from harness.stats.transfer import Transfer

ITEMS = 5000
LABELS = 400
MATCH = 0.95


def stage(outcome, sureness):
    everything = np.ones(ITEMS, bool)
    return SimpleNamespace(
        calls=range(ITEMS),
        outcome=outcome.astype(float),
        sureness=sureness,
        is_answered=everything,
        is_graded=~everything,
        costs=np.zeros((ITEMS, 1)),
    )


def release(random, rate, recall, fooled):
    """The truth, the cascade's verdicts and its summary. `fooled` is a share of all the items."""
    truth = random.random(ITEMS) < rate
    dear = truth == (random.random(ITEMS) < recall)
    is_guess = random.random(ITEMS) < 0.2
    cheap = np.where(is_guess, random.random(ITEMS) < 0.5, dear)
    sureness = np.where(is_guess, 0.0, random.random(ITEMS))
    caught = ~truth & ~dear
    is_fooled = caught & (random.random(ITEMS) < fooled / caught.mean())
    first = stage(cheap | is_fooled, np.where(is_fooled, 1.0, sureness))
    routing = Routing(first, stage(dear, sureness), MATCH)
    verdicts = np.where(routing.kept, first.outcome, dear)
    return truth.astype(float), verdicts, summarise(routing, ITEMS, "cheap", "single")


def low_ends(random, rate, recall, fooled):
    """The gate's, as for one model and as for a cascade, each less the true rate."""
    labels, old, validated = release(random, 0.6, recall, 0)
    truth, new, graded = release(random, rate, recall, fooled)
    try:
        transfer = Transfer.of(new, LabelledTable.of(old[-LABELS:], labels[-LABELS:]))
    except NoEstimate:
        return np.nan, np.nan
    plain, _ = transfer.shifted_interval()
    with_room, _ = shifted_interval(transfer, graded, validated)
    return plain - truth.mean(), with_room - truth.mean()


def main(draws: str = "300") -> None:
    random = np.random.default_rng(0)
    print("TPR and TNR, true rate, fooled: wrong ships as one model, as a cascade (points below)")
    for recall in (0.9, 0.99):
        for rate in (0.8, 0.95):
            for fooled in (0, 0.02, 0.04):
                ends = np.array([low_ends(random, rate, recall, fooled) for _ in range(int(draws))])
                cells = (f"{np.mean(e > 0):5.1%} ({-100 * np.nanmean(e):.1f})" for e in ends.T)
                print(f"{recall:.2f}, {rate:.2f}, {fooled:.2f}: {', '.join(cells)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
