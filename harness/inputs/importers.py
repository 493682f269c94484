"""Results of promptfoo, inspect-ai and deepeval as rows.

These tools count some errors as failures. Here such an item has no verdict, and `status` says why.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from harness.inputs import promptfoo
from harness.inputs.columns import canonical, is_about_grading, is_label, question_id
from harness.inputs.conversation import SYSTEM_KEYS, TOOL_KEYS
from harness.inputs.few_values import FewValues
from harness.inputs.images import IMAGE_COLUMNS
from harness.inputs.problems import listed
from harness.inputs.transcripts import TRANSCRIPT_COLUMNS, as_question
from harness.inputs.values import SPELLINGS, as_number, as_structure, as_text, as_word
from harness.storage.digest import digest

Json = dict[str, Any]

_PROMPTFOO_ERROR = 2
_LONGEST_NAME = 60
_SHOWN_TO_A_JUDGE = frozenset({*IMAGE_COLUMNS, *SYSTEM_KEYS, *TOOL_KEYS, *TRANSCRIPT_COLUMNS})
_INSPECT_GRADES = {"C": True, "I": False, "N": False, "P": 0.5}
PARTIAL_CREDIT = "partial credit"
"""The status of an item that inspect-ai graded P."""


@dataclass(frozen=True)
class _Check:
    """One assertion, scorer or metric on one item."""

    name: str
    verdict: Any
    reason: str | None
    error: str | None
    model: str | None
    is_partial: bool = False


@dataclass(frozen=True)
class _Result:
    id: str
    values: Json
    checks: list[_Check]
    verdict: bool | None = None
    """The tool's own overall verdict, where it has one."""
    error: str | None = None
    test: str | None = None
    """What tells a repeat of one test, where each repeat has an id of its own."""


def imported_rows(document: Any) -> list[Json] | None:
    """The rows of another tool's results, or None for any other document."""
    results = _at(document, "results", "results") or _at(document, "results") or document
    if isinstance(results, list) and results and is_promptfoo_result(results[0]):
        in_order = sorted(results, key=lambda r: (r.get("testIdx", 0), r.get("promptIdx", 0)))
        systems = _promptfoo_systems(in_order)
        return _rows([_promptfoo(each, at, systems[at]) for at, each in enumerate(in_order)])
    if not isinstance(document, dict):
        return None
    if _at(document, "eval", "task"):
        if document.get("status") != "success":
            logging.getLogger("harness").warning("The inspect-ai run did not finish every sample.")
        samples = [_inspect(each) for each in document.get("samples") or ()]
        model = next(filter(None, (each.values["model"] for each in samples)), None)
        for each in samples:  # one that failed early names no model
            each.values["model"] = each.values["model"] or model
        return _rows(_without_remarks(samples))
    run = document.get("testRunData", document)
    lists = [run.get(key) or [] for key in ("testCases", "conversationalTestCases", "test_results")]
    cases = [_snake_case(case) for cases in lists for case in cases if isinstance(case, dict)]
    if any("metrics_data" in case for case in cases):
        return _rows([_deepeval(case, index) for index, case in enumerate(cases)])
    return None


def is_promptfoo_result(row: Any) -> bool:
    marks = ("gradingResult", "failureReason", "testIdx")
    return isinstance(row, dict) and "success" in row and any(mark in row for mark in marks)


def _rows(results: list[_Result]) -> list[Json]:
    several_checks = any(len(result.checks) > 1 for result in results)
    tests = [result.test or result.id for result in results]
    repeated = len(set(tests)) < len(tests)
    groups: dict[str, str] = {}
    ids: Counter[str] = Counter()
    kinds = _fields_with_few_values(results)
    rows = []
    for result, test in zip(results, tests, strict=True):
        checks = result.checks
        error = result.error or next(filter(None, (check.error for check in checks)), None)
        status = f"error: {as_text(error)[:200]}" if error else "graded" if checks else "not graded"
        is_graded = status == "graded"
        if is_graded and any(check.is_partial for check in checks):
            status = PARTIAL_CREDIT
        row = {"id": _numbered(result.id, ids, "#"), **result.values, "status": status}
        fields = result.values["metadata"] or {}
        row = row | {name: fields.get(name) for name in kinds} | row
        if repeated:
            row.setdefault("group", groups.setdefault(test, result.id))
        row["judge_model"] = ", ".join(sorted({c.model for c in checks if c.model})) or None
        verdict = result.verdict
        if several_checks:
            names: Counter[str] = Counter()
            for check in checks:
                name = _numbered(question_id(check.name.casefold()).strip("_"), names, "_")
                row[f"judge.{name}"] = check.verdict if is_graded else None
                row[f"reason.{name}"] = check.reason
        elif checks:
            verdict = checks[0].verdict if verdict is None else verdict
            row["reason"] = checks[0].reason
        rows.append(row | {"judge": verdict if is_graded else None})
    return rows


def _fields_with_few_values(results: list[_Result]) -> list[str]:
    """The tests' own fields that can be slices, and as columns change nothing that is graded."""
    found = FewValues()
    for result in results:
        found.see(result.values["metadata"] or {})
    return [
        name
        for name, values in found.by_column().items()
        if values and name.isidentifier() and name not in _SHOWN_TO_A_JUDGE
        if not canonical(name) and not is_about_grading(name)
    ]


