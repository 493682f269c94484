"""Releases whose true rate is known, for the benchmarks of the gate."""

from dataclasses import dataclass

import numpy as np

from harness.stats.allocation import draw_order
from harness.stats.same_run import count_strata
from harness.stats.sequential import stratum_priors

RECORD_LABELS = 100


@dataclass(frozen=True)
class Setting:
    """A source of answers that pass at `rate`, and a judge of them."""

    rate: float = 0.8
    bar: float = 0.8
    items: int = 5000
    tpr: float = 0.90
    tnr: float = 0.85
    record: tuple[float, float] | str | None = "measured"
    """The record's TPR and TNR: measured on 100 labels of this source, given, or absent."""
    ties: float = 0
    """The share of pairs that people tie. Above 0, the items are pairs."""
    no_verdict: float = 0
    """The share of bad answers that get no verdict. A quarter as many good ones get none."""
    dev: int = 0
    """Items that were labelled to tune the judge."""
    group_size: int = 1
    alike: float = 0
    """The chance that a row repeats its group's label and verdict."""
    copies: tuple[tuple[float, int, float], ...] = ()
    """Canned answers: the share of the rows that each takes, how many they are, and their label."""

    @property
    def names(self):
        verdicts = ["b", "tie", "a"] if self.ties else ["fail", "pass"]
        return verdicts + ["none"] * (self.no_verdict > 0) + ["dev"] * (self.dev > 0)

    @property
    def plain(self):
        """Whether plain counts are the effective ones."""
        return not (self.ties or self.copies or self.group_size > 1)


class Release:
    """One set of rows from a setting, and each stratum's items in the order of the draw."""

    def __init__(self, random, setting):
        self.copies, self.human = canned_answers(random, setting)
        self.stratum = verdicts(random, setting, self.human)
        self.groups = None
        if setting.group_size > 1:
            rows = np.arange(setting.items)
            self.groups = rows // setting.group_size
            repeats = random.random(setting.items) < setting.alike
            source = np.where(repeats, self.groups * setting.group_size, rows)
            self.human = self.human[source]
            self.stratum = self.stratum[source]
        first_rows = np.arange(setting.items)
        counts = np.ones(setting.items)
        if self.copies is not None:
            _, first_rows, item, counts = np.unique(self.copies, True, True, True)
            self.stratum = self.stratum[first_rows][item]
        self.stratum[: setting.dev] = len(setting.names) - 1

        self.sizes = np.bincount(self.stratum, minlength=len(setting.names)).astype(float)
        groups = None if self.groups is None else self.groups[first_rows]
        seed = int(random.integers(2**62))
        order = first_rows[draw_order(first_rows.astype(np.uint64), seed, counts, groups)]
        self.queues = [order[self.stratum[order] == index] for index in range(len(self.sizes))]
        self.most = np.array([len(queue) for queue in self.queues], dtype=float)
        self.at_first = self.most * (np.array(setting.names) == "dev")
        self.priors = priors(random, setting, self.sizes)

    def strata(self, taken):
        drawn = np.zeros(len(self.human), dtype=bool)
        for queue, count in zip(self.queues, taken, strict=True):
            drawn[queue[: int(count)]] = True
        human = np.where(drawn, self.human, np.nan)
        return count_strata(
            self.stratum, human, drawn, sizes=self.sizes, copies=self.copies, groups=self.groups
        )


def canned_answers(random, setting):
    """Each row's code of copies, if any, and its label. The other rows make up the true rate."""
    if not setting.copies:
        return None, labels(random, setting.items, setting.rate, setting.ties)
    shares, counts, passes = np.array(setting.copies).T
    shares = np.repeat(shares, counts.astype(int))
    passes = np.repeat(passes, counts.astype(int))
    rest = 1 - shares.sum()
    answer = random.choice(len(shares) + 1, setting.items, p=[*shares, rest])
    canned = answer < len(shares)
    human = labels(random, setting.items, (setting.rate - shares @ passes) / rest, setting.ties)
    human[canned] = passes[answer[canned]]
    return np.where(canned, answer, len(shares) + np.arange(setting.items)), human


def labels(random, size, rate, ties):
    luck = random.random(size)
    return ((luck < rate - ties / 2).astype(float) + (luck < rate + ties / 2)) / 2


def verdicts(random, setting, human):
    """Each row's stratum. A pair is judged in both orders, and is a tie if they disagree."""
    chance = human * setting.tpr + (1 - human) * (1 - setting.tnr)
    stratum = (random.random((2 if setting.ties else 1, len(human))) < chance).sum(0)
    if setting.no_verdict:
        lost = random.random(len(human)) < setting.no_verdict * (1 - 0.75 * human)
        stratum[lost] = setting.names.index("none")
    return stratum


def priors(random, setting, sizes):
    scores = np.array([0, 0.5, 1] if setting.ties else [0, 1])
    observed = np.average(scores, weights=sizes[: len(scores)])
    record = setting.record
    if record == "measured":
        good = np.clip(random.binomial(RECORD_LABELS, setting.rate), 1, RECORD_LABELS - 1)
        bad = RECORD_LABELS - good
        record = random.binomial(good, setting.tpr) / good, random.binomial(bad, setting.tnr) / bad
    return stratum_priors(setting.names, observed, record)
