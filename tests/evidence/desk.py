"""A made-up help desk whose every answer has a known truth, for any mix of rubric features."""

import random
from dataclasses import dataclass
from statistics import mean

NOT_APPLICABLE = "not applicable"
SMALL_MARKET = "de"
RELEASES = {
    "good": (1, 1),
    "bad": (0.55, 0.55),
    "bad in the small market": (1, 0.4),
}
"""The true rates in the large market and in the small one."""
FAULT_WEIGHT = -2
CRITERION_WEIGHT = 3
"""Enough that an item which misses its criteria stays under the rubric's `pass_at`."""


@dataclass(frozen=True)
class Ticket:
    id: str
    market: str
    flaw: str | None
    """The question that it truly fails, or `criteria`."""
    cites: bool
    is_refusal: bool
    weights: tuple[int, ...]
    is_transcript: bool

    def answers(self, flaw):
        """By question, from someone who sees `flaw` in it. No opinion changes a check."""
        said = {"right": flaw != "right"}
        said["cites"] = flaw != "cites" if self.cites else None
        if self.is_refusal:
            said["polite"] = flaw != "polite"
        if self.is_transcript:
            said["looked_up"] = self.flaw != "looked_up"
        for number, weight in enumerate(self.weights, 1):
            said[f"criterion_{number}"] = weight > 0 and flaw != "criteria"
        words = {True: "yes", False: "no", None: NOT_APPLICABLE}
        return {name: words[answer] for name, answer in said.items()}

    def passes(self, flaw):
        return flaw is None and self.flaw != "looked_up"

    def misread(self):
        """The flaw that someone sees who gets it wrong."""
        return None if self.flaw else "right"

    def truth(self, bar_name):
        """What it adds to the figure that a bar is on. None where that does not apply."""
        said = self.answers(self.flaw)
        if bar_name is None:
            return self.passes(self.flaw)
        if bar_name != "score":
            return {"yes": 1, "no": 0}.get(said[bar_name])
        own = {f"criterion_{number}": weight for number, weight in enumerate(self.weights, 1)}
        weights = {name: own.get(name, 1) for name in said if said[name] != NOT_APPLICABLE}
        earned = sum(weight for name, weight in weights.items() if said[name] == "yes")
        return earned / sum(weight for weight in weights.values() if weight > 0)

    @property
    def text(self):
        words = random.Random(self.id).choices(["amber", "birch", "cedar", "dune", "elm"], k=6)
        return f"On ticket {self.id} we sent {' '.join(words)}."

    @property
    def row(self):
        kind = "refusal" if self.is_refusal else "help"
        row = {"id": self.id, "market": self.market, "kind": kind}
        if self.weights:
            row["rubrics"] = [
                {"criterion": f"Does it make point {number}?", "points": weight}
                for number, weight in enumerate(self.weights, 1)
            ]
        question = "Where is my order?"
        if not self.is_transcript:
            return row | {"question": question, "answer": self.text}
        tool = "guess" if self.flaw == "looked_up" else "find_order"
        call = {"id": "c1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
        messages = [
            {"role": "user", "content": question},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "It has left the depot."},
            {"role": "assistant", "content": self.text},
        ]
        return row | {"messages": messages}


@dataclass(frozen=True)
class Desk:
    has_criteria: bool
    has_transcripts: bool

    @property
    def rubric(self):
        questions = [
            {"id": "right", "text": "Is the answer right?"},
            {"id": "cites", "text": "Are the citations right?", "may_not_apply": True},
            {"id": "polite", "text": "Is the refusal polite?", "applies_if": "kind == 'refusal'"},
        ]
        rubric = {"name": "desk", "version": "1.0", "questions": questions}
        if self.has_transcripts:
            check = "'find_order' in tools_called"
            questions.append({"id": "looked_up", "text": "Was it looked up?", "check": check})
            rubric["needs"] = ["messages"]
        return rubric | ({"criteria": "rubrics", "pass_at": 0.7} if self.has_criteria else {})

    def release(self, name, kind, count):
        chance = random.Random(name)
        tickets = []
        for number in range(count):
            is_small = number % 6 == 0
            cites = chance.random() < 0.6
            is_refusal = chance.random() < 0.3
            weights = (CRITERION_WEIGHT,) * chance.randint(1, 2)
            weights += (FAULT_WEIGHT,) * chance.randint(0, 1)
            possible = {
                "right": True,
                "cites": cites,
                "polite": is_refusal,
                "criteria": self.has_criteria,
                "looked_up": self.has_transcripts,
            }
            flaw = chance.choice([flaw for flaw, can_be in possible.items() if can_be])
            ticket = Ticket(
                id=f"{name}-t{number}",
                market=SMALL_MARKET if is_small else "en",
                flaw=None if chance.random() < RELEASES[kind][is_small] else flaw,
                cites=cites,
                is_refusal=is_refusal,
                weights=weights if self.has_criteria else (),
                is_transcript=self.has_transcripts,
            )
            tickets.append(ticket)
        return tickets


def true_figure(tickets, bar_name):
    truths = [ticket.truth(bar_name) for ticket in tickets]
    known = [truth for truth in truths if truth is not None]
    return mean(known) if known else None
