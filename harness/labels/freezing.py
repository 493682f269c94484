"""Makes a set's draw: its strata, their sizes and their one random order."""

from contextlib import suppress

import numpy as np
import pandas as pd

from harness.calibration.evidence import LITTLE_CHANGE
from harness.calibration.gate import observed_share
from harness.calibration.label_block import label_block
from harness.calibration.randomness import ambiguity, differ
from harness.calibration.sample import Sample
from harness.calibration.table_sample import (
    APART,
    NO_VERDICT,
    SELF_STANDING,
    STRATA,
    began,
    given_strata,
    is_sample,
    verdict_strata,
)
from harness.errors import InputError
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import ITEM_FIELDS, NOT_GRADED, Draw, Items, items_file_name
from harness.labels.labelled_run import LabelledRun
from harness.labels.question_keys import kept_columns
from harness.stats.allocation import draw_order
from harness.stats.arrays import Codes, Mask
from harness.stats.sequential import stratum_priors
from harness.verdicts.counted_sample import SampleOrigin
from harness.verdicts.table import PENDING, Sampled

ErrorRates = tuple[float, float] | None
"""The TPR and TNR of the judge's record, which guide a draw."""
FIRST_KEYS = 64
SAME_VERDICTS = 0.98
"""A judge that repeats this share of its verdicts makes the same strata for any purpose here."""


def ordered_items(labelled: LabelledRun, row_strata: Codes | None = None) -> Items:
    """The set's items in their random order, in strata by the run's verdicts."""
    if row_strata is None:
        row_strata = verdict_strata(Sample.whole(labelled.verdicts))
    keys, in_file = np.unique(labelled.run.source_keys, return_counts=True)
    reached = np.flatnonzero(labelled.plain.frame["status"] != PENDING)
    places, first, copies = np.unique(
        np.searchsorted(keys, labelled.keys[reached]), return_index=True, return_counts=True
    )
    groups = labelled.groups_of(keys)
    items = np.zeros(len(keys), dtype=ITEM_FIELDS)
    items["key"] = keys
    items["rows"] = items["copies"] = in_file
    items["copies"][places] = copies
    items["stratum"] = NOT_GRADED
    items["stratum"][places] = row_strata[reached[first]]
    items["group"] = -1 if groups is None else groups
    items["given"] = items["stratum"] == SELF_STANDING
    return items[draw_order(keys, int(labelled.population[:16], 16), items["copies"], groups)]


def open_draw(labelled: LabelledRun, error_rates: ErrorRates) -> DrawnSample:
    """The set's sample, in a draw from which this run can give more items."""
    own = labelled.own
    if own is None or own.draw.sampled == "carried-over":
        labelled.file(_draw(labelled, ordered_items(labelled), "drawn", "by-verdict", error_rates))
    elif (items := _grown(labelled, own)) is not None:
        labelled.file(_draw(labelled, items, "drawn", "by-verdict", error_rates, own))
    assert labelled.own
    return labelled.own


def adopt_labels(
    labelled: LabelledRun, sampled: Sampled | None, imported: Mask | None
) -> str | None:
    """Freeze labels that the tool did not draw as the set's sample, or add them to such a one.

    Returns why the labels in the items' file are no sample, if they do not look like one.

    Args:
        labelled: The run.
        sampled: How the user says that they were chosen.
        imported: The rows whose imported labels that is said of.
    """
    own = labelled.own
    if own and own.draw.origin == "drawn" and own.has_begun and own.draw.sampled != "carried-over":
        return None
    rows = Sample.whole(labelled.verdicts)
    in_file = labelled.from_file.index.get_indexer(pd.Index(labelled.keys)) >= 0
    is_export = "label_weight" in labelled.plain.frame
    chosen = in_file & bool(sampled or not is_export)
    if imported is not None:
        chosen = chosen | imported
    strata = given_strata(rows)
    chosen &= began(rows) & (labelled.plain.frame["status"] != PENDING).to_numpy()
    if not chosen.any() or not is_sample(strata, chosen):
        return None

    earlier = own if own and own.draw.origin != "drawn" else None
    items = ordered_items(labelled, strata)
    if earlier:
        # Any strata suit a plain random sample, but one by verdict has only its own.
        grown = _grown(labelled, earlier, items, any_strata=earlier.draw.sampled == "random")
        items = _sample_given(earlier) if grown is None else grown
    items["given"] |= np.isin(items["key"], labelled.keys[chosen]) & (items["stratum"] >= 0)
    items = _with_file_labels(labelled, items, earlier)
    if earlier and items.tobytes() == _sample_given(earlier, with_labels=True).tobytes():
        return None
    if sampled is None and earlier and earlier.draw.sampled == "by-verdict":
        sampled = "by-verdict"
    if sampled is None:
        tested = rows.only(strata != SELF_STANDING)
        if differ(tested.judge, chosen[tested.rows]):
            return ambiguity(tested)
        if (block := label_block(labelled.verdicts, in_file & began(rows))) and block.sorted_by:
            return None
        if not earlier and not chosen.all() and _are_left_over(labelled, chosen):
            return None
    origin: SampleOrigin = "file" if in_file[chosen].all() else "imported"
    draw = _draw(labelled, items, origin, sampled or "random", None, own)
    labelled.add(draw)
    if workspace := labelled.run.own_workspace:
        with suppress(OSError):  # a card can be made from a folder that cannot be written to
            draw.file(workspace)
    return None


