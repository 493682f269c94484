"""What a run would take, worked out without calling the judge."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

import orjson

from harness.grading.budget import BATCH_DISCOUNT, FRAMING_TOKENS, dollars
from harness.grading.cache import PATH, Cache
from harness.grading.calls import Call, reply_schema
from harness.grading.definition import Definition
from harness.grading.dialect import Dialect
from harness.grading.progress import spend_text
from harness.inputs.prompt import Message
from harness.render import Diff, Document, Figure, Figures, Printable, Sentence

# The providers' own tokenizers are not all public, so tokens are a range.
BYTES_A_TOKEN = (5.5, 2.5)
TOKENS_A_QUESTION = (15, 80)


@dataclass(frozen=True)
class DryRun(Printable):
    """Tokens and dollars are (low, high) for the calls still to make. None is unknown."""

    model: str
    items: int
    calls: int
    cached: int
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    cost: tuple[float, float] | None
    prompt: list[Message]

    def document(self) -> Document:
        price = Figure("Price", "unknown", note="set `price: {input: , output: }` in judge.yaml")
        if self.cost:
            low, high = (spend_text(amount, unpriced=False) for amount in self.cost)
            price = Figure("Price", f"{low} to {high}", note="without retries or hidden thinking")
        figures = [
            Figure("Items", f"{self.items:,}", note="every row is valid"),
            Figure("Calls", f"{self.calls:,}", note=f"{self.cached:,} more are cached"),
            Figure("Input tokens", "{:,} to {:,}".format(*self.input_tokens)),
            Figure("Output tokens", "{:,} to {:,}".format(*self.output_tokens)),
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
    definition: Definition, example: Call, items: int, todo: Iterable[Sequence[Call]], batch: bool
) -> DryRun:
    from harness.grading.client import price_of

    calls = size = 0
    with closing(Cache(path=PATH if PATH.exists() else None)) as cache:
        for call in chain.from_iterable(todo):
            if cache.get(call.key) is None:
                calls += 1
                size += sum(len(message["content"].encode()) for message in call.messages)
    schema = calls * len(orjson.dumps(reply_schema(definition)))  # some providers bill it
    tokens_in = (
        int(size / BYTES_A_TOKEN[0]),
        int((size + schema) / BYTES_A_TOKEN[1]) + calls * FRAMING_TOKENS,
    )
    cap, questions = Dialect(definition).cap, len(definition.rubric.questions)
    least, most = (calls * min(cap, tokens * questions + 10) for tokens in TOKENS_A_QUESTION)
    cost = None
    if price := price_of(definition):
        share = BATCH_DISCOUNT if batch else 1
        cost = (
            share * dollars(price, tokens_in[0], least),
            share * dollars(price, tokens_in[1], most),
        )
    cached = items * (2 if definition.kind == "pair" else 1) - calls
    return DryRun(
        definition.model, items, calls, cached, tokens_in, (least, most), cost, example.messages
    )
