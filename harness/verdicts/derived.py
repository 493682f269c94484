"""Fills in the verdict and label columns of a table that follow from its other columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.inputs.columns import HUMAN_SCORE, MEDIAN_OF, SCORE_OF
from harness.inputs.rubric import Question
from harness.inputs.values import half_label
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import BEYOND_CHANCE, fisher_test
from harness.verdicts import by_item, rules
from harness.verdicts.by_item import UNASKED, WEIGHT_OF
from harness.verdicts.rules import INAPPLICABLE, Kind

UNFINISHED = "label_unfinished"
"""The column that is 1 where a rater began an item and did not settle it."""
VOID = 2.0
"""In that column: people say that no deciding question applies, so the item is outside the rate."""


def derive(
    columns: dict[str, Floats],
    kind: Kind,
    questions: Sequence[Question],
    scale: tuple[int, int] | None = None,
    pass_at: float | None = None,
    pass_score: float | None = None,
) -> None:
    """Add to `columns` all that follows from them. A column with no value counts as absent.

    `scale` and `pass_at` are those of overall scores, and `pass_score` is the rubric's `pass_at`.
    """
    criteria = by_item.criteria_in(columns)
    is_scored = kind == "single" and by_item.has_own_score(questions, criteria)
    weights = {each.id: columns[WEIGHT_OF + each.id] for each in criteria}
    questions = (*questions, *criteria)
    by_code = {
        q.id: known for q in questions if (known := by_item.known_by_code(columns, q)) is not None
    }
    _label_by_code(columns, questions, by_code)
    bases = dict.fromkeys(name.partition(".")[0] for name in columns)
    raters = [base for base in bases if base.startswith("human_")]
    voids: list[Mask] = []
    voted: dict[str, Floats] = {}
    exported_score = columns.pop(HUMAN_SCORE, np.nan)
    scored = [q for q in questions if q.has_pass_mark and q.weight]
    deciding = [] if scale else rules.deciding(questions, pass_score)

    def has(name: str) -> bool:
        return name in columns and not np.isnan(columns[name]).all()

    def fill(name: str, values: Floats) -> None:
        known = columns.get(name, values)
        columns[name] = np.where(np.isnan(known), values, known)

    def combine(suffix: str, is_scale: bool, pass_at: float | None) -> None:
        votes = [columns[rater + suffix] for rater in raters if has(rater + suffix)]
        if is_scale:
            _fill_median(columns, f"human{suffix}", votes, pass_at)
        if votes:
            label = rules.majority(np.array(votes), is_scale=is_scale, pass_at=pass_at)
            if not suffix:  # a rater who found that nothing applies has voted too
                voters = np.count_nonzero(~np.isnan(votes), axis=0)
                label = np.where(sum(voids) > voters, np.nan, label)
            fill(f"human{suffix}", label)
            voted[f"human{suffix}"] = label
        if f"judge_ab{suffix}" in columns and f"judge_ba{suffix}" in columns:
            ab = columns[f"judge_ab{suffix}"]
            ba = columns[f"judge_ba{suffix}"]
            winner = rules.both_orders(ab, ba)
            given = columns.get(f"judge{suffix}", winner)
            unasked = np.isnan(ab) & np.isnan(ba)
            columns[f"judge{suffix}"] = np.asarray(np.where(unasked, given, winner))

    def answers_of(base: str) -> dict[str, Floats]:
        given = {q.id: columns[name] for q in questions if has(name := f"{base}.{q.id}")}
        for name, known in by_code.items():
            given[name] = np.where(np.isnan(known), given.get(name, np.nan), known)
        for name, weight in weights.items():
            given[name] = np.where(weight == 0, INAPPLICABLE, given[name])
        return given

    def outcome_of(answers: dict[str, Floats]) -> Floats:
        return np.asarray(rules.overall(kind, questions, answers, pass_score, weights))

    def fill_overall(base: str) -> None:
        own = [columns[name] for q in deciding if has(name := f"{base}.{q.id}")]
        if not own:
            return
        answers = answers_of(base)
        outcome = outcome_of(answers)
        is_begun = ~np.isnan(own).all(axis=0)
        is_whole = is_begun & ~np.isnan(sum(answers.get(q.id, np.nan) for q in deciding))
        is_partial = is_begun & ~is_whole
        if base.startswith("human") and _stopped_at_first_no(outcome == 0, is_whole, is_partial):
            fill(base, outcome)
            fill(UNFINISHED, np.where(is_partial & np.isnan(outcome), 1.0, np.nan))
        elif is_whole.any():
            fill(base, np.where(is_whole, outcome, np.nan))
        is_void = is_whole & np.isnan(outcome) & np.isnan(columns.get(base, outcome))
        if base in raters:
            voids.append(is_void)
        elif base == "human" and is_void.any():
            columns[UNFINISHED] = np.where(is_void, VOID, columns.get(UNFINISHED, np.nan))

    def rater_scores(final: dict[str, Floats]) -> Iterator[Floats]:
        """The label stands in for what a rater left blank, as after their first no."""
        for rater in raters:
            if own := [columns[n] for q in scored if not q.check and has(n := f"{rater}.{q.id}")]:
                said = answers_of(rater)
                whole = final | {n: np.where(np.isnan(v), final[n], v) for n, v in said.items()}
                is_begun = (~np.isnan(own) & (np.array(own) != INAPPLICABLE)).any(axis=0)
                yield np.where(is_begun, rules.score(questions, whole, weights), np.nan)

    def fill_median_score() -> None:
        """A majority on each question can pass more than any one rater did."""
        final = answers_of("human")
        scores = np.array(list(rater_scores(final)))
        if len(scores) < 2:
            return
        _settle_by_pass(voted, questions)
        asked = (f"human.{q.id}" for q in scored if not q.check)
        is_overruled = np.any([abs(columns[n] - voted[n]) > 0 for n in asked if n in voted], axis=0)
        of_labels = rules.score(questions, final, weights)
        # A table's own label stands. An export's may follow from a vote that has no column.
        median = np.where(
            is_overruled, np.minimum(exported_score, of_labels), rules.median_score(scores)
        )
        is_shared = (np.count_nonzero(~np.isnan(scores), axis=0) > 1) & ~np.isnan(median)
        if is_shared.any():
            columns[HUMAN_SCORE] = np.where(is_shared, median, columns.get(HUMAN_SCORE, np.nan))

    if by_code and deciding:  # a rater who judges the whole item was not shown its checks
        settled = outcome_of(by_code)
        for base in filter(has, ["human", *raters]):
            columns[base] = np.where(np.isnan(columns[base] + settled), columns[base], settled)

    for question in questions:
        combine(f".{question.id}", kind == "single" and bool(question.scale), question.pass_at)
    for base in bases:
        if base in raters or (base.startswith("judge") and not has(base)):
            fill_overall(base)
    combine("", bool(scale), pass_at)
    fill_overall("human")
    if kind == "single" and not scale:
        _settle_by_pass(columns, questions)
    for side in ("judge", "human") if is_scored else ():
        if own := [columns[name] for q in questions if has(name := f"{side}.{q.id}")]:
            scores = rules.score(questions, answers_of(side), weights)
            columns[SCORE_OF + side] = np.where(np.isnan(own).all(axis=0), np.nan, scores)
    if kind == "single" and len(raters) > 1 and (len(scored) > 1 or criteria):
        fill_median_score()


def _fill_median(
    columns: dict[str, Floats], name: str, votes: list[Floats], pass_at: float | None
) -> None:
    """The score behind the final label `name`, before its blanks are filled from the `votes`.

    A score that the table itself gives stands. But one that marks a split is none, and a column
    that is the raters' rounded median throughout was made from theirs.
    """
    kept = columns.pop(MEDIAN_OF + name, None)
    if not votes and (kept is None or name not in columns):
        return
    given = columns.get(name, np.nan)
    is_split = given == (np.nan if pass_at is None else half_label(pass_at))
    median = label = np.asarray(given)
    if votes:
        voted = rules.majority(np.array(votes), is_scale=True, pass_at=pass_at)
        label = np.where(np.isnan(given), voted, given)
        is_made_from_votes = not (np.abs(label - voted) > 0).any()
        is_theirs = (label == voted) & (np.isnan(given) | is_split | is_made_from_votes)
        median = np.where(is_theirs, rules.median_score(np.array(votes)), given)
    if kept is not None:  # in an export, whose label someone may have changed since
        median = np.where((is_split & ~np.isnan(kept)) | (np.round(kept) == given), kept, median)
    columns[MEDIAN_OF + name] = np.where(label == INAPPLICABLE, np.nan, median)


def _settle_by_pass(columns: dict[str, Floats], questions: Sequence[Question]) -> None:
    """An item that people pass has a yes on each required question over which they split.

    One rater's pass is no vote on the questions. Their fail could not be one, so the questions'
    rates would only ever rise.
    """
    for question in questions:
        name = f"human.{question.id}"
        if question.required and not question.scale and {name, "human"} <= columns.keys():
            is_settled = (columns["human"] == 1) & (columns[name] == rules.TIE)
            columns[name] = np.where(is_settled, 1.0, columns[name])


def _label_by_code(
    columns: dict[str, Floats], questions: Sequence[Question], by_code: dict[str, Floats]
) -> None:
    """What code decides is part of every label. Where it decides all, the label needs no rater."""
    if not by_code:
        return
    is_unasked = ~np.isnan(sum(by_code.get(each.id, np.nan) for each in questions))
    if is_unasked.any():
        columns[UNASKED] = np.where(is_unasked, 1.0, np.nan)
    bases = {name.partition(".")[0] for name in columns if name.startswith("human")}
    for base in sorted(bases | {"human"}):
        own = [cells for name, cells in columns.items() if name.partition(".")[0] == base]
        is_labelled = ~np.isnan(own).all(axis=0) | (is_unasked & (base == "human"))
        for question in (each for each in questions if each.id in by_code):
            known = by_code[question.id]
            given = columns.get(f"{base}.{question.id}", np.nan)
            if not question.may_not_apply:  # only code may say so
                given = np.where(given == INAPPLICABLE, np.nan, given)
            certain = np.where(is_labelled, known, np.nan)
            columns[f"{base}.{question.id}"] = np.where(np.isnan(known), given, certain)


def _stopped_at_first_no(fails: Mask, is_whole: Mask, is_partial: Mask) -> bool:
    """Whether the partly labelled rows belong with the whole ones, since they hold the fails.

    Otherwise they are labels of single questions. Those could fail an item but never pass it, so
    they say nothing of the overall outcome.
    """
    partial = (int(fails[is_partial].sum()), int(is_partial.sum()))
    whole = (int(fails[is_whole].sum()), int(is_whole.sum()))
    if not partial[0] or not whole[1]:
        return 0 < partial[0] == partial[1]
    if partial[0] / partial[1] < whole[0] / whole[1]:
        return False
    return 2 * partial[0] > partial[1] or fisher_test(*partial, *whole) < BEYOND_CHANCE
