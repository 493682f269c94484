"""The raters on the card: how each agrees, and whether the judge does as well as they do."""

from collections.abc import Iterator

from harness.calibration.rater_agreement import AS_WELL_WITHIN, JudgeBesideRaters, Match
from harness.card.model import Card
from harness.render import Facts, Part, Section, Sentence, Table
from harness.render.text import Cell, count, measured, number, with_interval

NO_BETTER_THAN_CHANCE = 0.1
_VERDICTS = {
    "as well": "The judge agrees with people as well as they do with each other",
    "worse": "The judge agrees with people less than they do with each other",
    "unclear": "It is unclear whether the judge does as well as a second rater",
}


def finding(beside: JudgeBesideRaters) -> str:
    """One sentence, which fits two lines of a terminal."""
    items = count(beside.items, "item")
    if not (beside.judge.kappa and beside.raters.kappa):
        return f"{_VERDICTS['unclear']}: people share {items}, which give no kappa."
    if beside.raters.kappa.low <= 0 and beside.raters.kappa.high < NO_BETTER_THAN_CHANCE:
        return f"On {items}, the raters agree no better than chance, and set the judge no standard."
    kappas = (number(each.value, "number") for each in (beside.judge.kappa, beside.raters.kappa))
    return f"{_VERDICTS[beside.verdict]} (kappa {' against '.join(kappas)}, on {items})."


def raters_section(card: Card) -> Section:
    return Section("Raters", [*_beside(card), *_each_rater(card)])


def _beside(card: Card) -> Iterator[Part]:
    if not (beside := card.judge_beside_raters):
        if card.human_agreement:  # on dev labels, or on items without a verdict
            yield Facts({"Raters with each other": with_interval(card.human_agreement)})
        return
    yield Sentence(finding(beside), "good" if card.agrees_like_a_rater else "neutral")
    rows = {"Judge with a rater": _cells(beside.judge), "Rater with a rater": _cells(beside.raters)}
    yield Table.of(rows, "On the same items")
    if beside.difference:
        rule = f"To do as well, its low end must be above -{AS_WELL_WITHIN}."
        yield Facts(
            {"Difference in kappa": f"{with_interval(beside.difference, 'number')}. {rule}"}
        )


def _each_rater(card: Card) -> Iterator[Part]:
    if not card.raters:
        return
    rows: list[list[Cell]] = []
    for rater in card.raters:
        tie_breaks = f", {rater.tie_breaks:,} to settle" * bool(rater.tie_breaks)
        others = rater.with_raters.agreement if rater.with_raters else None
        judge = rater.with_judge.agreement if rater.with_judge else None
        rows.append(
            [rater.name, f"{rater.labels:,}{tie_breaks}", measured(others), measured(judge)]
        )
    yield Table(["Rater", "Labels", "Agrees with other raters", "Agrees with the judge"], rows)
    weighted = " For scores, kappa is weighted and agreement is exact." * bool(card.scale)
    yield Sentence(
        "These figures are of first answers, weighted as drawn. Corrections, and answers that "
        f"settle a split, are left out.{weighted}"
    )


def _cells(match: Match) -> dict[str, Cell]:
    return {"Agreement": measured(match.agreement), "Kappa": measured(match.kappa, "number")}
