"""Fuzzes the reply parser: no crash, no hang, and no verdict that the reply did not give.

pip install atheris
python benchmarks/fuzz_replies.py -max_total_time=600 -timeout=2
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import atheris

from harness.grading import parsing

ALLOWED = {"grounded": ["yes", "no"], "complete": ["yes", "no"]}
SPELLINGS = {"yes": "(yes|true)", "no": "(no|false)"}
SEEDS = Path(__file__).parents[1] / "tests/data/replies.jsonl"


def unescaped(text):
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    return re.sub(r"\\[nrtf]", " ", text).casefold()


def check(data):
    content = data.decode(errors="replace")
    try:
        verdicts, reasons = parsing.parse_reply(content, ALLOWED, cut_off=len(data) % 7 == 0)
    except parsing.Unreadable:
        return
    assert verdicts.keys() == reasons.keys() == ALLOWED.keys()
    for name, verdict in verdicts.items():
        given = rf'"\s*{name}\s*"\s*:\s*\{{.*"\s*verdict\s*"\s*:\s*"?\s*{SPELLINGS[verdict]}'
        assert re.search(given, unescaped(content), re.S), (name, verdict)
    # The same reply, found in the graded text, is a quotation.
    try:
        parsing.parse_reply(content, ALLOWED, shown=content)
    except parsing.Unreadable:
        return
    raise AssertionError("a quoted verdict was taken for the judge's")


if __name__ == "__main__":
    for function in vars(parsing).values():
        if getattr(function, "__module__", None) == parsing.__name__ and hasattr(
            function, "__code__"
        ):
            atheris.instrument_func(function)
    with tempfile.TemporaryDirectory() as corpus:
        for case in map(json.loads, SEEDS.read_text("utf-8").splitlines()):
            Path(corpus, case["name"]).write_text(case["content"] or "", "utf-8")
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
