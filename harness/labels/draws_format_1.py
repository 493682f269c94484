"""Reads draws of format 1 as today's. Each file held a whole sample as it stood after a round."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, takewhile

import numpy as np
import pandas as pd
from pydantic import BaseModel

from harness.calibration.sample import is_dev
from harness.calibration.table_sample import APART, SELF_STANDING, STRATA
from harness.errors import InputError
from harness.inputs.content import content_keys
from harness.labels.draws import ITEM_FIELDS, Draw, Review, Round
from harness.labels.store import LabelBook, Split
from harness.runs.as_verdicts import run_verdicts
from harness.runs.earlier import EarlierRun, earlier_numbers
from harness.runs.folder import Run
from harness.storage.stored import Stored

PLANNED_LOOKS = 4


class _Stratum(BaseModel):
    verdict: str
    size: float
    items: list[str]


class Format1Draw(Stored):
    at: datetime
    run: str
    population: str
    fingerprint: str
    split: Split
    strata: list[_Stratum]
    rounds: int = 0
    asked: int | None = None
    review: Review | None = None

    @property
    def items(self) -> list[str]:
        return [content for stratum in self.strata for content in stratum.items]

    @property
    def no_verdict(self) -> _Stratum:
        found = (stratum for stratum in self.strata if stratum.verdict == "none")
        return next(found, _Stratum(verdict="none", size=0, items=[]))

    def joined(self, imported: list[str]) -> set[str]:
        """Imported labels, oldest first, joined a round unasked: all that there were by then."""
        return set(takewhile(set(self.items).__contains__, imported))

    def as_round(self) -> Round:
        return Round(
            at=self.at,
            run=self.run,
            population=self.population,
            split=self.split,
            draw=None,
            items=sorted(set(self.items)),  # hashes, so this order is random
            asked=self.asked,
            review=self.review,
        )


def migrated(
    stored: Sequence[Format1Draw], population: str, book: LabelBook, left_out: int
) -> Draw | None:
    """A set's draw: the most labelled sample by the first judge that has one.

    Args:
        stored: The draws of every set, oldest first.
        population: The hash of the set.
        book: The labels.
        left_out: How many rows the file marks as dev. Format 1 drew no test label from those.
    """
    tests = [draw for draw in stored if draw.split == "test"]
    labelled = {content for content, item in book.items.items() if not item.drawn_in}
    imported = book.imported_into(population)
    labelled -= set(imported)
    own = [d for d in tests if d.population == population and labelled.intersection(d.items)]
    if not own:
        return None
    # A round that nobody began is no part of the sample.
    largest = max(
        _same_frame(own, imported), key=lambda draw: len(labelled.intersection(draw.items))
    )

    names = STRATA[book.kind] + sorted({s.verdict for s in largest.strata} - {*STRATA[book.kind]})
    sizes = np.zeros(len(names))
    sizes[APART] = left_out
    joined = largest.joined(imported)  # the tool drew from the other items alone
    strata: dict[str, int] = {}
    for stratum in largest.strata:
        place = names.index(stratum.verdict)
        unasked = sum(content in joined for content in stratum.items)
        sizes[place] += max(stratum.size - unasked, 0)
        sizes[SELF_STANDING] += unasked
        strata |= {c: SELF_STANDING if c in joined else place for c in stratum.items}
    items = np.zeros(len(strata), dtype=ITEM_FIELDS)
    items["key"] = content_keys(list(strata))
    items["stratum"] = list(strata.values())
    items["copies"] = 1
    items["group"] = -1
    items["given"] = True

    # Every set had the same order then, so a later one met the same items again.
    earlier = {c for d in tests if d.population != population and d.at < own[0].at for c in d.items}
    is_reused = bool(earlier & strata.keys()) and len(largest.items) < sizes.sum()
    return Draw(
        at=own[0].at,
        run=largest.run,
        population=population,
        fingerprint=largest.fingerprint,
        origin="drawn",
        sampled="carried-over" if is_reused else "by-verdict",
        strata=names,
        sizes=sizes.tolist(),
        priors=None,
        looks=max(PLANNED_LOOKS, largest.rounds**2 // PLANNED_LOOKS),
    ).with_items(items)


def with_its_set(
    stored: Sequence[Format1Draw], population: str, book: LabelBook, beside: Run
) -> "tuple[Draw, pd.Series[int]] | None":
    """Another set's draw, and the rows of each of its items, if a run of the whole set is there.

    Format 1 listed only the items that it drew, so nothing else tells how much has changed since.
    """
    names = dict.fromkeys(draw.run for draw in stored if draw.population == population)
    homes = dict.fromkeys([beside.workspace.runs, beside.folder.parent])
    for folder in (home / name for home in homes for name in names):
        with suppress(InputError):  # one that is gone or damaged is no fault of the run in hand
            now = Run(folder)
            for run in chain([now], (EarlierRun(now, n) for n in earlier_numbers(now))):
                if run.manifest.items_digest != population:
                    continue
                draw = migrated(stored, population, book, int(is_dev(run_verdicts(run)).sum()))
                if not draw or draw.sampled == "carried-over":
                    return None
                rows = pd.Series(run.index.keys).value_counts()
                items = draw.items(beside.workspace)
                items["copies"] = rows.reindex(items["key"], fill_value=1)
                return draw, rows
    return None


def _same_frame(own: list[Format1Draw], imported: list[str]) -> list[Format1Draw]:
    """The rounds that were drawn from the same items and strata as the first.

    Another judge changes those. So does an import, or a retry of items that were passed over.
    """
    first = (own[0].fingerprint, own[0].joined(imported))
    rounds = []
    passed_over = 0.0
    for draw in own:
        is_alike = (draw.fingerprint, draw.joined(imported)) == first
        if is_alike and draw.no_verdict.size >= passed_over:
            rounds.append(draw)
            passed_over = 0 if draw.no_verdict.items else draw.no_verdict.size
    return rounds
