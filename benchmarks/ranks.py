"""Do the ranges of `judge rank` hold together, and is its Bradley-Terry fit the usual one?

    JUDGE_PUBLIC_DATA=FOLDER python -m benchmarks.ranks [REPEATS]

Each repeat draws TriviaQA's 400 questions again with replacement, and keeps 100 random labels of
each system. The true order is that of all the labels. Equal systems are the hardest case, since
any narrowed range is then wrong.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from harness.verdicts.table import Verdicts

LABELS = 100
JUDGES = ("gpt-4-turbo", "mistral-7b", "gemma-2b")
OUTCOMES = {"a": 1.0, "tie": 0.5, "b": 0.0}


def ranked(frames):
    sources = [Verdicts(name, "single", frame, sampled="random") for name, frame in frames.items()]
    return harness.rank(*sources).systems


def with_some_labels(random, judge, human, labels):
    kept = random.permutation(len(judge)) < labels
    ids = np.arange(len(judge)).astype(str).astype(object)
    return pd.DataFrame({"id": ids, "judge": judge, "human": np.where(kept, human, np.nan)})


def on_triviaqa(rows, judge, repeats, labels):
    """How often every range holds its system's true rank, and the mean number of ranks in one."""
    random = np.random.default_rng(0)
    human = rows.pivot(index="group", columns="system", values="human").astype(float)
    judged = rows.pivot(index="group", columns="system", values=f"judge.{judge}").astype(float)
    truth = human.mean().rank(ascending=False)
    held = []
    widths = []
    for _ in range(repeats):
        drawn = random.integers(len(human), size=len(human))
        systems = ranked(
            {
                name: with_some_labels(
                    random, judged[name].to_numpy()[drawn], human[name].to_numpy()[drawn], labels
                )
                for name in human
            }
        )
        held.append(all(s.best_rank <= truth[s.name] <= s.worst_rank for s in systems))
        widths += [s.worst_rank - s.best_rank + 1 for s in systems]
    return np.mean(held), np.mean(widths)


def among_equals(repeats):
    """How often no range is narrowed, for eight systems at 80% that the judge treats unequally."""
    random = np.random.default_rng(0)
    held = []
    for _ in range(repeats):
        frames = {}
        for tnr in np.linspace(0.4, 0.9, 8):
            human = random.random(400) < 0.8
            judge = random.random(400) < np.where(human, 0.95, 1 - tnr)
            frames[f"{tnr:.2f}"] = with_some_labels(random, 1.0 * judge, human, LABELS)
        held.append(all(s.best_rank == 1 for s in ranked(frames)))
    return np.mean(held)


def among_equal_pairs(repeats):
    """The same for five equal models in all pairs on 80 questions, with a fifth labelled."""
    random = np.random.default_rng(0)
    first, second = (np.tile(side, 80) for side in np.triu_indices(5, 1))
    question = np.repeat(np.arange(80), 10)
    held = []
    for _ in range(repeats):
        quality = random.normal(size=(80, 5))
        lead = quality[question, first] - quality[question, second]
        favour = 0.7 * (first == 0) + random.normal(size=800)
        frame = with_some_labels(random, 1.0 * (lead + favour > 0), lead > 0, 160)
        frame = frame.assign(model_a=first.astype(str), model_b=second.astype(str), group=question)
        systems = harness.rank(Verdicts("pairs", "pair", frame, sampled="random")).systems
        held.append(all(s.best_rank == 1 for s in systems))
    return np.mean(held)


def outside_strengths(pairs, winners):
    """Bradley-Terry as statsmodels' logistic regression, with strengths that sum to zero."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    sides = [pd.get_dummies(pairs[side], dtype=float) for side in ("model_a", "model_b")]
    design = sides[0].sub(sides[1], fill_value=0)
    fit = GLM(winners.map(OUTCOMES), design.iloc[:, 1:], Binomial()).fit()
    strengths = fit.params.reindex(design.columns, fill_value=0)
    return (strengths - strengths.mean()).to_dict()


def on_vicuna80(path):
    """The largest gap from statsmodels in log-odds: on the judge's verdicts, and on the labels."""
    pairs = pd.read_json(path, lines=True)
    judged = pairs["judge_ab"].where(pairs["judge_ab"] == pairs["judge_ba"], "tie")
    for table, winners in ((pairs.drop(columns="human"), judged), (pairs, pairs["human"])):
        outside = outside_strengths(pairs, winners)
        yield max(abs(s.strength - outside[s.name]) for s in harness.rank(table).systems)


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    folder = Path(os.environ["JUDGE_PUBLIC_DATA"])
    trivia = pd.read_csv(folder / "triviaqa/judges.csv")
    for judge in JUDGES:
        held, width = on_triviaqa(trivia, judge, repeats, LABELS)
        print(f"TriviaQA, {judge}: all hold {held:.1%}, {width:.1f} ranks a range", flush=True)
    print(f"Eight equal systems: all hold {among_equals(repeats):.1%}")
    print(f"Five equal models in pairs: all hold {among_equal_pairs(repeats):.1%}")
    for path in sorted(folder.glob("vicuna80/*.jsonl")):
        print("Vicuna80, {}: gaps of {:.5f} and {:.5f}".format(path.stem, *on_vicuna80(path)))
