"""What the card shows, and in what order. The renderers give it its forms."""

from collections.abc import Iterator

from harness.calibration import Measurements
from harness.card import (
    layout_bias,
    layout_cheaper,
    layout_items,
    layout_lead,
    layout_raters,
    layout_slices,
    plots,
)
from harness.card.model import Card
from harness.card.summary import kappa_text, rate_name
from harness.render import (
    Bullets,
    Document,
    Facts,
    Figure,
    Figures,
    Part,
    Section,
    Sentence,
    Table,
)
from harness.render.charts import Unit
from harness.render.text import (
    MISSING,
    Cell,
    count,
    dollars,
    interval,
    measured,
    number,
    with_interval,
)
from harness.stats import Estimate

DRAWN = {
    "random": "drawn at random",
    "by-verdict": "drawn by verdict",
    "by-label": "chosen by label",
    "carried-over": "drawn from other items",
    "undrawn": "not drawn",
}


def document(card: Card) -> Document:
    limitations = [text for text in card.limitations if text not in card._cautions]
    failures = [
        layout_lead.failures_tally(card),
        layout_lead.failures_by_question(card),
        *layout_items.failed(card),
    ]
    figures = [
        Figures(list(_key_figures(card))),
        *_whose_figures(card),
        *plots.rate_against_bar(card),
        *plots.confusion(card),
        Facts(_facts(card)),
    ]
    parts = [
        layout_lead.headline(card, layout_lead.in_plain_words(card)),
        Bullets(card._cautions, "warning"),
        Facts(layout_lead.grounds(card)),
        layout_lead.next_step(card),
        Section(layout_lead.failures_title(card), failures),
        Section("The figures", figures),
        *layout_slices.slice_sections(card),
        Section("Recommended actions", [_listed(card.recommended_actions)]),
        Section("Agreement with people", list(_agreement(card))),
        layout_raters.raters_section(card),
        *layout_cheaper.cheaper_sections(card),
        Section("Uncertainty", list(_uncertainty(card))),
        Section("Rubric questions", list(_questions(card))),
        layout_bias.section(card),
        Section("Limitations", [_listed(limitations)]),
        layout_items.disagreements_section(card),
    ]
    return Document(layout_lead.title(card), parts)


def _listed(sentences: list[str]) -> Part:
    return Bullets(sentences) if sentences else Sentence("None.")


def _figure(label: str, estimate: Estimate | None, note: str = "", unit: Unit = "rate") -> Figure:
    if estimate is None:
        return Figure(label, MISSING)
    return Figure(label, number(estimate.value, unit), interval(estimate, unit), note)


def _key_figures(card: Card) -> Iterator[Figure]:
    rate = rate_name(card)
    if not card.scale or card.pass_at is not None:
        yield _figure(f"Corrected {rate}", plots.as_decided(card), "allows for the judge's errors")
        yield _figure(f"Observed {rate}", card.observed_rate, "the judge alone")
    if card.observed_mean_score and (card.scale or any(bar.is_mean for bar in card.bars)):
        yield _figure("Corrected mean score", card.mean_score, "as people would score", "number")
        yield _figure("Observed mean score", card.observed_mean_score, "the judge alone", "number")
    if card.kind == "pair":
        yield _figure(
            "Length-controlled", card.length_controlled_win_rate, "win rate at equal length"
        )
        if card.position_outcomes and card.position_bias:
            flips = card.position_bias.score
            yield _figure("Flip score", flips, "winner changes with the order", "number")
    kappa = card.weighted_kappa or card.kappa
    band = card.weighted_kappa_band or card.kappa_band
    label = "Weighted kappa" if card.weighted_kappa else "Kappa"
    if kappa:
        aim = "as good as a rater" if card.agrees_like_a_rater else f"target {card.kappa_target}"
        note = f"{band}; {aim}"
        yield Figure(label, kappa_text(card, kappa.value), interval(kappa, "number"), note)
    else:
        yield Figure(label, MISSING)
    if card.scale:
        yield _figure("Generosity", card.generosity, "judge's score minus people's", "number")
    if card.kind == "single" and (not card.scale or card.pass_at is not None):
        yield _figure("TPR", card.tpr, "good answers that it passes")
        yield _figure("TNR", card.tnr, "bad answers that it fails")


def _whose_figures(card: Card) -> Iterator[Part]:
    """Why the judge's error rates may not be what the counts, or these answers, suggest."""
    labels = card.calibration_set
    if labels and labels.origin != "own":
        yield Sentence(f"Agreement is measured on {labels.name}, and not on these answers.")
    if weighted := layout_lead.weighted_rates(card):
        yield Sentence(
            "The rates are weighted, since the labels are not spread evenly over the judge's "
            f"passes and fails: {', and '.join(weighted)}."
        )


