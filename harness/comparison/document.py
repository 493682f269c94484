"""What a comparison shows, and in what order."""

from collections.abc import Callable, Iterator

from harness.calibration.bias import p_text
from harness.card.layout_bias import brief_result
from harness.comparison.contrasts import (
    ChangedItem,
    Comparison,
    Contrast,
    MeasuredChange,
    SliceChange,
    Version,
)
from harness.render import (
    Bullets,
    Case,
    Cases,
    Detail,
    Diff,
    Document,
    Headline,
    IntervalChart,
    Part,
    Section,
    Sentence,
    Table,
    Tone,
)
from harness.render.charts import Unit
from harness.render.text import Cell, clip, count, dollars, measured, with_interval
from harness.verdicts.findings import Finding

TONES: dict[str, Tone] = {
    "better": "good",
    "worse": "bad",
    "undecided": "warning",
    "fixed": "good",
    "broken": "bad",
    "differs": "neutral",
}
IN_UNITS = {"points": ", in points", "number": ""}
BASES = {
    None: ", in the judge's opinion",
    "shared error rates": ", if the judge errs alike on both",
    "own labels": "",
}
FALL_BESIDE_ZERO = (
    "A slice is called worse by a test that leans towards finding falls, so its more cautious "
    "interval can still include zero."
)
SLICES_IN_HEADLINE = 3
SLICES_IN_CHART = 12


def document(comparison: Comparison) -> Document:
    contrasts = comparison.comparisons
    warnings = dict.fromkeys(text for contrast in contrasts for text in contrast.warnings)
    parts = [
        *(_headline(comparison, contrast) for contrast in contrasts),
        *(Sentence(text, "warning") for text in warnings),
        *_charts(comparison),
        Section("Side by side", list(_side_by_side(comparison))),
        Section("Notes", [Bullets(list(_notes(comparison)))]),
        *(
            Section(
                f"{contrast.name} against {comparison.baseline}",
                list(_details(comparison, contrast)),
            )
            for contrast in contrasts
        ),
    ]
    subtitle = f"Compared as {comparison.kind}, because {comparison.reason}."
    return Document(f"Comparison of {comparison.kind}", parts, subtitle)


def _unit(comparison: Comparison) -> Unit:
    return "number" if comparison.measure == "mean score" else "points"


def _headline(comparison: Comparison, contrast: Contrast) -> Headline:
    unit = _unit(comparison)
    relation = (
        "undecided against" if contrast.verdict == "undecided" else f"{contrast.verdict} than"
    )
    text = f"{contrast.name} is {relation} {comparison.baseline}"
    tone = TONES[contrast.verdict]
    claims: list[Contrast | MeasuredChange] = [contrast] * (contrast.verdict != "undecided")
    fallen = contrast.worse_slices
    if fallen and contrast.verdict != "worse":
        others = f", and in {count(len(fallen) - 1, 'other slice')}" * (len(fallen) > 1)
        text = f"{contrast.name} is worse than {comparison.baseline} {_where(fallen[0])}{others}"
        claims = [fallen[0]]
        tone = "bad"
    elif (score := contrast.mean_score) and score.verdict not in ("undecided", contrast.verdict):
        text = f"{text} in {comparison.measure}, and {score.verdict} in mean score"
        claims.append(score)
        tone = "warning"
    corrections = {claim.correction for claim in claims if comparison.kind == "systems"}
    text += next((basis for name, basis in BASES.items() if name in corrections), "") + "."
    sentences = [
        f"Worse {_where(each)}: {_figure(each, unit, comparison.kind)}, {p_text(each.p_value)}."
        for each in fallen[:SLICES_IN_HEADLINE]
    ]
    if any(each.difference.high >= 0 for each in fallen):
        sentences.append(FALL_BESIDE_ZERO)
    if contrast.difference and contrast.p_value is not None:
        measure = f"{'Corrected' if contrast.correction else 'Observed'} {comparison.measure}"
        if comparison.kind == "judges":
            measure = "Agreement with people"
        sentences.append(
            f"{measure}{' in total' * bool(fallen)}: {with_interval(contrast.difference, unit)}, "
            f"{p_text(contrast.p_value)}; {_moves(comparison, contrast)}."
        )
        if score := contrast.mean_score:
            sentences.append(f"Mean score: {_figure(score, 'number')}, {p_text(score.p_value)}.")
    elif contrast.disagreement:
        sentences.append(
            f"The two judges disagree on {with_interval(contrast.disagreement)} of "
            f"{count(contrast.disagreement.n, 'item')}."
        )
    if contrast.chosen_on_dev:
        outcome = "confirms" if contrast.verdict == "better" else "does not confirm"
        sentences.append(f"It did best on dev, and test {outcome} the gain.")
    return Headline(text, tone, " ".join([*sentences, contrast.conclusion]).strip())


