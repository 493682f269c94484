"""How much does `judge improve` gain on real verdicts, and how often does it claim a false gain?

    python -m benchmarks.improving LLMBAR_JUDGES_CSV [REPEATS]

The table has `id`, `group`, `human` and a column `judge.gpt-4.PROMPT` for each GPT-4 prompt.
Stored verdicts stand in for calls. The choice on dev and the test after it are the command's.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.false_winners import equal_prompts
from harness.api.improving.choosing import Baseline, Proposal, best_of, confirm, try_on_dev
from harness.verdicts.rules import PAIR_NUMBERS
from harness.verdicts.table import Verdicts

DEV = 50
BASELINE = "judge.gpt-4.vanilla_norules"
EQUAL_SETTINGS = {
    "150 labels": {"items": 150},
    "400 labels in 40 groups": {"items": 400, "groups": 40},
}


def replay(old, candidates, is_dev):
    """The comparison's entry on test, or None if no candidate gains on dev."""
    split = np.where(is_dev, "dev", "test")
    baseline = Baseline.of(replace(old, frame=old.frame.assign(split=split), sampled="random"))
    by_name = {each.name: each for each in candidates}

    def grade(name, ids):
        return by_name[name].frame.set_index("id")["judge"][ids]

    changes = (Proposal(name, lambda _, name=name: name) for name in by_name)
    best = best_of([try_on_dev(baseline, change, grade) for change in changes])
    if best is None:
        return None
    chosen = by_name[best.name]
    on_test = replace(chosen, frame=chosen.frame[~is_dev].reset_index(drop=True))
    return confirm(baseline, on_test, len(candidates)).comparisons[0]


def llmbar_prompts(path):
    table = pd.read_csv(path)
    shared = {"id": table["id"].astype(object), "human": table["human"].map(PAIR_NUMBERS)}
    shared["group"] = table["group"].map(str).astype(object)
    return {
        name: Verdicts(name, "pair", pd.DataFrame(shared | {"judge": cells.map(PAIR_NUMBERS)}))
        for name, cells in table.filter(like="judge.gpt-4.").items()
    }


def gains(prompts, repeats):
    """For each draw of dev: the chosen prompt's gain on the rest, and whether it is adopted."""
    random = np.random.default_rng(0)
    old = prompts[BASELINE]
    others = [each for each in prompts.values() if each is not old]
    found = [replay(old, others, random.permutation(len(old.frame)) < DEV) for _ in range(repeats)]
    gain = np.array([each.difference.value if each else 0.0 for each in found])
    return gain, np.array([bool(each) and each.verdict == "better" for each in found])


def shuffled(prompts, random):
    """Each item's real verdicts dealt out anew, which makes the prompts equally good."""
    verdicts = np.column_stack([each.frame["judge"] for each in prompts.values()])
    dealt = random.permuted(verdicts, axis=1).T
    return [
        replace(each, frame=each.frame.assign(judge=column))
        for each, column in zip(prompts.values(), dealt, strict=True)
    ]


def false_gains(make_prompts, repeats):
    random = np.random.default_rng(0)
    claimed = 0
    for _ in range(repeats):
        old, *others = make_prompts(random)
        found = replay(old, others, random.permutation(len(old.frame)) < DEV)
        claimed += bool(found) and found.verdict == "better"
    return claimed / repeats


if __name__ == "__main__":
    real = llmbar_prompts(sys.argv[1])
    repeats = int(sys.argv[2]) if len(sys.argv) > 2 else 300
    gain, adopted = gains(real, repeats)
    for name, values in {"chosen": gain, "adopted, else 0": gain * adopted}.items():
        error = values.std(ddof=1) / repeats**0.5
        print(f"Gain on unseen items, {name}: {100 * values.mean():.1f} ± {100 * error:.1f} points")
    print(f"Adopted in {adopted.mean():.1%} of {repeats} draws", flush=True)
    settings = {"LLMBar's verdicts, shuffled": lambda random: shuffled(real, random)} | {
        name: lambda random, setting=setting: equal_prompts(random, **setting)
        for name, setting in EQUAL_SETTINGS.items()
    }
    for name, make_prompts in settings.items():
        print(f"False gains, {name}: {false_gains(make_prompts, repeats):.1%}", flush=True)
