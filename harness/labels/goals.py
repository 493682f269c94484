"""What a rater labels for: bars to decide, on the whole set and on its slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.calibration.bars import Bar, read_bars
from harness.calibration.clearing import Hurdle, all_cleared
from harness.calibration.quantities import Quantity
from harness.calibration.sample import Sample
from harness.calibration.scores import scored_questions
from harness.calibration.slices import By, Slice, slices_by
from harness.calibration.table_sample import counted_by_item, slice_samples
from harness.inputs.stated_bars import StatedBars
from harness.labels.counting import weighted_as_drawn
from harness.labels.drawn_sample import DrawnSample
from harness.labels.labelled_run import LabelledRun
from harness.verdicts.counted_sample import CountedSample, Decision


@dataclass(frozen=True)
class Goal:
    bars: Sequence[Bar] = ()
    slices: Sequence[Slice] = ()
    questions: frozenset[str] = frozenset()
    """Those that every drawn item must answer, beside its overall label."""

    @classmethod
    def of(cls, labelled: LabelledRun, stated: StatedBars, by: By) -> "Goal":
        verdicts = labelled.plain
        bars = read_bars(stated, verdicts)
        slices = slices_by(verdicts, by, is_gated=bool(bars)) if bars or by else []
        asked = [bar.quantity.question for bar in bars if bar.quantity.question]
        if any(bar.quantity.is_mean and not bar.quantity.question for bar in bars):
            asked += scored_questions(Sample.whole(verdicts))
        return cls(bars, slices, frozenset(question.id for question in asked))

    def decision(self, labelled: LabelledRun, sample: DrawnSample) -> Decision | None:
        return all_cleared(each.decision for each in self.hurdles(labelled, sample))

    def open_hurdles(self, labelled: LabelledRun, sample: DrawnSample) -> list[Hurdle]:
        """Once the tool hands out items, the sample may stop at any label, and is gated so."""
        extended = replace(sample, is_extended=True)
        return [each for each in self.hurdles(labelled, extended) if each.decision != "ship"]

    def hurdles(self, labelled: LabelledRun, sample: DrawnSample) -> list[Hurdle]:
        """What the sample says of each bar, as the card will."""
        quantities = [bar.quantity for bar in self.bars]
        counted = sample.counted(labelled.plain, quantities)
        hurdles = []
        for bar in self.bars:
            whole = counted.about(bar.quantity.key)
            if bar.quantity.is_by_item:
                whole = counted_by_item(weighted_as_drawn(labelled, sample), bar.quantity, whole)
            inside = self.in_slices(labelled, sample, bar.quantity, whole)
            hurdles += [Hurdle.of(bar, *each) for each in zip(self.slices, inside, strict=True)]
            hurdles.append(Hurdle.of(bar, None, whole))
        return hurdles

    def in_slices(
        self,
        labelled: LabelledRun,
        sample: DrawnSample,
        quantity: Quantity,
        whole: CountedSample | None,
    ) -> Sequence[CountedSample | None]:
        if not self.slices or not whole or not sample.is_own:
            return [None] * len(self.slices)
        verdicts = weighted_as_drawn(labelled, sample)
        return slice_samples(verdicts, quantity, [part.rows for part in self.slices], whole)
