"""Divides a set's draw into cells by slice, so that one slice can be labelled deeper."""

from collections.abc import Sequence

import numpy as np

from harness.calibration.slices import Slice
from harness.labels.drawn_sample import DrawnSample, joint_codes
from harness.labels.draws import Draw, items_file_name
from harness.labels.labelled_run import LabelledRun
from harness.stats.arrays import Mask


def items_in(labelled: LabelledRun, sample: DrawnSample, part: Slice) -> Mask:
    """The draw's items that have a row in the slice. Copies may put one item in several."""
    return np.isin(sample.items["key"], labelled.keys[part.rows])


def subdivided(labelled: LabelledRun, sample: DrawnSample, slices: Sequence[Slice]) -> DrawnSample:
    """The same sample, in a draw whose every cell lies wholly inside or outside each slice.

    The strata, their sizes and the order stay as they were frozen.
    """
    cells = sample.cells
    for part in slices:
        cells = joint_codes(cells, items_in(labelled, sample, part))
    if not slices or cells.max() + 1 == len(np.unique(sample.cells)):
        return sample
    items = sample.items.copy()
    items["given"] = sample.taken
    items["pool"] = sample.weighting_cells
    items["cell"] = cells
    changes = {
        "run": labelled.plain.name,
        "origin": "drawn",
        "by": list(dict.fromkeys(part.column for part in slices)),
        "items_file": items_file_name(items),
        "follows": sample.draw.id,
    }
    labelled.file(Draw(**sample.draw.model_dump(exclude={"at"}) | changes).with_items(items))
    assert labelled.own
    return labelled.own
