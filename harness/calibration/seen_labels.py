"""What follows when labelled items are in the judge's own prompt, rubric or examples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.calibration.sample import Sample, is_dev, is_in_prompt
from harness.inputs.columns import IN_PROMPT
from harness.render.text import count
from harness.stats.arrays import Mask
from harness.verdicts.table import Verdicts

MOST_SEEN = 0.1
"""With more of the test labels gone, a record's figures would say little. No gate relies on this
limit, since far fewer items can be all of a judge's mistakes."""


def is_test_spent(verdicts: Verdicts) -> bool:
    """Whether too many of the test items are in the judge's prompt for the rest to describe it."""
    whole = Sample.whole(verdicts)
    test = whole.has_label & ~is_dev(verdicts)
    return whole.distinct(test & is_in_prompt(verdicts)) > MOST_SEEN * whole.distinct(test)


def as_if_unseen(verdicts: Verdicts) -> Verdicts:
    """The table in which the labels of the items in the prompt count like any others."""
    return replace(verdicts, frame=verdicts.frame.drop(columns=IN_PROMPT, errors="ignore"))


def with_extreme_verdicts(labels: Sample, rows: Mask) -> Iterator[Sample]:
    """The labels, had the judge given these rows its lowest verdict, and then its highest."""
    frame = labels.verdicts.frame
    name = f"judge{labels.suffix}"
    for verdict in labels.scale or (0, 1):
        supposed = frame.assign(**{name: np.where(rows, float(verdict), frame[name])})
        yield replace(labels, verdicts=replace(labels.verdicts, frame=supposed))


def seen_warnings(verdicts: Verdicts) -> Iterator[str]:
    whole = Sample.whole(verdicts)
    seen = whole.has_label & is_in_prompt(verdicts)
    if not seen.any():
        return
    items = count(whole.distinct(seen), "labelled item")
    warning = (
        f"The judge's prompt, rubric or examples hold {items}, which no agreement figure counts."
    )
    if tests := whole.distinct(seen & ~is_dev(verdicts)):
        warning += (
            f" Of those, {tests:,} had test labels, which count against the judge in a gate. "
            "Tune on dev items only."
        )
    yield warning