def _where(part: SliceChange) -> str:
    return f"where {part.column} is {clip(part.value, 40)}"


def _figure(change: MeasuredChange, unit: Unit, kind: str = "systems") -> str:
    """Agreement is measured on labels, so only a system's figure can be uncorrected."""
    basis = ", corrected" if change.correction else ", uncorrected"
    return with_interval(change.difference, unit) + basis * (kind == "systems")


def _moves(comparison: Comparison, contrast: Contrast) -> str:
    items = count(contrast.items.compared, "test item" if contrast.split else "item")
    if not contrast.paired:
        return f"unpaired, on {items} in all"
    by = "with the judge, " * (comparison.kind == "systems")
    up, down = ("rose", "fell") if comparison.measure == "mean score" else ("fixed", "broken")
    return f"{by}{contrast.fixed:,} {up} and {contrast.broken:,} {down} of {items}"


def _charts(comparison: Comparison) -> Iterator[Part]:
    rows = []
    for contrast in comparison.comparisons:
        estimates = {
            " (dev)": contrast.dev_difference,
            " (observed)": contrast.observed_difference if contrast.correction else None,
            " (test)" if contrast.split else "": contrast.difference,
        }
        rows += [(contrast.name + aside, each) for aside, each in estimates.items() if each]
    if rows:
        unit = _unit(comparison)
        title = f"Difference in {comparison.measure}{IN_UNITS[unit]}, with its 95% interval"
        yield IntervalChart(title, rows, 0, "no change", unit)
    rates = [
        (version.name, version.agreement or version.corrected_rate or version.observed_rate)
        for version in comparison.versions
    ]
    if any(version.agreement for version in comparison.versions):
        title = "Agreement with people"
    elif all(version.corrected_rate for version in comparison.versions):
        title = f"Corrected {comparison.measure}"
    else:
        title = "Observed rate"
        rates = [(version.name, version.observed_rate) for version in comparison.versions]
    if known := [(name, rate) for name, rate in rates if rate]:
        yield IntervalChart(title, known)


def _finding(finding: Finding | None) -> Cell:
    return brief_result(finding) if finding else None


def _cost(version: Version) -> Cell:
    return None if version.cost is None else dollars(version.cost)


def _side_by_side(comparison: Comparison) -> Iterator[Part]:
    versions = comparison.versions
    cells: dict[str, Callable[[Version], Cell]] = {
        "Judge model": lambda version: version.judge_model,
        "Prompt version": lambda version: version.prompt_version,
        "Agreement": lambda version: measured(version.agreement),
        "Kappa": lambda version: measured(version.kappa, "number"),
        "TPR": lambda version: measured(version.tpr),
        "TNR": lambda version: measured(version.tnr),
        "Observed rate": lambda version: measured(version.observed_rate),
        "Corrected rate": lambda version: measured(version.corrected_rate),
        "Observed mean score": lambda version: measured(version.observed_mean_score, "number"),
        "Corrected mean score": lambda version: measured(version.mean_score, "number"),
    }
    rows: list[list[Cell]] = [[name, *map(cell, versions)] for name, cell in cells.items()]
    for title in dict.fromkeys(title for version in versions for title in version.findings):
        rows.append([title, *(_finding(version.findings.get(title)) for version in versions)])
    rows = [row for row in rows if any(row[1:])]
    rows.append(["No verdict", *(f"{each.failed:,} of {each.items:,}" for each in versions)])
    rows.append(["Cost", *map(_cost, versions)])
    yield Table(["", *(version.name for version in versions)], rows)
    found = [
        f"{version.name}, {title.lower()}: {finding.conclusion}"
        for version in versions
        for title, finding in version.findings.items()
        if finding.biased
    ]
    yield Detail([Bullets(found)])


