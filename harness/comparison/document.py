"""What a comparison shows, and in what order."""

from collections.abc import Callable, Iterator

from harness.calibration.bias import p_text
from harness.card.layout_bias import brief_result
from harness.comparison.contrasts import ChangedItem, Comparison, Contrast, Version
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
from harness.render.text import Cell, count, dollars, measured, with_interval
from harness.verdicts.findings import Finding

TONES: dict[str, Tone] = {
    "better": "good",
    "worse": "bad",
    "undecided": "warning",
    "fixed": "good",
    "broken": "bad",
    "differs": "neutral",
}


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
            Section(f"{contrast.name} against {comparison.baseline}", list(_details(contrast)))
            for contrast in contrasts
        ),
    ]
    subtitle = f"Compared as {comparison.kind}, because {comparison.reason}."
    return Document(f"Comparison of {comparison.kind}", parts, subtitle)


def _headline(comparison: Comparison, contrast: Contrast) -> Headline:
    relation = (
        "undecided against" if contrast.verdict == "undecided" else f"{contrast.verdict} than"
    )
    text = f"{contrast.name} is {relation} {comparison.baseline}."
    sentences = []
    if contrast.difference and contrast.p_value is not None:
        measure = f"{'Corrected' if contrast.correction else 'Observed'} {comparison.measure}"
        if comparison.kind == "judges":
            measure = "Agreement with people"
        items = count(contrast.items.compared, "test item" if contrast.split else "item")
        by = "with the judge, " * (comparison.kind == "systems")
        sentences.append(
            f"{measure}: {with_interval(contrast.difference, 'points')}, "
            f"{p_text(contrast.p_value)}; {by}{contrast.fixed:,} fixed and {contrast.broken:,} "
            f"broken of {items}."
        )
    elif contrast.disagreement:
        sentences.append(
            f"The two judges disagree on {with_interval(contrast.disagreement)} of "
            f"{count(contrast.disagreement.n, 'item')}."
        )
    if contrast.chosen_on_dev:
        outcome = "confirms" if contrast.verdict == "better" else "does not confirm"
        sentences.append(f"It did best on dev, and test {outcome} the gain.")
    return Headline(
        text, TONES[contrast.verdict], " ".join([*sentences, contrast.conclusion]).strip()
    )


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
        title = f"Difference in {comparison.measure}, in points, with its 95% interval"
        yield IntervalChart(title, rows, 0, "no change", "points")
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
    yield from dict.fromkeys(note for contrast in contrasts for note in contrast.notes)


def _details(contrast: Contrast) -> Iterator[Part]:
    if contrast.dev_difference:
        yield Sentence(
            f"On dev the difference is {with_interval(contrast.dev_difference, 'points')}."
        )
    if contrast.correction:
        observed = with_interval(contrast.observed_difference, "points")
        yield Sentence(f"Before the correction the difference is {observed}.")
    if contrast.disagreement and contrast.difference:
        yield Sentence(
            f"The two judges disagree on {with_interval(contrast.disagreement)} of items."
        )
    rows: list[list[Cell]] = [
        [
            name,
            measured(change.difference, "points")
            if change.difference == change.observed_difference
            else f"{with_interval(change.difference, 'points')}, corrected",
            f"{change.fixed:,}",
            f"{change.broken:,}",
            change.verdict,
        ]
        for name, change in contrast.questions.items()
    ]
    if rows:
        differences = [(name, change.difference) for name, change in contrast.questions.items()]
        yield IntervalChart(
            "Difference by question, in points", differences, 0, "no change", "points"
        )
    yield Table(["Question", "Difference", "Fixed", "Broken", "Verdict"], rows)
    for part, lines in contrast.changes.items():
        yield Diff(f"Changes to the {part}", lines)
    yield Cases([_case(item) for item in contrast.changed_items], contrast.changed_count, 3)


def _case(item: ChangedItem) -> Case:
    about = [
        f"{item.before} became {item.after}",
        item.human and f"people: {item.human}",
        item.split,
    ]
    title = f"{item.id} ({'; '.join(filter(None, about))})"
    return Case(title, item.texts, item.change.capitalize(), TONES[item.change])
