"""Made-up items in the shapes that people grade, each with the rubric that it needs."""

import csv
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson
from server import plain_items

LANGUAGES = ("en", "de", "fr", "ja")
WORDS = "Größe déjà vu заказ возврат 注文は 返金されました 订单 已发货 🙂 “geprüft” שלום".split()  # noqa: SIM905
CRITERIA = "name: own\nversion: '1'\ncriteria: rubrics\npass_at: 0.7\n"
CHECKS = """name: checked
version: '1'
questions:
  - {id: right, text: 'Is the answer right?'}
  - {id: polite, text: 'Is it polite?', applies_if: "language == 'de'"}
  - {id: short, text: 'Is it short?', check: 'answer | length < 600'}
"""


def long_text(item: dict) -> dict:
    return item | {"context": "\n".join([item["context"]] * 20)}


def not_ascii(item: dict) -> dict:
    text = " ".join(random.Random(item["id"]).choices(WORDS, k=250))
    return item | {"question": text[:100], "context": text[100:1000], "answer": text[1000:]}


def pair(item: dict) -> dict:
    answer = item.pop("answer")
    return item | {"answer_a": answer, "answer_b": answer[::-1]}


def transcript(item: dict) -> dict:
    messages = [
        {"role": "system", "content": "You help with orders."},
        {"role": "user", "content": item.pop("question")},
    ]
    records = item.pop("context")
    for name, found in (("find_order", records[:450]), ("find_policy", records[450:])):
        function = {"name": name, "arguments": json.dumps({"order": item["id"]})}
        call = {"id": f"call-{name}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": found})
    messages.append({"role": "assistant", "content": item.pop("answer")})
    return item | {"messages": messages}


def with_criteria(item: dict) -> dict:
    texts = (f"Says what happened to part {n} of {item['id']}." for n in range(4))
    return item | {"rubrics": [{"text": t, "points": n} for n, t in enumerate(texts, 1)]}


@dataclass(frozen=True)
class Shape:
    change: Callable[[dict], dict] = dict
    rubric: str | None = None
    file: str = "items.jsonl"

    def write(self, folder: Path, count: int) -> None:
        """The items, and a judge.yaml."""
        settings = "model: openai/gpt-4.1-mini\n"
        if self.rubric:
            (folder / "rubric.yaml").write_text(self.rubric)
            settings += "rubric: rubric.yaml\n"
        (folder / "judge.yaml").write_text(settings)
        with (folder / self.file).open("w", encoding="utf-8", newline="") as file:
            rows = self._rows(count)
            if self.file.endswith(".csv"):
                csv.writer(file).writerow(next(self._rows(1)))
                csv.writer(file).writerows(row.values() for row in rows)
            else:
                file.writelines(f"{orjson.dumps(row).decode()}\n" for row in rows)

    def _rows(self, count: int) -> Iterator[dict]:
        for n, item in enumerate(plain_items(count)):
            yield self.change(item | {"language": LANGUAGES[n % len(LANGUAGES)]})


SHAPES = {
    "plain": Shape(),
    "csv": Shape(file="items.csv"),
    "long": Shape(long_text),
    "non-ascii": Shape(not_ascii),
    "pairs": Shape(pair),
    "transcripts": Shape(transcript),
    "criteria": Shape(with_criteria, CRITERIA),
    "checks": Shape(rubric=CHECKS),
}
