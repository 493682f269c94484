"""Verdicts as other judges give them: undecided, with partial credit, or named by position."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from harness.errors import InputError
from harness.inputs.columns import is_verdict
from harness.inputs.importers import PARTIAL_CREDIT
from harness.inputs.problems import listed
from harness.inputs.values import SPELLINGS, as_word
from harness.stats.arrays import Floats
from harness.stats.significance import BEYOND_CHANCE, fisher_test
from harness.verdicts.cells import Cells, Coded
from harness.verdicts.rules import A_WINS, B_WINS

BY_POSITION = "judge_ba_by_position"
"""Stands for `judge_ba` where A is the answer that was shown first, which there is answer b."""

_UNDECIDED = re.compile(
    r"unknown|unsure|uncertain|unclear|undecided|inconclusive|abstain(ed)?|skip(ped)?|error"
    r"|timeout|(not_|un)parse?able"
)


def blank_undecided(columns: dict[str, Cells]) -> Iterator[str]:
    """Make a judge's UNKNOWN or ERROR no verdict, and yield a note on it."""
    found: dict[str, None] = {}
    for name, cells in columns.items():
        if name.startswith("judge") and is_verdict(name):
            column = Coded.of(cells)
            words = {
                code: value
                for code, value in enumerate(column.distinct)
                if isinstance(value, str) and _UNDECIDED.fullmatch(as_word(value))
            }
            if words:
                columns[name] = np.where(np.isin(column.codes, list(words)), np.nan, cells)
                found |= dict.fromkeys(words.values())
    if found:
        yield f"Where the judge said {listed(found)}, the item has no verdict."


def partial_credit_note(columns: Mapping[str, Cells]) -> Iterator[str]:
    if not (count := np.count_nonzero(columns["status"] == PARTIAL_CREDIT)):
        return
    credits = [cell for cell in columns.get("judge", ()) if isinstance(cell, int | float)]
    rate = f" ({np.mean(credits):.0%} at half credit)" if credits else ""
    yield (
        f"{count:,} of the items have partial credit{rate}, which is neither a pass nor a fail, "
        "so they have no verdict. To pass them add --map status= --pass-at 0.5, and to fail them "
        "--map status= --pass-at 1."
    )


def name_by_answer(table: str, columns: dict[str, Cells]) -> None:
    """Turn each BY_POSITION column into the `judge_ba` that it stands for."""
    for name in [name for name in columns if name.partition(".")[0] == BY_POSITION]:
        target = name.replace(BY_POSITION, "judge_ba", 1)
        if target in columns:
            raise InputError(f"{table} has both {target} and {name}. Remove one.")
        column = Coded.of(columns.pop(name))
        columns[target] = np.array([*map(_other_answer, column.distinct), None])[column.codes]


def _other_answer(verdict: object) -> object:
    """A tie, a blank and a faulty cell stay as they are."""
    winner = SPELLINGS["pair"].get(as_word(verdict))
    return "b" if winner == A_WINS else "a" if winner == B_WINS else verdict


def by_position_hint(numbers: Mapping[str, Floats]) -> Iterator[str]:
    """A judge that favours a position flips one way. Only the naming makes the orders opposites."""
    for name, ba in numbers.items():
        ab = numbers.get(name.replace("judge_ba", "judge_ab", 1))
        if not name.startswith("judge_ba") or ab is None:
            continue
        after_a = (int(np.sum(ba[ab == A_WINS] == B_WINS)), int(np.sum(ab == A_WINS)))
        after_b = (int(np.sum(ba[ab == B_WINS] == B_WINS)), int(np.sum(ab == B_WINS)))
        is_opposed = after_a[0] * after_b[1] > after_b[0] * after_a[1]
        if is_opposed and fisher_test(*after_a, *after_b) < BEYOND_CHANCE:
            yield (
                f"{name} looks named by position, as it tends to say the opposite of the other "
                "order. If its A is the answer that was shown first, these figures are wrong: "
                f"add --map {name.replace('judge_ba', BY_POSITION, 1)}={name}."
            )
