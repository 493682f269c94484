"""Joins a run with all that is known about it: labels, probes and the judge's validation."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.findings import Validation
from harness.labels.joining import Joined
from harness.labels.store import LABELS
from harness.labels.weighting import weighted
from harness.probes.store import load_experiments
from harness.runs.run import Run
from harness.runs.table import row_texts
from harness.validation import changed_at, labelled_set, repeat
from harness.validation.records import VALIDATIONS
from harness.validation.review import review_passed
from harness.validation.status import Standing
from harness.verdicts import Sampled, Verdicts


def assemble(run: Run, *, with_record: bool = True, sampled: Sampled | None = None) -> Verdicts:
    """Without the record, the run stands on its own labels alone."""
    standing = Standing.of(run.manifest.judge, run.rubric)
    validation = standing.validation(run.folder.as_posix(), run.index.oldest_verdict)
    if validation.status == "current" and repeat.is_unconfirmed(run.folder):
        validation = Validation("stale", repeat.UNCONFIRMED)
    record = standing.record if with_record and validation.status == "current" else None
    verdicts = weighted(Joined(run), record.labels if record else 0, review_passed(run))
    verdicts = replace(
        _with_texts(verdicts, run),
        sampled=sampled or verdicts.sampled,
        notes=(*verdicts.notes, *_elsewhere(run)),
        experiments=load_experiments(run, since=changed_at(run.manifest.judge.fingerprint)),
    )
    if not with_record:
        return verdicts
    verdicts = replace(verdicts, validation=validation)
    if record is None:
        return verdicts
    # Position and self-preference are measured on the run's own verdicts.
    known = {"position", "self_preference", *(each.name for each in verdicts.experiments)}
    inherited = (
        replace(each, title=f"{each.title}, when validated")
        for each in record.experiments
        if each.name not in known
    )
    return replace(
        verdicts,
        calibration=labelled_set.as_verdicts(record, run.rubric),
        experiments=(*verdicts.experiments, *inherited),
    )


def _elsewhere(run: Run) -> list[str]:
    """Labels and records are read from the working folder, which may not be the run's."""
    home = run.folder.resolve().parent.parent
    if home == Path.cwd().resolve() or not any((home / d).is_dir() for d in (LABELS, VALIDATIONS)):
        return []
    return [
        f"The labels and validation records in {os.path.relpath(home)} are not used, because that "
        "is not the working folder. Run the command from there."
    ]


def _with_texts(verdicts: Verdicts, run: Run) -> Verdicts:
    """Only labelled rows can be listed as disagreements, so only they need their texts."""
    frame = verdicts.frame
    rows = np.flatnonzero(frame["human"].notna())
    texts = pd.DataFrame(list(row_texts(run, rows)), index=rows, dtype=object)
    return replace(verdicts, frame=frame.join(texts))
