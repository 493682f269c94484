"""What every client is given: the server's address, the model, the items and the rubric."""

import json
import sys
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict, create_model

URL, MODEL = sys.argv[1:3]
IN_FLIGHT = 64
ITEMS = [json.loads(line) for line in Path("items.jsonl").read_text().splitlines()]

_RUBRIC = yaml.safe_load((Path(__file__).parents[2] / "rubrics" / "retrieval.yaml").read_text())
QUESTIONS = {question["id"]: question["text"] for question in _RUBRIC["questions"]}
INSTRUCTIONS = "Grade the answer. For each question give a reason, then a verdict.\n" + "\n".join(
    f"- {name}: {text}" for name, text in QUESTIONS.items()
)


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str
    verdict: Literal["yes", "no"]


Verdicts = create_model(
    "Verdicts", __config__=ConfigDict(extra="forbid"), **dict.fromkeys(QUESTIONS, (Answer, ...))
)


def background(item: dict) -> str:
    return f"Question: {item['question']}\nRecords: {item['context']}"


def prompt(item: dict) -> str:
    return f"{INSTRUCTIONS}\n\n{background(item)}\nAnswer: {item['answer']}"


def passes(verdicts: dict) -> bool:
    return all(verdicts[name]["verdict"] == "yes" for name in QUESTIONS)


def check(passed: int) -> None:
    """The server passes everything, so anything less means that items were lost."""
    if passed != len(ITEMS):
        raise SystemExit(f"Only {passed} of {len(ITEMS)} items were graded.")
