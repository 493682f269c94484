"""Labels simulated releases as the page and the sheets do, with the gate's own functions."""

import numpy as np

from benchmarks.simulated_releases import Release
from harness.stats.same_run import Strata
from harness.stats.sequential import (
    allocate_for_bar,
    gate_decision,
    highest_bar,
    labels_to_decide,
    lowest_bar,
)

MOST = 400
PLANNED_AT_ONCE = 5
SHEET_WITHOUT_A_PLAN = 100
RELEASES_AT_ONCE = 250


def on_the_page(random, setting, repeats, *, holds=True):
    """For each release, the labels at which the gate first said ship, and hold. Never is inf."""
    ships = []
    held = []
    for done in range(0, repeats, RELEASES_AT_ONCE):
        releases = [Release(random, setting) for _ in range(min(RELEASES_AT_ONCE, repeats - done))]
        history, priors = label_one_by_one(random, setting, releases)
        ships.append(first_label(history, priors, setting.bar, ship=True))
        if holds:
            held.append(first_label(history, priors, setting.bar, ship=False))
    return np.concatenate(ships), np.concatenate(held) if holds else None


def label_one_by_one(random, setting, releases):
    """The strata after every label, indexed [label, release, stratum], and the priors."""
    count = plain_counter(releases) if setting.plain else row_counter(releases)
    priors = np.array([release.priors for release in releases])
    most = np.array([release.most for release in releases])
    taken = np.array([release.at_first for release in releases])
    history = [count(taken)]
    planned = np.zeros_like(taken)
    for label in range(min(MOST, setting.items)):
        if label % PLANNED_AT_ONCE == 0:
            strata = history[-1]
            planned = allocate_for_bar(strata, priors, setting.bar, taken, most, PLANNED_AT_ONCE)
        # The planned items are shown in a random order.
        turn = random.random((len(releases), 1)) * planned.sum(-1, keepdims=True)
        shown = np.diff(planned.cumsum(-1) > turn, prepend=False)
        planned = planned - shown
        taken = taken + shown
        history.append(count(taken))
    return stacked(history), priors


def first_label(history, priors, bar, *, ship):
    possible = (history.rate >= bar) == ship
    strata = Strata(*(values[possible] for values in vars(history).values()))
    priors = priors[np.nonzero(possible)[1]]
    decided = np.zeros_like(possible)
    decided[possible] = (
        lowest_bar(strata, priors) >= bar if ship else highest_bar(strata, priors) < bar
    )
    return np.where(decided.any(0), decided.argmax(0), np.inf)


def row_counter(releases):
    return lambda taken: stacked(list(map(Release.strata, releases, taken)))


def plain_counter(releases):
    """What `row_counter` gives without groups, copies or ties, for all the releases at once."""
    sizes = np.array([release.sizes for release in releases])
    passes = np.zeros((*sizes.shape, int(sizes.max()) + 1))
    for release, totals in zip(releases, passes, strict=True):
        for queue, total in zip(release.queues, totals, strict=True):
            total[1 : len(queue) + 1] = release.human[queue].cumsum()

    def count(taken):
        passed = np.take_along_axis(passes, taken.astype(int)[..., None], -1)[..., 0]
        return Strata(sizes, taken, np.where(taken > 0, passed / np.maximum(taken, 1), 0.5))

    return count


def stacked(samples):
    fields = zip(*(vars(strata).values() for strata in samples), strict=True)
    return Strata(*map(np.array, fields))


def in_sheets(random, setting):
    """One release's decision, and the rows of each sheet that was labelled for it."""
    release = Release(random, setting)
    taken = release.at_first
    sheets = []
    while True:
        strata = release.strata(taken)
        decision = gate_decision(strata, release.priors, setting.bar)
        room = int((release.most - taken).sum())
        if decision != "undecided" or not room or sum(sheets) >= MOST:
            return decision, sheets
        rows = labels_to_decide(strata, release.priors, setting.bar, room) or SHEET_WITHOUT_A_PLAN
        sheets.append(min(rows, room, MOST - sum(sheets)))
        taken = taken + allocate_for_bar(
            strata, release.priors, setting.bar, taken, release.most, sheets[-1]
        )
