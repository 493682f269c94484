"""Finds the items whose text is in the judge's own instructions, and so cannot test it.

An item is seen when a place in the instructions quotes its texts, unless many items of the set
have those words too, or another item has them and more.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from harness.inputs import shipped
from harness.inputs.columns import IN_PROMPT
from harness.inputs.rubric import Rubric
from harness.inputs.values import as_text
from harness.stats.arrays import Mask
from harness.verdicts.pastes import Instructions, Paste, Run, texts_of
from harness.verdicts.table import Instruction, Verdicts

FEW = 10
"""Words that more items have are part of the task, and point to none of them."""
UNLIKELY = 0.05
Items = Iterable[tuple[str, Mapping[str, Any]]]


def instructions_of(prompt: str, rubric: Rubric) -> tuple[Instruction, ...]:
    """What the user has told the judge: the prompt and the rubric together, and each example."""
    texts = [prompt, *rubric.rules, *(question.text for question in rubric.questions)]
    own = "\n".join(text for text in texts if text not in _built_in_texts())
    return tuple(filter(None, [own, *rubric.examples]))


def with_seen_marked(verdicts: Verdicts, rows: Mask) -> Verdicts:
    """With the column IN_PROMPT, if the judge's instructions hold any of these rows."""
    if not verdicts.instructions or not rows.any():
        return verdicts
    ids = verdicts.frame["id"]
    search = _Search(verdicts.instructions)
    if not (suspects := search.read(_items(verdicts, rows))):
        return verdicts
    search.read(_items(verdicts, ~rows))
    marked = rows & ids.isin(search.seen(suspects, _Rarity.of(verdicts, rows))).to_numpy()
    if not marked.any():
        return verdicts
    marks = np.where(marked, 1.0, np.nan)
    return replace(verdicts, frame=verdicts.frame.assign(**{IN_PROMPT: marks}))


def example_text(example: Mapping[str, Any]) -> str:
    return "\n".join(map(as_text, example.values()))


def seen_ids(
    instructions: Sequence[Instruction], items: Mapping[str, Mapping[str, Any]]
) -> set[str]:
    """Those of `items`, which are a whole set by id, that one of the `instructions` quotes."""
    if not instructions:
        return set()
    search = _Search(instructions)
    return search.seen(search.read(items.items()), _Rarity())


def _items(verdicts: Verdicts, rows: Mask) -> Items:
    wanted = verdicts.frame["id"][rows].tolist()
    read = verdicts.read_items
    return zip(wanted, read(wanted), strict=True) if read else verdicts.texts(wanted).items()


class _Holder(NamedTuple):
    id: str
    texts: int
    """A hash, by which copies of an item count once."""
    question: int


@dataclass(frozen=True)
class _Rarity:
    """Tells words that are particular to some items from those that are common in the set."""

    per_label: float = 1.0
    """How many items a label stands for. Quoting words that fewer have gains more on the labels
    than on the set, however large the set is."""
    weights: Mapping[str, float] | None = None
    """By id, where the rows are only the labelled ones of a larger set."""

    @classmethod
    def of(cls, verdicts: Verdicts, labelled: Mask) -> "_Rarity":
        frame = verdicts.frame
        weights = frame.reindex(columns=["label_weight"])["label_weight"].astype(float)
        is_drawn = labelled | weights.notna()
        if not is_drawn.all() or round(weights.sum()) <= len(frame):
            return cls(len(frame) / labelled.sum())
        by_id = dict(zip(frame["id"], weights.fillna(1).clip(lower=1), strict=True))
        return cls(weights.sum() / labelled.sum(), by_id)

    def is_common(self, holders: Iterable[_Holder], as_wording: Iterable[_Holder]) -> bool:
        """Many items have it, or it is a stock phrase, which comes with several questions."""
        items = ((each.texts, each.id) for each in holders)
        questions = ((each.question, each.id) for each in as_wording)
        most = max(FEW, self.per_label)
        return self._exceeds(items, most) or self._exceeds(questions, self.per_label)

    def _exceeds(self, keyed_ids: Iterable[tuple[int, str]], most: float) -> bool:
        """Whether the set has more than `most` keys. Its labelled part must leave little doubt."""
        found: dict[int, str] = {}
        for key, item_id in keyed_ids:
            found[key] = item_id
            if len(found) > most:
                return True
        if not self.weights or len(found) <= 1:
            return False
        from scipy.special import bdtrc  # slow to load, and a dry run needs none of it

        drawn = np.mean([1 / self.weights[item_id] for item_id in found.values()])
        return bool(bdtrc(len(found) - 1, int(most), drawn) < UNLIKELY)


class _Search:
    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._instructions = Instructions(instructions)
        self._alike: defaultdict[tuple[Paste, ...], list[_Holder]] = defaultdict(list)
        """Items from one template are quoted in the same places, so they are kept together."""

    def read(self, items: Items) -> set[Paste]:
        """Gives the places that quote the items read so far."""
        for item_id, values in items:
            texts = texts_of(values)
            if pastes := self._instructions.pastes_of(texts):
                question = hash(as_text(values.get("question")))
                self._alike[pastes].append(_Holder(item_id, hash(texts), question))
        return set().union(*self._alike)

    def seen(self, suspects: Iterable[Paste], rarity: _Rarity) -> set[str]:
        groups: defaultdict[Paste, list[list[_Holder]]] = defaultdict(list)
        for pastes, group in self._alike.items():
            for paste in pastes:
                groups[paste].append(group)
        at: defaultdict[int, list[Paste]] = defaultdict(list)
        for paste in groups:
            for place in paste.places:
                at[place].append(paste)

        def holders(pastes: Iterable[Paste]) -> Iterator[_Holder]:
            return (each for paste in pastes for group in groups[paste] for each in group)

        def holding(places: frozenset[int]) -> Iterator[Paste]:
            fewest = min((at[place] for place in places), key=len)
            return (other for other in fewest if places <= other.places)

        @cache
        def is_common(core: frozenset[int]) -> bool:
            as_wording = (paste for paste in holding(core) if core <= paste.wording)
            return rarity.is_common(holders(holding(core)), holders(as_wording))

        def points_to(paste: Paste, run: Run) -> bool:
            rivals = holding(run.places)
            return not (is_common(run.core) or any(paste.is_outdone(run, each) for each in rivals))

        pasted = (paste for paste in suspects if any(points_to(paste, run) for run in paste.runs))
        return {each.id for each in holders(pasted)}


@cache
def _built_in_texts() -> frozenset[str]:
    """Nobody tuned these on the user's items, so a judge that has only these needs no search."""
    texts = {path.read_text("utf-8") for path in shipped.ROOT.glob("prompts/*/*.jinja")}
    for rubric in map(Rubric.from_file, shipped.ROOT.glob("rubrics/*.yaml")):
        texts.update(rubric.rules, (question.text for question in rubric.questions))
    return frozenset(texts)
