"""The strata of a table's rows, and its labelled rows counted as a sample of fixed size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harness.calibration.quantities import RATE, Quantity
from harness.calibration.randomness import differ
from harness.calibration.rechecks import Excuses, Rechecks
from harness.calibration.sample import Sample, copy_codes, is_dev, stands_alone, stated_groups
from harness.calibration.slices import kinds_of_items
from harness.stats.applicable import without_excused
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.copies import beyond_copies
from harness.stats.same_run import Strata, count_strata
from harness.verdicts.by_item import known_by_code
from harness.verdicts.counted_sample import FOR_GATE, CountedSample, Picking, as_counts
from harness.verdicts.derived import UNFINISHED, VOID
from harness.verdicts.rules import INAPPLICABLE
from harness.verdicts.table import COPY_OF, STRATUM, Verdicts

STRATA = {
    "single": ["fail", "tie", "pass", "none", "dev", "apart"],
    "pair": ["b", "tie", "a", "none", "dev", "apart"],
}
"""The judge's verdicts, no verdict, labels that stand only for themselves, and rows for which no
label can stand."""
FAILED, NO_VERDICT, SELF_STANDING, APART = 0, 3, 4, 5


def verdict_strata(rows: Sample) -> Codes:
    """Each row's place in STRATA. Dev labels, and those by code, stand only for themselves."""
    judge = rows.outcomes(rows.judge)
    band = 2 * judge
    if not rows.has_outcomes:  # thirds of the judge's scores, with equal scores kept together
        scores = pd.Series(judge)
        band = 3 * (scores.rank().to_numpy() - 0.5) / max(scores.count(), 1)
    stratum = np.where(np.isnan(judge), NO_VERDICT, band).astype(np.intp)
    stratum[stands_alone(rows.verdicts)[rows.rows] & rows.has_label] = SELF_STANDING
    return stratum


def given_strata(rows: Sample) -> Codes:
    """The strata for labels that the tool did not draw.

    The test labels stand for the dev split's unlabelled rows too, unless its own labels show that
    it is another kind of item, as a file's `validation` rows may be.
    """
    stratum = verdict_strata(rows)
    dev = is_dev(rows.verdicts)[rows.rows]
    unlabelled = dev & ~rows.has_label
    judge = np.nan_to_num(rows.judge, nan=-1)
    if unlabelled.any() and any(
        differ(np.where(judge == verdict, rows.human, np.nan), dev) for verdict in np.unique(judge)
    ):
        stratum[unlabelled] = APART
    return stratum


def began(rows: Sample) -> Mask:
    """The rows that a rater labelled, or began to."""
    return rows.has_label | (rows.column(UNFINISHED) > 0)


def rechecks_in(verdicts: Verdicts) -> Rechecks | None:
    """The second opinions that were picked, among the drawn rows or else all that have a label."""
    frame = verdicts.frame
    if not any(str(name).startswith("human_") for name in frame):
        return None
    rows = Sample.whole(verdicts)
    drawn = rows.column("label_weight") > 0 if rows.has("label_weight") else began(rows)
    is_apart = stands_alone(verdicts)
    if STRATUM in frame:
        is_apart = frame[STRATUM].isin([SELF_STANDING, str(SELF_STANDING)]).to_numpy()
    if recorded := verdicts.samples or verdicts.part_of:
        picking = recorded[0].picking
        return Rechecks.as_found(picking, frame, drawn & ~is_apart) if picking else None
    excuses = Excuses(partial(kinds_of_items, verdicts))
    return Rechecks.find(frame, drawn & ~is_apart, excuses, _once(frame))


def as_first_rated(rows: Sample) -> Sample:
    """With every label that picking changed as it was first given."""
    if not (rechecks := rechecks_in(rows.verdicts)):
        return rows
    return replace(rows, verdicts=rechecks.undone(rows.verdicts))


def _once(frame: pd.DataFrame) -> Mask | bool:
    return ~frame[COPY_OF].duplicated().to_numpy() if COPY_OF in frame else True


def table_sample(
    verdicts: Verdicts, quantity: Quantity = RATE, *, of_every_drawn: bool = True
) -> CountedSample | None:
    """The labelled rows, counted for one quantity. None when they stand only for themselves.

    Unless it is wanted `of_every_drawn` row, a question's sample is the rows that answer it.
    """
    rows = _DrawnRows.of(verdicts, quantity, of_every_drawn)
    counts = rows.stratum >= 0 if quantity.is_by_item else slice(None)
    if not is_sample(rows.stratum[counts], rows.drawn[counts]):
        return None
    return CountedSample(
        run=verdicts.name,
        origin="drawn" if "label_weight" in verdicts.frame else "file",
        strata=STRATA[verdicts.kind],
        looks=verdicts.looks,
        picking=rows.picking,
        **rows.counted(np.ones(len(rows.drawn), dtype=bool)),
    )


def counted_by_item(
    verdicts: Verdicts, quantity: Quantity, whole: CountedSample | None
) -> CountedSample | None:
    """The set's sample, `whole`, on the rows to which a question applies. A check needs none."""
    if quantity.question and quantity.question.check:
        return table_sample(verdicts, quantity)
    if not whole or not whole.is_own:
        return None
    return slice_samples(verdicts, quantity, [np.ones(len(verdicts.frame), dtype=bool)], whole)[0]


def slice_samples(
    verdicts: Verdicts, quantity: Quantity, slices: Sequence[Mask], whole: CountedSample
) -> list[CountedSample]:
    """The part of the set's own sample, `whole`, that lies in each slice. None borrows a label."""
    rows = _DrawnRows.of(verdicts, quantity, of_every_drawn=True)
    shared = {"chances": len(slices)}
    return [whole.model_copy(update=rows.counted(keep) | shared) for keep in slices]


