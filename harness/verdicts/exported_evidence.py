"""What an export carries in its `draw_evidence` column, so that it is gated as its run is."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from harness.inputs.columns import IN_PROMPT, is_label
from harness.inputs.few_values import Unreached
from harness.inputs.shared_ids import MODELS
from harness.storage.digest import digest
from harness.verdicts.counted_sample import CountedSample
from harness.verdicts.findings import CascadeSummary
from harness.verdicts.table import Verdicts

EVIDENCE = "draw_evidence"
RECORD_COLUMNS = ("judge", "human", "label_weight", "group", "split")
CountedRow = tuple[int, float | None, float | None, float | None, int | None, str | None]


class ExportedRecord(BaseModel):
    name: str
    detail: str | None
    rows: list[CountedRow]
    """Each distinct row of RECORD_COLUMNS, after the number of times that it occurs."""
    seen_rows: list[CountedRow] = []
    """The same for the items that are in the judge's prompt."""
    cascade: CascadeSummary | None = None

    def frame(self) -> pd.DataFrame:
        rows = [row for times, *row in (*self.rows, *self.seen_rows) for _ in range(times)]
        frame = pd.DataFrame(rows, columns=list(RECORD_COLUMNS), dtype=object)
        frame = frame.astype(dict.fromkeys(RECORD_COLUMNS[:3], float))
        if self.seen_rows:
            frame[IN_PROMPT] = 1.0 * (frame.index >= sum(times for times, *_ in self.rows))
        return frame.assign(id=[f"row-{number + 1}" for number in range(len(frame))])


class ExportedEvidence(BaseModel):
    checksum: str
    """Of the rows' verdicts and drawn labels. The samples hold only while those are unchanged."""
    labels: str
    """Of every label, which tells an export that nobody has written in."""
    columns: list[str]
    samples: list[CountedSample]
    record: ExportedRecord | None
    unreached: Unreached = {}
    population: int | None = None
    dropped: float = 0.0
    cascade: CascadeSummary | None = None

    @classmethod
    def of(cls, verdicts: Verdicts, columns: list[str]) -> Self:
        record = None
        if verdicts.calibration:
            frame = verdicts.calibration.frame.reindex(columns=RECORD_COLUMNS)
            shared = frame["group"].notna() & frame["group"].duplicated(keep=False)
            frame["group"] = pd.Series(pd.factorize(frame["group"])[0]).where(shared)
            seen = verdicts.calibration.frame.reindex(columns=[IN_PROMPT])[IN_PROMPT] > 0
            record = ExportedRecord(
                name=verdicts.calibration.name,
                detail=verdicts.validation.detail,
                rows=_counted(frame[~seen]),
                seen_rows=_counted(frame[seen]),
                cascade=verdicts.calibration.cascade,
            )
        return cls(
            checksum=drawn_checksum(verdicts.frame),
            labels=label_checksum(verdicts.frame),
            columns=columns,
            samples=list(verdicts.samples),
            record=record,
            unreached=verdicts.unreached,
            population=verdicts.population,
            dropped=verdicts.dropped,
            cascade=verdicts.cascade,
        )


def _counted(frame: pd.DataFrame) -> list[CountedRow]:
    counted = frame.value_counts(dropna=False, sort=False).reset_index().astype(object)
    counted = counted.where(counted.notna(), None)[["count", *RECORD_COLUMNS]]
    return list(counted.itertuples(index=False, name=None))


def unrecorded_values(frame: pd.DataFrame) -> Unreached:
    """An export without its evidence may be of a sample, which may have missed any slice.

    One that shows a single model is taken for that model's, as the first release took it.
    """
    several = (name for name in frame if name not in MODELS or frame[name].nunique() > 1)
    return dict.fromkeys(map(str, several))


def drawn_checksum(frame: pd.DataFrame) -> str:
    drawn = frame[frame["label_weight"] > 0] if "label_weight" in frame else frame[:0]
    judged = (name for name in map(str, frame.columns) if name.partition(".")[0] == "judge")
    counts = (frame[name].astype(float).value_counts().sort_index() for name in judged)
    verdicts = sorted(list(each.items()) for each in counts if len(each))
    return digest([len(frame), verdicts, label_checksum(drawn), len(drawn)])[:12]


def label_checksum(frame: pd.DataFrame) -> str:
    """The same for any order of the rows."""
    names = [name for name in map(str, frame.columns) if is_label(name)]
    names = sorted(name for name in names if frame[name].notna().any())
    labelled = frame.loc[frame[names].notna().any(axis=1), ["judge", *names]]
    cells = np.nan_to_num(labelled.to_numpy(dtype=float), nan=-1)
    return digest([names, sorted(cells.tolist())])[:12]
