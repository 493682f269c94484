"""The strata of a table's rows, and its labelled rows counted as a sample of fixed size."""

from functools import partial

import numpy as np

from harness.calibration.randomness import differ
from harness.calibration.sample import Sample, copy_codes, is_dev, stated_groups
from harness.inputs.rubric import Question
from harness.stats.arrays import Codes, Mask
from harness.stats.same_run import count_strata
from harness.verdicts.counted_sample import FOR_GATE, CountedSample, as_counts
from harness.verdicts.derived import UNFINISHED
from harness.verdicts.table import Verdicts

STRATA = {
    "single": ["fail", "tie", "pass", "none", "dev", "apart"],
    "pair": ["b", "tie", "a", "none", "dev", "apart"],
}
"""The judge's verdicts, no verdict, labels that stand only for themselves, and rows for which no
label can stand."""
FAILED, NO_VERDICT, SELF_STANDING, APART = 0, 3, 4, 5


def verdict_strata(rows: Sample) -> Codes:
    """Each row's place in STRATA. Rows with a dev label stand only for themselves."""
    judge = rows.outcomes(rows.judge)
    stratum = np.where(np.isnan(judge), NO_VERDICT, 2 * judge).astype(np.intp)
    stratum[is_dev(rows.verdicts) & rows.has_label] = SELF_STANDING
    return stratum


def given_strata(rows: Sample) -> Codes:
    """The strata for labels that the tool did not draw.

    The test labels stand for the dev split's unlabelled rows too, unless its own labels show that
    it is another kind of item, as a file's `validation` rows may be.
    """
    stratum = verdict_strata(rows)
    dev = is_dev(rows.verdicts)
    unlabelled = dev & ~rows.has_label
    judge = np.nan_to_num(rows.judge, nan=-1)
    if unlabelled.any() and any(
        differ(np.where(judge == verdict, rows.human, np.nan), dev) for verdict in np.unique(judge)
    ):
        stratum[unlabelled] = APART
    return stratum


def began(rows: Sample) -> Mask:
    """The rows that a rater labelled, or began to."""
    return rows.has_label | (rows.column(UNFINISHED) > 0)


def table_sample(verdicts: Verdicts, question: Question | None = None) -> CountedSample | None:
    """None when no label stands for more than its own row, or the scores have no pass mark."""
    rows = Sample.whole(verdicts).about(question)
    if not rows.has_outcomes:
        return None
    stratum = given_strata(rows)
    drawn = rows.has_label if question else began(rows)
    weights = None
    if rows.has("label_weight"):
        weights = np.where(stratum == SELF_STANDING, 1.0, rows.column("label_weight"))
        drawn = (weights > 0) & (rows.has_label | (question is None))
    elif question and verdicts.sampled == "by-verdict":  # by the overall one, not the question's
        weights = rows.about(None).weighted().weights
    if not is_sample(stratum, drawn):
        return None
    copies = copy_codes(verdicts.frame)
    groups = stated_groups(verdicts.frame)
    count = partial(
        count_strata,
        stratum,
        np.where(drawn, rows.outcomes(rows.human), np.nan),
        drawn,
        sizes=np.bincount(stratum, minlength=APART + 1).astype(float),
        copies=copies,
        groups=groups,
        weights=weights,
        no_verdict=NO_VERDICT,
    )
    counts = {f"human{rows.suffix}": as_counts(count(unseen_group=False))}
    if groups is not None and not question:
        counts[FOR_GATE] = as_counts(count())
    labels = rows.distinct(drawn & rows.has_label)
    return CountedSample(
        run=verdicts.name,
        origin="drawn" if rows.has("label_weight") else "file",
        strata=STRATA[verdicts.kind],
        counts=counts,
        labels=labels,
        unknown=rows.distinct(drawn) - labels,
        room=rows.distinct(rows.rows) - rows.distinct(drawn),
        looks=verdicts.looks,
    )


def is_sample(stratum: Codes, drawn: Mask) -> bool:
    """Whether the drawn rows say anything of the whole: dev labels alone do only if they are it."""
    return bool((drawn & (stratum != SELF_STANDING)).any() or drawn.all())
