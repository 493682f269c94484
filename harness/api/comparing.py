"""Load the sources, tell what differs between them, and compare each with the first."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from harness.api.aligning import aligned
from harness.api.sources import VerdictSource, load_source
from harness.comparison import judges, systems
from harness.comparison.contrasts import Comparison, ComparisonKind
from harness.comparison.deciding import decide
from harness.comparison.kinds import judge_evidence, other_questions, settle_kind
from harness.comparison.labels import Labels
from harness.comparison.matching import Matched, Side, keyed
from harness.comparison.versions import version_of
from harness.errors import InputError
from harness.inputs.tables import Source
from harness.verdicts.table import Sampled


def compare(
    *sources: VerdictSource,
    kind: ComparisonKind | None = None,
    sampled: Sampled | None = None,
    scale: tuple[int, int] | None = None,
    pass_at: float | None = None,
    mapping: Mapping[str, str] | None = None,
    labels: Source | None = None,
) -> Comparison:
    """Compare each later source with the first, on the items that they share.

    Sources with the same answers compare judges, by their agreement with the human labels.
    Sources with the same judge compare systems, by their pass rates. `kind` settles which when
    the sources do not tell. `labels` is a table of `id` and `human` for the first source.
    """
    if len(sources) < 2:
        raise InputError("Give at least two sources to compare. The first is the baseline.")
    if kind not in (None, *get_args(ComparisonKind)):
        raise InputError(f"kind must be judges or systems, not {kind!r}.")
    loaded = [
        load_source(
            source,
            mapping=mapping,
            scale=scale,
            pass_at=pass_at,
            labels=None if at else labels,
            sampled=sampled,
        )
        for at, source in enumerate(sources)
    ]
    sides, notes = keyed(aligned(loaded, sources))
    pairs = [Matched.of(sides[0], side) for side in sides[1:]]
    taken, reason = settle_kind(pairs, kind)
    notes += [f"{side.name}: {note}" for side in sides for note in side.verdicts.notes]
    if taken == "judges":
        return _judges(sides, pairs, reason, notes, sampled)
    notes += [note for pair in pairs for note in other_questions(pair, allowed=kind is not None)]
    if kind is None and not all(map(judge_evidence, pairs)):
        notes.append("The sources do not say which judge graded them. It must be the same one.")
    return _systems(sides, pairs, reason, notes, sampled)


def _judges(
    sides: list[Side], pairs: list[Matched], reason: str, notes: list[str], sampled: Sampled | None
) -> Comparison:
    labels = Labels.pooled(sides, sampled)
    decided = zip(decide([judges.study(pair, labels) for pair in pairs]), pairs, strict=True)
    return Comparison(
        kind="judges",
        reason=reason,
        measure="agreement",
        baseline=sides[0].name,
        comparisons=[judges.with_changes(contrast, pair, labels) for contrast, pair in decided],
        versions=judges.versions(sides, labels),
        notes=notes + labels.notes,
    )


def _systems(
    sides: list[Side], pairs: list[Matched], reason: str, notes: list[str], sampled: Sampled | None
) -> Comparison:
    old, *others = (systems.System.of(side, sampled) for side in sides)
    studies = [
        systems.study(pair, old, new, len(pairs)) for pair, new in zip(pairs, others, strict=True)
    ]
    return Comparison(
        kind="systems",
        reason=reason,
        measure="win rate" if old.card.kind == "pair" else "pass rate",
        baseline=sides[0].name,
        comparisons=decide(studies),
        versions=[
            replace(version_of(system.card), corrected_rate=system.card.corrected_rate)
            for system in (old, *others)
        ],
        notes=notes,
    )
