"""A cascade on recorded verdicts: python -m benchmarks.cascade JUDGES.csv [DRAWS] [COLUMN]

The table has `human`, `judge.gpt-4` and a cheap judge's probability, by default `p.bem`. Each draw
is a whole run through the real pipeline, with another seed and so another calibration part.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from harness.stats.cascade_cut import calibration_size
from tests.decisions.replay import CHEAP, Replay, cascade

MATCH = 0.95


def figures(judge: np.ndarray, dear: np.ndarray, human: np.ndarray) -> dict[str, float]:
    return {
        "match": np.mean(judge == dear),
        "promise kept": np.mean(judge == dear) >= MATCH,
        "agreement with people": np.mean(judge == human),
        "false passes": np.mean(judge > human),
        "passes that the dear judge fails": np.mean(judge > dear),
    }


def main(path: str, draws: str = "500", column: str = "p.bem") -> None:
    table = pd.read_csv(path).dropna(subset=["human", "judge.gpt-4", column])
    dear = table["judge.gpt-4"].to_numpy()
    human = table["human"].to_numpy()
    cheap = table[column].to_numpy() >= 0.5
    recorded = zip(table[column], dear, strict=True)
    replay = Replay({f"Answer {number}": each for number, each in enumerate(recorded)})
    after_calibration = len(table) - calibration_size(MATCH)
    if after_calibration <= 0:
        sys.exit(f"{path} has {len(table)} items, and calibration takes {calibration_size(MATCH)}.")
    alone = {"dear alone": dear, "cheap alone": cheap}
    results = [{"judge": name} | figures(each, dear, human) for name, each in alone.items()]
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, patch("harness.grading.client.Client", replay):
        judge = cascade(workspace=folder, match=MATCH)
        for seed in range(int(draws)):
            run = judge.run(replay.rows, out=Path(folder, "run"), seed=seed, progress=False)
            kept = np.array(run.index.judged_by) == CHEAP
            avoided = {"avoided after calibration": kept.sum() / after_calibration}
            at_random = np.where(rng.permutation(kept), cheap, dear)
            for name, verdicts in ("cascade", run.index.verdicts[:, 0, 0]), ("random", at_random):
                results.append({"judge": name} | avoided | figures(verdicts, dear, human))
            shutil.rmtree(run.folder)
    print(f"{len(table)} items, {draws} draws")
    print(pd.DataFrame(results).groupby("judge").mean().T.round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