@dataclass(frozen=True)
class _DrawnRows:
    stratum: Codes
    outcomes: Floats
    drawn: Mask
    weights: Floats | None
    """The rows that each drawn row stands for, where that may vary within a stratum."""
    copies: Codes | None
    groups: Codes | None
    excused: Mask
    """The rows on which raters say that the question does not apply."""
    dropped: float
    picked: Mask
    """The rows whose label is owed to a second opinion that was picked."""
    as_first: Floats
    """As `outcomes`, with those rows as they were first rated."""
    picking: Picking | None

    @classmethod
    def of(cls, verdicts: Verdicts, quantity: Quantity, of_every_drawn: bool) -> "_DrawnRows":
        whole = Sample.whole(verdicts)
        rows = whole.about(quantity.question)
        frame = verdicts.frame
        if STRATUM in frame and "label_weight" in frame:
            frozen = pd.to_numeric(frame[STRATUM], errors="coerce")
            stratum = frozen.where(frozen.isin(range(APART + 1)), -1).to_numpy(dtype=np.intp)
        else:
            stratum = given_strata(rows)
        is_void = (whole.column(UNFINISHED) == VOID) & ~rows.has_label
        excused = rows.says_inapplicable("human") | is_void
        answered = rows.has_label | excused
        drawn = answered | (began(whole) & of_every_drawn)
        weights = None
        if rows.has("label_weight"):
            weights = np.where(stratum == SELF_STANDING, 1.0, rows.column("label_weight"))
            drawn = (weights > 0) & (answered | of_every_drawn)
        elif verdicts.sampled == "by-verdict" and (quantity != RATE or not rows.has_outcomes):
            weights = whole.weighted().weights  # by the overall verdict, which the strata are not
        outcomes = np.where(drawn, quantity.outcomes(rows)[1], np.nan)
        question = quantity.question
        picked = np.zeros(len(drawn), dtype=bool)
        as_first = outcomes
        picking = None
        if not (question and question.check) and (rechecks := rechecks_in(verdicts)):
            picked = rechecks.unknown(quantity)
            undone = Sample.whole(rechecks.undone(verdicts))
            as_first = np.where(drawn, quantity.outcomes(undone)[1], np.nan)
            picking = rechecks.as_picking(verdicts.rater_names, _once(frame))
        if question and (known := known_by_code(frame, question)) is not None:
            if question.check:
                stratum = np.full(len(known), SELF_STANDING)
                outcomes = rows.outcomes(known)
                drawn = np.ones(len(known), dtype=bool)
                weights = None
                excused = ~drawn
            stratum = np.where(known == INAPPLICABLE, -1, stratum)
        groups = stated_groups(frame)
        copies = copy_codes(frame)
        excused = excused & drawn & ~picked
        dropped = verdicts.dropped
        return cls(
            stratum,
            outcomes,
            drawn,
            weights,
            copies,
            groups,
            excused,
            dropped,
            picked,
            as_first,
            picking,
        )

    def counted(self, keep: Mask) -> dict[str, Any]:
        """The fields of a CountedSample that follow from some of the rows."""
        places = np.flatnonzero(keep & (self.stratum >= 0))
        room = self._distinct(places) - self._distinct(places[self.drawn[places]])
        stratum = self.stratum[places]
        sizes = np.bincount(stratum, minlength=APART + 1).astype(float)
        weights = None if self.weights is None else self.weights[places]
        excused = self.excused[places]
        drawn = self.drawn[places]
        outcomes = np.where(self.picked, np.nan, self.outcomes)[places]
        copies = None if self.copies is None else self.copies[places]
        if weights is not None:
            weights = beyond_copies(np.where(drawn, weights, np.nan), stratum, copies)
        count = partial(
            count_strata,
            stratum,
            drawn=drawn,
            sizes=sizes,
            copies=copies,
            groups=None if self.groups is None else self.groups[places],
            weights=weights,
            no_verdict=NO_VERDICT,
        )
        if not len(places):  # nothing of the slice had been graded when the draw was frozen
            sizes = 1.0 * (np.arange(APART + 1) == APART)
            count = partial(count, sizes=sizes)
        plain = partial(count, unseen_group=False)

        def with_guess(strata: Strata) -> Strata:
            if not self.picked[places].any():
                return strata
            return strata.with_rate_of(without_excused(plain, self.as_first[places], excused))

        counts = {"human": as_counts(with_guess(without_excused(plain, outcomes, excused)))}
        if self.groups is not None:
            for_gate = with_guess(without_excused(count, outcomes, excused))
            counts[f"{FOR_GATE}human"] = as_counts(for_gate)
        labels = self._distinct(places[~np.isnan(self.outcomes[places])])
        unknown = self._distinct(places[drawn & ~excused]) - labels
        # Every dropped item may be one of these rows.
        dropped = self.dropped * len(keep) / max(len(places), 1)
        return {
            "counts": counts,
            "labels": labels,
            "unknown": unknown,
            "room": room,
            "dropped": dropped,
        }

    def _distinct(self, places: Codes) -> int:
        return len(places) if self.copies is None else len(np.unique(self.copies[places]))


def is_sample(stratum: Codes, drawn: Mask) -> bool:
    """Whether the drawn rows say anything of the whole: dev labels alone do only if they are it."""
    return bool((drawn & (stratum != SELF_STANDING)).any() or drawn.all())
