"""Load the sources, find the systems in them, and put those in order."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from harness.api.aligning import aligned
from harness.api.sources import VerdictSource, load_source
from harness.comparison.ranking.answers import rank_answers
from harness.comparison.ranking.entrants import (
    check_every_model_graded,
    check_one_judge,
    systems_in,
)
from harness.comparison.ranking.pairs import rank_pairs
from harness.comparison.ranking.standings import Ranking
from harness.errors import InputError
from harness.verdicts.table import Sampled


def rank(
    *sources: VerdictSource,
    sampled: Sampled | None = None,
    scale: tuple[int, int] | None = None,
    pass_at: float | None = None,
    mapping: Mapping[str, str] | None = None,
) -> Ranking:
    """Order several systems, and give each the range of ranks that the data allow.

    Args:
        sources: Runs, their folders, tables' paths, DataFrames or dicts. Each is one system,
            unless its `model` column names several. Pairs name theirs in `model_a` and `model_b`.
        sampled: How labelled items that the tool did not draw were chosen: "random" or
            "by-verdict".
        scale: The lowest and the highest score, for tables of scores.
        pass_at: The lowest score that passes. Without it, scores are ranked by their mean.
        mapping: The tables' own column for each field, such as `{"model": "system"}`.
    """
    if not sources:
        raise InputError("Give the sources to rank, or one with a model column.")
    load = partial(
        load_source,
        mapping=mapping,
        scale=scale,
        pass_at=pass_at,
        sampled=sampled,
        has_samples=True,
    )
    loaded = aligned([load(source) for source in sources], sources)
    check_one_judge(loaded)
    for source in loaded:
        check_every_model_graded(source)
    if loaded[0].kind == "pair":
        ranking = rank_pairs(loaded, sampled)
    else:
        ranking = rank_answers(systems_in(loaded), sampled)
    drifted = [
        f"For {source.name}, {source.validation.what_happened}. Validate it again before you "
        "trust its opinion."
        for source in loaded
        if source.validation.status == "drifted"
    ]
    notes = [f"{source.name}: {note}" for source in loaded for note in source.notes]
    return replace(ranking, warnings=ranking.warnings + drifted[:1], notes=ranking.notes + notes)
