"""`--settle`: the items on which raters differ, and no majority has formed."""

import pandas as pd

from harness.inputs.content import Keys
from harness.labels.labelled_run import LabelledRun
from harness.verdicts.rules import TIE, Kind


def split_rows(labelled: LabelledRun) -> list[int]:
    """The run's rows that are left to settle, in the order in which that is done."""
    rows = labelled.rows_of(_unsettled(labelled.labels, labelled.book.kind))
    return [row for row in rows.tolist() if row >= 0]


def _unsettled(labels: pd.DataFrame, kind: Kind) -> Keys:
    """The items on which the votes are evenly split, as a whole or on any question.

    Their keys are hashes, so their order is random and a rater may stop at any of them.

    Args:
        labels: The label columns, by an item's key.
        kind: For a pair, a tie is an answer like any other.
    """
    # A file's own `human` column votes too, and has no rater's column.
    is_split = labels.reindex(columns=["human"])["human"].eq(TIE) & (kind == "single")
    by_question: dict[str, list[str]] = {}
    for name in map(str, labels.columns):
        rater, _, question = name.partition(".")
        if rater.startswith("human_"):
            by_question.setdefault(question, []).append(name)
    for question, names in by_question.items():
        votes = labels[names]
        voters = votes.count(axis=1)
        alike = pd.concat([votes.eq(votes[name], axis=0).sum(axis=1) for name in names], axis=1)
        is_even = (voters > 0) & (voters % 2 == 0) & (2 * alike.max(axis=1) <= voters)
        final = labels.reindex(columns=["human", f"human.{question}"])
        is_settled_by_pass = final.eq(1).all(axis=1) & votes.eq(0).any(axis=1)
        is_split |= is_even & ~is_settled_by_pass
    keys: Keys = labels.index[is_split].sort_values().to_numpy()
    return keys
