"""Draws the items to label: by verdict, spread over groups, up to a planned look."""

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.grading.calls import random_fraction
from harness.labels.draws import PLANNED_LOOKS, Draw, ReviewDraw
from harness.labels.labelled_run import LabelledRun
from harness.labels.store import Split, other_split
from harness.stats.allocation import PILOT, allocate, spread
from harness.stats.arrays import Floats, Mask
from harness.stats.estimate import ALPHA
from harness.stats.same_run import Strata
from harness.verdicts.table import Verdicts

REVIEW_SHARE = 0.2
MOST_REVIEWED = 100
FEW_FAILURES = 30

# How often people pass what got each verdict, from a fairly good judge.
_TYPICAL_RATES = {"pass": 0.95, "fail": 0.3, "a": 0.85, "b": 0.15}
_SAMPLE, _REVIEW = 1, 2


def extend(joined: LabelledRun, split: Split, asked: int | None, unfinished: int) -> Draw:
    """Grow the sample until `asked` items await a label, or by default to the next planned look."""
    members, best = joined.members(split), joined.best_draw(split)
    # A new judge draws anew. Items keep their turns, so most labels serve again.
    size = int(members.sum())
    if earlier := best or (joined.carried_draw() if split == "test" else None):
        here = joined.mask(earlier.items)
        size = max(size, int((here if best else here & joined.labelled).sum()))
    more = (size + asked - unfinished if asked else next_look(size)) - int(members.sum())
    priorities = _priorities(joined, _SAMPLE)
    free = ~members & ~_reserved_for_other(joined, split)
    strata = list(joined.strata(split).values())
    sizes, taken, labels, passes = _counts(joined, split, members)
    room = taken + np.array([(rows & free).sum() for rows in strata])
    for rows, count in zip(strata, allocate(sizes, room, taken, labels, passes, more), strict=True):
        candidates = np.flatnonzero(rows & free)
        # Dev draws from the far end, and so leaves the test sample as it would have been.
        order = np.argsort(priorities[candidates] if split == "test" else -priorities[candidates])
        members[candidates[order[:count]]] = True
    if not members.any():
        raise InputError(f"Every item of {joined.run.folder} is in the {other_split(split)} split.")
    rounds = max(1, (best.rounds if best else 0) + (not unfinished))
    return joined.as_draw(split, members, rounds=rounds, asked=asked)


def review(joined: LabelledRun, second: Verdicts | None, size: int | None) -> Draw:
    """A random fifth, every failure when they are few, and where a second judge disagrees."""
    contents, judge = np.array(joined.run.index.contents), joined.frame["judge"].to_numpy()
    free = ~np.isnan(judge) & ~_reserved_for_other(joined, "test")
    order = np.argsort(_priorities(joined, _REVIEW))
    order = order[free[order]]
    random = order[: size or min(MOST_REVIEWED, int(np.ceil(REVIEW_SHARE * len(order))))]
    failures = np.flatnonzero(free & joined.strata("test").get("fail", False))
    failures = failures if len(failures) <= FEW_FAILURES else failures[:0]
    disputed = order[_disputed(joined, second)[order]][:MOST_REVIEWED] if second else order[:0]
    members = joined.members("test")
    members[random] = members[failures] = True
    parts = {"random": random, "failures": failures, "disputed": disputed}
    drawn = ReviewDraw(**{name: contents[rows].tolist() for name, rows in parts.items()})
    return joined.as_draw("test", members, review=drawn)


def next_look(size: int) -> int:
    return next((look for look in PLANNED_LOOKS if look > size), 2 * size)


def outlook(joined: LabelledRun, draw: Draw) -> str:
    """What the sample can probably prove once it is labelled."""
    sizes, taken, labels, passes = _counts(joined, draw.split, joined.members(draw.split))
    rates = np.array([_TYPICAL_RATES.get(name, 0.5) for name in joined.strata(draw.split)])
    basis = "If the judge is fairly good"
    if labels.sum() >= PILOT / 2:
        rates, basis = (passes + rates) / (labels + 1), "Going by the labels so far"
    expected = Strata(sizes, taken, rates)
    low, high = expected.interval()
    clears, misses = expected.interval(ALPHA / draw.looks)
    rate = "win rate" if joined.plain.kind == "pair" else "pass rate"
    return (
        f"{basis}, {taken.sum():.0f} labels put the {rate} at about {expected.rate:.0%} "
        f"({low:.0%} to {high:.0%}). That can clear a bar of about {clears:.0%} or less, and rule "
        f"out one above {misses:.0%}. A bar in between needs more labels."
    )


def _counts(
    joined: LabelledRun, split: Split, members: Mask
) -> tuple[Floats, Floats, Floats, Floats]:
    """By stratum: the items, those in the sample, those labelled, and those that people passed."""
    if not joined.strata(split):
        raise InputError(
            f"{joined.run.folder} has no graded item outside the {other_split(split)} split."
        )
    passed = np.nan_to_num(joined.frame["human"].to_numpy())
    strata = np.array(list(joined.strata(split).values()))
    parts = (np.ones(len(members)), members, members & joined.labelled, members * passed)
    sizes, taken, labels, passes = (strata @ part.astype(float) for part in parts)
    return sizes, taken, labels, passes


def _priorities(joined: LabelledRun, stream: int) -> Floats:
    """Each item's turn, from 0 to 1. It follows from the item alone, whoever judged it."""
    index = joined.run.index
    keys = map(str.__add__, index.ids, index.contents)
    priorities: Floats = np.array([random_fraction(stream, key) for key in keys])
    if "group" not in joined.frame:
        return priorities
    groups = pd.factorize(joined.frame["group"].fillna("\0" + joined.frame["id"]))[0]
    return spread(priorities, groups)


def _reserved_for_other(joined: LabelledRun, split: Split) -> Mask:
    """An item that a prompt is tuned on never tests it."""
    other = other_split(split)
    drawn = [content for draw in joined.draws if draw.split == other for content in draw.items]
    taken = joined.in_split(other) | np.isin(joined.run.index.contents, drawn)
    return taken | (joined.labelled & ~joined.in_split("dev")) if split == "dev" else taken


def _disputed(joined: LabelledRun, second: Verdicts) -> Mask:
    key = "content" if "content" in second.frame else "id"
    theirs = joined.frame[key].map(second.frame.drop_duplicates(key).set_index(key)["judge"])
    if theirs.isna().all():
        raise InputError(f"{second.name} has no verdict on any item of {joined.plain.name}.")
    return np.asarray(theirs.notna() & (theirs != joined.frame["judge"]))
