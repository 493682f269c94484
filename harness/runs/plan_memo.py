"""A run remembers its plan, so that the same judge need not check the same file's rows again."""

import shutil
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from harness.grading.calls import CallMaker
from harness.inputs.functions import PythonFunction
from harness.inputs.items import reads_image_files
from harness.inputs.rubric import Rubric
from harness.runs.index import ITEMS
from harness.runs.plan import Plan, SeedFor
from harness.storage.memo import Memo, PartReader, Parts, file_hash

_AS_THEY_ARE = (
    "seed",
    "queue",
    "calls",
    "source_keys",
    "source_digest",
    "items_digest",
    "selection",
    "left_out",
    "unreached",
    "dropped",
)


class PlanMemo:
    """Make it before the file is read.

    Args:
        source: The file, or None where the plan depends on more than that and these arguments.
        mapping: Each --map NAME=COLUMN.
        sample: How many items to take.
        runs: The folders that may remember the plan.
    """

    def __init__(
        self,
        source: Path | None,
        mapping: Mapping[str, str] | None,
        sample: int | None,
        runs: Iterable[Path],
    ) -> None:
        mapping = mapping or {}
        # With images, the rows name other files, which may have changed.
        files = [source] if source and source.is_file() and not reads_image_files(mapping) else []
        self._memo = Memo("plan", files)
        self._reading = [source and source.name, list(mapping.items()), sample]
        self._runs = runs
        self._found_in: Path | None = None

    def recall(self, maker: CallMaker, seed_for: SeedFor, draft: Path) -> Plan | None:
        """The plan, with its items copied to `draft`."""
        settings = self._settings(maker)
        for folder in self._runs:
            plan = self._memo.recall(folder, settings, partial(_restored, maker, folder, draft))
            if plan and plan.seed == seed_for(plan.source_digest, plan.selection):
                self._found_in = folder
                return plan
        return None

    def keep(self, plan: Plan) -> None:
        """Once its items lie in the run's folder."""
        folder = plan.path.parent
        if folder != self._found_in and not _has_function(plan.maker.definition.rubric):
            self._memo.keep(folder, self._settings(plan.maker), _parts(plan))

    def _settings(self, maker: CallMaker) -> object:
        judge = maker.definition
        # The fingerprint passes over the order of keys and the space around a prompt.
        texts = judge.rubric.model_dump_json(), judge.prompt.text
        return [self._reading, judge.fingerprint, judge.hashed_endpoint, judge.mode, texts]


def _has_function(rubric: Rubric) -> bool:
    """It may consult anything, so it is asked each time."""
    conditions = (each for one in rubric.questions for each in (one.check, one.applies_if))
    return any(isinstance(each, PythonFunction) for each in conditions)


def _restored(maker: CallMaker, folder: Path, draft: Path, part: PartReader) -> Plan | None:
    shutil.copyfile(folder / ITEMS, draft)
    if file_hash(draft) != part("items"):
        return None
    ids = np.array(part("ids"), dtype=np.dtypes.StringDType())
    return Plan(maker, path=draft, ids=ids, **{name: part(name) for name in _AS_THEY_ARE})


def _parts(plan: Plan) -> Parts:
    yield "items", file_hash(plan.path)
    yield "ids", plan.ids.tolist()
    yield from ((name, getattr(plan, name)) for name in _AS_THEY_ARE)
