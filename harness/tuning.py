"""Process-wide tuning, for the processes that are ours. A host program's is never tuned."""

import gc
import os


def tune_process() -> None:
    """Tune the `judge` command's process, litellm's, or a Ray worker's."""
    gc.set_threshold(50_000, 20, 100)  # collecting young objects would take a tenth of the CPU
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads is all that they do
