"""The parts with which every form of the card begins, in words that need no statistics."""

from collections.abc import Iterator

from harness.card.layout_raters import finding
from harness.card.model import Card, PairOutcomes
from harness.card.summary import kappa_text, leading, rate_name, short_name
from harness.render import Headline, Sentence, Table, Tone
from harness.render.text import Cell, clip, count, number

DECISION_TONES: dict[str, Tone] = {"ship": "good", "hold": "bad", "undecided": "warning"}
ASKS = "It asks"
SCORE_ROW = ("weighted score", "Does it reach the pass mark?")


def title(card: Card) -> str:
    return f"Judge Report Card: {card.name}"


def headline(card: Card, detail: str = "") -> Headline:
    refused = bool(card.bars) or card.validation.status == "drifted"
    tone = DECISION_TONES.get(card.decision or "", "warning" if refused else "neutral")
    return Headline(card.summary, tone, detail)


def in_plain_words(card: Card) -> str:
    """What the first sentence means, for someone who has not met an interval."""
    if not (card.corrected_rate or card.mean_score):
        return "A model graded these answers, and models make mistakes. People's labels check it."
    if card.decision == "undecided" and not card._may_ship:
        return (
            "A model graded the answers, and its mistakes were measured only on other answers. "
            "That makes the figure provisional, until people label some of these."
        )
    if card.bars and not (card.decision and leading(card.bars).gate):
        return ""
    meaning = (
        "A model graded the answers, and people's labels measured its mistakes. The corrected "
        "figure is what people would probably have said of all the answers, and the interval is "
        "the range in which the truth very likely lies."
    )
    outcomes = {
        "ship": "Even its low end reaches the bar that was set for a release.",
        "hold": "Even its high end misses the bar that was set for a release.",
        "undecided": "It is too early to say whether it reaches the bar set for a release.",
    }
    return f"{meaning} {outcomes.get(card.decision or '', '')}".strip()


def grounds(card: Card) -> dict[str, str]:
    """What the result rests on."""
    facts = {"Graded": _graded(card), "Labels": _labels(card)}
    if agreement := " ".join(_agreement(card)):
        whose = f"Measured on {card._measured_judge}. " if card._measured_judge else ""
        facts["Judge"] = whose + agreement
    if card.judge_beside_raters:
        facts["Raters"] = finding(card.judge_beside_raters)
    if cascade := card.cascade:
        facts["Cascade"] = (
            f"{short_name(cascade.first)} went first and sent on {cascade.escalated:.0%}; "
            f"{number(cascade.match.value)} of verdicts match the second judge's."
        )
    return facts


def next_step(card: Card, longest: int = 10_000) -> Sentence:
    first = [clip(action, longest) for action in card.recommended_actions[:1]]
    if card.decision == "ship" and not card._to_retry:
        optional = "".join(f" What follows is optional. {each}" for each in first)
        return Sentence(f"The release can go ahead.{optional}", lead="Next step:")
    return Sentence(first[0] if first else "None is needed.", lead="Next step:")


def failures_title(card: Card) -> str:
    return "Where answer a loses" if card.kind == "pair" else "What fails most"


def failures_tally(card: Card) -> Sentence:
    found = card._failures
    share = f"{found.items:,} of {count(card.items.graded, 'answer')}"
    if card.pair_outcomes:
        tally = _pair_tally(card.pair_outcomes, found.flips)
        tally += " In a run with --against, answer a is the new one." * bool(card.fingerprint)
        by_people = f"People chose answer b in {found.missed:,} more"
    elif card.scale and card.pass_at is None:
        tally = f"The judge puts {share} in the lower half of the scale."
        by_people = f"People put {found.missed:,} more there"
    else:
        tally = f"The judge fails {share}."
        by_people = f"People failed {found.missed:,} more that it passed"
    if found.first_missed is not None:
        example = short_name(found.first_missed)
        tally += f" {by_people}, among those that they labelled, such as {example}."
    if any(each.missed > found.missed for each in found.by_question):
        tally += ' "People found" also counts misses that change no overall verdict.'
    return Sentence(tally)


def _pair_tally(outcomes: PairOutcomes, flips: int) -> str:
    tally = (
        f"With the judge, answer a has {count(outcomes.wins, 'win')}, "
        f"{count(outcomes.ties - flips, 'tie')} and {count(outcomes.losses, 'loss', 'losses')}."
    )
    flipped = f" In {flips:,} more the verdict flips with the order, which counts as half a win."
    return tally + flipped * bool(flips)


def failures_by_question(card: Card) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    has_texts = any(question.text != name for name, question in card.questions.items())
    has_misses = any(each.missed for each in card._failures.by_question)
    for each in card._failures.by_question:
        name, text = SCORE_ROW
        if each.question is not None:
            name = each.question + " (optional)" * (not each.is_cause)
            text = card.questions[each.question].text
        rows[name] = {
            "Lost" if card.kind == "pair" else "Failed": f"{each.failed:,} of {each.asked:,}",
            "People found": f"{each.missed:,} more" if has_misses else None,
            ASKS: text if has_texts else None,
        }
    return Table.of(rows, "Question")


def weighted_rates(card: Card) -> list[str]:
    """How TPR and TNR differ from what the counts of the labels give, where they do."""
    if not card.confusion or card.kind == "pair":
        return []
    return [
        f"{name} is {number(rate.value)} where the counts give {row[at]:,} of {sum(row):,}"
        for at, (name, rate) in enumerate([("TPR", card.tpr), ("TNR", card.tnr)])
        if rate and sum(row := card.confusion.counts[at])
        if number(rate.value) != number(row[at] / sum(row))
    ]


def _graded(card: Card) -> str:
    text = count(card.items.graded, "pair" if card.kind == "pair" else "answer")
    if card.population:
        text += f", a random part of {card.population:,}"
    if card.judge_model:
        text += f", by {short_name(card.judge_model)}"
    if card.decision and card.observed_rate and leading(card.bars).name is None:
        observed = number(card.observed_rate.value)
        return f"{text}. The judge alone gives a {rate_name(card)} of {observed}."
    return f"{text}."


def _labels(card: Card) -> str:
    if not (labels := card.calibration_set):
        return "None."
    used = f"{labels.used:,}"
    if labels.origin == "record":
        return f"{used} on other answers, from the judge's validation on {short_name(labels.name)}."
    if labels.origin == "given":
        return f"{used} on other answers, in {short_name(labels.name)}."
    aside = labels.size - labels.used
    unused = f" Set aside, as dev labels or as no part of the sample: {aside:,}." * (aside > 0)
    if card.rests_on == "carried":
        return f"{used} on another version of these answers.{unused}"
    return f"{used} on these answers.{unused}"


def _agreement(card: Card) -> Iterator[str]:
    if card.tpr and card.tnr:
        weighted = ", weighted for how the labels were drawn" * bool(weighted_rates(card))
        yield (
            f"Passes {number(card.tpr.value)} of good answers, and fails "
            f"{number(card.tnr.value)} of bad ones{weighted}."
        )
    if kappa := card.weighted_kappa or card.kappa:
        band = card.weighted_kappa_band or card.kappa_band
        name = "weighted kappa" if card.weighted_kappa else "kappa"
        yield f"Its agreement with people is {band} ({name} {kappa_text(card, kappa.value)})."