def _promptfoo_systems(results: list[Json]) -> list[str | None]:
    """Each column of promptfoo's grid is a system: a provider with one of its prompts."""
    places = []
    labels: dict[str, dict[Any, str]] = {}
    for result in results:
        provider = as_text(_at(result, "provider", "label") or _at(result, "provider", "id"))
        label = as_text(_at(result, "prompt", "label"))
        column = result.get("promptIdx", label)
        labels.setdefault(provider, {}).setdefault(column, label)
        places.append((provider, column))
    names = {}
    for provider, prompts in labels.items():
        # A prompt that was given no label has its whole text as one.
        short = {label for label in prompts.values() if 0 < len(label) <= _LONGEST_NAME}
        for number, (column, label) in enumerate(prompts.items(), start=1):
            prompt = " ".join(label.split()) if len(short) == len(prompts) else f"prompt {number}"
            name = f"{provider} ({prompt})".strip() if len(prompts) > 1 else provider
            names[provider, column] = name or None
    return [names[place] for place in places]


def _promptfoo(result: Json, index: int, system: str | None) -> _Result:
    grading = result.get("gradingResult") or {}
    given = (_at(result, "testCase", "metadata") or {}) | (result.get("vars") or {})
    values = _carried(given) | {
        "question": as_structure(_at(result, "prompt", "raw")),
        "answer": _at(result, "response", "output"),
        "model": system,
    }
    checks, verdict = [], result["success"]
    parts = grading.get("componentResults") or [grading]
    for part in parts:
        assertion, reason = part.get("assertion") or {}, as_text(part.get("reason"))
        grader = assertion.get("provider") or _at(result, "testCase", "options", "provider")
        if promptfoo.is_rating(part):
            values["human"] = part["pass"]
            verdict = promptfoo.verdict_before_rating(parts, _at(result, "testCase", "threshold"))
        elif part and reason != "No assertions" and not part.get("componentResults"):
            name = assertion.get("metric") or assertion.get("type") or "assertion"
            model = grader if isinstance(grader, str) else _at(grader, "id")
            error = (reason or "the grader failed") if promptfoo.grader_failed(part) else None
            checks.append(_Check(name, part["pass"], reason, error, model))
    # `error` is also set when an assertion merely fails.
    errored = result.get("failureReason") == _PROMPTFOO_ERROR or not grading
    key = given.get("id", f"test-{result.get('testIdx', index) + 1}")
    error = (result.get("error") or "no result") if errored else None
    test = digest(result["vars"]) if result.get("vars") else None
    return _Result(as_text(key), values, checks, verdict, error, test)


def _inspect(sample: Json) -> _Result:
    choices = _at(sample, "output", "choices")
    turn = {"role": "user", "content": choices[0]["message"]["content"]} if choices else None
    values = _carried(sample.get("metadata") or {}) | {
        "question": sample["input"],
        "reference": sample.get("target"),
        "answer": _at(sample, "output", "completion") or (turn and as_question([turn])),
        "model": _at(sample, "output", "model"),
    }
    checks = []
    for scorer, score in (sample.get("scores") or {}).items():
        value, reason = score.get("value"), score.get("explanation")
        model = _at((_at(score, "metadata", "grading") or [None])[-1], "model")
        failed = score.get("reason") in ("grader_failed", "scoring_failed", "excluded")
        failed = failed or as_text(reason).startswith("Grade not found")
        for name, grade in (value if isinstance(value, dict) else {scorer: value}).items():
            error = (reason or "no score") if failed or grade is None else None
            verdict = _INSPECT_GRADES.get(as_text(grade), grade)
            checks.append(_Check(name, verdict, reason, error, model, is_partial=grade == "P"))
    return _Result(as_text(sample["id"]), values, checks, error=_at(sample, "error", "message"))


def _without_remarks(results: list[_Result]) -> list[_Result]:
    """A score may hold a remark beside its grades: a key whose values are mostly other text."""
    leads: Counter[str] = Counter()
    for check in (check for result in results for check in result.checks):
        if check.verdict is not None:
            leads[check.name] += 1 if _is_grade(check.verdict) else -1
    remarks = {name for name, lead in leads.items() if lead <= 0}
    if not remarks or len(remarks) == len(leads):
        return results
    logging.getLogger("harness").warning("Left out, as it holds no grades: %s.", listed(remarks))
    return [replace(r, checks=[c for c in r.checks if c.name not in remarks]) for r in results]


def _is_grade(value: Any) -> bool:
    return as_word(value) in SPELLINGS["single"] or as_number(value) is not None


def _deepeval(case: Json, index: int) -> _Result:
    values = _carried(case.get("metadata") or case.get("additional_metadata") or {}) | {
        "question": case.get("input"),
        "context": case.get("retrieval_context") or case.get("context"),
        "reference": case.get("expected_output"),
        "answer": case.get("actual_output"),
    }
    if case.get("turns"):
        values["messages"] = case["turns"]
    checks = []
    for metric in map(_snake_case, case.get("metrics_data") or ()):
        error = metric.get("error") or ("no score" if metric.get("score") is None else None)
        name, model = metric["name"].removesuffix(" [GEval]"), metric.get("evaluation_model")
        checks.append(_Check(name, metric.get("success"), metric.get("reason"), error, model))
    return _Result(case.get("name") or f"test_case_{index}", values, checks, case.get("success"))


def _carried(metadata: Mapping[str, Any]) -> Json:
    """Labels and the like from a test's own fields. --map reaches the rest, under `metadata`."""
    named: Iterable[tuple[str, Any]] = ((canonical(k) or "", v) for k, v in metadata.items())
    wanted = ("group", "split", "context", "reference")
    return {k: v for k, v in named if k in wanted or is_label(k)} | {"metadata": metadata or None}


def _numbered(name: str, seen: Counter[str], mark: str) -> str:
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}{mark}{seen[name]}"


def _snake_case(fields: Json) -> Json:
    return {re.sub("(?=[A-Z])", "_", key).lower(): value for key, value in fields.items()}


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