def _facts(card: Card) -> dict[str, str]:
    items = f"{card.items.graded:,} graded"
    if card.items.failed:
        items += f", {card.items.failed:,} with no verdict"
    if card.population:
        items += f", from {card.population:,}"
    if card.cost is not None:
        items += f"; cost {dollars(card.cost)}"
    calibration = "none"
    if labels := card.calibration_set:
        splits = ", ".join(f"{size:,} {split}" for split, size in labels.splits.items())
        how = DRAWN[labels.sampled]
        calibration = f"{labels.name}: {count(labels.size, 'label')} ({splits}), {how}"
    version = card.prompt_version or "not stated"
    facts = {
        "Judge model": card.judge_model or "not stated",
        "Prompt version": version
        + (f" (judge {card.fingerprint[:8]})" if card.fingerprint else ""),
        "Calibration set": calibration,
        "Items": items,
    }
    if card.scale:
        passing = "" if card.pass_at is None else f", passing at {card.pass_at}"
        facts["Scale"] = f"{card.scale[0]} to {card.scale[1]}{passing}"
    elif card.mean_score:
        facts["Mean score"] = with_interval(card.mean_score, "number")
    elif card.observed_mean_score:
        facts["Mean score"] = f"{with_interval(card.observed_mean_score, 'number')}, uncorrected"
    if card.validation.status != "missing":
        facts["Validation"] = card.validation.status
    return facts


def _agreement_facts(figures: Measurements) -> dict[str, str]:
    facts = {}
    if figures.agreement:
        facts["Exact agreement" if figures.scale else "Agreement"] = with_interval(
            figures.agreement
        )
    if figures.pass_agreement:
        facts["Agreement on pass or fail"] = with_interval(figures.pass_agreement)
    if figures.weighted_kappa and figures.kappa:
        name = "Kappa on pass or fail" if figures.pass_agreement else "Unweighted kappa"
        facts[name] = with_interval(figures.kappa, "number")
    for name, mistakes, rate, did in (
        ("False passes", figures.false_passes, figures.false_pass_rate, "fail"),
        ("False fails", figures.false_fails, figures.false_fail_rate, "pass"),
    ):
        if mistakes is not None:
            share = f"; {with_interval(rate)} of what people {did}" if rate else ""
            facts[name] = count(mistakes, "item") + share
    return facts


def _agreement(card: Card) -> Iterator[Part]:
    yield Facts(_agreement_facts(card))
    yield from plots.score_confusion(card)
    rows: list[list[Cell]] = [
        [
            gap.figure[0].upper() + gap.figure[1:],
            number(gap.dev.value),
            number(gap.test.value),
            f"{with_interval(gap.gap, 'points')}, flagged"
            if gap.flagged
            else measured(gap.gap, "points"),
        ]
        for gap in card.split_gaps
    ]
    yield Table(["", "Dev", "Test", "Dev minus test"], rows)


def _uncertainty(card: Card) -> Iterator[Part]:
    if card.variance:
        yield Sentence(card.variance.conclusion)
    if moved := card.sensitivity:
        yield Sentence(
            f"With TPR five points lower or higher the rate would be {number(moved.tpr_lower)} or "
            f"{number(moved.tpr_higher)}; with TNR, {number(moved.tnr_lower)} or "
            f"{number(moved.tnr_higher)}."
        )
    if card.bootstrap_rate:
        yield Sentence(
            f"A bootstrap of the labels alone gives {with_interval(card.bootstrap_rate)}. It "
            "leaves out the noise in the observed rate, so it decides nothing."
        )
    if (rate := card.corrected_rate) and (labels := card.calibration_set):
        sizes = f"{count(labels.used, 'label')} and {count(rate.n, 'item')}"
        yield Sentence(f"It rests on {sizes}. Method: {rate.method}.")
        if card.gate and interval(plots.as_decided(card) or rate) != interval(rate):
            yield Sentence(
                "The decision's interval is wider than a plain one, since it allows for reading "
                "the result more than once, or for labels from other answers. The plain 95% "
                f"interval is {interval(rate)}, and decides nothing."
            )


def _questions(card: Card) -> Iterator[Part]:
    yield from plots.questions(card)
    rows = {}
    notes = []
    for name, question in card.questions.items():
        row = name if question.required else f"{name} (optional)"
        rows[row] = _question_cells(question)
        said = [question.text] * (question.text != name)
        said += question.limitations if card.calibration_set else []
        notes += [f"{name}: {' '.join(said)}"] * bool(said)
    yield Table.of(rows, "Question")
    yield Bullets(notes)


def _question_cells(question: Measurements) -> dict[str, Cell]:
    mistakes = f"{question.false_passes}, {question.false_fails}"
    return {
        "Observed": measured(question.observed_rate),
        "Corrected": measured(question.corrected_rate),
        "Observed mean": measured(question.observed_mean_score, "number"),
        "Mean": measured(question.mean_score, "number"),
        "Agreement": measured(question.agreement),
        "Raters": measured(question.human_agreement),
        "Kappa": measured(question.weighted_kappa or question.kappa, "number"),
        "Generosity": measured(question.generosity, "number"),
        "TPR": measured(question.tpr),
        "TNR": measured(question.tnr),
        "False passes, fails": None if question.false_passes is None else mistakes,
    }
