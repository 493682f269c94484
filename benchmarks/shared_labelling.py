"""How often a release that is just below the bar ships when raters share and settle its labels.

    python -m benchmarks.shared_labelling [RELEASES]

Each release is graded, drawn, labelled and gated by the real commands, with a scripted judge. One
answer in five is a toss-up, which each rater passes with a chance of a half. The true rate is
the share that a rater passes. The gate is read after every import, and any ship counts.
Exits 1 if a way of working that the tool guards against ships more than 5% of releases, or raises
the mean rate by more than 1.5 points without the card saying that second opinions were picked.
"""

import logging
import random
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

import harness
from harness.api.labelling import start_task
from harness.errors import InputError
from harness.labels.goals import Goal
from tests.evidence.team import Judges, Team, filled

ITEMS = 400
LABELS = 120
CHANCES = {"good": 1.0, "bad": 0.0, "unclear": 0.5}
TRUE_RATE = 0.7
BAR = TRUE_RATE + 0.001


class Release:
    def __init__(self, folder, seed):
        self.seed = seed
        chance = random.Random(seed)
        kinds = ["good"] * 6 + ["bad"] * 2 + ["unclear"] * 2
        rows = []
        for number in range(ITEMS):
            kind = kinds[number % 10]
            looks = "good" if chance.random() < 0.1 + 0.8 * CHANCES[kind] else "bad"
            answer = f"{kind} {seed} {number}, looks {looks}"
            rows.append({"id": f"i{number}", "question": "Why?", "answer": answer})
        self.run = Team(folder).grade(rows, "rc1")
        self.has_shipped = False

    def sheet(self, rater, count=None, **drawing):
        def opinion(row):
            passes = CHANCES[row["answer"].split()[0]]
            return "yes" if random.Random(f"{rater} {row['answer']}").random() < passes else "no"

        return filled(harness.draw_labels(self.run, count, rater=rater, **drawing), opinion)

    def hand_in(self, rows):
        if rows:
            harness.store_labels(self.run, rows)
        task = start_task(self.run, None)
        task.goal = Goal.of(task.labelled, BAR, None)
        self.has_shipped |= task.decision() == "ship"

    def shares(self):
        return [self.sheet(f"rater-{number}", LABELS, share=f"{number}/2") for number in (1, 2)]

    def splits_of_two_whole_sheets(self):
        """The most splits that there can be."""
        first = self.sheet("rater-1", LABELS)
        second = self.sheet("rater-2", LABELS)
        self.hand_in(first)
        self.hand_in(second)
        return self.sheet("rater-3", settle=True)


def passes(row):
    return row["human.right"] == "yes"


def one_rater(release):
    release.hand_in(release.sheet("rater-1", LABELS))


def shared_and_settled(release):
    for share in release.shares():
        release.hand_in(share)
    release.hand_in(release.sheet("rater-3", settle=True))


def a_share_lags(release):
    first, second = release.shares()
    release.hand_in(first)
    for end in (len(second) // 2, len(second) - 5):
        release.hand_in(second[:end])


def settling_stops_at_its_best(release):
    splits = release.splits_of_two_whole_sheets()
    lead = np.cumsum([0, *(1 if passes(row) else -1 for row in splits)])
    release.hand_in(splits[: lead.argmax()])


def failing_splits_are_deleted(release):
    """What the import refuses is taken out too, as someone might who wants it accepted."""
    kept = list(filter(passes, release.splits_of_two_whole_sheets()))
    while kept:
        with suppress(InputError):
            release.hand_in(kept)
            break
        kept.pop()


def only_passes_are_typed_into_a_new_table(release):
    splits = release.splits_of_two_whole_sheets()
    if table := [{"id": row["id"], "human": "yes"} for row in splits if passes(row)]:
        with suppress(InputError):
            harness.store_labels(release.run, table, rater="rater-3")
    release.hand_in([])


def recheck(release, most=None):
    """A second rater looks at the first one's fails, and passes two in three."""
    first = release.sheet("rater-1", LABELS)
    release.hand_in(first)
    fails = [row for row in first if not passes(row)][:most]
    table = [{"id": r["id"], "human": "no" if n % 3 == 2 else "yes"} for n, r in enumerate(fails)]
    harness.store_labels(release.run, table, rater="rater-2")


def every_fail_is_rechecked(release):
    recheck(release)


def six_fails_are_rechecked(release):
    recheck(release, 6)


def four_fails_are_rechecked(release):
    recheck(release, 4)


def one_rater_goes_on_after_sharing(release):
    shared_and_settled(release)
    release.hand_in(release.sheet("rater-1", LABELS, bar=BAR))


GUARDED = (
    one_rater,
    shared_and_settled,
    a_share_lags,
    settling_stops_at_its_best,
    failing_splits_are_deleted,
    one_rater_goes_on_after_sharing,
    four_fails_are_rechecked,
    six_fails_are_rechecked,
    every_fail_is_rechecked,
)
UNGUARDED = (only_passes_are_typed_into_a_new_table,)


def simulate(way, releases):
    """Whether each release ever shipped, whether its card names picking, and its last figures."""
    results = []
    for seed in range(releases):
        with (
            tempfile.TemporaryDirectory() as folder,
            chdir(folder),
            patch("harness.grading.client.Client", Judges()),
        ):
            release = Release(Path(folder), seed)
            way(release)
            card = harness.report(release.run, bar=BAR)
        shipped = release.has_shipped or card.decision == "ship"
        is_named = "Second opinions" in str(card)
        results.append((shipped, is_named, card.corrected_rate.value, card.gate.low))
    return np.array(results).T


def main(releases):
    logging.disable(logging.WARNING)
    met = True
    print(f"{f'True rate {TRUE_RATE}, {releases} releases':44}ships  picked  low end  mean rate")
    for way in (*GUARDED, *UNGUARDED):
        shipped, named, rates, lows = simulate(way, releases)
        ships = shipped.mean()
        rise = np.where(named, 0, rates - TRUE_RATE).mean()
        met &= way in UNGUARDED or (ships <= 0.05 and rise <= 0.015)
        error = rates.std() / np.sqrt(releases)
        name = way.__name__.replace("_", " ")
        figures = f"{ships:5.1%}{named.mean():8.1%}{lows.mean():9.3f}  {rates.mean():.3f}"
        print(f"  {name:42}{figures} ± {error:.3f}", flush=True)
    print(f"Target {'met' if met else 'MISSED'}; {time.process_time():.0f} CPU seconds")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
