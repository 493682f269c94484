"""The systems that some sources hold, and which of their rows answer the same question."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.calibration.slices import MODEL_COLUMNS, NOT_KNOWN, spelled_alike, values_of_file
from harness.comparison.kinds import LEAST_SHARED
from harness.comparison.matching import some
from harness.comparison.ranking.standings import Standing
from harness.errors import InputError
from harness.inputs.few_values import slice_key
from harness.stats.arrays import Codes, Floats
from harness.verdicts.table import COPY_OF, Verdicts

UNNAMED = "(no model)"


def systems_in(sources: Sequence[Verdicts]) -> list[Verdicts]:
    """A source is one system, unless its `model` column names several."""
    systems = []
    for source in sources:
        frame = source.frame
        if "model" not in frame or (models := spelled_alike(frame["model"])).nunique() < 2:
            systems.append(source)
            continue
        prefix = f"{source.name}: " if len(sources) > 1 else ""
        for model, rows in frame.groupby(models.fillna(UNNAMED), sort=False):
            # The draw's counts are of the whole source, so the rows' own weights take over.
            name = f"{prefix}{model}"
            systems.append(
                replace(
                    source,
                    name=name,
                    frame=rows.reset_index(drop=True),
                    samples=(),
                    part_of=source.samples,
                )
            )
    if len(systems) < 2:
        raise InputError(
            f"{sources[0].name} holds one system. Give several sources, or one whose model column "
            "names several. If that column has another name, add --map model=COLUMN."
        )
    for system in systems:
        if system.frame["judge"].isna().all():
            raise InputError(f"{system.name} has no verdicts, so it cannot be ranked.")
    return systems


def check_every_model_graded(source: Verdicts) -> None:
    """A model that --sample or a stopped run did not reach could be the best of them."""
    graded = set()
    in_file: dict[str, str] = {}
    for column in MODEL_COLUMNS[source.kind]:
        codes, values = values_of_file(source, column)
        graded |= {slice_key(values[code] or "") for code in np.unique(codes)}
        in_file |= {slice_key(value): value for value in values if value}
    lacking = [name for key, name in in_file.items() if key not in graded]
    # A source that shows one model, and kept no note of others, was given as that one system.
    if lacking and (lacking != [NOT_KNOWN] or len(graded) > 1):
        what = f"has no verdicts for {some(lacking)}"
        if lacking == [NOT_KNOWN]:
            what = "does not record whether every model of its file was graded"
        raise InputError(
            f"{source.name} {what}, so the models cannot be ranked. Repeat the `judge run` command "
            "with a larger --sample or none, and make any export again. No verdict is paid for "
            "twice."
        )


def check_one_judge(sources: Sequence[Verdicts]) -> None:
    """An order among systems that different judges graded could come from the judges."""
    marks: dict[str, list[str | None]] = {
        "models": [(source.judge_model or "").casefold() for source in sources],
        "prompts or rubrics": [source.fingerprint for source in sources],
    }
    for what, judges in marks.items():
        graded = {judge: each.name for judge, each in zip(judges, sources, strict=True) if judge}
        if len(graded) > 1:
            raise InputError(
                f"The judges of {some(list(graded.values()))} differ in their {what}, so an order "
                "could come from the judges. Grade every system with one judge."
            )


def question_codes(systems: Sequence[Verdicts]) -> list[Codes]:
    """One code for the rows of each group, or else of each question, or else of each id."""
    has_questions = all(_is_full(system.frame, "question") for system in systems)
    keys = []
    for system in systems:
        frame = system.frame
        key = frame["question" if has_questions else "id"].astype(str)
        if "group" in frame and frame["group"].nunique() > 1:
            key = frame["group"].astype(object).fillna(key)
        keys.append(key.groupby(frame[COPY_OF]).transform("first") if COPY_OF in frame else key)
    codes = pd.factorize(pd.concat(keys))[0]
    return np.split(codes, np.cumsum([len(key) for key in keys])[:-1])


def shares_left_out(systems: Sequence[Verdicts], questions: Sequence[Codes]) -> Floats:
    """For each system, the share that it lacks of its questions and those that most others have.

    It is 0 where it has other questions altogether, or the tool chose its rows at random.
    """
    asked = [np.unique(codes) for codes in questions]
    answered_by = np.bincount(np.concatenate(asked))
    usual = np.flatnonzero(2 * answered_by > len(systems) - 1)
    shares = np.zeros(len(systems))
    for place, (system, own) in enumerate(zip(systems, asked, strict=True)):
        is_whole = not system.population and not system.pending
        if is_whole and (answered_by[own] > 1).mean() >= LEAST_SHARED:
            shares[place] = 1 - len(own) / len(np.union1d(own, usual))
    return shares


def opinion_warning(standings: Sequence[Standing]) -> Iterator[str]:
    if not standings[0].corrected:
        yield (
            "No figure is corrected by human labels, so this order is the judge's opinion alone. "
            "To check it, label a random sample of each system."
        )


def _is_full(frame: pd.DataFrame, column: str) -> bool:
    return column in frame and bool(frame[column].notna().all()) and frame[column].nunique() > 1