def _are_left_over(labelled: LabelledRun, chosen: Mask) -> bool:
    """Whether the file's labels are an earlier set's sample, which does not fit this set.

    It does not when its items were mended more often than others, or new rows have fewer labels.
    """
    for earlier in labelled.nearby():
        keys = earlier.items["key"]
        was_drawn = np.isin(labelled.keys, keys[earlier.taken])
        is_still_labelled = np.isin(keys[earlier.taken], labelled.keys[chosen])
        stayed = np.isin(keys, labelled.run.source_keys)
        stayed[earlier.taken] &= is_still_labelled
        is_new = ~np.isin(labelled.keys, keys)
        # A few labels, as under --sample, are too few for the test below to tell.
        if is_new.mean() > LITTLE_CHANGE and not chosen[is_new].any():
            return True
        if differ(was_drawn.astype(float), chosen) and (
            differ(stayed.astype(float), earlier.taken) or differ(is_new.astype(float), chosen)
        ):
            return True
    return False


def _grown(
    labelled: LabelledRun, own: DrawnSample, items: Items | None = None, any_strata: bool = False
) -> Items | None:
    """The draw's items with those that only this run has graded. None if it stays as it is."""
    framed = own.items[own.items["stratum"] != NOT_GRADED]
    is_listed = own.draw.items_file is not None
    if is_listed and len(framed) == len(own.items):
        return None
    items = ordered_items(labelled) if items is None else items.copy()
    now = pd.Series(items["stratum"], index=items["key"]).reindex(framed["key"], fill_value=-1)
    is_new = (items["stratum"] != NOT_GRADED) & ~np.isin(items["key"], framed["key"])
    if (now == NOT_GRADED).any() or not is_new.any():
        return None

    taken = np.isin(items["key"], own.items["key"][own.taken])
    ungraded = items["copies"].sum(where=items["stratum"] == NO_VERDICT)
    is_same_judge = (
        own.draw.fingerprint == labelled.plain.fingerprint
        and ((now == framed["stratum"]) | (now == SELF_STANDING)).mean() >= SAME_VERDICTS
        and (is_listed or ungraded == own.draw.sizes[NO_VERDICT])
        and (is_listed or not own.draw.sizes[APART])  # format 1 drew nothing from the dev rows
    )
    if not is_same_judge and not (any_strata and not own.is_sequential):
        if is_listed and not own.taken[own.items["stratum"] != NOT_GRADED].all():
            return None
        # The sample says nothing of another judge's strata, so it stands only for itself.
        items["stratum"][taken & np.isin(items["key"], own.items["key"][own.known])] = SELF_STANDING
        taken &= items["stratum"] == SELF_STANDING
    items["given"] |= taken
    if own.items["cell"].any():  # it is uneven, so it cannot stand for the items that join it
        cells = pd.Series(own.weighting_cells + 1, index=own.items["key"])[framed["key"]]
        items["cell"] = items["pool"] = cells.reindex(items["key"], fill_value=0)
    return items


def _sample_given(sample: DrawnSample, with_labels: bool = False) -> Items:
    """The draw's items, with its sample so far as given."""
    items = sample.items.copy()
    items["given"] = sample.taken
    return items if with_labels else items[[name for name, _ in ITEM_FIELDS]].astype(ITEM_FIELDS)


def _with_file_labels(labelled: LabelledRun, items: Items, earlier: DrawnSample | None) -> Items:
    """Keep the given items' labels with the draw, since a later file may lack the items."""
    kept = {}
    if earlier:
        before = pd.DataFrame(earlier.items).set_index("key").reindex(items["key"])
        kept = {str(name): before[name] for name in before if name not in dict(ITEM_FIELDS)}
    labels = labelled.from_file.reindex(items["key"])
    for key, name in kept_columns(labelled.book.rubric).items():
        if name in labels:
            now = labels[name].where(items["given"])
            kept[key] = now.fillna(kept[key]) if key in kept else now
    whole = np.zeros(len(items), dtype=[*ITEM_FIELDS, *((name, "<f4") for name in sorted(kept))])
    for name, _ in ITEM_FIELDS:
        whole[name] = items[name]
    for name, cells in kept.items():
        whole[name] = cells.to_numpy(dtype=float)
    return whole


def _draw(
    labelled: LabelledRun,
    items: Items,
    origin: SampleOrigin,
    sampled: Sampled,
    error_rates: ErrorRates,
    follows: DrawnSample | None = None,
) -> Draw:
    graded = items[items["stratum"] != NOT_GRADED]
    if not len(graded):
        raise InputError(f"{labelled.run.folder} has no graded item. Finish it with `judge run`.")
    names = STRATA[labelled.plain.kind]
    sizes = np.bincount(graded["stratum"], graded["copies"], len(names)).astype(float)
    if follows and follows.draw.sampled == "carried-over":
        follows = None
    if follows and follows.is_sequential and follows.has_begun:
        origin = "drawn"
    if items["given"].any():
        items = _with_file_labels(labelled, items, follows)
    return Draw(
        run=labelled.plain.name,
        population=labelled.population,
        fingerprint=labelled.run.manifest.judge.fingerprint,
        origin=origin,
        sampled=sampled,
        strata=names,
        sizes=sizes.tolist(),
        priors=stratum_priors(names, observed_share(sizes), error_rates).tolist(),
        first_keys=[f"{key:016x}" for key in items["key"][:FIRST_KEYS].tolist()],
        items_file=items_file_name(items),
        follows=follows.draw.id if follows else None,
    ).with_items(items)
