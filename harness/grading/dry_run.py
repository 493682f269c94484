"""What a run would take, worked out without calling the judge."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from harness.grading.budget import BATCH_DISCOUNT, FRAMING_TOKENS, token_cost
from harness.grading.cache import Cache
from harness.grading.calls import ORDERS, Call
from harness.grading.definition import Definition
from harness.grading.dialect import Dialect
from harness.grading.prices import price_of
from harness.grading.progress import spend_text
from harness.inputs.prompt import Message
from harness.render import Diff, Document, Figure, Figures, Printable, Sentence
from harness.storage.workspace import Workspace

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
    validation_calls: int
    """Those of the calls that check the judge for drift, or validate it again."""
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    cost: tuple[float, float] | None
    prompt: list[Message]

    def document(self) -> Document:
        price = Figure("Price", "unknown", note="set `price: {input: , output: }` in judge.yaml")
        if self.cost:
            low, high = (spend_text(amount, unpriced=False) for amount in self.cost)
            price = Figure("Price", f"{low} to {high}", note="(before retries and thinking)")
        checking = f"{self.validation_calls:,} for validation; " if self.validation_calls else ""
        figures = [
            Figure("Items", f"{self.items:,}", note="(every row is valid)"),
            Figure("Calls", f"{self.calls:,}", note=f"({checking}{self.cached:,} more are cached)"),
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
    workspace: Workspace,
    definition: Definition,
    example: Call,
    items: int,
    todo: Iterable[Sequence[Call]],
    *,
    validation_calls: Sequence[Sequence[Call]] = (),
    since: float = 0,
    batch: bool = False,
) -> DryRun:
    """`validation_calls` are the calls that validation adds, and `since` is as for the cache."""
    with closing(Cache(workspace.cache if workspace.cache.exists() else None)) as cache:
        own, size = _uncached(todo, cache, since)
        extra, extra_size = _uncached(validation_calls, cache, since)
    calls, size = own + extra, size + extra_size
    schema = calls * len(example.form.schema_json)  # some providers bill it
    tokens_in = (
        int(size / BYTES_A_TOKEN[0]),
        int((size + schema) / BYTES_A_TOKEN[1]) + calls * FRAMING_TOKENS,
    )
    cap = Dialect(definition).cap(example.form)
    questions = len(example.form.allowed)
    least, most = (calls * min(cap, tokens * questions + 10) for tokens in TOKENS_A_QUESTION)
    cost = None
    if price := price_of(definition):
        share = (own * BATCH_DISCOUNT + extra) / calls if batch and calls else 1
        cost = (
            share * token_cost(price, tokens_in[0], least),
            share * token_cost(price, tokens_in[1], most),
        )
    cached = items * len(ORDERS[definition.kind]) - own
    tokens = tokens_in, (least, most)
    return DryRun(definition.model, items, calls, cached, extra, *tokens, cost, example.messages)


def _uncached(items: Iterable[Sequence[Call]], cache: Cache, since: float) -> tuple[int, int]:
    """How many calls the cache cannot answer, and their bytes."""
    calls = size = 0
    for call in chain.from_iterable(items):
        if cache.recall(call, since) is None:
            calls += 1
            size += sum(len(message["content"].encode()) for message in call.messages)
    return calls, size
