"""The card's bias section: findings from the table's columns, and the probes' experiments."""

from collections.abc import Iterator

from harness.card import plots
from harness.card.model import Card
from harness.findings import Example, Experiment, Finding
from harness.render import Case, Cases, Detail, Facts, Part, Section, Sentence, Table, Tone
from harness.render.text import number, with_interval

RESULTS = {True: "found", False: "ruled out"}
TONES: dict[bool | None, Tone] = {True: "bad", False: "good", None: "neutral"}


def section(card: Card) -> Section:
    probed = [experiment.finding for experiment in card.experiments]
    parts: list[Part] = []
    for title, finding in named_findings(card).items():
        if finding and finding not in probed:
            parts += _finding(finding, title)
        elif not finding and title in ("Position bias", "Verbosity bias"):
            parts.append(Sentence("", lead=f"{title}: not measured."))
    if groups := [*card.by_length, *card.by_position]:
        did = "win" if card.kind == "pair" else "pass"
        rows = {
            each.name: {
                "Items": f"{each.n:,}",
                f"People: {did} rate": with_interval(each.human),
                f"Judge: {did} rate": with_interval(each.judge),
            }
            for each in groups
        }
        parts.append(Table.of(rows))
    parts += plots.rates_by(card, "length", card.by_length)
    parts += plots.rates_by(card, "position", card.by_position)
    parts += plots.position_outcomes(card)
    parts += [Section(f"Probe: {each.title}", list(_experiment(each))) for each in card.experiments]
    return Section("Bias", parts)


def named_findings(card: Card) -> dict[str, Finding | None]:
    return {
        "Position bias": card.position_bias,
        "Verbosity bias": card.verbosity_bias,
        "Self-preference": card.self_preference,
        "Confidence bias": card.confidence_bias,
    }


def brief_result(finding: Finding) -> str:
    score = number(finding.score.value, "number") if finding.score else "unmeasured"
    return score if finding.biased is None else f"{score} ({RESULTS[finding.biased]})"


def _finding(finding: Finding, title: str = "") -> Iterator[Part]:
    score = f" Score {with_interval(finding.score, 'number')}." if finding.score else ""
    result = "" if finding.biased is None else f"{RESULTS[finding.biased]}."
    lead = f"{title}: {result}".strip() if title else result and f"Bias {result}"
    yield Sentence(finding.conclusion + score, TONES[finding.biased], lead)
    if finding.remedy:  # the recommended actions repeat it
        yield Detail([Sentence(finding.remedy, lead="Remedy:")])


def _experiment(experiment: Experiment) -> Iterator[Part]:
    yield from _finding(experiment.finding)
    yield Facts({name: with_interval(each, "number") for name, each in experiment.figures.items()})
    if questions := experiment.questions.items():
        rows = [[name, with_interval(q.score, "number"), q.conclusion] for name, q in questions]
        scores = ", ".join(f"{name} {brief_result(each)}" for name, each in questions)
        table = Table(["Question", "Score", "Conclusion"], rows)
        yield Detail([table], brief=[Sentence(f"By question: {scores}.")])
    found = bool(experiment.finding.biased)
    if example := experiment.illustration:
        shown = Cases([Case(example.id, _texts(example), "The change")])
        yield shown if found or experiment.name == "verbosity" else Detail([shown])
    changed = Cases([_changed(example) for example in experiment.examples], in_terminal=1)
    yield changed if found else Detail([changed])


def _texts(example: Example) -> dict[str, str]:
    if example.original == example.changed:
        return {"Text": example.original}
    return {"Original": example.original, "Changed": example.changed}


def _changed(example: Example) -> Case:
    texts = _texts(example) | {"Reason": example.reason}
    filled = {caption: text for caption, text in texts.items() if text}
    return Case(example.id, filled, f"{example.before} became {example.after}", "warning")
