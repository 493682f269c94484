"""Small tables of verdicts with a known number of changes."""

import numpy as np
import pandas as pd


def two_judges(fixed, broken, size, **columns):
    """The first rows are the fixed ones, and the broken ones follow."""
    rows = np.arange(size)
    human = rows % 2
    wrong = {"old": rows < fixed, "new": (rows >= fixed) & (rows < fixed + broken)}
    shared = {"id": [f"i{row}" for row in rows], "human": human, **columns}
    return [
        pd.DataFrame(
            shared | {"judge": human ^ wrong[name], "prompt": name, "reason": f"{name} says"}
        )
        for name in wrong
    ]


def two_systems(old, new, **columns):
    ids = [f"i{row}" for row in range(len(old))]
    shared = {"id": ids, "question": [f"{key}?" for key in ids], "judge_model": "m", **columns}
    return [
        pd.DataFrame(shared | {"judge": verdicts, "answer": f"the {name} answer"})
        for name, verdicts in (("old", old), ("new", new))
    ]


def judged(random, truth, tpr, tnr):
    return (random.random(len(truth)) < np.where(truth, tpr, 1 - tnr)).astype(float)
