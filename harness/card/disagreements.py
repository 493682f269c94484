"""The items on which the judge and people differ, for someone to read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.calibration.measurements import PASS_NAMES
from harness.calibration.sample import Sample, is_dev, is_in_prompt
from harness.card.model import Disagreement
from harness.stats.arrays import Codes
from harness.verdicts.rules import PAIR_WORDS
from harness.verdicts.table import Verdicts

SHOWN_OF_EACH_KIND = 25
LONGEST_TEXT = 2000


def disagreements(verdicts: Verdicts) -> tuple[int, list[Disagreement]]:
    """How many there are among all the labels, and the widest few of each kind.

    Dev items come first, since a prompt may be tuned on those.
    """
    sample = Sample.whole(verdicts).without_labels(is_in_prompt(verdicts))
    is_test = ~is_dev(verdicts)
    excess = sample.outcomes(sample.judge) - sample.outcomes(sample.human)
    distance = np.abs(sample.judge - sample.human)
    kinds: dict[Any, Any]
    if sample.pairs:
        kinds = {"different winner": distance > 0}
    elif sample.has_outcomes:
        kinds = {"false pass": excess == 1, "false fail": excess == -1}
    else:
        kinds = {"different score": distance > 0}
    names = PAIR_WORDS if sample.pairs else {} if sample.scale else PASS_NAMES
    listed = []
    for kind, differs in kinds.items():
        rows = np.flatnonzero(differs)
        rows = rows[np.lexsort((-distance[rows], is_test[rows]))[:SHOWN_OF_EACH_KIND]]
        listed += [
            Disagreement(
                id=str(row["id"]),
                kind=kind,
                human=names.get(row["human"], f"{row['human']:g}"),
                judge=names.get(row["judge"], f"{row['judge']:g}"),
                split=_text(row.get("split")),
                question=_text(row.get("question")),
                answer=_text(row.get("answer_a" if sample.pairs else "answer")),
                answer_b=_text(row.get("answer_b")),
                reason=_text(_as_lines(disputed_reasons(row, verdicts))),
            )
            for row in _with_texts(verdicts, rows)
        ]
    return sum(int(differs.sum()) for differs in kinds.values()), listed


def _with_texts(verdicts: Verdicts, rows: Codes) -> list[dict[Any, Any]]:
    cells = verdicts.frame.iloc[rows].to_dict("records")
    texts = verdicts.texts(row["id"] for row in cells)
    return [texts[row["id"]] | row for row in cells]


def disputed_reasons(row: Mapping[Any, Any], verdicts: Verdicts) -> dict[str, str]:
    """The judge's reason for each question, leaving out those on which people agreed with it."""
    if _text(row.get("reason")):
        return {"": str(row["reason"])}
    # A fail is explained by the questions that failed, so those come first.
    questions = sorted(
        (*verdicts.questions, *verdicts.criteria), key=lambda q: row.get(f"judge.{q.id}") != 0
    )
    return {
        question.id: str(reason)
        for question in questions
        if _text(reason := row.get(f"reason.{question.id}"))
        and row.get(f"human.{question.id}", np.nan) != row.get(f"judge.{question.id}")
    }


def _as_lines(reasons: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {reason}" if name else reason for name, reason in reasons.items())


def _text(value: Any) -> str | None:
    if pd.api.types.is_scalar(value) and (pd.isna(value) or value == ""):
        return None
    text = str(value)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
