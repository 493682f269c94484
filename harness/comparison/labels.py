"""The human labels of answers that several judges graded, with the weights of their draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from harness.calibration import Sample
from harness.calibration.randomness import known_draw
from harness.calibration.sample import is_in_prompt
from harness.comparison.matching import Side, some
from harness.errors import InputError
from harness.render.text import count
from harness.stats.arrays import Floats, Mask
from harness.verdicts.seen import with_seen_marked
from harness.verdicts.table import Sampled, Verdicts

UNSEEN_SHARE = 0.02
"""No winner is named when verdicts that hold more of the items than this have no label."""


@dataclass(frozen=True)
class Labels:
    table: pd.DataFrame
    """`human`, `weight` and `dev`, by the key that joins the sources."""
    notes: list[str]
    unusable: str | None = None
    held: dict[str, set[str]] = field(default_factory=dict)
    """By a side's name, the labelled items that its judge was shown."""
    with_held: "Labels | None" = None
    """If there are any: the labels with those items left in."""

    @classmethod
    def pooled(cls, sides: Sequence[Side], sampled: Sampled | None) -> "Labels":
        """A label on any side serves them all."""
        given = pd.concat([side.rows["human"] for side in sides], axis=1, sort=False)
        human = given.max(axis=1)
        held: dict[str, set[str]] = {side.name: set() for side in sides}
        for side in sides:
            held[side.name].update(_in_prompt(side, human))
        seen = human.index.isin([key for keys in held.values() for key in keys])
        labels = cls._without(seen, given, sides, sampled)
        if not seen.any():
            return labels
        whole = cls._without(np.zeros_like(seen), given, sides, sampled)
        return replace(labels, held=held, with_held=whole)

    @classmethod
    def _without(
        cls, seen: Mask, given: pd.DataFrame, sides: Sequence[Side], sampled: Sampled | None
    ) -> "Labels":
        human = given.max(axis=1)
        conflict = human > given.min(axis=1)
        table = pd.DataFrame({"human": human.mask(conflict | seen), "weight": 1.0, "dev": False})
        for side in sides:
            table["dev"] |= table.index.isin(side.rows.index[side.words("split") == "dev"])
        labels = cls(table, [])
        if conflict.any():
            labels.notes.append(
                f"Left out: {count(int(conflict.sum()), 'item')} with conflicting labels "
                f"({some(list(table.index[conflict]))}). Check that the answers are the same."
            )
        if seen.any():
            labels.notes.append(
                f"Left out: {count(int(seen.sum()), 'labelled item')} that a judge's prompt, "
                f"rubric or examples hold ({some(list(table.index[seen]))})."
            )
        if table["human"].isna().all():
            return labels
        return labels._weighted(max(sides, key=_claim_to_draw), sampled)

    def onto(self, side: Side) -> Verdicts:
        known = self.table.reindex(side.rows.index)
        split = np.where(known["dev"].to_numpy(dtype=bool), "dev", side.words("split"))
        frame = side.rows.assign(human=known["human"], split=split).reset_index(drop=True)
        return replace(side.verdicts, frame=frame)

    def _weighted(self, origin: Side, sampled: Sampled | None) -> "Labels":
        source = self.onto(origin)
        # Any labels can tell two judges apart, as long as it is known how they were chosen.
        stated = None if source.sampled == "undrawn" else source.sampled
        drawn = known_draw(replace(source, folder=None, sampled=stated), sampled)[1]
        recorded = "label_weight" in source.frame
        if drawn == "by-label" and not recorded:
            note = "The labelled items were chosen by their label; agreement depends on that mix."
            return replace(self, notes=[*self.notes, note])
        if drawn == "random" and not recorded:
            return self
        if not recorded and sampled and source.frame["human"].notna().all():
            raise InputError(
                f"Labels drawn by verdict need weights, and so the unlabelled rows that they were "
                f"drawn from. Add those rows to {origin.name}."
            )
        weights = pd.Series(_weights(replace(source, sampled=drawn)), index=origin.rows.index)
        table = self.table.assign(weight=weights)
        counted = table["human"].notna() & (table["weight"] > 0)
        notes = list(self.notes)
        if table["weight"][counted].nunique() > 1:
            notes.append(
                "The labels were drawn by verdict, so the rates weight them. "
                "The counts of fixed and broken items are not weighted."
            )
        if outside := int((table["human"].notna() & ~counted).sum()):
            notes.append(f"Left out: {count(outside, 'label')} outside the random sample.")
        test = counted & ~table["dev"]
        deciding = (test if test.any() else counted)[origin.rows.index].to_numpy()
        verdicts, unusable = origin.judged(), None
        if np.mean(~np.isnan(verdicts) & ~np.isin(verdicts, verdicts[deciding])) > UNSEEN_SHARE:
            unusable = (
                f"The labels cover only some of the verdicts that {origin.name} gives, so they "
                "cannot name a winner. Label some items of each verdict."
            )
        return Labels(table, notes, unusable)


def _in_prompt(side: Side, human: "pd.Series[float]") -> "pd.Index[str]":
    """The labelled items that this judge was shown. Their labels may be another side's."""
    has_label = human[side.rows.index].notna().to_numpy()
    return side.rows.index[has_label & is_in_prompt(with_seen_marked(side.verdicts, has_label))]


def _claim_to_draw(side: Side) -> tuple[float, ...]:
    """Orders the sources by how likely it is that the labels were drawn from their verdicts."""
    labelled = ~np.isnan(side.numbers("human"))
    stands_for = np.nansum(side.numbers("label_weight")[labelled])
    verdicts = side.rows["judge"]
    skew = abs(verdicts[labelled].mean() - verdicts[~labelled].mean())
    return round(stands_for), len(verdicts), np.nan_to_num(skew)


def _weights(source: Verdicts) -> Floats:
    """Each split's labels stand for the whole source."""
    dev = source.frame["split"].to_numpy() == "dev"
    weights = np.full(len(dev), np.nan)
    for split in (dev, ~dev):
        labels = Sample.whole(source).without_labels(~split).weighted()
        if split is dev and not labels.labelled.any():  # a recorded draw may weight only its test
            frame = source.frame.drop(columns="label_weight", errors="ignore")
            unrecorded = replace(source, frame=frame, sampled="by-verdict")
            labels = Sample.whole(unrecorded).without_labels(~split).weighted()
        weights[split] = labels.weights[split]
    return weights
