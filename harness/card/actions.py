"""What to do next, most pressing first. Every action follows from a measurement."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from harness.calibration import Evidence
from harness.calibration.position import BOTH_ORDERS, RECORD_ORDER_RULE
from harness.calibration.sample import stated_groups
from harness.calibration.slices import slice_name
from harness.card.limitations import (
    FEW_GROUPS,
    raters_barely_agree,
    unlabelled_verdicts,
)
from harness.card.model import Card, QuestionCard
from harness.card.summary import kappa_text, leading, named_slices, rate_name
from harness.render.text import count
from harness.stats import Estimate
from harness.verdicts.by_item import is_unasked
from harness.verdicts.findings import DEV_LABELS, ENOUGH_LABELS
from harness.verdicts.rules import TIE
from harness.verdicts.table import Verdicts


def recommended_actions(card: Card, evidence: Evidence) -> list[str]:
    verdicts = evidence.target.verdicts
    if is_unasked(verdicts.frame).all():  # there is no judge to mend, and nothing to label
        return []
    actions = [
        *_hold(card),
        *_restore_trust(card, evidence),
        *_settle(card, evidence),
        *_improve_judge(card, evidence),
        *_counter_bias(card, verdicts),
        *_validate(card, evidence),
        *_next_steps(card, evidence),
    ]
    # Carrying on as before is no step to take, so it comes last.
    return sorted(dict.fromkeys(actions), key=lambda action: action == BOTH_ORDERS)


def _command(name: str, verdicts: Verdicts) -> str | None:
    if verdicts.folder is None:
        return None
    return f"judge {name} {shlex.quote(verdicts.folder.as_posix())}"


def _label(number: int, verdicts: Verdicts, goal: Sequence[str] = (), *, more: bool = True) -> str:
    what = f"{number:,}{' more' * more} item{'s' * (number > 1)}"
    if command := _command("label", verdicts):
        size = () if "--bar" in goal else ("-n", str(number))
        return f"label {what} with: {command} {shlex.join([*size, *goal])}"
    return f"label {what}, drawn at random, by filling in their `human` cells in {verdicts.name}."


def _hold(card: Card) -> Iterator[str]:
    """No label or verdict that is still missing would change a hold, so it comes first."""
    if card.decision != "hold":
        return
    bar = leading(card.bars)
    weakest = _lowest(card, [each.corrected_rate or each.observed_rate for each in _required(card)])
    start = ""
    if bar.decision != "hold":
        held = [each for each in card.slices if each.decision == "hold"]
        start = f" Start with {named_slices(held)}."
    elif bar.name in card.questions:
        start = f" Start with {bar.name}, which misses its bar."
    elif weakest:
        start = f" Start with {weakest[0]}, whose rate is lowest ({weakest[1]:.0%})."
    yield f"Hold the release, and improve the system before it is graded again.{start}"


def _restore_trust(card: Card, evidence: Evidence) -> Iterator[str]:
    verdicts = evidence.target.verdicts
    if card.validation.status == "drifted" and verdicts.folder and not evidence.sample:
        yield f"Set this judge's verdicts aside{_after_drift(card, evidence)}"
    if card._to_retry:
        how = ", by repeating the same `judge run` command" if verdicts.folder else ""
        yield f"Grade the items that have no verdict ({card._to_retry:,}) again{how}."


def _after_drift(card: Card, evidence: Evidence) -> str:
    """The record's own labels can test a judge that changed, but not one that newer ones failed."""
    verdicts = evidence.target.verdicts
    if card.validation._labels_since is None:
        return f", and validate it again with: {_command('validate', verdicts)}"
    room = evidence.target.distinct(~evidence.target.has_label)
    if room >= ENOUGH_LABELS:
        return f". To validate it again, first {_label(ENOUGH_LABELS, verdicts, more=False)}"
    return (
        f". To validate it again, label {ENOUGH_LABELS} items of a larger run. For this run alone, "
        f"{_label(room or card.items.total, verdicts, more=False)}"
    )