def _notes(comparison: Comparison) -> Iterator[str]:
    contrasts = comparison.comparisons
    yield from comparison.notes
    if sum(contrast.p_value is not None for contrast in contrasts) > 1:
        planned = ", except that of the version chosen on dev" * any(
            c.chosen_on_dev for c in contrasts
        )
        yield (
            f"The p-values are corrected for {len(contrasts)} comparisons{planned}. The intervals "
            "are not, so one can exclude zero while its verdict is undecided."
        )
    if any(contrast.slices for contrast in contrasts):
        yield "The slices' verdicts are corrected for their number, and their intervals are not."
    yield from dict.fromkeys(note for contrast in contrasts for note in contrast.notes)


def _details(comparison: Comparison, contrast: Contrast) -> Iterator[Part]:
    unit = _unit(comparison)
    if contrast.dev_difference:
        yield Sentence(f"On dev the difference is {with_interval(contrast.dev_difference, unit)}.")
    if contrast.correction:
        observed = with_interval(contrast.observed_difference, unit)
        yield Sentence(f"Before the correction the difference is {observed}.")
    if contrast.disagreement and contrast.difference:
        yield Sentence(
            f"The two judges disagree on {with_interval(contrast.disagreement)} of items."
        )
    yield from _questions(contrast)
    yield from _slices(comparison, contrast)
    for part, lines in contrast.changes.items():
        yield Diff(f"Changes to the {part}", lines)
    yield Cases([_case(item) for item in contrast.changed_items], contrast.changed_count, 3)


def _questions(contrast: Contrast) -> Iterator[Part]:
    questions = contrast.questions
    if rates := [(name, each.difference) for name, each in questions.items() if not each.is_score]:
        yield IntervalChart("Difference by question, in points", rates, 0, "no change", "points")
    rows: dict[str, dict[str, Cell]] = {
        name: {
            "Difference": _cell(change, "number" if change.is_score else "points"),
            "Fixed": None if change.fixed is None else f"{change.fixed:,}",
            "Broken": None if change.broken is None else f"{change.broken:,}",
            "Verdict": change.verdict,
            "Mean score": _cell(change.mean_score, "number") if change.mean_score else None,
        }
        # A comment cuts a long table short, so the bad news comes first.
        for name, change in sorted(questions.items(), key=lambda each: each[1].verdict != "worse")
    }
    yield Table.of(rows, "Question")


def _slices(comparison: Comparison, contrast: Contrast) -> Iterator[Part]:
    """A terminal lists those that were asked for, and those that changed."""
    unit = _unit(comparison)

    def table(slices: list[SliceChange]) -> Table:
        rows: list[list[Cell]] = [
            [
                f"{each.column}: {clip(each.value, 40)}",
                f"{each.items:,}",
                _figure(each, unit, comparison.kind),
                each.verdict + "; the first judge differs" * each.first_judge_differs,
            ]
            for each in slices
        ]
        rows += [
            [f"{each.column}: {clip(each.value, 40)}", "0", each.reason, "undecided"]
            for each in contrast.uncompared_slices
        ]
        return Table(["Slice", "Items", "Difference", "Verdict"], rows)

    notable = [
        each
        for each in contrast.slices
        if each.asked or each.verdict != "undecided" or each.first_judge_differs
    ]
    lowest = sorted(notable, key=lambda each: each.difference.value)[:SLICES_IN_CHART]
    if plotted := [(f"{each.column}: {each.value}", each.difference) for each in lowest]:
        yield IntervalChart(f"Difference by slice{IN_UNITS[unit]}", plotted, 0, "no change", unit)
    yield Detail([table(contrast.slices)], [table(notable)])


def _cell(change: MeasuredChange, unit: Unit) -> Cell:
    return _figure(change, unit) if change.correction else measured(change.difference, unit)


def _case(item: ChangedItem) -> Case:
    about = [
        f"{item.before} became {item.after}",
        item.human and f"people: {item.human}",
        item.split,
    ]
    title = f"{item.id} ({'; '.join(filter(None, about))})"
    return Case(title, item.texts, item.change.capitalize(), TONES[item.change])
