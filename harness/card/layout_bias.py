"""The card's bias section: findings from the table's columns, and the probes' experiments."""

from collections.abc import Iterator
from dataclasses import replace

from harness.calibration.position import BOTH_ORDERS
from harness.card import plots
from harness.card.model import BIAS_TITLES, Card
from harness.render import Case, Cases, Detail, Facts, Part, Section, Sentence, Table, Tone
from harness.render.text import Cell, measured, number, with_interval
from harness.verdicts.findings import Example, Experiment, Finding

RESULTS = {True: "found", False: "ruled out"}
TONES: dict[bool | None, Tone] = {True: "bad", False: "good", None: "neutral"}


def section(card: Card) -> Section:
    parts: list[Part] = []
    for field, title in BIAS_TITLES.items():
        finding = getattr(card, field)
        if finding is None:
            if field in ("position_bias", "verbosity_bias"):
                parts.append(Sentence("", lead=f"{title}: unknown."))
        elif probe := card.probe_behind(field):
            where = f"{brief_result(finding)}; see the {probe.title.lower()} probe."
            parts.append(Sentence(where, lead=f"{title}:"))
        else:
            parts += _finding(finding, title)
    if groups := [*card.by_length, *card.by_position]:
        did = "win" if card.kind == "pair" else "pass"
        rows: dict[str, dict[str, Cell]] = {
            each.name: {
                "Items": f"{each.n:,}",
                f"People: {did} rate": measured(each.human),
                f"Judge: {did} rate": measured(each.judge),
            }
            for each in groups
        }
        parts.append(Table.of(rows))
    parts += plots.group_rates_chart(card, "length", card.by_length)
    parts += plots.group_rates_chart(card, "position", card.by_position)
    parts += plots.position_chart(card)
    parts += [
        Section(f"Probe: {each.title}", list(experiment_parts(each))) for each in card.experiments
    ]
    return Section("Bias", parts)


def named_findings(card: Card) -> dict[str, Finding | None]:
    return {title: getattr(card, field) for field, title in BIAS_TITLES.items()}


def brief_result(finding: Finding) -> str:
    score = number(finding.score.value, "number") if finding.score else "unmeasured"
    return score if finding.biased is None else f"{score} ({_result(finding)})"


def is_unsteady(finding: Finding) -> bool:
    """The order changes many winners, though neither place is shown to gain by it."""
    return not finding.biased and finding.remedy == BOTH_ORDERS


def _result(finding: Finding) -> str:
    return "flips at random" if is_unsteady(finding) else RESULTS[bool(finding.biased)]


def _finding(finding: Finding, title: str = "") -> Iterator[Part]:
    score = f" Score {with_interval(finding.score, 'number')}." if finding.score else ""
    result = "" if finding.biased is None else f"{_result(finding)}."
    lead = f"{title}: {result}".strip() if title else result and f"Bias {result}"
    tone = "warning" if is_unsteady(finding) else TONES[finding.biased]
    yield Sentence(finding.conclusion + score, tone, lead)
    if finding.remedy:  # the recommended actions repeat it
        yield Detail([Sentence(finding.remedy, lead="Remedy:")])


def experiment_parts(experiment: Experiment) -> Iterator[Part]:
    """A terminal gets the padding, and a little of the evidence where a bias was found."""
    yield from _finding(experiment.finding)
    figures = {name: with_interval(each, "number") for name, each in experiment.figures.items()}
    questions = experiment.questions.items()
    rows: list[list[Cell]] = [
        [name, measured(q.score, "number"), q.conclusion] for name, q in questions
    ]
    illustration = [
        Case(example.id, _texts(example), "The change")
        for example in filter(None, [experiment.illustration])
    ]
    examples = [_changed(example) for example in experiment.examples]

    brief: list[Part] = [Cases(illustration)] if experiment.name == "verbosity" else []
    if experiment.finding.biased or any(each.biased for _, each in questions):
        if questions:
            scores = ", ".join(f"{name} {brief_result(each)}" for name, each in questions)
            brief.append(Sentence(f"By question: {scores}."))
        for first in examples[:1]:
            texts = {name: text for name, text in first.texts.items() if name != "Original"}
            brief.append(Cases([replace(first, texts=texts)]))
    table = Table(["Question", "Score", "Conclusion"], rows)
    yield Detail([Facts(figures), table, Cases(illustration), Cases(examples)], brief)


def _texts(example: Example) -> dict[str, str]:
    if example.original == example.changed:
        return {"Text": example.original}
    return {"Original": example.original, "Changed": example.changed}


def _changed(example: Example) -> Case:
    texts = _texts(example) | {"Reason": example.reason}
    filled = {caption: text for caption, text in texts.items() if text}
    return Case(example.id, filled, f"{example.before} became {example.after}", "warning")
