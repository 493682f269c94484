"""What a rate rests on. This is the one place that chooses, for runs and tables alike.

A release ships on a random sample of its own items, labelled by people, with every drawn item
accounted for. The numbers in the comments are those of the rules in docs/evidence.md.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from harness.calibration import calibration_sets
from harness.calibration.bars import Bar
from harness.calibration.clearing import Hurdle
from harness.calibration.label_block import LabelBlock, label_block
from harness.calibration.quantities import RATE, Quantity
from harness.calibration.randomness import AmbiguousSampling, ambiguity, differ, how_drawn
from harness.calibration.sample import Sample, is_in_prompt
from harness.calibration.seen_labels import as_if_unseen, with_extreme_verdicts
from harness.calibration.slices import Slice
from harness.calibration.table_sample import counted_by_item, slice_samples, table_sample
from harness.inputs.rubric import Question
from harness.verdicts.counted_sample import CountedSample, Decision
from harness.verdicts.findings import deciding_first, same_first_judge
from harness.verdicts.table import Sampled, Verdicts

Basis = Literal["own", "carried", "calibration", "record", "none"]
"""A sample of these items, one of a nearby set, or error rates from a given set or the record."""
Origin = Literal["own", "given", "record"]
"""Whose labels measure the judge: the source's own, a calibration set's or the record's."""
LITTLE_CHANGE = 0.1
"""Without a bar, a carried sample gives a sharper rate than the record up to about this share."""


@dataclass(frozen=True)
class Evidence:
    basis: Basis
    target: Sample
    """The items whose rate is wanted."""
    labels: Sample
    sampled: Sampled
    origin: Origin = "own"
    sample: CountedSample | None = None
    """Gives the rate where the basis is `own` or `carried`. Otherwise TPR and TNR carry over."""
    may_ship: bool = True
    unusable: str | None = None
    """Why there is no rate."""
    block: LabelBlock | None = None
    """Set when the file's labels, which are the sample or would have been, are on adjacent rows."""
    is_sorted: bool = False
    """The rows of that block are unlike the others, so their labels are set aside."""

    @classmethod
    def for_agreement(cls, labels: Sample, sampled: Sampled) -> "Evidence":
        """Labels that measure the judge, and give no rate."""
        return cls("none", labels, labels, sampled, unusable="no label is part of a random sample")

    @property
    def is_transferred(self) -> bool:
        return self.basis in ("calibration", "record")

    @property
    def is_of_other_judge(self) -> bool:
        """Whether the labels met a cascade in which another first judge decided, or none did."""
        firsts = (deciding_first(each.verdicts.cascade) for each in (self.labels, self.target))
        return not same_first_judge(*firsts)

    @property
    def _is_unmatched_by_question(self) -> bool:
        """A cascade's cut holds its first judge to the dear one's overall verdicts alone."""
        verdicts = self.target.verdicts
        cascades = filter(None, [verdicts.cascade, self.labels.verdicts.cascade])
        return len(verdicts.questions) > 1 and any(each.escalated < 1 for each in cascades)

    def about(self, question: Question) -> "Evidence":
        """The same for one question. Labels given selectively, say only to fails, are set aside."""
        labels = self.labels.about(question)
        target = self.target.about(question)
        if (applies := ~target.says_inapplicable("judge")).any() and not applies.all():
            target = target.only(applies)
        asked = replace(self, target=target, labels=labels)
        if question.check:
            unrated = labels.without_labels(labels.labelled)
            return replace(asked, labels=unrated, sample=self.sample_of(Quantity(question)))
        if question.may_not_apply and self.is_transferred:
            asked = replace(asked, unusable="error rates do not tell where a question applies")
        if self.is_transferred and self._is_unmatched_by_question:
            asked = replace(asked, unusable="a cascade is not matched question by question")
        # Labels that came ready-made may cover a question on other rows, as in any table.
        if self.sample and self.sample.is_asked_whole and self.labels.verdicts.samples:
            return replace(asked, sample=self.sample_of(Quantity(question)))
        answered = labels.labelled | (labels.says_inapplicable("human") & (labels.weights > 0))
        if (answered != self.labels.labelled).any() and (
            differ(self.labels.human, answered)
            or (self.sampled == "random" and differ(labels.judge, answered))
        ):
            return replace(asked, labels=labels.without_labels(labels.labelled), sample=None)
        is_drawn_here = self.origin == "own" and self.sampled in ("random", "by-verdict")
        if not is_drawn_here:
            return replace(asked, sample=None)
        sample = table_sample(labels.verdicts, Quantity(question), of_every_drawn=False)
        return replace(asked, sample=sample)

    def with_seen_at_extremes(self) -> Iterator["Evidence"]:
        """7. What the judge would say of an item that it had not been shown is unknown.

        People paste in what a judge got wrong, so the labels that remain flatter its error rates.
        A rate is lowest if it would have passed all of those items, and highest if none.
        """
        source = self.labels.verdicts
        if not (seen := is_in_prompt(source)).any():
            return
        whole = as_if_unseen(source)
        labels = calibration_sets.labels_of(whole, self.target.verdicts, self.sampled)[0]
        labels = labels.about(self.labels.question)
        if (seen[labels.rows] & labels.labelled).any():
            yield from (replace(self, labels=each) for each in with_extreme_verdicts(labels, seen))

    def sample_of(self, quantity: Quantity) -> CountedSample | None:
        """4. The sample, counted for a rate or a mean. A drawn item that lacks it is unknown."""
        if quantity.is_by_item:
            return counted_by_item(self.target.verdicts, quantity, self.sample)
        if not self.sample or quantity == RATE:
            return self.sample
        if self.labels.verdicts.samples:
            return self.sample.about(quantity.key)
        return table_sample(self.labels.verdicts, quantity)

    def slice_samples(
        self, quantity: Quantity, slices: Sequence[Slice]
    ) -> Sequence[CountedSample | None]:
        """A slice borrows nothing, from other rows or from another set."""
        if not (whole := self.sample_of(quantity)) or not whole.is_own:
            return [None] * len(slices)
        return slice_samples(self.target.verdicts, quantity, [each.rows for each in slices], whole)