def _settle(card: Card, evidence: Evidence) -> Iterator[str]:
    """Get a corrected rate, and then one that is sharp enough for the bar."""
    verdicts = evidence.target.verdicts
    sample = evidence.sample
    own = sample if sample and sample.is_own else None
    unlabelled = evidence.target.distinct(~evidence.target.has_label)
    needed = card.needed
    if not evidence.target.has_outcomes and not card.bars:
        yield "To get a pass rate, give the lowest score that passes with --pass-at."
    ungraded = next((each for each in card.slices if each.decision and not each.items), None)
    if ungraded and card.decision == "undecided":
        may_be_partial = card.population or card.pending or not verdicts.folder
        grade = (
            "Repeat the `judge run` command without --sample, until it has graded the whole file. "
            f"No verdict is paid for twice. {'' if verdicts.folder else 'Then export it again. '}"
        )
        yield (
            f"Every slice must clear the bar, and {slice_name(ungraded.column, ungraded.value)} "
            f"has no graded item. {grade if may_be_partial else ''}If no deciding question applies "
            "to its rows, add one that does, or take them out of the file."
        )
        return
    if evidence.is_sorted and card.decision not in ("ship", "hold"):
        yield _draw_instead(card, verdicts)
        return
    if own and (picking := own.picking) and card.decision not in ("ship", "hold"):
        command = _command("label", verdicts)
        name = shlex.quote(picking.second or "NAME")
        how = f"with: {command} --rater {name}" if command else "as well."
        rest = count(picking.waiting, "other drawn item" if picking.second else "corrected item")
        who = picking.second or "another rater"
        yield f"Have {who} label the {rest}{',' * bool(command)} {how}"
        return
    if sample and sample.unknown and own:
        how = _command("label", verdicts) or "their `human` cells"
        yield f"Finish the {count(sample.unknown, 'drawn item')} without a label, with: {how}"
    elif not (card.corrected_rate if evidence.target.has_outcomes else card.agreement):
        if unlabelled:
            step = _label(min(ENOUGH_LABELS, unlabelled), verdicts, more=False)
            if card.bars and (command := _command("label", verdicts)):
                step = f"label until it is decided, with: {command} {shlex.join(card.options)}"
            yield f"Do not act on the judge's figure alone. To check it, {step}"
        return
    if (
        own
        and card.corrected_rate
        and not verdicts.samples
        and (lacking := unlabelled_verdicts(evidence))
    ):
        yield f"Label some of {lacking}, drawn at random: none has a label yet."
    if needed and own and (limits := list(_other_limits(evidence))):
        yield from limits
        if needed.both or not needed.labels:
            return
    if needed and needed.labels:
        grade = f"grade about {needed.items:,} more items and " if needed.both else ""
        step = _label(needed.labels, verdicts, card.options, more=bool(own))
        yield f"To settle the bar, {grade}{step}"
    elif card.decision == "undecided" and not needed:
        command = _command("label", verdicts)
        how = f"with: {command} {shlex.join(card.options)}" if command else "in the table."
        grade = "" if unlabelled else "grade and "
        yield f"To settle what is open, {grade}label more items, drawn at random, {how}"
    if needed and needed.items and not needed.both:
        yield f"Grading about {needed.items:,} more items would probably settle the bar."
    if needed and not needed.labels and not own:
        step = _label(min(ENOUGH_LABELS, unlabelled), verdicts, card.options, more=False)
        yield f"The {rate_name(card)} looks close to the bar. To find out, {step}"
    elif needed and not needed.labels and not needed.items:
        yield (
            f"As things stand, no sample within reach is likely to settle the bar: the "
            f"{rate_name(card)} is too close to it. Improve the system, or decide on other grounds."
        )


def _draw_instead(card: Card, verdicts: Verdicts) -> str:
    """In a table, the block's labels would count beside any others, unless they are dev labels."""
    step = "mark them `dev` in a `split` column, and label other rows, drawn at random."
    if command := _command("label", verdicts):
        step = f"draw labels with: {command} {shlex.join(card.options)}".strip()
    return f"If the labelled rows were chosen at random, add --sampled random. Otherwise {step}"


def _other_limits(evidence: Evidence) -> Iterator[str]:
    """What keeps a sample from deciding, however many more items are labelled."""
    labels = evidence.labels
    if not labels.pairs and (splits := labels.distinct(labels.outcomes(labels.human) == TIE)):
        command = _command("label", labels.verdicts)
        how = f"with: {command} --settle --rater NAME" if command else "in the `human` column."
        yield f"Raters are evenly split on {count(splits, 'item')}. Have another decide, {how}"
    groups = stated_groups(evidence.target.verdicts.frame)
    if groups is not None and (number := len(np.unique(groups))) < FEW_GROUPS:
        yield f"Grade items from more groups: {number} cannot speak for the ones to come."


def _required(card: Card) -> list[QuestionCard]:
    return [question for question in card.questions.values() if question.required]


def _lowest(card: Card, estimates: list[Estimate | None]) -> tuple[str, float] | None:
    """The required question with the lowest of these estimates, when there is a choice."""
    names = [name for name, question in card.questions.items() if question.required]
    known = [(name, each.value) for name, each in zip(names, estimates, strict=True) if each]
    return min(known, key=lambda entry: entry[1]) if len(known) > 1 else None


