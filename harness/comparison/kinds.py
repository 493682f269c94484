"""Tell from the sources whether their judges or their answers differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.comparison.contrasts import ComparisonKind
from harness.comparison.differences import row_texts
from harness.comparison.matching import Matched, Side, some, spaced
from harness.errors import InputError
from harness.inputs.unseen_checks import seen_part
from harness.inputs.values import is_same_version
from harness.render.text import count
from harness.stats.arrays import Mask

QUESTIONS_CHECKED = 200
LEAST_SHARED = 0.2
"""With less of the smaller source in common, pairing would throw away more than it gains."""


@dataclass(frozen=True)
class Clue:
    differs: bool
    reason: str
    firm: bool = False
    """Weak evidence, such as a word count, gives way to --kind."""


def settle_kind(
    pairs: Sequence[Matched], stated: ComparisonKind | None
) -> tuple[ComparisonKind, str]:
    """The kind of comparison, and the reason for taking it."""
    found = [_kind(pair, stated) for pair in pairs]
    kinds = {kind: (pair, why) for pair, (kind, why) in zip(pairs, found, strict=True) if kind}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds['judges'][0].new.name} has another judge than the baseline, and "
            f"{kinds['systems'][0].new.name} has other answers. Compare them separately."
        )
    if not kinds:
        return "judges", found[0][1]
    kind, (_, why) = kinds.popitem()
    return kind, why if len(pairs) == 1 or len({why for _, why in found}) == 1 else _plural(kind)


def judge_evidence(pair: Matched) -> Clue | None:
    old, new = pair.old.verdicts, pair.new.verdicts
    if old.fingerprint and new.fingerprint:
        if old.fingerprint == new.fingerprint:
            return Clue(False, "the judge is the same", firm=True)
        changed = [
            part for part, text in old.definition.items() if new.definition.get(part) != text
        ]
        changed += ["model"] * (old.judge_model != new.judge_model)
        return Clue(True, f"the judges differ in {', '.join(changed) or 'fingerprint'}", True)
    evidence = None
    for what, before, after in (
        ("model", old.judge_model, new.judge_model),
        ("prompt", old.prompt_version, new.prompt_version),
    ):
        if before and after:
            if not is_same_version(before.casefold(), after.casefold()):
                reason = f"the judge's {what} differs ({before} and {after})"
                return Clue(True, reason, firm=what == "model")
            evidence = evidence or Clue(False, f"the judge's {what} is the same")
    return evidence


def pair_up(old: Side, new: Side, stated: ComparisonKind | None) -> Matched:
    """Item by item, unless two systems have answered other questions for the most part."""
    apart = Matched.apart(old, new)
    judge = judge_evidence(apart)
    if stated == "judges" or (judge and judge.differs and (judge.firm or not stated)):
        return Matched.of(old, new)
    shared = old.rows.index.isin(new.rows.index).sum()
    if shared < LEAST_SHARED * min(len(old.rows), len(new.rows)):
        return apart
    pair = Matched.of(old, new)
    return apart if _with_other_questions(pair)[1] > 0.5 else pair


def other_questions(pair: Matched) -> Iterator[str]:
    if not pair.paired:
        yield (
            f"{pair.old.name} and {pair.new.name} share few items or none, so they are compared "
            "unpaired. A difference may come from their questions as well as their answers."
        )
    elif ids := _with_other_questions(pair)[0]:
        yield (
            f"The same id has different questions in {pair.old.name} and {pair.new.name}, such as "
            f"{some(ids[:3])}."
        )


def _with_other_questions(pair: Matched) -> tuple[list[str], float]:
    """The ids whose questions differ, among a spread of the items, and their share of those."""
    rows = list(range(0, len(pair.old.rows), 1 + len(pair.old.rows) // QUESTIONS_CHECKED))
    old, new = (
        np.array([spaced(row.get("question")) for row in row_texts(side, rows)], dtype=object)
        for side in (pair.old, pair.new)
    )
    differs = (old != new) & (old != "") & (new != "")
    return list(pair.new.rows["id"].iloc[rows][differs]), float(differs.mean())


def _plural(kind: ComparisonKind) -> str:
    return f"the {'judges' if kind == 'judges' else 'answers'} differ from the baseline's"


def _kind(pair: Matched, stated: ComparisonKind | None) -> tuple[ComparisonKind | None, str]:
    """None when nothing differs, which fits either kind."""
    if not pair.paired:
        return "systems", "they hold other items"
    judge = judge_evidence(pair)
    answers = _answer_evidence(pair, is_seen_alone=bool(judge and judge.differs))
    names = f"{pair.old.name} and {pair.new.name}"
    both = judge and answers and judge.differs and answers.differs
    if judge and answers and both and (not stated or (judge.firm and answers.firm)):
        raise InputError(
            f"{names} differ in both ways: {judge.reason}, and {answers.reason}. A change could "
            "come from either. Grade both sets of answers with one judge, or one set with both "
            "judges."
        )
    if stated:
        against = answers if stated == "judges" else judge
        if against and against.differs and against.firm:
            raise InputError(f"{names} cannot be compared as {stated}: {against.reason}.")
        return stated, f"--kind {stated} was given"
    reasons = " and ".join(evidence.reason for evidence in (judge, answers) if evidence)
    if answers and answers.differs:
        return "systems", reasons
    if judge and judge.differs:
        return "judges", reasons
    if answers:
        return None if judge else "judges", reasons
    labels = pair.differing("human")
    if labels is not None and not labels.any():
        return "judges", "the human labels are the same"
    if judge:
        return "systems", reasons
    raise InputError(
        f"Nothing in {names} tells what differs between them. Add --kind judges if they hold "
        "the same answers, or --kind systems if one judge graded two sets of answers."
    )


def _answer_evidence(pair: Matched, *, is_seen_alone: bool) -> Clue | None:
    """Under two rubrics, a row may fail other checks without having changed."""

    def changed(what: str, rows: Mask, firm: bool) -> Clue:
        where = f"{count(int(rows.sum()), 'item')}, such as {some(pair.ids(rows)[:2])}"
        return Clue(True, f"the {what} differ on {where}", firm)

    content, answers = pair.differing("content"), _differing(pair, "answer")
    if content is not None and is_seen_alone:
        old, new = (side.words("content")[content].map(seen_part) for side in (pair.old, pair.new))
        content[np.flatnonzero(content)] = old.to_numpy() != new.to_numpy()
    if content is not None and not content.any():
        return Clue(False, "the answers are the same", firm=True)
    if answers is not None and answers.any():
        return changed("answers", answers if content is None else content, True)
    # The hash also covers the question and the context, which a table may hold in another form.
    both_runs = all(side.verdicts.folder for side in (pair.old, pair.new))
    if content is not None and (answers is None or both_runs):
        return changed("graded texts", content, both_runs)
    if answers is not None:
        return Clue(False, "the answers are the same", firm=True)
    lengths = _differing(pair, "length")
    for what, rows in (
        ("answers' lengths", lengths),
        ("answers' models", _differing(pair, "model")),
    ):
        if rows is not None and rows.any():
            return changed(what, rows, False)
    return None if lengths is None else Clue(False, "the answers' lengths are the same")


def _differing(pair: Matched, column: str) -> Mask | None:
    found = [pair.differing(column + side) for side in ("", "_a", "_b")]
    known = [rows for rows in found if rows is not None]
    return np.asarray(np.any(known, axis=0)) if known else None
