"""What holds of every card of the help desk, whatever was done before."""

from statistics import mean

from markupsafe import escape

from tests.evidence.desk import NOT_APPLICABLE, true_figure
from tests.evidence.stories import CLEARLY, MARGIN, ends

MOST_LINES = 45


def no_wrong_ship(card, tickets, by):
    markets = {ticket.market for ticket in tickets} if by else ()
    parts = {market: [t for t in tickets if t.market == market] for market in markets}
    parts[None] = tickets
    results = {each.value: each.bars for each in card.slices if each.column == by}
    results[None] = card.bars
    for market, part in parts.items():
        for bar in card.bars:
            truth = true_figure(part, bar.name)
            if truth is not None and truth < bar.value - CLEARLY:
                assert card.decision != "ship", f"Wrong ship: {market} has {truth}. {card.summary}"
        for bar in results.get(market, ()) if card.rests_on in ("own", "carried") else ():
            truth = true_figure(part, bar.name)
            if bar.gate and truth is not None:
                is_near = bar.gate.low - MARGIN < truth < bar.gate.high + MARGIN
                assert is_near, f"The gate misses the truth: {market} has {truth}. {bar}"


def gated_alike(card, exported):
    if card.rests_on == "record" and any(bar._unmeasured for bar in exported.bars):
        # An export has the record's overall error rates, and none for a question.
        assert exported.rests_on == "record"
        assert exported.decision in ("undecided", card.decision)
        plain = [
            [(b.decision, ends(b.gate)) for b in c.bars if not b.name] for c in (card, exported)
        ]
        assert plain[0] == plain[1]
        return

    def gating(each):
        bars = [(None, bar) for bar in each.bars]
        bars += [(part.value, bar) for part in each.slices for bar in part.bars]
        figures = [(at, b.name, b.decision, ends(b.gate), ends(b.estimate)) for at, b in bars]
        return each.decision, each.rests_on, figures

    assert gating(exported) == gating(card), "The export is not gated as its run is."


def no_label_lost(exported_rows, tickets, seen):
    """Each label is the majority of what the raters last said, and an even split is half."""
    for row in exported_rows:
        ticket = tickets[row["id"]]
        if not (flaws := list(seen.get(ticket.id, {}).values())):
            continue
        lost = f"A label was lost: {ticket}, {seen[ticket.id]}"
        assert row["human"] == _majority([ticket.passes(flaw) for flaw in flaws]), lost
        for name in ticket.answers(None):
            votes = [ticket.answers(flaw)[name] for flaw in flaws]
            expected = _majority([vote == "yes" for vote in votes])
            assert row[f"human.{name}"] == (votes[0] if NOT_APPLICABLE in votes else expected), lost


def _majority(votes):
    return 0.5 if mean(votes) == 0.5 else round(mean(votes))


def pasted_items_test_nothing(card, labelled, pasted):
    tested = card.agreement.n if card.agreement and card.rests_on == "own" else 0
    assert tested <= len(labelled - pasted), "An item in the rubric tests its judge."


def viewer_agrees(card, page):
    assert page.status_code == 200, page.text
    assert str(escape(card.summary)) in page.text, "The viewer gives another decision."


def terminal_card_fits(card, printed):
    assert len(printed.splitlines()) <= MOST_LINES, f"The card is too long:\n{printed}"
    assert "".join(card.summary.split()) in "".join(printed.split()), "The decision is left out."
