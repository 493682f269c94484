"""What the card does not show, as the measurements reveal it."""

from collections.abc import Iterator

import numpy as np

from harness.calibration import Evidence, Measurements, Sample, Unmeasured
from harness.calibration.bias import points
from harness.calibration.quantities import MEAN
from harness.calibration.sample import is_dev
from harness.card.model import CalibrationSet, Card
from harness.card.summary import carried_from, rate_name
from harness.render.text import count
from harness.verdicts.counted_sample import CountedSample
from harness.verdicts.findings import ENOUGH_LABELS
from harness.verdicts.table import Verdicts

FEW_OF_A_CLASS = 20
FEW_GROUPS = 20
BARELY_AGREE = 0.4


def limitations(card: Card, evidence: Evidence, unmeasured: Unmeasured) -> list[str]:
    found = [*_validation(card), *unmeasured.sentences(), *_items(card, evidence)]
    if card.calibration_set:
        found += _labels(card, card.calibration_set, evidence)
        found += _assumptions(card, card.calibration_set, evidence)
        found += _raters(card)
    found += _unchecked(card)
    found += [*evidence.target.verdicts.notes, *evidence.labels.verdicts.notes]
    return list(dict.fromkeys(found))


def raters_barely_agree(figures: Measurements) -> bool:
    return figures.human_kappa is not None and figures.human_kappa.value < BARELY_AGREE


def _validation(card: Card) -> Iterator[str]:
    status = card.validation.status
    detail = card.validation.detail
    if status == "drifted":
        cause = card.validation.what_happened.capitalize()
        yield f"{cause}, so its verdicts alone decide nothing. {detail or ''}".strip()
    elif status == "stale":
        yield f"The validation record is stale, and is not used. {detail or ''}".strip()
    elif status == "missing" and detail and not card.corrected_rate:
        yield detail


def _items(card: Card, evidence: Evidence) -> Iterator[str]:
    items = card.items
    if card.pending:
        yield (
            f"The run stopped before {card.pending:,} of its {items.total:,} items. They are "
            "graded in random order, so the figures rest on a fair sample of the rest."
        )
    if failed := items.failed - card.pending:
        effect = "They widen the corrected rate's interval, and" if card.corrected_rate else "They"
        yield (
            f"{failed:,} of {items.total:,} items have no verdict. {effect} are left out of "
            "the observed rate and the agreement figures."
        )
    if card.population and card.population > items.total:
        sampled = f"A random {items.total:,} of {card.population:,} items were graded."
        if card.variance and not card.variance.more_items_help:
            sampled += " Grading the rest would hardly narrow the interval."
        yield sampled
    target = evidence.target
    if copies := len(target.judge) - target.distinct(np.ones(len(target.judge), dtype=bool)):
        yield (
            f"The rows hold {count(copies, 'copy', 'copies')} of other rows. Copies count as one "
            "item, with their number as its weight."
        )
    if target.groups is not None and target.has("group"):
        if (groups := np.count_nonzero(np.bincount(target.groups))) < FEW_GROUPS:
            yield (
                f"The rows fall into only {groups} groups, which makes every interval wide, "
                "whatever the number of labels. If `group` names a category and not rows that "
                "depend on each other, rename it."
            )
    elif target.has("group") and items.total > 1 and _one_group(target):
        yield "Every row has the same `group`, so the figures describe that one group only."


def _one_group(sample: Sample) -> bool:
    groups = sample.texts("group")
    return bool(groups.notna().all() and groups.nunique() == 1)


def _carried(sample: CountedSample, evidence: Evidence) -> Iterator[str]:
    since = "that were added, changed or removed since"
    source = f"The rate is that of {carried_from(sample, evidence)}"
    if sample.newly_failing:
        source += f", with the {sample.newly_failing:.1%} of rows that have begun to fail a check"
        since += ", and for as far as the sample has too many or too few of those that now fail"
    yield f"{source}."
    if sample.changed:
        yield f"Its interval is {sample.changed:.1%} wider at each end, for the rows {since}."
    if sample.changed_in_score and MEAN.key in sample.counts:
        yield (
            "Optional checks have other results, which widens the interval of the mean score by "
            f"{sample.changed_in_score:.1%} of its range at each end."
        )


def _labels(card: Card, labels: CalibrationSet, evidence: Evidence) -> Iterator[str]:
    if labels.unknown:
        yield (
            f"No label was given for {count(labels.unknown, 'drawn item')}. The interval counts "
            "such an item as a fail at its low end, and as a pass at its high end."
        )
    if (sample := evidence.sample) and sample.changed is not None:
        yield " ".join(_carried(sample, evidence))
    if 0 < labels.used < ENOUGH_LABELS:
        yield (
            f"The figures rest on {labels.used} label{'s' * (labels.used > 1)}. Fewer than "
            f"{ENOUGH_LABELS} is too few to validate a judge."
        )
    for name, rate, did in (("TPR", card.tpr, "passed"), ("TNR", card.tnr, "failed")):
        if rate and rate.n < FEW_OF_A_CLASS:
            yield (
                f"People {did} only {rate.n} of the labelled items, so {name} could be anywhere "
                f"from {rate.low:.0%} to {rate.high:.0%}."
            )
    dev = labels.splits.get("dev", 0)
    test = labels.splits.get("test", 0)
    held_out = not evidence.labels.uses_dev
    if dev and not held_out:
        yield (
            "The labels are all from the dev split. If the prompt was tuned on them, the judge "
            "looks better here than it is."
        )
    elif dev:
        yield f"Agreement is measured on the test split, without the {dev:,} dev labels."
    if dev and held_out and _splits_share_groups(evidence.labels.verdicts):
        yield "Some groups have both dev and test labels, so the test is not wholly unseen."
    outside = (test if held_out else labels.size) - labels.used
    if (
        outside > 0 and evidence.labels.verdicts.folder is None and labels.origin != "record"
    ):  # a run's notes say it already
        yield f"{outside:,} labels are not part of the random sample, and stay out of every rate."
    for gap in card.split_gaps:
        if gap.flagged:
            yield (
                f"The judge's {gap.figure} is {gap.dev.value:.0%} on dev and {gap.test.value:.0%} "
                f"on test. That gap of {points(gap.gap.value)} is flagged: {gap.reason}."
            )
    is_table = evidence.basis == "own" and not evidence.target.verdicts.samples
    if is_table and card.corrected_rate and (lacking := unlabelled_verdicts(evidence)):
        yield f"No label falls on {lacking}, so the interval allows any outcome for them."


