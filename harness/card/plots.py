"""The card's charts. Each function gives none when the card lacks the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.calibration.bias import GroupRates
from harness.card.model import Card
from harness.card.summary import rate_name
from harness.render import BarChart, Chart, ConfusionChart, IntervalChart
from harness.stats import Estimate


def as_decided(card: Card) -> Estimate | None:
    """The corrected rate with the interval that decides, so that a reader meets only one."""
    if card.gate and card.corrected_rate:
        return replace(card.corrected_rate, low=card.gate.low, high=card.gate.high)
    return card.corrected_rate


def rate_against_bar(card: Card) -> Iterator[Chart]:
    rows = {
        "The judge alone": card.observed_rate,
        "Corrected": as_decided(card),
        "At equal length": card.length_controlled_win_rate,
    }
    line, label = (0.5, "even") if card.kind == "pair" else (None, "")
    if card.bar is not None:
        line = card.bar
        label = f"bar {card.bar * 100:.6g}%"
    if known := [(name, estimate) for name, estimate in rows.items() if estimate]:
        title = f"{rate_name(card).capitalize()}, with its interval"
        yield IntervalChart(title, known, line, label)


def confusion(card: Card) -> Iterator[Chart]:
    if counted := card.confusion or card.score_confusion:
        yield ConfusionChart("Labelled items, by label and verdict", counted.levels, counted.counts)


def score_confusion(card: Card) -> Iterator[Chart]:
    if card.confusion and (counted := card.score_confusion):
        yield ConfusionChart("Labelled items, by score", counted.levels, counted.counts)


def group_rates_chart(card: Card, what: str, groups: Sequence[GroupRates]) -> Iterator[Chart]:
    if not groups:
        return
    series: dict[str, list[float | None]] = {"Judge": [group.judge.value for group in groups]}
    if any(group.human for group in groups):
        series["People"] = [group.human.value if group.human else None for group in groups]
    who = "" if "People" in series else ", from the judge"
    names = [f"{group.name} ({group.n:,})" for group in groups]
    yield BarChart(f"{rate_name(card).capitalize()} by {what}{who}", names, series)


def position_chart(card: Card) -> Iterator[Chart]:
    if not (outcomes := card.position_outcomes):
        return
    counts = {
        "same verdict": outcomes.consistent,
        "first both times": outcomes.first,
        "second both times": outcomes.second,
        "first, or a tie": outcomes.tie_or_first,
        "second, or a tie": outcomes.tie_or_second,
    }
    shown = {name: pairs for name, pairs in counts.items() if pairs or "tie" not in name}
    names = [f"{name} ({pairs:,})" for name, pairs in shown.items()]
    shares = [pairs / sum(counts.values()) for pairs in shown.values()]
    yield BarChart("Who wins when the order is swapped", names, {"Pairs": shares})


def questions(card: Card) -> Iterator[Chart]:
    rates = {
        name: each.corrected_rate or each.observed_rate for name, each in card.questions.items()
    }
    rows = [
        (name if card.questions[name].corrected_rate else f"{name} (observed)", rate)
        for name, rate in rates.items()
        if rate
    ]
    if rows:
        yield IntervalChart(f"{rate_name(card).capitalize()} by question", rows)
    kappas = {name: each.weighted_kappa or each.kappa for name, each in card.questions.items()}
    if rows := [(name, kappa) for name, kappa in kappas.items() if kappa]:
        target = None if card.agrees_like_a_rater else card.kappa_target
        yield IntervalChart("Kappa by question", rows, target, f"target {target}", "number")
