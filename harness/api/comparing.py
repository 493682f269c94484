"""Load the sources, tell what differs between them, and compare each with the first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from harness.api.sources import VerdictSource, load_source
from harness.calibration import Sample
from harness.comparison import judges, systems
from harness.comparison.contrasts import Comparison, ComparisonKind
from harness.comparison.deciding import decide
from harness.comparison.kinds import judge_evidence, other_questions, settle_kind
from harness.comparison.labels import Labels
from harness.comparison.matching import Matched, Side, keyed
from harness.comparison.versions import version_of
from harness.errors import InputError
from harness.inputs.tables import Source
from harness.verdicts.table import Sampled, Verdicts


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
    sides, notes = keyed(_on_one_scale(_named(loaded, sources)))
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


def _named(loaded: Sequence[Verdicts], sources: Sequence[VerdictSource]) -> list[Verdicts]:
    """Names that tell the sources apart: their own, else their paths, else numbered ones."""
    names = [
        Path(source).stem if isinstance(source, str | Path) and not each.folder else each.name
        for each, source in zip(loaded, sources, strict=True)
    ]
    if len(set(names)) < len(names):
        names = [
            str(source if isinstance(source, str | Path) else each.folder or each.name)
            for each, source in zip(loaded, sources, strict=True)
        ]
    if len(set(names)) < len(names):
        names = [f"{name} {place}" for place, name in enumerate(names, 1)]
    return [replace(each, name=name) for each, name in zip(loaded, names, strict=True)]


def _on_one_scale(sources: list[Verdicts]) -> list[Verdicts]:
    """Scores on different scales meet as passes and fails."""
    for source in sources:
        if np.isnan(source.frame["judge"]).all():
            raise InputError(f"{source.name} has no verdicts, so there is nothing to compare.")
        if source.kind != sources[0].kind:
            raise InputError(
                f"Of {sources[0].name} and {source.name}, one holds pairs and the other single "
                "answers. Compare sources of one kind."
            )
    if len({(source.scale, source.pass_at) for source in sources}) == 1:
        return sources
    converted = []
    for source in sources:
        sample = Sample.whole(source)
        if not sample.has_outcomes:
            raise InputError(
                f"{source.name} is scored on another scale than the other sources. Give one scale "
                "with --scale, or the lowest score that passes with --pass-at."
            )
        frame = source.frame.assign(
            judge=sample.outcomes(sample.judge), human=sample.outcomes(sample.human)
        )
        converted.append(replace(source, frame=frame, scale=None, pass_at=None))
    return converted
