"""Puts the stored labels on a run's verdicts, each with the weight that its draw gives it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.calibration.design import differ
from harness.grading.parsing import Said
from harness.labels.draws import Draw, Rows, Stratum, newest_draws
from harness.labels.store import OVERALL, LabelBook, Split, column
from harness.runs.run import Run
from harness.runs.table import run_verdicts
from harness.stats.arrays import Floats, Mask
from harness.verdicts import PAIR_WORDS, PENDING, Sampled, Verdicts, as_number

_STRATA = {"single": {0.0: "fail", 1.0: "pass"}, "pair": PAIR_WORDS}
NO_VERDICT = "none"


class Joined:
    """A run, with the labels of its file and those of the store."""

    def __init__(self, run: Run) -> None:
        self.run, manifest = run, run.manifest
        self.book = LabelBook(run.rubric, manifest.judge.kind)
        self.plain = run_verdicts(run)
        self.is_labelled_set = manifest.selection == "labelled"
        self.population = manifest.source_digest if self.is_labelled_set else manifest.items_digest
        self.draws = newest_draws()
        named = [content for draw in self.draws for content in draw.offered]
        self.rows = Rows(run.index.contents, [*self.book.items, *named])
        self.frame = self.plain.frame.copy(deep=False)
        self.undrawn: Mask = self.frame["human"].notna().to_numpy(copy=True)
        """Rows that were labelled for these very items, but not at the tool's choice."""
        self._has_stored = self._add_stored_labels()
        self.labelled: Mask = self.frame["human"].notna().to_numpy()

    @cached_property
    def strata(self) -> dict[str, Mask]:
        """The rows of each verdict. Items that the run has not reached are in none."""
        judge = self.frame["judge"].to_numpy()
        strata = {name: judge == number for number, name in _STRATA[self.plain.kind].items()}
        strata[NO_VERDICT] = np.isnan(judge) & (self.frame["status"] != PENDING).to_numpy()
        return {name: rows for name, rows in strata.items() if rows.any()}

    def in_split(self, split: str) -> Mask:
        if "split" not in self.frame:
            return np.zeros(len(self.frame), dtype=bool)
        return self.frame["split"].isin([split]).to_numpy(dtype=bool)

    def mask(self, contents: list[str]) -> Mask:
        chosen = np.zeros(len(self.frame), dtype=bool)
        chosen[self.rows.of(contents)] = True
        return chosen

    def own_draw(self, split: Split) -> Draw | None:
        fingerprint = self.plain.fingerprint
        return next((d for d in self._draws_here(split) if d.fingerprint == fingerprint), None)

    def best_draw(self, split: Split) -> Draw | None:
        """Labels carry over between judges, so the sample that has the most of them counts."""
        own = self.own_draw(split)
        return self._most_labelled(sorted(self._draws_here(split), key=lambda d: d is not own))

    def members(self, split: Split) -> Mask:
        """This judge's sample. As in a table, other labels join it if they look random."""
        draw = self.own_draw(split)
        drawn = self.mask(draw.items if draw else [])
        dev = self.in_split("dev")
        rest = ~drawn & (dev if split == "dev" else ~dev)
        others = self.undrawn & self.labelled & rest
        if differ(self.frame["judge"].to_numpy()[rest], others[rest]):
            return drawn
        return drawn | others

    def as_draw(self, split: Split, members: Mask, **changes: object) -> Draw:
        contents = self.run.index.contents
        strata = [
            Stratum(
                verdict=name,
                size=rows.sum(),
                items=[contents[r] for r in np.flatnonzero(rows & members)],
            )
            for name, rows in self.strata.items()
        ]
        earlier = self.own_draw(split)
        fields = earlier.model_dump(exclude={"at"}) if earlier else {}
        fields |= {"run": self.plain.name, "population": self.population, "split": split}
        return Draw.model_validate(
            fields | {"fingerprint": self.plain.fingerprint, "strata": strata} | changes
        )

    def verdicts(self, record_size: int = 0) -> Verdicts:
        """`record_size` is the number of labels in a validation record that could serve instead."""
        if self.is_labelled_set and "label_weight" in self.frame:
            return replace(self.plain, frame=self.frame, sampled="by-label")
        if not self._has_stored:
            return self.plain
        test, dev = self.best_draw("test"), self.best_draw("dev")
        if test or dev:
            return self._drawn(test, dev, record_size)
        if self.labelled.all() or (self.labelled == self.undrawn).all():
            return replace(self.plain, frame=self.frame)
        if self.undrawn.any():  # it has labels of its own, which the others would only skew
            frame = self.frame.copy()
            frame.loc[
                ~self.undrawn, [name for name in frame.columns if name.startswith("human")]
            ] = np.nan
            return replace(self.plain, frame=frame)
        return self._carried_over(record_size)

    def _drawn(self, test: Draw | None, dev: Draw | None, record_size: int) -> Verdicts:
        weights = np.fmax(self._weights("test", test), self._weights("dev", dev))
        if self.labelled.all() and not self.is_labelled_set:
            weights[:] = 1
        used = int(np.isfinite(weights).sum())
        notes = []
        if test and not test.rounds and used < record_size:
            weights[:] = np.nan
            notes.append(
                f"The review's {used} labels test the validation record. The rate rests on the "
                f"record's {record_size}."
            )
        elif outside := int(self.labelled.sum()) - used:
            notes.append(f"{outside} labels are outside the random sample, and count in no rate.")
        if test and (unanswered := int((self.mask(test.items) & ~self.labelled).sum())):
            notes.append(
                f"{unanswered} drawn items have no label. If they were skipped for being hard, "
                "the rate describes the easier ones."
            )
        verdicts = self._weighted(weights, notes)
        sampled: Sampled = "by-label" if self.is_labelled_set else "by-verdict"
        return replace(verdicts, sampled=sampled, looks=test.looks if test else 1)

    def _carried_over(self, record_size: int) -> Verdicts:
        """Answers that another file shares with this one are no sample of this one."""
        count = int(self.labelled.sum())
        note = f"{count} labels were given in a run of other items, so they are no random sample "
        if record_size:
            weights = np.full(len(self.frame), np.nan)
            return self._weighted(weights, [note + "of this one. The validation record is used."])
        draw = self._most_labelled([draw for draw in self.draws if draw.split == "test"])
        weights = (
            draw.weights(self.rows, self.labelled) if draw else np.full(len(self.frame), np.nan)
        )
        if 2 * np.isfinite(weights).sum() < count:
            weights = np.where(self.labelled, 1.0, np.nan)
        verdicts = self._weighted(weights, [note + "of this one. Only their TPR and TNR are used."])
        return replace(verdicts, sampled="by-label")

    def _weighted(self, weights: Floats, notes: list[str]) -> Verdicts:
        frame = self.frame.assign(label_weight=weights)
        return replace(self.plain, frame=frame, notes=(*self.plain.notes, *notes))

    def _weights(self, split: Split, draw: Draw | None) -> Floats:
        dev = self.in_split("dev")
        labelled = self.labelled & (dev if split == "dev" else ~dev)
        if draw and draw is not self.own_draw(split):
            return draw.weights(self.rows, labelled)
        labelled &= self.members(split)
        weights = np.full(len(labelled), np.nan)
        for rows in self.strata.values():
            weights[rows & labelled] = rows.sum() / max((rows & labelled).sum(), 1)
        return weights

    def _draws_here(self, split: Split) -> list[Draw]:
        return [d for d in self.draws if (d.population, d.split) == (self.population, split)]

    def _most_labelled(self, draws: list[Draw]) -> Draw | None:
        return max(draws, key=lambda d: self.labelled[self.rows.of(d.items)].sum(), default=None)

    def _add_stored_labels(self) -> bool:
        cells: dict[str, dict[int, Said]] = {}
        dev: list[int] = []
        first_rater = 1 + sum(
            name.startswith("human_") and "." not in name for name in self.frame.columns
        )
        raters: dict[str, int] = {}
        for content, item in self.book.items.items():
            if not (rows := self.rows.by_content[content]):
                continue
            said = {column(name): value for name, value in self.book.final(content).items()}
            if len(answers := self.book.answers(content)) > 1:
                for rater, own in answers.items():
                    base = f"human_{raters.setdefault(rater, first_rater + len(raters))}"
                    said |= {column(name, base): value for name, value in own.items()}
            for name, value in said.items():
                cells.setdefault(name, {}).update(dict.fromkeys(rows, value))
            dev += rows if item.is_dev else []
            if column(OVERALL) in said and self.population in item.imported_into:
                self.undrawn[rows] = True
        for name, values in cells.items():
            self._set(name, list(values), list(map(as_number, values.values())))
        if dev:
            self._set("split", dev, "dev")
        return bool(cells)

    def _set(self, name: str, rows: list[int], values: object) -> None:
        kind = object if name == "split" else float
        cells = np.full(len(self.frame), None, dtype=kind)
        if name in self.frame:
            cells = self.frame[name].to_numpy(dtype=kind, copy=True)
        cells[rows] = values
        self.frame[name] = pd.Series(cells, dtype=kind)
