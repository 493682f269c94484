"""Give several sources names that differ, and one scale."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.api.sources import VerdictSource
from harness.calibration import Sample
from harness.errors import InputError
from harness.verdicts.table import Verdicts


def aligned(loaded: Sequence[Verdicts], sources: Sequence[VerdictSource]) -> list[Verdicts]:
    """`loaded` holds the verdicts of each of `sources`."""
    return _on_one_scale(_named(loaded, sources))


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
