"""Joins a run with all that is known about it: labels, probes and the judge's validation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.runs.run import Run
from harness.runs.table import row_texts, run_verdicts
from harness.verdicts import Verdicts


def assemble(run: Run) -> Verdicts:
    verdicts = run_verdicts(run, run.index.sparse)
    return _with_texts(verdicts, run)


def _with_texts(verdicts: Verdicts, run: Run) -> Verdicts:
    """Only labelled rows can be listed as disagreements, so only they need their texts."""
    frame = verdicts.frame
    rows = np.flatnonzero(frame["human"].notna())
    texts = pd.DataFrame(list(row_texts(run, rows)), index=rows, dtype=object)
    return replace(verdicts, frame=frame.join(texts))
