"""How each rater agrees with the judge and with the others, and whether the judge does as well.

Only independent answers count: each rater's first, on test items, and none given to break a tie.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from harness import stats
from harness.calibration.sample import Sample
from harness.inputs.columns import FIRST_LABEL
from harness.stats import Estimate, NoEstimate
from harness.stats.agreement import kappa_pseudovalues
from harness.stats.arrays import Codes, Floats, Mask

AS_WELL_WITHIN = 0.1
"""The judge is as good as a rater once a shortfall of this much kappa is ruled out."""
FEWEST_SHARED = 30
"""The fewest items, or groups of them, on which that is said."""
MOST_RATERS_LISTED = 20
MOST_ITEMS = 50_000
MOST_PARTNERS = 9
"""An answer is paired with at most this many later ones, so that a crowd costs linear time."""


@dataclass(frozen=True)
class Match:
    agreement: Estimate
    kappa: Estimate | None
    """For scores, the weighted kappa."""


@dataclass(frozen=True)
class RaterAgreement:
    name: str
    labels: int
    tie_breaks: int
    """Those of the labels that were given because others differed. They count in neither figure."""
    with_judge: Match | None
    with_raters: Match | None


@dataclass(frozen=True)
class JudgeBesideRaters:
    """Both figures are of the same items: those with a verdict and two raters or more."""

    items: int
    judge: Match
    """With one rater at a time."""
    raters: Match
    difference: Estimate | None
    """The judge's kappa minus the raters'."""
    verdict: Literal["as well", "worse", "unclear"]


@dataclass(frozen=True)
class _Pairs:
    """Two answers to one item, for each entry. An item's pairs share its weight."""

    labels: Sample
    rows: Codes
    first: Floats
    second: Floats

    @property
    def shares(self) -> Floats:
        return np.asarray(1 / np.bincount(self.rows)[self.rows])

    @property
    def weights(self) -> Floats:
        return self.labels.weights[self.rows] * self.shares

    def only(self, keep: Mask) -> "_Pairs":
        return _Pairs(self.labels, self.rows[keep], self.first[keep], self.second[keep])

    def match(self) -> Match | None:
        if not len(self.rows):
            return None
        items = len(np.unique(self.rows))
        groups = None if items == len(self.rows) else self.rows
        if self.labels.groups is not None:
            groups = self.labels.groups[self.rows]
        agrees = (self.first == self.second).astype(float)
        agreement = stats.proportion(agrees, groups=groups, weights=self.weights)
        kappa = _if_defined(
            lambda: stats.kappa(
                self.first,
                self.second,
                "quadratic" if self.labels.scale else None,
                scale=self.labels.scale,
                groups=groups,
                label_weights=self.weights,
            )
        )
        return Match(replace(agreement, n=items), kappa and replace(kappa, n=items))

    def kappa_by_row(self) -> Floats:
        """Values whose weighted mean is the kappa, and whose spread is its error. NaN elsewhere."""
        values = kappa_pseudovalues(
            self.first, self.second, self.weights, ordinal=bool(self.labels.scale)
        )
        by_row = np.bincount(self.rows, values * self.shares, len(self.labels.weights))
        return np.where(np.bincount(self.rows, minlength=len(by_row)) > 0, by_row, np.nan)


def first_answers(labels: Sample) -> dict[str, Floats]:
    """Each rater's column, as it stood before any correction, on the rows whose labels count."""
    questions = (*labels.verdicts.questions, *labels.verdicts.criteria)
    suffixes = tuple(f".{question.id}" for question in questions)
    frame = labels.verdicts.frame
    answers = {}
    for name, kind in zip(map(str, frame.columns), frame.dtypes, strict=True):
        is_asked = name.endswith(labels.suffix) if labels.question else not name.endswith(suffixes)
        if name.startswith("human_") and kind.kind == "f" and is_asked:
            given = labels.column(name)
            if labels.has(FIRST_LABEL + name):
                first = labels.column(FIRST_LABEL + name)
                given = np.where(np.isnan(first), given, first)
            answers[name.partition(".")[0]] = np.where(labels.weights > 0, given, np.nan)
    return answers


