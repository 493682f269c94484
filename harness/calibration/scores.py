"""Each row's score: its place on a scale, or the share of a rubric that it meets."""

import numpy as np

from harness.calibration.sample import Sample
from harness.inputs.columns import SCORE_OF
from harness.inputs.rubric import Question
from harness.stats.arrays import Floats
from harness.verdicts import by_item, rules


def scores_of(sample: Sample) -> tuple[Floats, Floats] | None:
    """The judge's and the people's score on each row, within `score_range`. NaN is none.

    None where a score would say no more than the verdict: for pairs, for a question that is
    answered yes or no, and for a rubric of one such question.
    """
    judge = _scores(sample, "judge")
    human = _scores(sample, "human")
    if judge is None or human is None:
        return None
    return judge, np.where(sample.weights > 0, human, np.nan)


def score_range(sample: Sample) -> tuple[float, float]:
    """The lowest and the highest score."""
    return sample.scale or (0, 1)


def scored_questions(sample: Sample) -> list[Question]:
    """The questions whose answers make up an item's score."""
    questions = (*sample.verdicts.questions, *sample.verdicts.criteria)
    return [q for q in questions if q.has_pass_mark and q.weight]


def _scores(sample: Sample, side: str) -> Floats | None:
    questions = sample.verdicts.questions
    if sample.scale:
        return sample.human_score if side == "human" else sample.judge
    is_named = sample.verdicts.criteria or sample.verdicts.pass_score
    if sample.pairs or sample.question or (len(scored_questions(sample)) < 2 and not is_named):
        return None
    own = sample.column(SCORE_OF + side)
    if by_item.has_own_score(questions, sample.verdicts.criteria):
        return own
    answers = {question.id: sample.column(f"{side}.{question.id}") for question in questions}
    return np.where(np.isnan(own), rules.score(questions, answers), own)
