"""Puts the stored labels on a run's verdicts, and finds the samples that they belong to."""

import numpy as np
import pandas as pd

from harness.calibration.design import differ
from harness.labels.draws import Draw, Rows, Stratum, newest_draws
from harness.labels.store import OVERALL, LabelBook, Split, column, other_split
from harness.runs.as_verdicts import run_verdicts
from harness.runs.folder import Run
from harness.stats.arrays import Mask
from harness.verdicts.rules import PAIR_WORDS, Choice, verdict_number
from harness.verdicts.table import PENDING

_STRATA = {"single": {0.0: "fail", 1.0: "pass"}, "pair": PAIR_WORDS}
NO_VERDICT, RETRIED = "none", "none at first"


class LabelledRun:
    """A run, with the labels of its file and those of the store."""

    def __init__(self, run: Run) -> None:
        self.run, manifest = run, run.manifest
        self.book = LabelBook(run.workspace, run.rubric, manifest.judge.kind)
        self.plain = run_verdicts(run)
        self.is_labelled_set = manifest.selection == "labelled"
        self.population = manifest.source_digest  # so that a draw holds for any --sample of it
        self.draws = newest_draws(run.workspace)
        named = [content for draw in self.draws for content in draw.offered]
        self.rows = Rows(run.index.contents, [*self.book.items, *named])
        self.frame = self.plain.frame.copy(deep=False)
        self.undrawn: Mask = self.frame["human"].notna().to_numpy(copy=True)
        """Rows that were labelled for these very items, but not at the tool's choice."""
        self.has_stored_labels = self._add_stored_labels()
        self.labelled: Mask = self.frame["human"].notna().to_numpy()

    def strata(self, split: Split) -> dict[str, Mask]:
        """The rows of each verdict that can be drawn: reached, and not filed in the other split."""
        judge, filed = self.frame["judge"].to_numpy(), self.plain.frame.get("split")
        eligible = (self.frame["status"] != PENDING).to_numpy()
        if filed is not None:
            eligible = eligible & ~filed.isin([other_split(split)]).to_numpy()
        strata = {name: judge == number for number, name in _STRATA[self.plain.kind].items()}
        strata[NO_VERDICT] = np.isnan(judge)
        return {name: rows & eligible for name, rows in strata.items() if (rows & eligible).any()}

    def sample_strata(self, split: Split, members: Mask) -> list[tuple[str, float, Mask]]:
        """Each stratum's verdict, size and members.

        Items that were drawn for having no verdict keep that weight when they get one.
        """
        draw, has_verdict = self.own_draw(split), self.frame["judge"].notna().to_numpy()
        found, stands_for = [], np.zeros(len(members))
        for stratum in draw.strata if draw else ():
            rows = self.mask(stratum.items) & has_verdict
            if stratum.verdict in (NO_VERDICT, RETRIED) and rows.any():
                stands_for[rows] = stratum.size / len(stratum.items)
                found.append((RETRIED, float(stands_for[rows].sum()), rows))
        for name, rows in self.strata(split).items():
            own = rows & members & (stands_for == 0)
            found.append((name, float(max(rows.sum() - stands_for[rows].sum(), own.sum())), own))
        return found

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
            Stratum(verdict=name, size=size, items=[contents[row] for row in np.flatnonzero(rows)])
            for name, size, rows in self.sample_strata(split, members)
        ]
        earlier = self.own_draw(split)
        fields = earlier.model_dump(exclude={"at"}) if earlier else {}
        fields |= {"run": self.plain.name, "population": self.population, "split": split}
        return Draw.model_validate(
            fields | {"fingerprint": self.plain.fingerprint, "strata": strata} | changes
        )

    def carried_draw(self) -> Draw | None:
        """The test sample, of any file, that has the most labels on these items."""
        return self._most_labelled([draw for draw in self.draws if draw.split == "test"])

    def _draws_here(self, split: Split) -> list[Draw]:
        return [d for d in self.draws if (d.population, d.split) == (self.population, split)]

    def _most_labelled(self, draws: list[Draw]) -> Draw | None:
        return max(draws, key=lambda d: self.labelled[self.rows.of(d.items)].sum(), default=None)

    def _add_stored_labels(self) -> bool:
        cells: dict[str, dict[int, Choice]] = {}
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
            if column(OVERALL) in said and (ids := item.imported.get(self.population)):
                # Other rows with the same content share the label, but were not sampled.
                named = [row for row in rows if self.run.index.ids[row] in ids]
                self.undrawn[named or rows[: len(ids)]] = True
        for name, values in cells.items():
            self._set(name, list(values), list(map(verdict_number, values.values())))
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
