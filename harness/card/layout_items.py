"""The card's items to read: those that the judge fails, and those on which people differ."""

from collections.abc import Iterator

from harness.card.model import Card, Disagreement, ItemToRead
from harness.render import Case, Cases, Part, Section, Sentence, Tone

FAILURES_UNFOLDED = 5


def failed(card: Card) -> Iterator[Part]:
    tag = "Lost" if card.kind == "pair" else "Fail" if card.observed_rate else "Low score"
    cases = [_case(each, each.failed, tag, "bad") for each in card._failed_items]
    yield Cases(cases, card._failures.items, unfolded=FAILURES_UNFOLDED)
    yield from _way_to_the_rest(card, card._failed_items, card._failures.items)


def disagreements_section(card: Card) -> Section:
    if not card.disagreements:
        return Section("Disagreements", [])
    items = {each.id: each for each in card._disagreeing_items}
    cases = [
        _case(
            items.get(each.id) or ItemToRead(each.id),
            _about(each),
            each.kind.capitalize(),
            "bad" if each.kind == "false pass" else "warning",
        )
        for each in card.disagreements
    ]
    parts: list[Part] = [
        Sentence(
            "Tune the judge only on items marked dev. A test item that has shaped the judge can "
            "no longer test it."
        ),
        Cases(cases, card.disagreement_count),
    ]
    labels = card.calibration_set
    if labels and labels.origin == "given":
        where = Sentence(f"These are not this source's items. Read them all in {labels.name}.")
        return Section(f"Disagreements in {labels.name}", [where, *parts])
    rest = _way_to_the_rest(card, card._disagreeing_items, card.disagreement_count)
    return Section("Disagreements", [*parts, *rest])


def _about(each: Disagreement) -> list[str]:
    verdicts = [f"people {each.human}, judge {each.judge}"] * (each.judge not in ("pass", "fail"))
    return verdicts + ["dev"] * (each.split == "dev")


def _case(item: ItemToRead, about: list[str], tag: str, tone: Tone) -> Case:
    texts = {
        f"Judge, on {name}" if name else "Judge's reason": (
            f'"{item.criteria[name]}"\n{reason}' if name in item.criteria else reason
        )
        for name, reason in item.reasons.items()
    }
    if item.cause and item.cause != next(iter(item.reasons.values()), None):
        texts = {"Why it fails": item.cause} | texts
    texts |= {f"Note by {rater}" if rater else "Note": note for rater, note in item.notes.items()}
    about = about + [item.score] * bool(item.score) + ["cut for length"] * item.is_cut
    title = f"{item.id} ({'; '.join(about)})" if about else item.id
    return Case(title, texts, tag, tone, item.shown)


def _way_to_the_rest(card: Card, items: tuple[ItemToRead, ...], total: int) -> Iterator[Part]:
    if len(items) < total or any(each.is_cut for each in items):
        command = card._view_command or "judge view FILE, once the table is saved as FILE"
        yield Sentence(f"Read them all, in full, with: {command}")