def _tuning(card: Card, verdicts: Verdicts) -> str:
    """A judge that is tuned on test items can no longer be tested, so this names only dev."""
    improve = _command("improve", verdicts)
    has_dev = card.calibration_set and "dev" in card.calibration_set.splits
    if not improve:
        more = "" if has_dev else "Label other items, with `dev` in a `split` column. "
        return f"{more}Add to the rubric what the judge missed on the dev items, and on no others."
    if has_dev:
        return f"Tune it on the dev items only, with: {improve}"
    if not (room := int(verdicts.frame["human"].isna().sum())):
        return "To tune it, grade more items: it takes dev labels, and all of these test the judge."
    draw = f"{_command('label', verdicts)} -n {min(DEV_LABELS, room)} --split dev"
    return f"To tune it, draw dev labels with `{draw}`, and then run `{improve}`."


def _improve_judge(card: Card, evidence: Evidence) -> Iterator[str]:
    if raters_barely_agree(card):
        yield (
            "Settle the raters' disagreements and sharpen the rubric's questions before tuning "
            "the judge: it cannot match people who do not match each other."
        )
    kappa = card.weighted_kappa or card.kappa
    is_tuning_due = not card.agrees_like_a_rater
    if is_tuning_due and kappa and kappa.value < card.kappa_target:
        weakest = _lowest(card, [each.weighted_kappa or each.kappa for each in _required(card)])
        start = f" Agreement is lowest on {weakest[0]} (kappa {weakest[1]:.2f})." if weakest else ""
        yield (
            f"{'Weighted kappa' if card.weighted_kappa else 'Kappa'} is "
            f"{kappa_text(card, kappa.value)}, below the target of {card.kappa_target}.{start} "
            f"{_tuning(card, evidence.labels.verdicts)}"
        )
    elif is_tuning_due and card.false_pass_rate and card.false_pass_rate.low > 0.2:
        yield (
            f"The judge passes {card.false_pass_rate.value:.0%} of what people fail. "
            f"{_tuning(card, evidence.labels.verdicts)}"
        )
    if (excess := card.generosity) and not excess.low <= 0 <= excess.high:
        yield (
            f"The judge scores {abs(excess.value):.2f} points "
            f"{'higher' if excess.value > 0 else 'lower'} than people on average. Do not hold its "
            "raw scores against a threshold; describe each level of the scale in the rubric."
        )
    if any(gap.flagged and gap.gap.value > 0 for gap in card.split_gaps):
        yield (
            "The prompt does better on dev than on test, so it may be overfitted. Quote only the "
            "test figures, and tune further on fresh dev labels."
        )
    if evidence.labels.uses_dev:
        step = _label(ENOUGH_LABELS, evidence.labels.verdicts)
        yield f"To get a test split that the prompt was not tuned on, {step}"


def _counter_bias(card: Card, verdicts: Verdicts) -> Iterator[str]:
    findings = [card.position_bias, card.verbosity_bias, card.self_preference]
    for experiment in card.experiments:
        findings.append(experiment.finding)
        findings += [finding for finding in experiment.questions.values() if finding.biased]
    # Every other remedy was worded with the rubric's rules in view.
    applied = [
        each.finding.remedy
        for each in card.experiments
        if each.name == "record_order" and RECORD_ORDER_RULE in verdicts.rules
    ]
    for finding in findings:
        if finding and finding.remedy and finding.remedy not in applied:
            yield finding.remedy


def _validate(card: Card, evidence: Evidence) -> Iterator[str]:
    """An open decision asks for labels already."""
    own = evidence.sample
    if not own or not own.is_own or card.decision == "undecided":
        return
    if (more := ENOUGH_LABELS - own.labels) <= 0 or card.validation.status == "current":
        return
    if own.room < more:
        yield f"To validate the judge, grade a larger set: it takes {ENOUGH_LABELS} labels."
    else:
        step = _label(more, evidence.target.verdicts)
        yield f"To validate the judge on {ENOUGH_LABELS} labels, {step}"


def _next_steps(card: Card, evidence: Evidence) -> Iterator[str]:
    verdicts = evidence.target.verdicts
    if not verdicts.folder or not card.items.graded:
        return
    if not card.experiments:
        yield f"Test the judge for bias, which needs no labels, with: {_command('probe', verdicts)}"
    used = card.calibration_set.used if card.calibration_set and evidence.basis == "own" else 0
    since = card.validation._labels_since
    if card.validation._predates_record:
        yield "This run is from before the judge drifted. Grade its items again, into a new folder."
    elif since and not (verdicts.sampled_at and verdicts.sampled_at >= since):
        yield f"To validate the judge again, label {ENOUGH_LABELS} items of a newer run."
    elif card.validation.status != "current" and used >= ENOUGH_LABELS:
        yield f"So that later runs can use these labels, run: {_command('validate', verdicts)}"
