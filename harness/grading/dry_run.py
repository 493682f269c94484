"""What a run would take, worked out without calling the judge."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from harness.grading.budget import BATCH_DISCOUNT, token_cost
from harness.grading.cache import Cache, request_key
from harness.grading.calls import ORDERS, Call, PlannedCall, Size
from harness.grading.definition import Definition
from harness.grading.dialect import Dialect
from harness.grading.listing import price_of, warn_if_retiring
from harness.grading.progress import spend_text
from harness.grading.sizing import input_tokens
from harness.inputs.prompt import Message
from harness.render import Diff, Document, Figure, Figures, Printable, Sentence
from harness.storage.workspace import Workspace

TOKENS_A_QUESTION = (15, 80)


@dataclass(frozen=True)
class DryRun(Printable):
    """Tokens and dollars are (low, high) for the calls still to make. None is unknown."""

    model: str
    items: int
    calls: int
    cached: int
    validation_calls: int
    """Those of the calls that check the judge for drift, or validate it again."""
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    cost: tuple[float, float] | None
    prompt: list[Message]
    thinking_tokens: int = 0
    """How many of the high figure for output tokens allow for thinking."""
    first_calls: int | None = None
    """In a cascade, those of the calls that go to the cheap judge."""
    fewest_calls: int | None = None
    """In a cascade, the calls if the cheap judge turns out sure enough of everything."""

    def after(self, first: "DryRun", least: "DryRun") -> "DryRun":
        """A cascade's, from its dear judge's most (this one) and `least`, and its `first`'s."""

        def both(name: str) -> Any:
            spans = [getattr(each, name) for each in (first, least, self)]
            if None in spans:
                return None
            cheap, fewest, most = spans
            return cheap[0] + fewest[0], cheap[1] + most[1]

        return replace(
            self,
            model=f"{first.model}, then {self.model}",
            items=max(first.items, self.items),
            calls=first.calls + self.calls,
            cached=first.cached + self.cached,
            validation_calls=first.validation_calls + self.validation_calls,
            first_calls=first.calls,
            fewest_calls=first.calls + least.calls,
            **{name: both(name) for name in ("input_tokens", "output_tokens", "cost")},
        )

    def document(self) -> Document:
        price = Figure("Price", "unknown", note="set `price: {input: , output: }` in judge.yaml")
        if self.cost:
            low, high = (spend_text(amount, unpriced=False) for amount in self.cost)
            price = Figure("Price", f"{low} to {high}", note="(before retries)")
        checking = f"{self.validation_calls:,} for validation; " if self.validation_calls else ""
        calls = f"{self.calls:,}"
        if self.first_calls is not None:
            calls = f"{self.fewest_calls:,} to {calls}"
            checking += f"{self.first_calls:,} to the first judge; "
        thinking = f"(up to {self.thinking_tokens:,} for thinking)" if self.thinking_tokens else ""
        figures = [
            Figure("Items", f"{self.items:,}", note="(every row is valid)"),
            Figure("Calls", calls, note=f"({checking}{self.cached:,} more are cached)"),
            Figure("Input tokens", "{:,} to {:,}".format(*self.input_tokens)),
            Figure("Output tokens", "{:,} to {:,}".format(*self.output_tokens), note=thinking),
            price,
        ]
        shown = [
            Diff(f"The {m['role']} message", [f" {line}" for line in m["content"].splitlines()])
            for m in self.prompt
        ]
        return Document(
            "Dry run", [*shown, Figures(figures), Sentence("Nothing was called.")], self.model
        )


def estimate(
    workspace: Workspace,
    definition: Definition,
    example: Call,
    items: int,
    todo: Iterable[Sequence[PlannedCall]],
    *,
    validation_calls: Sequence[Sequence[Call]] = (),
    since: float = 0,
    batch: bool = False,
) -> DryRun:
    """`validation_calls` are the calls that validation adds, and `since` is as for the cache."""
    warn_if_retiring(definition)
    dialect = Dialect(definition)
    needs = _Needs(definition.model, dialect, asked=None if batch else set())
    with closing(Cache(workspace.cache if workspace.cache.exists() else None)) as cache:
        needs.add(todo, cache, since)
        own = needs.calls
        cached = items * len(ORDERS[definition.kind]) - own - needs.unasked
        needs.add(validation_calls, cache, since)
    calls = needs.calls
    extra = calls - own
    tokens_in = int(needs.input_low), int(needs.input_high)
    thinking = min(calls * dialect.thinking_room, needs.caps - needs.output_high)
    least = needs.output_low
    most = needs.output_high + thinking
    cost = None
    if price := price_of(definition):
        share = (own * BATCH_DISCOUNT + extra) / calls if batch and calls else 1
        cost = (
            share * token_cost(price, tokens_in[0], least),
            share * token_cost(price, tokens_in[1], most),
        )
    tokens = tokens_in, (least, most)
    return DryRun(
        definition.model, items, calls, cached, extra, *tokens, cost, example.messages, thinking
    )


@dataclass
class _Needs:
    """The calls that the cache cannot answer, and their tokens. Each has its own questions."""

    model: str
    dialect: Dialect
    asked: set[str] | None
    """The cache will answer these when they recur. None for a batch, which sends every copy."""
    calls: int = 0
    unasked: int = 0
    """Calls that are never made, since checks decide their item."""
    input_low: float = 0
    input_high: float = 0
    output_low: int = 0
    output_high: int = 0
    caps: int = 0

    def add(self, items: Iterable[Sequence[PlannedCall]], cache: Cache, since: float) -> None:
        lacking = cache.lacking(chain.from_iterable(items), since)
        for size, calls in Counter(self._sizes(lacking)).items():
            if not size.questions:
                self.unasked += calls
                continue
            tokens = input_tokens(size, self.model)
            cap = self.dialect.cap_for(size.reply_tokens)
            low, high = (each * size.questions + 10 for each in TOKENS_A_QUESTION)
            self.calls += calls
            self.input_low += calls * tokens.low
            self.input_high += calls * tokens.high
            self.output_low += calls * min(cap, low)
            self.output_high += calls * min(cap, high)
            self.caps += calls * cap

    def _sizes(self, calls: Iterable[PlannedCall]) -> Iterator[Size]:
        for call in calls:
            size = call.size
            if self.asked is not None and size.questions and not call.fresh:
                if (key := request_key(call)) in self.asked:
                    continue
                self.asked.add(key)
            yield size
