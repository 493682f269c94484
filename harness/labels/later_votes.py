"""When a later rater's vote on a drawn item counts.

A rater who answers only the items that they pass would raise the rate. So each item that a later
rater passed over cancels one of their votes that raise a label, until they answer it. A vote that
lowers a label always counts, and so does a first rater's correction.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.inputs.content import content_keys
from harness.labels.labelled_run import LabelledRun
from harness.labels.settling import split_rows
from harness.labels.sharing import Share
from harness.labels.store import Label, rater_key
from harness.verdicts.rules import TIE


def with_passed_over(labelled: LabelledRun, labels: Sequence[Label]) -> list[Label]:
    """One rater's `labels`, about to be stored, with each later vote on a drawn item marked so.

    Those from a sheet come with its blank rows as `passed_over`, which then count at the least.
    """
    book = labelled.book
    votes = {label.item for label in labels if label.answers}
    if not labelled.labels.index.isin(content_keys(list(votes))).any():
        return [label.model_copy(update={"passed_over": None}) for label in labels]
    rater = rater_key(labels[0].rater)
    waiting = [
        content for content in _labelled_in_sample(labelled) if rater not in book.answers(content)
    ]
    later = votes.intersection(waiting)
    contents = labelled.run.index.contents
    splits = {contents[row] for row in split_rows(labelled)}
    passed_over: dict[str, list[str]] = {}
    in_sheet = [each for label in labels for each in (*(label.passed_over or ()), label.item)]
    # A sheet may hold both kinds, which are each handed out in an order of their own.
    for pool in (splits.intersection(waiting), set(waiting) - splits):
        if not (kind := later & pool):
            continue
        orders = (order for order in _orders(labelled, waiting, splits) if kind <= set(order))
        readings = (_gaps_before(kind, order, votes) for order in orders)
        seen = _gaps_before(kind, [content for content in in_sheet if content in pool], votes)
        passed_over |= max(min(readings, key=_count), seen, key=_count)
    return [
        label.model_copy(update={"passed_over": passed_over.get(label.item)}) for label in labels
    ]


def _count(gaps: dict[str, list[str]]) -> int:
    return sum(map(len, gaps.values()))


def _gaps_before(wanted: set[str], order: list[str], answered: set[str]) -> dict[str, list[str]]:
    """For each `wanted` item, the unanswered ones since the last."""
    found = {}
    gaps: list[str] = []
    for content in order:
        if content in wanted:
            found[content] = gaps
            gaps = []
        elif content not in answered:
            gaps.append(content)
    return found


def _labelled_in_sample(labelled: LabelledRun) -> list[str]:
    """In the order of their hashes, which is random."""
    if not (sample := labelled.own):
        return []
    rows = labelled.rows_of(sample.items["key"][sample.taken & sample.known])
    return sorted(labelled.run.index.contents[row] for row in rows if row >= 0)


def _orders(labelled: LabelledRun, waiting: list[str], splits: set[str]) -> Iterator[list[str]]:
    """Every order in which the tool may have handed out some of the `waiting` items.

    A typed table does not say which it follows, so a rater is held to the one with the fewest gaps.
    """
    human = labelled.labels.reindex(index=content_keys(waiting), columns=["human"])["human"]
    halves = {waiting[place] for place in np.flatnonzero(human == TIE)}
    single = {content for content in waiting if len(labelled.book.answers(content)) == 1}
    pools = [set(waiting), splits, splits & halves, single]
    yield from ([content for content in waiting if content in pool] for pool in pools)
    drawn: set[str] = set()
    for each in labelled.rounds:
        if (each.population, each.split) != (labelled.population, "test"):
            continue
        drawn.update(each.items)  # a sheet may come back after the sample has grown
        for pool in pools:
            yield [content for content in waiting if content in pool and content in drawn]
        yield [content for content in each.items if content in pools[0]]
        for number in range(1, (each.shared_by or 0) + 1):
            part = Share(number, each.shared_by or 1).part_of(range(len(each.items)))
            yield [each.items[place] for place in part if each.items[place] in pools[0]]
