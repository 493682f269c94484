"""Same answers, different judges: which agrees better with people?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness import stats
from harness.calibration import Evidence, Sample, Unmeasured, measure
from harness.card import make_card
from harness.comparison import differences
from harness.comparison.contrasts import Contrast, Version
from harness.comparison.deciding import Study, lead_hidden_by_failures
from harness.comparison.labels import Labels
from harness.comparison.matching import Matched, Rows, Side
from harness.comparison.measuring import Change
from harness.comparison.missing import lead_hidden_by_missing
from harness.comparison.slicing import ChangeOn, Slicer
from harness.comparison.versions import version_of
from harness.render.text import count
from harness.stats.arrays import Floats, Mask
from harness.stats.paired import Paired, paired_difference
from harness.verdicts.table import Verdicts

ONLY_DEV = (
    "Warning: every label is from the dev split. A prompt that was tuned on them looks better "
    "here than it is, so confirm the result on a test split."
)
UNCONFIRMED = "A gain on dev labels alone names no winner. Label a test split, and compare again."
NO_WINNER = (
    "These are dev labels alone, so this does not show that {} is better: it may have been tuned "
    "on them. Label a test split, and compare again."
)


def study_judges(pair: Matched, labels: Labels, slicer: Slicer) -> Study:
    known = labels.table.reindex(pair.old.rows.index)
    weights, dev = known["weight"].to_numpy(), known["dev"].to_numpy(dtype=bool)
    agree = _equal(pair.old.judged(), pair.new.judged())
    only_labelled = known["human"].notna().all() and (weights > 0).all()
    contrast = Contrast(
        name=pair.new.name,
        items=differences.counts(pair, 0),
        disagreement=stats.proportion(
            1 - agree, groups=pair.groups, weights=weights if only_labelled else None
        ),
        notes=list(differences.left_out(pair)),
    )
    _, was_right, is_right = _marks(pair, labels)
    gain = is_right - was_right
    usable = ~np.isnan(gain)
    if not usable.any():
        advice = "Label a random sample of the items, and compare again."
        return Study(contrast, None, f"Without human labels there is no winner. {advice}")

    def on(rows: Mask) -> Paired:
        return paired_difference(was_right, is_right, groups=pair.groups, weights=weights * rows)

    has_both = (usable & dev).any() and (usable & ~dev).any()
    deciding = ~dev if has_both else np.ones_like(dev)
    paired = on(deciding)
    unconfirmed = UNCONFIRMED if dev[usable].all() else None

    def change_on(rows: Rows) -> Change:
        within = on(deciding & rows.new)
        lost_lead = lead_hidden_by_failures(was_right, is_right, weights * (deciding & rows.new))
        return Change(within, within, lost_lead=lost_lead or unconfirmed)

    def marks_on(whole: Matched) -> tuple[Floats, Floats, Floats]:
        """Where each judge is right, and the weight of each row that decides."""
        table = labels.table.reindex(whole.old.rows.index)
        counted = table["weight"].where(table["dev"] == dev[usable].all(), 0).to_numpy()
        return (*_marks(whole, labels)[1:], counted)

    def at_worst(whole: Matched) -> ChangeOn:
        before, after, counted = marks_on(whole)

        def lost_on(rows: Rows) -> Change:
            within = paired_difference(
                before, np.nan_to_num(after), groups=whole.groups, weights=counted * rows.new
            )
            return Change(within, within)

        return lost_on

    slices = slicer.on(pair)
    by_slice = slices.changes(change_on, trusted=not labels.unusable)
    contrast = replace(
        contrast,
        fixed=int((gain[deciding] > 0).sum()),
        broken=int((gain[deciding] < 0).sum()),
        items=replace(contrast.items, compared=paired.difference.n),
        split="test" if has_both else None,
        dev_difference=on(dev).difference if has_both else None,
        slices=by_slice,
        uncompared_slices=slices.uncompared(by_slice),
        warnings=[ONLY_DEV] if unconfirmed else [],
    )
    withheld = labels.unusable or lead_hidden_by_failures(was_right, is_right, weights * deciding)
    if paired.difference.value < 0 and unconfirmed:  # a fall stands, for --fail-on-worse
        contrast = replace(contrast, conclusion=NO_WINNER.format(pair.old.name))
    if paired.difference.value > 0:
        withheld = withheld or unconfirmed or slices.hidden_fall(at_worst)
        withheld = withheld or lead_hidden_by_missing(pair, *marks_on(pair.widened))
    sample = "labelled test items" if has_both else "labelled items"
    doubt = _p_value_despite_held(pair, labels, paired.difference.value, deciding)
    held_lead = _held_lead(pair, labels, deciding)
    return Study(contrast, paired, withheld, sample, p_despite_held=doubt, held_lead=held_lead)


def _held_lead(pair: Matched, labels: Labels, deciding: Mask) -> str | None:
    if not labels.with_held:
        return None
    _, was_right, is_right = _marks(pair, labels.with_held)
    gain = np.nan_to_num(is_right - was_right) * deciding
    lead = gain.sum()
    ahead = pair.new if lead > 0 else pair.old
    won = int(np.sign(lead) * gain[pair.old.rows.index.isin(labels.held[ahead.name])].sum())
    if not lead or 2 * won <= abs(lead):
        return None
    return (
        f"{ahead.name} gains {count(won, 'labelled item')} that its prompt, rubric or examples "
        "hold. Such items do not count, and the rest show no lead. Take them out and tune on dev "
        "items, or compare on other items."
    )


def _p_value_despite_held(pair: Matched, labels: Labels, lead: float, deciding: Mask) -> float:
    """The lead's p-value if the judge ahead is wrong on every item that it was shown.

    People paste in a judge's mistakes, so leaving those out may remove all that it would lose.
    """
    if not labels.with_held:
        return 0.0
    keys = pair.old.rows.index
    _, was_right, is_right = _marks(pair, labels.with_held)
    ahead, marks = (pair.new, is_right) if lead > 0 else (pair.old, was_right)
    marks[keys.isin(labels.held[ahead.name]) & ~np.isnan(marks)] = 0.0
    weights = labels.with_held.table["weight"].reindex(keys).to_numpy() * deciding
    at_worst = paired_difference(was_right, is_right, groups=pair.groups, weights=weights)
    return at_worst.p_value if at_worst.difference.value * lead > 0 else 1.0


def with_changes(contrast: Contrast, pair: Matched, labels: Labels) -> Contrast:
    """Add what someone can read: the items that changed, and the edits to the judge."""
    human, was_right, is_right = _marks(pair, labels)
    kinds = {"broken": is_right < was_right, "fixed": is_right > was_right}
    if contrast.difference is None:
        kinds = {"differs": _equal(pair.old.judged(), pair.new.judged()) == 0}
    return replace(
        contrast,
        changes=differences.judge_diff(pair),
        changed_count=sum(int(rows.sum()) for rows in kinds.values()),
        changed_items=differences.changed_items(pair, kinds, human),
    )


def _marks(pair: Matched, labels: Labels) -> tuple[Floats, Floats, Floats]:
    """The labels that count, and where each judge matches them. A pair needs both orders to."""
    known = labels.table.reindex(pair.old.rows.index)
    human = known["human"].where(known["weight"] > 0).to_numpy()
    truth = pair.old.outcomes(human)
    return human, _equal(pair.old.judged(), truth), _equal(pair.new.judged(), truth)


def versions(sides: Sequence[Side], labels: Labels) -> list[Version]:
    """Every judge is measured on the same items: the labelled ones that decide, if any."""
    table = labels.table
    for side in sides:
        table = table[side.rows["judge"].reindex(table.index).notna()]
    counted = table[table["human"].notna() & (table["weight"] > 0)]
    choices = (counted[~counted["dev"]], counted, table)
    common = next((rows.index for rows in choices if len(rows)), table.index)
    return [_version(side, labels, common) for side in sides]


def _version(side: Side, labels: Labels, common: pd.Index) -> Version:
    card = make_card(replace(_weighted(side, labels), calibration=None), sampled="random")
    version = replace(version_of(card), observed_rate=None)
    if common.empty:
        return version
    sample = Sample.whole(_weighted(side.on(common), labels)).weighted()
    figures = measure(Evidence.for_agreement(sample, "random"), Unmeasured())
    return replace(
        version,
        # Labelled items may be drawn by verdict, so the judge's rate on them says nothing.
        observed_rate=None if figures.agreement else figures.observed_rate,
        agreement=figures.pass_agreement or figures.agreement,
        kappa=figures.weighted_kappa or figures.kappa,
        tpr=figures.tpr,
        tnr=figures.tnr,
    )


def _weighted(side: Side, labels: Labels) -> Verdicts:
    source = labels.onto(side)
    weights = labels.table["weight"].reindex(side.rows.index).to_numpy()
    return replace(source, frame=source.frame.assign(label_weight=weights))


def _equal(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first + second), np.nan, first == second)
