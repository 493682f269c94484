"""How often does `compare` name a winner among ten equally good prompts?

    python benchmarks/false_winners.py [REPEATS]

One prompt is the baseline. Each is right on an item with the same chance, which is lower on the
hard fifth of the items. A false winner is any verdict of "better".
"""

import sys

import numpy as np
import pandas as pd

from harness.comparison import judges
from harness.comparison.deciding import decide_contrasts
from harness.comparison.labels import Labels
from harness.comparison.matching import Matched, keyed
from harness.comparison.slicing import Slicer
from harness.verdicts.table import Verdicts

PROMPTS = 10
SETTINGS = {
    "100 labels": {"items": 100},
    "400 labels": {"items": 400},
    "400 labels, half dev and half test": {"items": 400, "split": True},
    "400 labels in 40 groups": {"items": 400, "groups": 40},
    "200 labels of 2,000, drawn by verdict": {"items": 2000, "by_verdict": 100},
}


def equal_prompts(random, items, split=False, groups=0, by_verdict=0):
    human = (random.random(items) < 0.85).astype(float)
    accuracy = np.where(random.random(items) < 0.2, 0.6, 0.92)
    columns = {"id": np.arange(items).astype(str).astype(object), "human": human}
    if split:
        columns["split"] = np.where(np.arange(items) % 2, "dev", "test")
    if groups:
        group = np.arange(items) % groups
        columns["group"] = group.astype(str)
    sources = []
    for prompt in range(PROMPTS):
        luck = random.random(items)
        if groups:  # a prompt that misreads one item of a group tends to misread the others
            luck = np.where(random.random(items) < 0.6, random.random(groups)[group], luck)
        frame = pd.DataFrame(columns | {"judge": np.where(luck < accuracy, human, 1 - human)})
        if by_verdict:
            drawn = frame.groupby("judge").sample(by_verdict, random_state=random).index
            frame["human"] = frame["human"].where(frame.index.isin(drawn) & (prompt == 0))
        sampled = "by-verdict" if by_verdict else None
        sources.append(Verdicts(f"prompt {prompt}", "single", frame, sampled=sampled))
    return sources


def contrasts(sources):
    """The steps of `compare` that lead to its verdicts, without the side-by-side figures."""
    sides, _ = keyed(sources)
    labels = Labels.pooled(sides, None)
    slicer = Slicer((), len(sides) - 1)
    return decide_contrasts(
        [judges.study_judges(Matched.of(sides[0], side), labels, slicer) for side in sides[1:]]
    )


def false_winners(repeats, **setting):
    """The share of the repeats with a winner: as `compare` decides, and by raw p-values."""
    random = np.random.default_rng(0)
    named = uncorrected = 0
    for _ in range(repeats):
        found = contrasts(equal_prompts(random, **setting))
        named += any(each.verdict == "better" for each in found)
        uncorrected += any(each.raw_p_value < 0.05 and each.difference.value > 0 for each in found)
    return named / repeats, uncorrected / repeats


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print(f"{'':40}{'compare':>8}{'uncorrected':>13}")
    for name, setting in SETTINGS.items():
        print("{:40}{:8.1%}{:13.1%}".format(name, *false_winners(repeats, **setting)), flush=True)