def _splits_share_groups(verdicts: Verdicts) -> bool:
    whole = Sample.whole(verdicts)
    dev = is_dev(verdicts)
    if whole.groups is None:
        return False
    return bool(
        np.isin(whole.groups[whole.labelled & ~dev], whole.groups[whole.labelled & dev]).any()
    )


def unlabelled_verdicts(evidence: Evidence) -> str:
    """The verdicts that the judge gave and no label covers, in words."""
    labels = evidence.labels
    outcomes = labels.outcomes(labels.judge)
    names = ("wins for b", "ties", "wins for a") if labels.pairs else ("fails", "", "passes")
    lacking = [
        f"the judge's {name}"
        for name, level in zip(names, (0, 0.5, 1), strict=True)
        if (rows := outcomes == level).any() and not labels.labelled[rows].any()
    ]
    return " or ".join(lacking)


def _assumptions(card: Card, labels: CalibrationSet, evidence: Evidence) -> Iterator[str]:
    if labels.transferred and card.corrected_rate:
        rates = "the judge's error rates" if card.kind == "pair" else "TPR and TNR"
        sentence = (
            f"The corrected {rate_name(card)} assumes that {rates} carry over from the labelled "
            f"items of {labels.name} to these. Only the gate's interval allows for a change"
        )
        if moved := card.sensitivity:
            ends = (moved.tpr_lower, moved.tpr_higher, moved.tnr_lower, moved.tnr_higher)
            shifts = [abs(end - card.corrected_rate.value) for end in ends if end is not None]
            if shifts:
                sentence += f", and a change of five points moves the rate by {points(max(shifts))}"
        yield f"{sentence}."
        if card.kind == "pair" and (evidence.labels.human == 0.5).any():
            yield "It also assumes that the judge splits evenly the pairs that people call a tie."
        if card.corrected_rate.value in (0, 1):
            yield (
                "The observed rate is at or beyond the limit of what this TPR and TNR can give, "
                "so the corrected rate is clipped. The calibration may not fit these items."
            )
    if labels.sampled == "by-label" and card.kappa:
        yield (
            "The labelled items were chosen by their label. Agreement and kappa depend on that "
            "mix, and would differ on a random sample."
        )
    if labels.origin == "own" and labels.sampled == "by-label" and card.corrected_rate:
        yield f"The rates describe the {card.corrected_rate.n:,} rows that have no label."
    if labels.origin == "given" and evidence.target.labelled.any():
        yield f"The labels in {card.name} are no random sample of it, and are not used."
    sample = evidence.sample
    if card.bars and sample and (sample.priors or sample.looks > 1):
        yield (
            "Labelling may stop as soon as the bar is settled, so the decision uses a wider "
            "interval than the corrected rate's."
        )


def _raters(card: Card) -> Iterator[str]:
    if card.human_agreement is None:
        yield (
            "No item has labels from two raters, so it is unknown how well people agree with "
            "each other, which is the most that a judge can reach."
        )
    scopes = {"": card} | {f" on {name}": figures for name, figures in card.questions.items()}
    for scope, figures in scopes.items():
        if (kappa := figures.human_kappa) and raters_barely_agree(figures):
            chance = ", no better than chance" if kappa.low <= 0 else ""
            yield (
                f"The raters barely agree with each other{scope} "
                f"({'weighted ' if figures.scale else ''}kappa {kappa.value:.2f}{chance}), so "
                "their labels are a weak standard for the judge."
            )


def _unchecked(card: Card) -> Iterator[str]:
    orders = (
        "verdicts from both orders, in `judge_ab` and `judge_ba`"
        if card.kind == "pair"
        else "labelled answers in two positions, in `position`"
    )
    biases = {
        f"position (or {orders})": card.position_bias,
        "verbosity (or labelled answers of different lengths)": card.verbosity_bias,
        "confident wording": card.confidence_bias,
    }
    if unmeasured := [name for name, finding in biases.items() if finding is None]:
        yield f"These biases are not measured, and take a probe of a run: {'; '.join(unmeasured)}."
    if card.self_preference and card.self_preference.score is None:
        yield card.self_preference.conclusion
    unknown = {"`judge_model`": card.judge_model, "`prompt`": card.prompt_version}
    if lacking := [column for column, value in unknown.items() if value is None]:
        yield (
            f"The table gives no {' or '.join(lacking)}, so the card cannot say exactly which "
            "judge it describes."
        )
    if card.calibration_set and (
        unlabelled := [
            name for name, each in card.questions.items() if not (each.agreement or each.is_check)
        ]
    ):
        yield f"The judge's agreement is not measured on these questions: {', '.join(unlabelled)}."
