"""The items that come next in a set's order, and the rounds in which they are handed out."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from harness.calibration.clearing import Hurdle
from harness.calibration.sample import stands_alone
from harness.calibration.slices import Slice
from harness.errors import InputError
from harness.inputs.content import content_keys
from harness.labels import freezing, sampling
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import Items, Round
from harness.labels.goals import Goal
from harness.labels.rater_view import RaterView
from harness.labels.store import Split
from harness.labels.subdividing import items_in, subdivided
from harness.runs.folder import Run
from harness.stats.arrays import Codes, Mask
from harness.verdicts.table import Verdicts

ROUND = 50
"""With no count and no bar, the sample grows to the next multiple of this."""


class Handouts(RaterView):
    """What a `Task` draws with. It knows the sample, and nothing of a queue."""

    def __init__(self, run: Run, rater: str | None, error_rates: freezing.ErrorRates) -> None:
        super().__init__(run, rater)
        self.goal = Goal()
        self._error_rates = error_rates
        self._shared_by: int | None = None

    def _unknown(self) -> list[int]:
        """The drawn items that count against the decision until someone labels them."""
        sample = self.labelled.own
        if not sample or sample.draw.sampled == "carried-over":
            return []
        was_asked = np.isin(sample.items["key"], content_keys(list(self.book.items)))
        places = np.flatnonzero(sample.taken & (was_asked | ~sample.known | bool(self.must_answer)))
        return [row for row in self._rows_in(sample.items, places) if self._lacks(row)]

    def _extend(self, count: int | None, split: Split, unfinished: list[int]) -> list[int]:
        if split == "dev":
            rows = [*unfinished, *self._for_tuning((count or ROUND) - len(unfinished))]
            self._hand_out(rows, split, None, asked=count)
            return rows
        sample = self._open_draw()
        count = count or ROUND - int(sample.taken.sum()) % ROUND
        # What an unfinished round still holds is next in the order anyway.
        unknown = self._unknown()
        rows = [*unknown, *self._next(sample, count - len(unknown))]
        self._hand_out(rows, split, sample, asked=count)
        return rows

    def _for_tuning(self, count: int) -> list[int]:
        """An item that tests a judge never tunes it."""
        labelled = self.labelled
        frame = labelled.verdicts.frame
        used = labelled.has(self._splits) | frame["human"].notna().to_numpy()
        if "split" in frame:
            used |= frame["split"].isin(["test"]).to_numpy()
        items = freezing.ordered_items(labelled)
        places = sampling.for_tuning(items, ~np.isin(items["key"], labelled.keys[used]), count)
        if count and not len(places):
            raise InputError(f"{self.run.folder} has no graded item left outside the test split.")
        return self._rows_in(items, places)

    def _open_draw(self) -> DrawnSample:
        sample = freezing.open_draw(self.labelled, self._error_rates)
        return subdivided(self.labelled, sample, self.goal.slices)

    def _next(
        self, sample: DrawnSample, count: int, needs: Sequence[tuple[Hurdle, int | None]] = ()
    ) -> list[int]:
        """`needs` are the open hurdles, with the labels that each should get. None is evenly."""

        def among(part: Slice | None) -> Mask:
            whole = np.ones(len(sample.items), dtype=bool)
            return items_in(self.labelled, sample, part) if part else whole

        aims = [
            sampling.Aim(
                among(hurdle.slice),
                hurdle.sample,
                hurdle.bar.share,
                need + hurdle.sample.labels if need and hurdle.sample else 1,
            )
            for hurdle, need in needs
        ]
        aims = aims or [sampling.Aim(among(part)) for part in self.goal.slices]
        places = sampling.next_in_order(sample, max(count, 0), aims)
        rows = self._rows_in(sample.items, places)
        if len(rows) < len(places):
            raise InputError(
                f"The sample of these items was drawn in {sample.draw.run}, and {self.run.folder} "
                "lacks some of its items. Label that run, or grade the whole file."
            )
        return rows

    def _disputed(self, second: Verdicts, sample: DrawnSample, drawn: list[int]) -> list[int]:
        frame = self.labelled.verdicts.frame
        key = "content" if "content" in second.frame else "id"
        theirs = frame[key].map(second.frame.drop_duplicates(key).set_index(key)["judge"])
        if theirs.isna().all():
            raise InputError(f"{second.name} has no verdict on any item of {self.run.folder.name}.")
        differs = (theirs - frame["judge"]).abs().to_numpy() > 0
        rows = np.array(self._rows_in(sample.items, np.arange(len(sample.items))))
        is_free = ~stands_alone(self.labelled.verdicts)
        disputed: list[int] = rows[(differs & is_free)[rows]][: sampling.MOST_REVIEWED].tolist()
        return disputed

    def _hand_out(
        self, rows: list[int], split: Split, sample: DrawnSample | None, **about: Any
    ) -> Round:
        handed = Round(
            run=self.labelled.plain.name,
            population=self.labelled.population,
            split=split,
            draw=sample.draw.id if sample else None,
            items=self._contents(rows),
            shared_by=self._shared_by,
            **about,
        )
        if rows:
            self.labelled.file(handed)
            self._note(handed)
        return handed

    def _rounds(self, split: Split) -> list[Round]:
        population = self.labelled.population
        return [r for r in self.labelled.rounds if (r.population, r.split) == (population, split)]

    def _rows(self, contents: list[str]) -> list[int]:
        rows = self.labelled.rows_of(content_keys(contents))
        return [row for row in rows.tolist() if row >= 0]

    def _rows_in(self, items: Items, places: Codes) -> list[int]:
        return [row for row in self.labelled.rows_of(items["key"][places]).tolist() if row >= 0]

    def _contents(self, rows: Iterable[int]) -> list[str]:
        return [self.run.index.contents[row] for row in rows]
