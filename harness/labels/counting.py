"""A run's verdicts, with the samples that its rate may rest on and the weights of their labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.calibration.quantities import quantities_of
from harness.calibration.sample import Sample, stands_alone
from harness.inputs.columns import FIRST_LABEL
from harness.labels.drawn_sample import DrawnSample
from harness.labels.freezing import adopt_labels
from harness.labels.labelled_run import LabelledRun
from harness.render.text import count
from harness.verdicts.by_item import marked
from harness.verdicts.counted_sample import MOST_CHANGED
from harness.verdicts.table import STRATUM, Sampled, Verdicts


def with_samples(labelled: LabelledRun, sampled: Sampled | None = None) -> Verdicts:
    """`sampled` is what the user says of labels that the tool did not draw."""
    doubt = None
    if not labelled.is_labelled_set and sampled != "by-label":
        has_sample = labelled.own and labelled.own.has_begun
        imported = labelled.book.imported_into(labelled.population)
        claimed = labelled.has(imported) if sampled and not has_sample else None
        doubt = adopt_labels(labelled, sampled, claimed)
    verdicts = labelled.verdicts
    own = labelled.own if labelled.own and labelled.own.has_begun else None

    if labelled.is_labelled_set:
        if own and "label_weight" not in verdicts.frame:
            verdicts = weighted_as_drawn(labelled, own)
        elif "label_weight" not in verdicts.frame:
            verdicts = replace(verdicts, frame=verdicts.frame.assign(label_weight=1.0))
        return replace(verdicts, sampled="by-label")
    if not own and sampled == "by-label":
        return replace(verdicts, sampled=sampled)

    advice = own if own and own.draw.sampled == "carried-over" else None
    carried = [each for each in labelled.nearby() if (each.changed or 0) <= MOST_CHANGED]
    samples = [own, *carried] if own and not advice else carried
    if first := samples[0] if samples else advice:
        quantities = quantities_of(Sample.whole(verdicts))
        return replace(
            weighted_as_drawn(labelled, first),
            sampled=first.draw.sampled if first is own else "carried-over",
            sampled_at=first.draw.at if first is own else None,
            samples=tuple(
                each.counted(verdicts, quantities, labelled.rows_of(each.items["key"]) >= 0)
                for each in samples
            ),
        )
    return _without_sample(labelled, sampled, doubt)


def weighted_as_drawn(labelled: LabelledRun, sample: DrawnSample) -> Verdicts:
    """The run's verdicts, with each drawn row's weight and, in its own draw, each row's stratum."""
    verdicts = labelled.verdicts
    keys = pd.Series(labelled.keys)
    each_item = sample.weights()
    each_row = each_item / keys[keys.isin(each_item.index)].value_counts()
    weights = keys.map(each_row).to_numpy(dtype=float)
    drawn = ~np.isnan(weights)
    others = verdicts.frame["human"].notna().to_numpy() & ~drawn & ~stands_alone(verdicts)
    notes = list(verdicts.notes)
    if others.any():
        outside = count(keys[others].nunique(), "label")
        notes.append(f"The rate leaves out {outside} on items that were not drawn.")
    frame = verdicts.frame.assign(label_weight=weights)
    if sample.rechecks:  # slices and exports find the same rows, once they have every vote
        raters = sample.votes.filter(regex=f"^({FIRST_LABEL})?human_").dropna(axis=1, how="all")
        votes = dict(raters.reindex(labelled.keys).reset_index(drop=True).items())
        columns = {str(name): cells for name, cells in votes.items()}
        frame = frame.assign(**columns | marked(columns, verdicts.criteria))
    if sample.is_own and sample.draw.items_file:  # format 1 lists only the items that it drew
        strata = pd.Series(sample.items["stratum"], index=sample.items["key"], dtype=float)
        frame[STRATUM] = strata[strata >= 0].reindex(labelled.keys).to_numpy()
    return replace(verdicts, frame=frame, notes=tuple(notes))


def _without_sample(labelled: LabelledRun, sampled: Sampled | None, doubt: str | None) -> Verdicts:
    verdicts = labelled.verdicts
    has_label = verdicts.frame["human"].notna().to_numpy()
    if (tests := has_label & ~stands_alone(verdicts)).any():
        note = (
            f"The {count(len(set(labelled.keys[tests])), 'label')} on these items did not come "
            "from a draw of them, and count in no rate."
        )
        # Nothing that the user says can make a sample of what is left of another set's.
        is_theirs = labelled.has(labelled.book.imported_into(labelled.population))
        if (
            not sampled
            and (tests & (is_theirs | np.isin(labelled.keys, labelled.from_file.index))).any()
        ):
            note += " If you chose the items at random, say so with --sampled random."
        return replace(verdicts, sampled="undrawn", ambiguity=doubt, notes=(*verdicts.notes, note))
    if has_label.any():  # dev labels, which the tool draws by verdict, or those by code
        return replace(verdicts, sampled="by-verdict")
    has_stored = labelled.has(labelled.book.items).any()
    return replace(verdicts, sampled=sampled or ("undrawn" if has_stored else None))