def rater_agreement(labels: Sample) -> tuple[list[RaterAgreement], JudgeBesideRaters | None]:
    """The raters with the most labels, and the judge beside them all. Needs two raters or more.

    Args:
        labels: The labels that test the judge, weighted as they were drawn.
    """
    labels = labels.only(labels.weights > 0).one_for_each_item()
    answers = {name: a for name, a in first_answers(labels).items() if not np.isnan(a).all()}
    if len(answers) < 2 or labels.uses_dev:
        return [], None
    given = np.array(list(answers.values()))
    counts = np.count_nonzero(~np.isnan(given), axis=1)
    labels = _within_reach(labels, np.count_nonzero(~np.isnan(given), axis=0))
    rows, raters = np.nonzero(~np.isnan(given.T) & (labels.weights > 0)[:, None])
    votes = given[raters, rows]
    is_independent = ~_tie_breaks(rows, raters, votes, counts)
    tie_breaks = np.bincount(raters[~is_independent], minlength=len(counts))
    rows = rows[is_independent]
    raters = raters[is_independent]
    votes = votes[is_independent]

    with_judge = _Pairs(labels, rows, votes, labels.judge[rows])
    is_graded = ~np.isnan(with_judge.second)
    earlier, later = _same_item(rows)
    between = _Pairs(labels, rows[earlier], votes[earlier], votes[later])
    own = np.append(earlier, later)
    with_others = _Pairs(labels, rows[own], votes[own], votes[np.append(later, earlier)])

    names = [labels.verdicts.rater_names.get(base) or _name(base) for base in answers]
    listed = [
        RaterAgreement(
            name=names[rater],
            labels=int(counts[rater]),
            tie_breaks=int(tie_breaks[rater]),
            with_judge=with_judge.only((raters == rater) & is_graded).match(),
            with_raters=with_others.only(raters[own] == rater).match(),
        )
        for rater in np.argsort(-counts, kind="stable")[:MOST_RATERS_LISTED]
    ]
    shared = with_judge.only(is_graded & np.isin(rows, between.rows))
    return listed, _beside(shared, between.only(is_graded[earlier]))


def _within_reach(labels: Sample, voters: Codes) -> Sample:
    """Of very many items with one rater, or with several, a random part stands for the rest."""
    weights = labels.weights.copy()
    for rows in (np.flatnonzero(voters == 1), np.flatnonzero(voters > 1)):
        if len(rows) > MOST_ITEMS:
            weights[rows] *= len(rows) / MOST_ITEMS
            weights[np.random.default_rng(0).permutation(rows)[MOST_ITEMS:]] = np.nan
    return replace(labels, weights=weights)


def _beside(with_judge: _Pairs, between: _Pairs) -> JudgeBesideRaters | None:
    """Kappas are compared, since a judge that passes everything can match in plain agreement."""
    judge = with_judge.match()
    raters = between.match()
    if not judge or not raters:
        return None
    items = judge.agreement.n
    if not judge.kappa or not raters.kappa:
        return JudgeBesideRaters(items, judge, raters, None, "unclear")
    labels = between.labels
    rows = np.unique(between.rows)
    groups = items if labels.groups is None else len(np.unique(labels.groups[rows]))
    difference = _if_defined(
        lambda: stats.mean(
            with_judge.kappa_by_row() - between.kappa_by_row(),
            groups=labels.groups,
            weights=labels.weights,
            step=(items / groups) ** 0.5 / _chance_of_differing(with_judge),
        )
    )
    if difference and difference.high < 0:
        return JudgeBesideRaters(items, judge, raters, difference, "worse")
    is_close = difference and difference.low > -AS_WELL_WITHIN
    beat_chance = min(judge.kappa.low, raters.kappa.low) > 0
    as_well = is_close and beat_chance and groups >= FEWEST_SHARED
    return JudgeBesideRaters(items, judge, raters, difference, "as well" if as_well else "unclear")


def _chance_of_differing(pairs: _Pairs) -> float:
    """Of two raters who guess. One more miss costs a kappa about 1 / (this · items)."""
    levels = np.unique(pairs.first, return_inverse=True)[1]
    shares = np.bincount(levels, pairs.weights) / pairs.weights.sum()
    return float(1 - shares @ shares)


def _same_item(rows: Codes) -> tuple[Codes, Codes]:
    """The places of each two answers to one item, in `rows` that are sorted."""
    lags = range(1, MOST_PARTNERS + 1)
    earlier = [np.flatnonzero(rows[lag:] == rows[:-lag]) for lag in lags]
    later = [places + lag for lag, places in zip(lags, earlier, strict=True)]
    return np.concatenate(earlier), np.concatenate(later)


def _tie_breaks(rows: Codes, raters: Codes, votes: Floats, counts: Codes) -> Mask:
    """The third answers of a rater who took up the others' splits twice as often as the rest.

    A table does not say why a rater was asked, so this goes by where their answers lie.
    """
    is_tie_break = np.zeros(len(rows), dtype=bool)
    size = rows.max() + 1
    could_be_third = np.bincount(raters[np.bincount(rows)[rows] > 2], minlength=len(counts)) > 0
    fewest_first = np.argsort(-counts, kind="stable")[::-1]
    for rater in fewest_first[could_be_third[fewest_first]]:
        is_own = raters == rater
        others = ~is_own & ~is_tie_break
        some_vote = np.zeros(size)
        some_vote[rows[others]] = votes[others]
        is_split = np.bincount(rows[others], votes[others] != some_vote[rows[others]], size) > 0
        has_two = np.bincount(rows[others], minlength=size) >= 2
        is_agreed = has_two & ~is_split
        on_splits = is_split[rows[is_own]].sum() * is_agreed.sum()
        on_the_rest = is_agreed[rows[is_own]].sum() * is_split.sum()
        if on_splits > 2 * on_the_rest:
            is_tie_break |= is_own & has_two[rows]
    return is_tie_break


def _name(column: str) -> str:
    return column.removeprefix("human_").removeprefix("rater_")


def _if_defined(compute: Callable[[], Estimate]) -> Estimate | None:
    try:
        return compute()
    except NoEstimate:
        return None
