"""A rater's task: the items that are handed out to them, and when to stop."""

from collections.abc import Iterable

import numpy as np

from harness.calibration.clearing import Hurdle, labels_for_all
from harness.calibration.slices import By
from harness.errors import InputError
from harness.inputs.stated_bars import StatedBars
from harness.labels import freezing, sampling, store
from harness.labels.draws import Offer, Review
from harness.labels.goals import Goal
from harness.labels.handouts import Handouts
from harness.labels.settling import split_rows
from harness.labels.sharing import Share, overlap_of
from harness.labels.store import Split
from harness.runs.folder import Run
from harness.verdicts.counted_sample import MOST_CHANGED, Decision
from harness.verdicts.rules import TIE
from harness.verdicts.table import Verdicts

PLANNED_AHEAD = 5
"""The items that the page lines up at a time while it labels for a bar."""
SHEET_ROWS = (10, 400)
FIRST_SHEET = 60
"""With neither a record nor labels, nothing tells how many will do."""


class Task(Handouts):
    def __init__(
        self, run: Run, rater: str | None = None, error_rates: freezing.ErrorRates = None
    ) -> None:
        """`error_rates` are the TPR and TNR of the judge's record, which guide a new draw."""
        super().__init__(run, rater, error_rates)
        self.queue: list[int] = []
        """The rows to label, in order. The methods that draw fill it."""
        self.bar: StatedBars = None
        self._most = 0
        """For a bar, the length up to which the queue grows until the decision is made."""

    def draw(self, count: int | None = None, split: Split = "test", by: By = None) -> None:
        """Take up what is unfinished, or else hand out `count` more items, evenly `by` slice."""
        self.goal = Goal.of(self.labelled, None, by)
        if self.labelled.is_labelled_set:
            self._line_up(self.labelled.rows_of(np.unique(self.labelled.keys)).tolist())
            return
        last = next(reversed(self._rounds(split)), None)
        unfinished = [row for row in self._rows(last.items if last else []) if self._lacks(row)]
        if split == "test":
            unfinished = list(dict.fromkeys([*self._unknown(), *unfinished]))
        second_opinions = self._find_second_opinions(split)
        is_resumed = bool(unfinished and last and count == last.asked)
        if count and not is_resumed and count <= len(unfinished):
            unfinished = unfinished[:count]
        elif not is_resumed if count else not (unfinished or second_opinions):
            unfinished = self._extend(count, split, unfinished)
        # Mixed in, since an item that stands apart would be known for a second opinion.
        places = np.linspace(0, len(unfinished), len(second_opinions), endpoint=False).astype(int)
        self._line_up(np.insert(np.array(unfinished, dtype=int), places, second_opinions).tolist())

    def draw_for_bar(
        self, bar: StatedBars, count: int | None = None, *, by: By = None, at_once: bool = False
    ) -> None:
        """Hand out the items that decide on every bar and slice soonest, and at most `count`.

        The queue grows as labels come in, unless they are wanted `at_once`, as for a sheet.
        """
        if self.labelled.is_labelled_set:
            raise InputError(
                f"{self.run.folder} holds only labelled items, so it has no rate to decide on. "
                "Grade the whole file, and label that run."
            )
        self.bar = bar
        self.goal = Goal.of(self.labelled, bar, by)
        self.must_answer = self.goal.questions
        if self.decision() in ("ship", "hold") or (count is None and self.is_carried):
            return
        sample = self._open_draw()
        splits = self._find_second_opinions("test", overlap=False)
        self._line_up([*self._unknown(), *splits][:count])
        if not at_once:
            self._most = count or len(sample.items)
            self.line_up_more()
            return
        asked = count
        fewest, most = SHEET_ROWS
        needs = [
            (hurdle, self._need(hurdle)) for hurdle in self.goal.open_hurdles(self.labelled, sample)
        ]
        more = labels_for_all([(hurdle.slice, need) for hurdle, need in needs])
        if count is None and not self.queue:
            count = min(max(more or most, fewest), most)
        elif count is None:  # the unknown items may settle it by themselves
            count = max(len(self.queue), fewest)
        self._line_up([*self.queue, *self._next(sample, count - len(self.queue), needs)])
        self._hand_out(self.queue, "test", sample, asked=asked)

    def draw_share(
        self, share: Share, count: int | None, split: Split, bar: StatedBars, by: By
    ) -> None:
        """Line up this rater's part of the round that is being shared, or else of a new one.

        Another rater's items are gaps in the sample until they are labelled, and gaps count
        against the decision. So it does not matter who finishes first, or who never does.
        """
        if self.labelled.is_labelled_set:
            raise InputError(f"{self.run.folder} holds only labelled items. Leave out --share.")
        self.bar = bar or None
        self.goal = Goal.of(self.labelled, self.bar, by)
        self.must_answer = self.goal.questions
        self._shared_by = share.raters
        if self.decision() in ("ship", "hold"):
            return
        earlier = [each for each in self._rounds(split) if each.shared_by == share.raters]
        if earlier and count in (None, earlier[-1].asked):
            self._line_up_part(share, self._rows(earlier[-1].items))
            untouched = [row for row in self._rows(earlier[-1].items) if not self._is_skipped(row)]
            if any(map(self.is_open, untouched)):
                return
        self.second_opinions = set()
        self.queue = []
        if bar:
            self.draw_for_bar(bar, count, by=by, at_once=True)
        self._line_up_part(share, self.queue if bar else self._extend(count, split, []))

    def draw_splits(self, count: int | None = None) -> None:
        """Line up the items on which raters differ. That adds no item to any sample."""
        rows = split_rows(self.labelled)
        self.to_settle = set(rows)
        self.queue = list(filter(self.is_open, rows))[:count]

    def file_offer(self) -> None:
        """Record what the queue asks of this rater, which shows later that they did not pick it."""
        labelled = self.labelled
        rows = [row for row in self.queue if not self.own_answers(row)]
        items = self._contents(rows)
        if not rows or any((o.rater, o.items) == (self.rater, items) for o in labelled.offers):
            return
        again = self._contents(row for row in rows if labelled.keys[row] in labelled.labels.index)
        labelled.file(
            Offer(
                run=labelled.plain.name,
                population=labelled.population,
                rater=self.rater,
                items=items,
                again=again,
            )
        )

    def done_before(self) -> int:
        """How many items this rater had labelled of the round that the queue takes up again."""
        queued = set(self._contents(self.queue))
        rounds = (each for each in reversed(self.labelled.rounds) if queued & set(each.items))
        if self.is_settling or not (last := next(rounds, None)):
            return 0
        rows = self._rows([content for content in last.items if content not in queued])
        return sum(bool(self.own_answers(row)) for row in rows)

    @property
    def is_open_ended(self) -> bool:
        """Whether the queue grows until the decision is made."""
        return bool(self._most)

    def line_up_more(self) -> None:
        """For a bar: end the queue once the decision is made, and extend it if it is not."""
        if not self._most:
            return
        if self.decision() in ("ship", "hold"):
            self.queue = [row for row in self.queue if not self.is_open(row)]
        elif not any(map(self.is_open, self.queue)) and (sample := self.labelled.own):
            room = self._most - len(self.queue)
            # A label from before may have joined the sample without an answer that a bar needs.
            more = [row for row in self._unknown() if self.is_open(row)][:room]
            needs = [(hurdle, None) for hurdle in self.goal.open_hurdles(self.labelled, sample)]
            more = more or self._next(sample, min(PLANNED_AHEAD, room), needs)
            self.queue += more
            self._draw_of |= dict.fromkeys(self._contents(more), sample.draw.id)

    def draw_review(self, second: Verdicts | None = None, count: int | None = None) -> Review:
        """Line up the review. The items on which a `second` judge disagrees come first."""
        last = next((each for each in reversed(self._rounds("test")) if each.review), None)
        if not last or second or count:
            sample = self._open_draw()
            random, failures, both = (
                self._rows_in(sample.items, places) for places in sampling.for_review(sample, count)
            )
            disputed = self._disputed(second, sample, both) if second else []
            review = Review(
                random=self._contents(random),
                failures=self._contents(failures),
                disputed=self._contents(disputed),
            )
            last = self._hand_out(both, "test", sample, review=review)
        assert last.review
        disputed = self._rows(last.review.disputed)
        self._line_up([*disputed, *self._rows(last.items)])
        return last.review

    def decision(self) -> Decision | None:
        """What the set's own sample says of the bars."""
        sample = self.labelled.own
        if not self.goal.bars or not sample or not sample.has_begun:
            return None
        if sample.draw.sampled == "carried-over":
            return None
        return self.goal.decision(self.labelled, sample)

    @property
    def is_carried(self) -> bool:
        """Whether the set has no sample yet, and ships on that of a set much like it."""
        own = self.labelled.own
        if not self.goal.bars or (own and own.has_begun):
            return False
        nearest = [
            each for each in self.labelled.nearby()[:1] if (each.changed or 0) <= MOST_CHANGED
        ]
        return any(self.goal.decision(self.labelled, each) == "ship" for each in nearest)

    @property
    def can_foresee(self) -> bool:
        """Whether a record, or the labels so far, say roughly what the rate is."""
        sample = self.labelled.own
        return bool(self._error_rates or (sample and sample.taken.sum() >= SHEET_ROWS[0]))

    def labels_to_decide(self) -> int | None:
        """How many more labels would probably decide on the bars. None if too many."""
        sample = self.labelled.own
        if not self.goal.bars or not sample:
            return None
        hurdles = self.goal.open_hurdles(self.labelled, sample)
        return labels_for_all([(hurdle.slice, hurdle.labels_needed()) for hurdle in hurdles])

    def _need(self, hurdle: Hurdle) -> int:
        """The rows that a sheet should hold for it."""
        has_labels = hurdle.sample and hurdle.sample.labels + hurdle.sample.unknown >= SHEET_ROWS[0]
        if not (self._error_rates or has_labels):
            return FIRST_SHEET
        return hurdle.labels_needed() or SHEET_ROWS[1]

    def _find_second_opinions(self, split: Split, *, overlap: bool = True) -> list[int]:
        """A share of what one other rater has labelled, and the items on which raters split.

        Where second opinions were picked, all that was passed over needs one too.
        """
        sample = self.labelled.own
        contents = {content for each in self._rounds(split) for content in each.items}
        if split == "test" and sample:
            contents = set(
                self._contents(self._rows_in(sample.items, np.flatnonzero(sample.taken)))
            )
        shared = overlap_of(len(contents)) if overlap else 0
        human = self.labelled.verdicts.frame["human"].to_numpy()
        passed_over = set()
        if split == "test" and sample and sample.rechecks:
            passed_over = set(sample.votes.index[sample.rechecks.waiting])
        rows = []
        for place, row in enumerate(self._rows(sorted(contents))):  # hashes, so in random order
            raters = self.book.answers(self.run.index.contents[row])
            is_split = len(raters) > 1 and human[row] == TIE and self.book.kind == "single"
            is_shared = len(raters) == 1 and place < shared
            is_wanted = is_split or is_shared or self.labelled.keys[row] in passed_over
            if is_wanted and store.rater_key(self.rater) not in raters:
                rows.append(row)
        self.second_opinions = set(rows)
        return rows

    def _line_up(self, rows: Iterable[int]) -> None:
        """What this rater skipped before comes last."""
        waiting = [row for row in dict.fromkeys(rows) if self.is_open(row)]
        self.queue = sorted(waiting, key=self.has_skipped)
        for content in self._contents(self.queue):
            self._draw_of.setdefault(content, None)

    def _line_up_part(self, share: Share, rows: list[int]) -> None:
        part = share.part_of(rows)
        self.second_opinions = {row for row, is_common in part.items() if is_common}
        self._line_up(part)

    def _is_skipped(self, row: int) -> bool:
        item = self.book.items.get(self.run.index.contents[row])
        return bool(item and item.skipped_by)
