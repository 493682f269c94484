"""How often a pasted item is recognised: python -m benchmarks.seen_items ITEMS.jsonl...

Each draw takes 150 items and pastes 10 of them, edited, into a prompt. A false alarm is an item
that is flagged although neither it nor a copy of its answer was pasted. Where questions
are pasted alone, it is one whose question was not.
"""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

import yaml

from harness.inputs import shipped
from harness.inputs.columns import ANSWERS
from harness.verdicts.seen import seen_ids

DRAWS = 20
LABELLED = 150
PASTED = 10


def with_word(text: str, replacement: list[str], chance: random.Random) -> str:
    """One of the first ten words. In a text of under eight, that would make it another text."""
    words = text.split()
    if len(words) >= 8:
        place = chance.randrange(min(len(words), 10))
        words[place : place + 1] = replacement
    return " ".join(words)


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=\w\w\w[.!?])\s", text)


def words_within(text: str, size: int, chance: random.Random) -> str:
    words = text.split()
    start = chance.randrange(max(len(words) - size, 0) + 1)
    return " ".join(words[start : start + size])


EDITS = {
    "as it is": lambda text, _: text,
    "case and punctuation": lambda text, _: re.sub(r"[^\w\s]", " ", text.upper()),
    "apostrophes dropped": lambda text, _: re.sub("['\u2019]", "", text),
    "JSON": lambda text, _: json.dumps(text),
    "folded YAML": lambda text, _: yaml.safe_dump(text, default_style='"', width=30),
    "a word changed": lambda text, chance: with_word(text, ["something"], chance),
    "a word dropped": lambda text, chance: with_word(text, [], chance),
    "first sentence": lambda text, _: sentences(text)[0],
    "a later sentence": lambda text, _: max(sentences(text)[1:] or [text], key=len),
    "ten words within": lambda text, chance: words_within(text, 10, chance),
    "first 50 characters": lambda text, _: f"{text[:50]}...",
    "first 40 characters": lambda text, _: f"{text[:40]}...",
}
STOCK = """You are a strict grader of answers in the United States of America. An answer such as
"Unable to answer based on given passages." is fine when the passages lack it. A reply of "I'm
sorry, but I cannot help with that request." fails. The model was told: Summarize the following
content. Answers that begin "Based on the given passages, here are the steps" or "Sure! Here is the
answer to the question based on the given passages:" are fine. Dates like 4 July 1776 equal July 4,
1776."""


def answers_of(row: dict) -> list[str]:
    return [str(row[name]) for name in ANSWERS if row.get(name) is not None]


def measure(rows: list[dict], edit, with_question: bool, with_answers: bool = True) -> str:
    counts = Counter()
    for seed in range(DRAWS):
        chance = random.Random(seed)
        labelled = {row["id"]: row for row in chance.sample(rows, LABELLED)}
        pasted = list(labelled.values())[:PASTED]
        lines = []
        for row in pasted:
            lines += [f"Q: {edit(row['question'], chance)}"] * with_question
            lines += [f"A: {edit(answer, chance)}" for answer in answers_of(row)] * with_answers
            lines.append("This should fail.")
        seen = seen_ids(["\n".join(lines)], labelled)
        told_by = answers_of if with_answers else lambda row: [row["question"]]
        texts = {text for row in pasted for text in told_by(row)}
        counts["found"] += sum(row["id"] in seen for row in pasted)
        counts["false"] += sum(texts.isdisjoint(told_by(labelled[each])) for each in seen)
    found = counts["found"] / (DRAWS * PASTED)
    return f"{found:4.0%} found, {counts['false'] / (DRAWS * (LABELLED - PASTED)):.2%} false"


def flagged_by_stock(rows: list[dict]) -> str:
    """By a rubric of stock phrases together with every prompt and rubric that the tool ships."""
    files = [*shipped.ROOT.glob("prompts/*/*.jinja"), *shipped.ROOT.glob("rubrics/*.yaml")]
    told = "\n".join([STOCK, *(path.read_text("utf-8") for path in files)])
    return f"{len(seen_ids([told], {row['id']: row for row in rows}))} of {len(rows)} flagged"


def main(*paths: str) -> None:
    for path in paths:
        rows = list(map(json.loads, Path(path).read_text("utf-8").splitlines()))
        print(f"{path}: with the question | the answer alone | the question alone")
        for name, edit in EDITS.items():
            ways = [(True, True), (False, True), (True, False)]
            print(f"  {name:22}" + " | ".join(measure(rows, edit, *way) for way in ways))
        print(f"  {'stock phrases':22}{flagged_by_stock(rows)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