def choose_evidence(
    verdicts: Verdicts,
    calibration: Verdicts | None = None,
    sampled: Sampled | None = None,
    *,
    bar: Bar | None = None,
    trust_record: bool = False,
) -> Evidence:
    """The first of these that exists: a sample, a calibration set, the validation record.

    Args:
        verdicts: The run or table whose rate is wanted.
        calibration: A labelled set whose error rates may carry over.
        sampled: How the labelled rows of `calibration`, or else of `verdicts`, were chosen.
        bar: What is to be decided. It says whether a carried sample can decide.
        trust_record: Whether the validation record may ship a release.
    """
    stated = None if calibration else sampled
    labels, drawn = how_drawn(verdicts, stated)
    doubt = verdicts.ambiguity or (None if drawn else ambiguity(labels))
    if doubt and not calibration:
        raise AmbiguousSampling(doubt)

    # 3. A file's labels are taken as random, unless they are one block of a sorted file.
    own = next((sample for sample in verdicts.samples if sample.is_own), None)
    is_from_file = drawn in ("random", "undrawn") and not (own and own.is_asked_whole)
    block = label_block(verdicts) if is_from_file else None
    # A run freezes such a block only on the user's word.
    is_frozen = own is not None and (labels.weights[labels.has_label] > 0).all()
    is_vouched = stated or is_frozen or (not own and verdicts.sampled == "random")
    if block and block.sorted_by and not is_vouched:
        verdicts = replace(verdicts, sampled="undrawn", samples=verdicts.samples[bool(own) :])
        first = _first_of(verdicts, labels, "undrawn", calibration, sampled, bar, trust_record)
        if first.basis == "none":
            first = replace(first, unusable="the labels are on one block of a sorted file")
        return replace(first, block=block, is_sorted=True)
    first = _first_of(verdicts, labels, drawn or "undrawn", calibration, sampled, bar, trust_record)
    return replace(first, block=block) if first.basis == "own" else first


def _first_of(
    verdicts: Verdicts,
    labels: Sample,
    drawn: Sampled,
    calibration: Verdicts | None,
    sampled: Sampled | None,
    bar: Bar | None,
    trust_record: bool,
) -> Evidence:
    whole = Sample.whole(verdicts)

    # 3. Only drawn items count. A table's labelled rows are taken as its draw.
    samples = list(verdicts.samples)
    if not samples and drawn in ("random", "by-verdict"):
        samples = [sample for sample in [table_sample(verdicts)] if sample]
    record = verdicts.calibration if verdicts.validation.status == "current" else None
    if sample := _deciding(samples, bar, has_other=bool(calibration or record)):
        return Evidence("own" if sample.is_own else "carried", whole, labels, drawn, sample=sample)

    # 10. Error rates from other items decide only when the user says so.
    if calibration:
        return _transferred(verdicts, calibration, sampled, "given", may_ship=True)
    if drawn == "by-label" and labels.labelled.any():
        rest = np.isnan(whole.human)
        if rest.any() and not whole.has("label_weight"):
            return Evidence("calibration", whole.only(rest), labels, drawn)
        reason = "these rows were chosen for their labels, so no others are left to estimate"
        return Evidence("none", whole, labels, drawn, unusable=reason)

    # 9. Otherwise they only advise.
    if record:
        return _transferred(verdicts, record, None, "record", may_ship=trust_record)
    if drawn == "carried-over" and labels.labelled.any():
        return Evidence("calibration", whole, labels, drawn, may_ship=False)
    return replace(Evidence.for_agreement(labels, drawn), target=whole)


def _deciding(
    samples: Sequence[CountedSample], bar: Bar | None, *, has_other: bool
) -> CountedSample | None:
    """5. The set's own sample comes first, and then those of the nearest sets.

    Only the first can ship, so that more samples give no more chances. Any hold stands until the
    first decides. A carried sample that cannot decide gives way to any other evidence.
    """
    if not samples:
        return None
    first = samples[0]
    if bar is None:
        return first if (first.changed or 0) <= LITTLE_CHANGE or not has_other else None

    def decision(sample: CountedSample) -> Decision:
        return Hurdle.of(bar, None, sample.about(bar.quantity.key)).decision

    if decision(first) != "undecided":
        return first
    holds = (sample for sample in samples[1:] if decision(sample) == "hold")
    return next(holds, first if first.is_own or not has_other else None)


def _transferred(
    verdicts: Verdicts, other: Verdicts, sampled: Sampled | None, origin: Origin, *, may_ship: bool
) -> Evidence:
    labels, drawn, unusable = calibration_sets.labels_of(other, verdicts, sampled)
    return Evidence(
        "record" if origin == "record" else "calibration",
        Sample.whole(verdicts),
        labels,
        drawn,
        origin,
        # 7. Labels that a judge was tuned on never test it.
        may_ship=may_ship and not labels.uses_dev,
        unusable=unusable,
    )
