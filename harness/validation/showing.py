"""Records in words and table cells."""

from collections.abc import Sequence

from harness.render.text import MISSING, Cell, count, measured
from harness.runs.manifest import JudgeRecord
from harness.validation.records import Record


def judge_title(judge: JudgeRecord) -> str:
    return (
        f"{_models(judge)}, prompt {judge.prompt_version}, "
        f"{judge.rubric_name} {judge.rubric_version} ({judge.fingerprint[:8]})"
    )


def _models(judge: JudgeRecord) -> str:
    return f"{judge.first.model}, then {judge.model}" if judge.first else judge.model


def seen_caution(seen: int) -> str:
    return (
        f"The judge's prompt, rubric or examples hold {count(seen, 'item')} of the labelled set. "
        "These figures leave such items out, which may flatter the judge, so a rate or a gate on "
        "this record allows for any verdict on them."
    )


def record_rows(records: Sequence[Record]) -> list[list[Cell]]:
    """One column for each record."""
    has_cascade = any(record.cascade for record in records)
    columns: list[dict[str, Cell]] = [
        {
            "Date": f"{record.at:%Y-%m-%d}",
            "Model": _models(record.judge),
            "Reported as": ", ".join(record.reported_models),
            **({"First judge": _first_judge(record)} if has_cascade else {}),
            "Prompt": record.judge.prompt_version,
            "Rubric": f"{record.judge.rubric_name} {record.judge.rubric_version}",
            "Test labels": str(record.labels),
            "Agreement": measured(record.agreement),
            "Kappa": measured(record.kappa, "number"),
            "TPR": measured(record.tpr),
            "TNR": measured(record.tnr),
            "False passes": _count(record.false_passes),
            "False fails": _count(record.false_fails),
            "Biases found": ", ".join(_biases(record)) or "none",
        }
        for record in records
    ]
    return [[name, *(column[name] for column in columns)] for name in columns[0]]


def _first_judge(record: Record) -> str:
    if not (cascade := record.cascade):
        return MISSING
    if not cascade.decided_by:
        return f"decided nothing, so the figures are of {record.judge.model} alone"
    return f"decided {1 - cascade.escalated:.0%}, reported as {', '.join(cascade.decided_by)}"


def _biases(record: Record) -> list[str]:
    findings = {name.removesuffix("_bias"): finding for name, finding in record.bias.items()}
    findings |= {experiment.name: experiment.finding for experiment in record.experiments}
    return [name.replace("_", " ") for name, finding in findings.items() if finding.biased]


def _count(number: int | None) -> str:
    return MISSING if number is None else str(number)
