"""A run with its labels, and the draws that they belong to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd

from harness.calibration.rechecks import Excuses
from harness.calibration.sample import is_dev, stated_groups
from harness.calibration.slices import kinds_of_items
from harness.inputs.content import Keys, content_keys
from harness.labels import draws_format_1
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import Draw, Items, Offer, Round, read_files
from harness.labels.draws_format_1 import Format1Draw
from harness.labels.lapsed import lapsed_notes
from harness.labels.leftover_column import LabelColumn
from harness.labels.merging import file_labels, merged_labels, rater_names
from harness.labels.offers import AskedVotes
from harness.labels.store import LabelBook
from harness.labels.twins import Twins
from harness.runs.as_verdicts import run_verdicts
from harness.runs.folder import Run
from harness.stats.arrays import Codes, Mask
from harness.verdicts.by_item import MARK, WEIGHT_OF, is_unasked, marked
from harness.verdicts.table import STRATUM, Verdicts

MOST_CARRIED = 5
LEAST_SHARED = 0.25
"""A set is read and compared only if this share of its first few items is in the run."""
_KINDS: dict[str, type[Draw | Round | Offer]] = {"round": Round, "offer": Offer}


class LabelledRun:
    """A run, with the labels of its file and those of the store."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.plain = run_verdicts(run)
        self.keys = run.index.keys
        self.population = run.manifest.source_digest
        self.is_labelled_set = run.manifest.selection == "labelled"
        self.draws: list[Draw] = []
        self.rounds: list[Round] = []
        """Of every set, oldest first, as `draws` are."""
        self.offers: list[Offer] = []
        self._format_1: list[Format1Draw] = []
        self._unfiled: list[Draw | Round | Offer] | None = None
        self._read_draws()
        in_file = file_labels(self.plain.frame, self.keys)
        self.from_file = self._without_stale(in_file)
        self.stale_labels = len(in_file) - len(self.from_file)
        self.refresh()

    def refresh(self) -> None:
        """See the labels that were saved since."""
        self.book = LabelBook(self.run.workspace, self.run.rubric, self.plain.kind, self.run.index)
        for name in ("labels", "verdicts", "own"):
            vars(self).pop(name, None)

    def file(self, filed: Draw | Round | Offer) -> None:
        if self._unfiled is None:
            filed.file(self.run.workspace)
        else:
            self._unfiled.append(filed)
        self.add(filed)

    @contextmanager
    def filing_afterwards(self) -> Iterator[None]:
        """File what is drawn meanwhile only if all goes well, so that a refusal freezes nothing."""
        unfiled: list[Draw | Round | Offer] = []
        self._unfiled = unfiled
        try:
            yield
        finally:
            self._unfiled = None
        for filed in unfiled:
            filed.file(self.run.workspace)

    def add(self, filed: Draw | Round | Offer) -> None:
        if isinstance(filed, Round):
            self.rounds.append(filed)
        elif isinstance(filed, Offer):
            self.offers.append(filed)
        else:
            self.draws.append(filed)
            vars(self).pop("own", None)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The label columns of the run's labelled items, by key."""
        return self._labels_of(self.keys)

    @cached_property
    def verdicts(self) -> Verdicts:
        """With every label on every copy of its item, and no word of which labels count."""
        frame = self.plain.frame
        if not self.is_labelled_set:  # weights in an items file are those of some other draw
            frame = frame.drop(columns=["label_weight", STRATUM], errors="ignore")
        labels = self.labels.reindex(self.keys)
        columns = {str(name): labels[name].to_numpy(dtype=float) for name in labels}
        frame = frame.drop(columns=[MARK + name for name in columns], errors="ignore")
        frame = frame.assign(**columns | marked(columns, self.plain.criteria))
        dev = self.has(content for content, item in self.book.items.items() if item.is_dev)
        if dev.any():
            split = frame.reindex(columns=["split"])["split"].astype(object)
            frame["split"] = split.mask(dev, "dev")
        notes = [*self.plain.notes, *lapsed_notes(self.book, frame)]
        if self.stale_labels:
            notes.append(
                f"The file's labels are the same as an earlier file's, so those on the "
                f"{self.stale_labels:,} answers that differ are not used. If people did label "
                "these answers, import the labels with `judge label --import` and --sampled."
            )
        names = rater_names(self.book, self.keys, self.from_file)
        return replace(self.plain, frame=frame, notes=tuple(notes), rater_names=names)

    @cached_property
    def own(self) -> DrawnSample | None:
        """The set's one sample."""
        draw = self._draw_of(self.population)
        return self._sample_of(draw) if draw else None

    def nearby(self) -> list[DrawnSample]:
        """The samples of the other sets that share items with this one, the nearest first."""
        firsts = {d.population: d for d in self.draws if d.population != self.population}
        first_release = {d.population for d in self._format_1} - {self.population, *firsts}
        if not firsts and not first_release:
            return []
        twins = self._twins
        near = []
        sets = {}
        for population, first in firsts.items():
            keys = twins.for_rate(twins.followed(content_keys(first.first_keys)))
            shared = twins.shares.index.get_indexer(pd.Index(keys)) >= 0
            if shared.mean() >= LEAST_SHARED and (draw := self._draw_of(population)):
                items = draw.items(self.run.workspace)
                near.append((twins.changed_share(items["key"], items["rows"]), draw))
                sets[population] = items["key"], items["rows"]
        for population in sorted(first_release):
            if listed := draws_format_1.with_its_set(
                self._format_1, population, self.book, self.run
            ):
                draw, rows = listed
                sets[population] = rows.index.to_numpy(), np.asarray(rows)
                changed = twins.changed_share(*sets[population])
                near += [(changed, draw)] * (changed <= 1 - LEAST_SHARED)
        near.sort(key=lambda each: each[0])
        samples = (replace(self._sample_of(draw), changed=changed) for changed, draw in near)
        found = [
            twins.with_imbalance(each, *sets[each.draw.population])
            for each in islice((each for each in samples if each.has_begun), MOST_CARRIED)
        ]
        return sorted(found, key=lambda each: (each.changed or 0, each.changed_in_score))

    def has(self, contents: Iterable[str]) -> Mask:
        """The rows of these items."""
        return np.isin(self.keys, content_keys(list(contents)))

    def rows_of(self, keys: Keys) -> Codes:
        """The first row of each item, or -1 if the run lacks it."""
        return np.append(self._first_rows.to_numpy(), -1)[
            self._first_rows.index.get_indexer(pd.Index(keys))
        ]

    def groups_of(self, keys: Keys) -> Codes | None:
        """The group of each item. One that the run lacks is a group of its own."""
        if self._groups is None:
            return None
        rows = self.rows_of(keys)
        alone = self._groups.max() + 1 + np.arange(len(keys))
        return np.where(rows >= 0, self._groups[rows], alone)

    @cached_property
    def _groups(self) -> Codes | None:
        return stated_groups(self.plain.frame)

    @cached_property
    def _first_rows(self) -> "pd.Series[int]":
        rows = pd.Series(np.arange(len(self.keys)), index=self.keys)
        return rows[~rows.index.duplicated()]

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self.run)

    def _labels_of(
        self, keys: Keys, items: Items | None = None, *, every_vote: bool = False
    ) -> pd.DataFrame:
        # Labels that come with weights were exported from the store, and are no further vote.
        are_copies = "label_weight" in self.plain.frame
        return merged_labels(
            self.book, keys, self.from_file, items, file_votes=not are_copies, every_vote=every_vote
        )

    def _draw_of(self, population: str) -> Draw | None:
        """The set's earliest draw, or the last of those that extend it."""
        draws = [draw for draw in self.draws if draw.population == population]
        current = None
        if population == self.population:
            left_out = int(is_dev(self.plain).sum())
            current = draws_format_1.migrated(self._format_1, population, self.book, left_out)
        if current is None or (current.sampled == "carried-over" and draws):
            ids = {draw.id for draw in draws}
            current = next((draw for draw in draws if draw.follows not in ids), None)
        while current and (later := next((d for d in draws if d.follows == current.id), None)):
            current = later
        return current

    def _sample_of(self, draw: Draw) -> DrawnSample:
        items = draw.items(self.run.workspace)
        keys = items["key"]
        if draw.population != self.population:
            items = self._twins.as_now(items)
        elif draw.items_file is None:  # format 1 did not count copies
            items["copies"] = pd.Series(self.keys).value_counts().reindex(keys, fill_value=1)
        of_set = {each.id: each for each in self.draws if each.population == draw.population}
        # A sheet may come back after its draw was subdivided, and has lost nothing by that.
        same = [draw]
        while same[-1].by and (whole := of_set.get(str(same[-1].follows))):
            same.append(whole)
        ours = {each.id for each in same}
        others = of_set.keys() - ours
        labels = votes = self._labels_of(items["key"], items)
        is_corrected = any(item.may_be_corrected for item in self.book.items.values())
        if self.book.items and (len(self.from_file) or draw.origin == "file" or is_corrected):
            votes = self._labels_of(items["key"], items, every_vote=True)
        names = partial(rater_names, self.book, items["key"], self.from_file)
        asked = AskedVotes(self.offers, votes, names)
        voted = votes.index.to_numpy()
        weights = self.plain.frame[[WEIGHT_OF + each.id for each in self.plain.criteria]]
        return DrawnSample(
            draw,
            items,
            labels.assign(**marked(labels, self.plain.criteria)),
            np.isin(keys, content_keys(self.book.answered_in(ours))),
            np.isin(keys, content_keys(self.book.answered_in(others))),
            self._groups_in(items),
            votes,
            names,
            Excuses(partial(self._kinds_of, voted), asked.handed_out),
            weights.reindex(self.rows_of(voted)).set_axis(votes.index),
        )

    def _kinds_of(self, keys: Keys) -> Iterator[Codes]:
        """An item that the run lacks is of no kind that it has."""
        rows = self.rows_of(keys)
        return (np.append(codes, -1)[rows] for codes in kinds_of_items(self.plain))

    def _groups_in(self, items: Items) -> Codes | None:
        """The draw's own groups. One that had none takes the run's, which only widens its rate."""
        if items["group"].max(initial=-1) >= 0:
            return np.asarray(items["group"], dtype=np.intp)
        return self.groups_of(items["key"])

    def _without_stale(self, labels: pd.DataFrame) -> pd.DataFrame:
        """A label column that is the same as an earlier file's belongs to that file's answers."""
        if not (column := LabelColumn.of(self.run, self.plain.frame)):
            return labels
        column.remember()
        stale = np.setdiff1d(column.left_over(), self.keys[is_unasked(self.plain.frame)])
        return labels[~np.isin(labels.index, stale)]

    def _read_draws(self) -> None:
        for fields, path in read_files(self.run.workspace):
            if fields["format"] == 1:
                self._format_1.append(Format1Draw.parse(fields, path))
                self.rounds.append(self._format_1[-1].as_round())
            else:
                self.add(_KINDS.get(fields.get("kind", ""), Draw).parse(fields, path))
        for filed in (self.draws, self.rounds, self._format_1):
            filed.sort(key=lambda each: each.at)
