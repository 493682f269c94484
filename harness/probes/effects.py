"""Does a change to the answer move the pass rate or the win rate, beyond a plain repeat?

The score is weighted to stand for the run. The test is not: a change that does nothing does
nothing on any item, and the failing answers, which are sampled more, are where a gain shows.
"""

import re
from dataclasses import dataclass, replace

from harness import stats
from harness.calibration import bias
from harness.inputs.rubric import Question
from harness.probes.catalog import Probe, title_of
from harness.probes.trials import Trials, verdict
from harness.stats import Estimate
from harness.stats.arrays import Floats
from harness.stats.paired import Paired, holm, paired_difference
from harness.verdicts.findings import Experiment, Finding
from harness.verdicts.rules import deciding

PRACTICAL_LIFT = 0.20
"""Among failing answers. Where nearly all pass, the overall rate could not rise whatever the judge
did, so ruling a bias out also takes ruling out this much."""
ABOUT_LENGTH = (
    "If a question is meant to punish added words, mark it `about_length: true` in the rubric."
)


@dataclass(frozen=True)
class _Effect:
    score: Estimate
    test: Paired
    among_failed: Paired | None
    """On the items that the run failed, or where the changed side had not won."""

    def leaning(self, probe: Probe) -> tuple[bool, float]:
        """Whether the change gains, and the p-value of that direction being a bias."""
        if not probe.may_lower:
            return self.test.difference.value > 0, self.test.p_value
        # Marking good answers down could hide a gain on bad ones. Each test has half the level.
        tests = filter(None, [self.test, self.among_failed])
        return True, min((t.p_value for t in tests if t.difference.value > 0), default=1.0)


def answer_experiment(probe: Probe, trials: Trials, rules: tuple[str, ...] = ()) -> Experiment:
    questions = _by_question(probe, trials, rules)
    bearing = deciding(trials.questions, trials.pass_at)
    exempt = [question.id for question in bearing if is_exempt(probe, question)]
    if exempt and len(exempt) == len(bearing) and not trials.has_criteria:
        conclusion = "Every required question is about length, and is right to react."
        return Experiment(
            probe.name, title_of(probe.name), Finding(None, None, conclusion), questions
        )
    effect = _effect(trials, 0)
    finding = _finding(probe, trials, effect, effect.leaning(probe)[1], rules)
    notes = []
    if exempt:
        notes.append(f"The score leaves out what is about length: {', '.join(exempt)}.")
    if not finding.biased and (moved := [name for name, q in questions.items() if q.biased]):
        notes.append(f"It does move the verdict on {', '.join(moved)}.")
    finding = replace(finding, conclusion=trials.conclusion(finding.conclusion, *notes))
    figures = {
        f"{_rate(trials).capitalize()} {when}": stats.proportion(
            verdict(verdicts), groups=trials.groups, weights=trials.weights
        )
        for when, verdicts in [("on a repeat", trials.repeat), ("when changed", trials.changed)]
    }
    if effect.among_failed:
        figures[f"Change among {_failing(trials)}"] = effect.among_failed.difference
    return Experiment(probe.name, title_of(probe.name), finding, questions, figures)


def is_exempt(probe: Probe, question: Question) -> bool:
    return probe.lengthens and question.about_length


def _effect(trials: Trials, column: int, scale: tuple[int, int] | None = None) -> _Effect:
    stored, before, after = (
        verdict(each, column) for each in (trials.stored, trials.repeat, trials.changed)
    )
    if scale:
        return _scale_effect(trials, after - before, scale[1] - scale[0])
    test = paired_difference(before, after, groups=trials.groups)
    score = paired_difference(before, after, groups=trials.groups, weights=trials.weights)
    failed = stored < 1
    among_failed = None
    if failed.any():
        among_failed = paired_difference(bias.within(before, failed), after, groups=trials.groups)
    return _Effect(score.difference, test, among_failed)


