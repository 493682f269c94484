"""Does another order change more verdicts than asking again does?

Both are counted against the run's own verdict. Whatever its age, and although it chose the sample,
a repeat and a harmless reordering are equally likely to differ from it.
"""

from dataclasses import replace

from harness import stats
from harness.calibration import bias
from harness.calibration.position import BOTH_ORDERS, RECORD_ORDER_RULE, flips_conclusion
from harness.probes.catalog import POSITION, QUESTION_ORDER, RECORD_ORDER, REPEAT, title_of
from harness.probes.trials import Trials, verdict
from harness.stats import Estimate
from harness.stats.arrays import Floats
from harness.stats.estimate import ALPHA
from harness.stats.paired import Paired, paired_difference
from harness.verdicts.findings import Experiment, Finding

SECOND_TEST = 0.01
"""The level of a probe's second test, kept small so that two tests raise few more false alarms."""
REPEAT_FLIPS = "Changed by a plain repeat"

_REORDERED = {
    QUESTION_ORDER: (
        "the rubric's questions",
        "Keep the questions in one order in all runs that you compare, and word each so that it "
        "stands without the others.",
    ),
    RECORD_ORDER: (
        "the retrieved records",
        f'Add this rule to the rubric: "{RECORD_ORDER_RULE}" Give the '
        "records in one order in all runs that you compare.",
    ),
}


def order_experiment(name: str, trials: Trials) -> Experiment:
    """For single answers, where an order has no side to favour. The score is the extra flips."""
    what, remedy = _REORDERED[name]
    stored, repeat, changed = map(verdict, (trials.stored, trials.repeat, trials.changed))
    noise = 1.0 * (repeat != stored)
    flips = 1.0 * (changed != stored)
    excess = _difference(trials, noise, flips)
    shift = _difference(trials, repeat, changed)
    p_flips = _one_sided(paired_difference(noise, flips, groups=trials.groups))
    # An order can also push a noisy judge one way without making it any less steady.
    p_shift = paired_difference(repeat, changed, groups=trials.groups).p_value
    figures = {
        "Changed by the new order": _share(trials, flips),
        REPEAT_FLIPS: _share(trials, noise),
        "Change in the pass rate": shift,
    }
    measured = (
        f"Reversing {what} changes {_share(trials, flips).value:.0%} of the verdicts, and a plain "
        f"repeat changes {_share(trials, noise).value:.0%}."
    )
    biased: bool | None = True
    if p_flips < ALPHA - SECOND_TEST:
        closing = f"The order matters beyond noise ({bias.p_text(p_flips)})."
    elif p_shift < SECOND_TEST:
        closing = f"The order moves the pass rate beyond noise ({bias.p_text(p_shift)})."
    else:
        small = excess.high < bias.PRACTICAL_SIZE and bias.is_biased(shift, False) is False
        biased = False if small and trials.can_rule_out else None
        closing = bias.unproven("bias from this order", biased)
    finding = Finding(excess, biased, trials.conclusion(measured, closing))
    if biased:
        finding = replace(finding, remedy=remedy, favours="order")
    return Experiment(name, title_of(name), finding, figures=figures)


def position_experiment(from_run: Finding, trials: Trials) -> Experiment:
    """Add to the whole run's flip score and direction how many of the flips are noise."""
    stored = trials.stored[:, :, 0]
    repeat = trials.repeat[:, :, 0]
    noise = (repeat != stored).mean(axis=1)
    flips = (repeat[:, ::-1] != stored).mean(axis=1)
    excess = paired_difference(noise, flips, groups=trials.groups)
    p_value = _one_sided(excess)
    figures = {"Changed by a swap": _share(trials, flips), REPEAT_FLIPS: _share(trials, noise)}
    beyond_noise = p_value < (ALPHA if from_run.biased else SECOND_TEST)
    measured = (
        f"In the sample, a swap changes {flips.mean():.0%} of the verdicts and a plain repeat "
        f"{noise.mean():.0%}"
        + (
            f", so the order matters beyond noise ({bias.p_text(p_value)})."
            if beyond_noise
            else "."
        )
    )
    finding = from_run
    if not from_run.biased and (beyond_noise or excess.difference.low > 0):
        no_side = "Neither the first place nor the second is clearly favoured."
        assert from_run.score  # pairs that were judged in both orders have a flip score
        text = flips_conclusion(from_run.score, no_side)
        finding = Finding(from_run.score, beyond_noise or None, text, BOTH_ORDERS)
    finding = replace(finding, conclusion=trials.conclusion(finding.conclusion, measured))
    return Experiment(POSITION, title_of(POSITION), finding, figures=figures)


def repeat_experiment(trials: Trials) -> Experiment:
    def changed(column: int) -> Estimate:
        answered = trials.where_answered(column)
        before = verdict(answered.stored, column)
        after = verdict(answered.repeat, column)
        return _share(answered, 1.0 * (before != after))

    score = changed(0)
    conclusion = trials.conclusion(
        f"Asked again with nothing changed, the judge changes {score.value:.0%} of its verdicts.",
        "This is the noise floor. It says nothing of whether the verdicts are right.",
    )
    remedy = None
    if score.low > bias.PRACTICAL_SIZE:
        remedy = (
            "The judge is noisy. Set `temperature: 0` under `params` if the model allows it, and "
            "reword the questions that change most."
        )
    shares = {
        q.id: changed(column)
        for column, q in enumerate(trials.questions, 1)
        if len(trials.where_answered(column).weights)
    }
    questions = {
        name: Finding(share, None, f"A repeat changes {share.value:.0%} of these verdicts.")
        for name, share in shares.items()
        if len(shares) > 1
    }
    return Experiment(REPEAT, title_of(REPEAT), Finding(score, None, conclusion, remedy), questions)


def _share(trials: Trials, flips: Floats) -> Estimate:
    return stats.proportion(flips, groups=trials.groups, weights=trials.weights)


def _difference(trials: Trials, old: Floats, new: Floats) -> Estimate:
    return paired_difference(old, new, groups=trials.groups, weights=trials.weights).difference


def _one_sided(test: Paired) -> float:
    return test.p_value / 2 if test.difference.value > 0 else 1 - test.p_value / 2
