"""Refuses a table that lacks a column which its rubric needs, or has rows that it confuses."""

import shlex
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache

from harness.errors import InputError
from harness.inputs import shipped
from harness.inputs.columns import ALIASES, NAMES, is_about_grading
from harness.inputs.content import ALWAYS_PART, content_hash
from harness.inputs.items import Item
from harness.inputs.problems import listed
from harness.inputs.prompt import RUBRIC_VARIABLES, Prompt
from harness.inputs.rubric import Rubric
from harness.inputs.unseen_checks import UnseenChecks

_BUILT_IN_NEEDS = {
    "retrieval": "context",
    "summary": "context",
    "correctness": "reference",
    "instructions": "question",
    "preference": "question",
}
"""These are not in the rubrics' files, since that would change their fingerprints."""
_OTHER_WORDS = {
    "context": "documents docs passages chunks sources article text knowledge evidence records",
    "reference": "gold truth solution label answers",
    "question": "prompt task request problem",
    "messages": "trajectory transcript trace history turns dialogue chat",
}


def _needed_columns(rubric: Rubric, prompt: Prompt) -> list[str]:
    """A built-in rubric needs its column unless the prompt shows another in its place."""
    needed = list(rubric.needs)
    column = _BUILT_IN_NEEDS.get(rubric.name)
    if column in prompt.variables and rubric.questions == _built_in(rubric.name).questions:
        needed.append(column)
    return list(dict.fromkeys(needed))


def default_rubric(first: Item) -> Rubric:
    """For items like this one. A transcript with retrieved records is graded by those."""
    if not first.is_transcript or first.values.get("context") is not None:
        return _built_in("retrieval")
    return _built_in("agent" if first.kind == "single" else "preference")


def with_needs_met(
    items: Iterable[Item], rubric: Rubric, prompt: Prompt, table: str
) -> Iterator[Item]:
    """Pass the items on, and raise InputError by the end if they do not suit this judge."""
    lacking = _needed_columns(rubric, prompt)
    part_of_item = {*ALWAYS_PART, *rubric.item_columns, *RUBRIC_VARIABLES, "id"}
    part_of_item -= UnseenChecks(rubric).columns
    others = sorted(name for name in prompt.variables - part_of_item if not is_about_grading(name))
    seen: dict[str, tuple[str, str]] = {}
    columns: dict[str, None] = {}
    has_transcript = False
    for item in items:
        if lacking:
            lacking = [name for name in lacking if not _has(item, name)]
            columns |= {name: None for name, cell in item.values.items() if cell is not None}
            has_transcript |= item.is_transcript
        if shown := [name for name in others if name in item.values]:
            _check_told_apart(item, shown, seen, prompt)
        yield item
    if lacking:
        advice = f"{_advice(lacking[0], columns)}, or choose another rubric"
        if has_transcript and rubric.name != "agent":
            advice = (
                "These are transcripts, so grade them with --rubric agent. "
                f"Or name the column with --map {lacking[0]}=COLUMN"
            )
        elif not has_transcript and rubric.name != "instructions":
            advice += ", such as --rubric instructions"
        raise InputError(
            f"{table}: the rubric {rubric.name} needs the column {lacking[0]}, and no row has it. "
            f"{advice}. The columns are {listed(columns)}."
        )


def check_one(item: Item, rubric: Rubric, prompt: Prompt) -> None:
    """For an item graded by itself, where None says that this one has no such value."""
    for name in _needed_columns(rubric, prompt):
        if name not in item.values and not _has(item, name):
            raise InputError(
                f"The rubric {rubric.name} needs {name}. Pass {name}=, which may be None for an "
                "item that has none, or choose another rubric."
            )


@cache
def _built_in(name: str) -> Rubric:
    return Rubric.from_file(shipped.ROOT / "rubrics" / f"{name}.yaml")


def _has(item: Item, column: str) -> bool:
    return item.is_transcript if column == "messages" else item.values.get(column) is not None


def _check_told_apart(
    item: Item, shown: list[str], seen: dict[str, tuple[str, str]], prompt: Prompt
) -> None:
    """Rows that are one item share their labels, so the judge must be shown the same of them."""
    mark = content_hash({name: item.values[name] for name in shown}, shown)
    earlier_mark, earlier_id = seen.setdefault(item.content, (mark, item.id))
    if mark != earlier_mark:
        raise InputError(
            f"{item.place} differs from the row with the id {earlier_id} only in what "
            f"{prompt.place} shows beside the item ({listed(shown)}), so the two would share one "
            f"label. Make that part of the item, with `needs: [{', '.join(shown)}]` in the rubric."
        )


def _advice(column: str, columns: Iterable[str]) -> str:
    spellings = f"{column} {ALIASES.get(column, '')} {_OTHER_WORDS.get(column, '')}".split()

    def likeness(name: str) -> float:
        return max(SequenceMatcher(None, name.casefold()[:100], each).ratio() for each in spellings)

    spare = [name for name in columns if name not in NAMES and not is_about_grading(name)]
    best = max(spare, key=likeness, default=None)
    if best is None or (likeness(best) < 0.6 and len(spare) > 1):
        return f"Name it with --map {column}=COLUMN"
    return f"Try --map {shlex.quote(f'{column}={best}')}"
