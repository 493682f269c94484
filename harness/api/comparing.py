"""Load the sources, tell what differs between them, and compare each with the first."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from harness.api.aligning import aligned
from harness.api.sources import VerdictSource, load_source
from harness.comparison import judges, systems
from harness.comparison.contrasts import Comparison, ComparisonKind
from harness.comparison.deciding import decide_contrasts
from harness.comparison.kinds import judge_evidence, other_questions, pair_up, settle_kind
from harness.comparison.labels import Labels
from harness.comparison.matching import Matched, Side, keyed
from harness.comparison.slicing import Slicer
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
    by: str | Sequence[str] = (),
) -> Comparison:
    """Compare each later source with the first. No model is called.

    Sources with the same answers compare judges, by their agreement with the human labels.
    Sources with the same judge compare systems, by their pass rates and mean scores.

    Args:
        sources: Runs, their folders, tables' paths, DataFrames or dicts. The first is the baseline.
        kind: "judges" or "systems", for when the sources do not tell.
        sampled: How labelled items that the tool did not draw were chosen.
        scale: The lowest and the highest score, for tables of scores.
        pass_at: The lowest score that passes. Without it, scores are compared by their mean.
        mapping: The tables' own column for each field, such as `{"human": "label"}`.
        labels: A table of `id` and `human` to join to the first source.
        by: One or more columns whose values each get a difference. Columns with few values are
            looked through in any case.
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
    pairs = [pair_up(sides[0], side, kind) for side in sides[1:]]
    taken, reason = settle_kind(pairs, kind)
    notes += [f"{side.name}: {note}" for side in sides for note in side.verdicts.notes]
    slicer = Slicer([by] if isinstance(by, str) else by or (), len(pairs))
    if taken == "judges":
        return _judges(sides, pairs, reason, notes, sampled, slicer)
    notes += [note for pair in pairs for note in other_questions(pair)]
    if kind is None and not all(map(judge_evidence, pairs)):
        notes.append("The sources do not say which judge graded them. It must be the same one.")
    return _systems(sides, pairs, reason, notes, sampled, slicer)


def _judges(
    sides: list[Side],
    pairs: list[Matched],
    reason: str,
    notes: list[str],
    sampled: Sampled | None,
    slicer: Slicer,
) -> Comparison:
    labels = Labels.pooled(sides, sampled)
    decided = zip(
        decide_contrasts([judges.study_judges(pair, labels, slicer) for pair in pairs]),
        pairs,
        strict=True,
    )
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
    sides: list[Side],
    pairs: list[Matched],
    reason: str,
    notes: list[str],
    sampled: Sampled | None,
    slicer: Slicer,
) -> Comparison:
    old, *others = (systems.System.of(side, sampled) for side in sides)
    studies = [
        systems.study_systems(pair, old, new, slicer)
        for pair, new in zip(pairs, others, strict=True)
    ]
    rate: Literal["win rate", "pass rate"] = "win rate" if old.card.kind == "pair" else "pass rate"
    return Comparison(
        kind="systems",
        reason=reason,
        measure=rate if old.evidence.target.has_outcomes else "mean score",
        baseline=sides[0].name,
        comparisons=decide_contrasts(studies),
        versions=[system.version() for system in (old, *others)],
        notes=notes,
    )