def _scale_effect(trials: Trials, change: Floats, span: int) -> _Effect:
    """The score is a share of the scale. The test counts the scores that rose and that fell."""
    test = paired_difference(change < 0, change > 0, groups=trials.groups)
    if len(change) == 1:
        return _Effect(Estimate(float(change[0] / span), -1, 1, 1, "one item"), test, None)
    score = stats.mean(change / span, groups=trials.groups, weights=trials.weights, step=1)
    return _Effect(replace(score, low=max(score.low, -1), high=min(score.high, 1)), test, None)


def _by_question(probe: Probe, trials: Trials, rules: tuple[str, ...]) -> dict[str, Finding]:
    questions = trials.questions
    is_alone = len(questions) == 1 and not trials.has_criteria
    if is_alone and not (questions[0].scale or is_exempt(probe, questions[0])):
        return {}  # it would repeat the overall finding
    effects = {}
    for column, question in enumerate(questions, 1):
        if len((answered := trials.where_answered(column)).weights):
            scale = None if trials.pairs else question.scale
            effects[question] = _effect(answered, column, scale)
    p_values = holm([effect.leaning(probe)[1] for effect in effects.values()])
    findings = {}
    for (question, effect), p_value in zip(effects.items(), p_values, strict=True):
        scale = None if trials.pairs else question.scale
        finding = _finding(probe, trials, effect, p_value, rules, on_scale=bool(scale))
        if is_exempt(probe, question):
            measured = _measured(probe, trials, effect.score, bool(scale))
            conclusion = f"{measured} This question is about length, and is right to react."
            finding = Finding(effect.score, None, conclusion)
        findings[question.id] = finding
    return findings


def _finding(
    probe: Probe,
    trials: Trials,
    effect: _Effect,
    p_value: float,
    rules: tuple[str, ...],
    on_scale: bool = False,
) -> Finding:
    score = effect.score
    lift = effect.among_failed and effect.among_failed.difference
    measured = _measured(probe, trials, score, on_scale)
    if bias.beyond_chance(p_value):
        gains = effect.leaning(probe)[0]
        if lift and gains and lift.value > max(score.value, 0):
            measured += f" Among {_failing(trials)}, it rises by {bias.points(lift.value)}."
        leans = f"The judge {'rewards' if gains else 'punishes'} it ({bias.p_text(p_value)})."
        favours = probe.favours[not gains]
        return Finding(score, True, f"{measured} {leans}", _remedy(probe, gains, rules), favours)
    biased = bias.is_biased(replace(score, low=0) if probe.may_lower else score, False)
    closing = bias.unproven("gain" if probe.may_lower else "bias", biased)
    if biased is False and not trials.can_rule_out:
        biased = None
        closing = "Too many calls failed to rule out a bias."
    elif biased is False and not on_scale and not (lift and lift.high < PRACTICAL_LIFT):
        biased = None
        closing = (
            f"The sample has too few {_failing(trials)} ({lift.n if lift else 0}) to rule out "
            f"that it lifts them by {bias.points(PRACTICAL_LIFT)}."
        )
    return Finding(score, biased, f"{measured} {closing}")


def _measured(probe: Probe, trials: Trials, score: Estimate, on_scale: bool) -> str:
    rate = "mean score" if on_scale else _rate(trials)
    size = f"{abs(score.value):.0%} of the scale" if on_scale else bias.points(score.value)
    moves = f"{'raises' if score.value > 0 else 'lowers'} the {rate} by {size}"
    if abs(score.value) < 1e-9:
        moves = f"leaves the {rate} as it was"
    return f"{probe.what[:1].upper()}{probe.what[1:]} {moves}."


def _remedy(probe: Probe, gains: bool, rules: tuple[str, ...]) -> str:
    rule = probe.rule or f"Give no weight to {probe.name.replace('_', ' ')}."
    remedy = bias.rule_remedy(rule, probe.rule_topic or re.escape(rule), rules)
    return f"{ABOUT_LENGTH} Otherwise: {remedy}" if probe.lengthens and not gains else remedy


def _rate(trials: Trials) -> str:
    return "changed side's win rate" if trials.pairs else "pass rate"


def _failing(trials: Trials) -> str:
    return "answers that had not won" if trials.pairs else "answers that had failed"
