"""What can be estimated and gated: a rate or a mean score, overall or of one question."""

from dataclasses import dataclass

from harness.calibration.sample import Sample
from harness.calibration.scores import score_range, scores_of
from harness.inputs.rubric import Question
from harness.stats.arrays import Floats


@dataclass(frozen=True)
class Quantity:
    question: Question | None = None
    is_mean: bool = False

    @property
    def key(self) -> str:
        """Its name among a sample's counts."""
        base = "score" if self.is_mean else "human"
        return f"{base}.{self.question.id}" if self.question else base

    @property
    def is_by_item(self) -> bool:
        """Whether counting it takes each row: code knows its answer, or that it has none."""
        return bool(self.question and (self.question.check or self.question.can_be_inapplicable))

    def exists_in(self, rows: Sample) -> bool:
        rows = rows.about(self.question)
        return scores_of(rows) is not None if self.is_mean else rows.has_outcomes

    def outcomes(self, rows: Sample) -> tuple[Floats, Floats]:
        """The judge's and the people's outcome on each row, from 0 to 1."""
        rows = rows.about(self.question)
        if not self.is_mean or (scores := scores_of(rows)) is None:
            return rows.outcomes(rows.judge), rows.outcomes(rows.human)
        low, high = score_range(rows)
        return (scores[0] - low) / (high - low), (scores[1] - low) / (high - low)

    def ends(self, rows: Sample) -> tuple[float, float]:
        """What the outcomes 0 and 1 stand for."""
        return score_range(rows.about(self.question)) if self.is_mean else (0, 1)


RATE = Quantity()
MEAN = Quantity(is_mean=True)


def quantities_of(rows: Sample) -> list[Quantity]:
    questions = (None, *rows.verdicts.questions)
    every = (Quantity(question, is_mean) for question in questions for is_mean in (False, True))
    return [quantity for quantity in every if quantity.exists_in(rows)]
