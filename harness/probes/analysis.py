"""Turns the replies to one probe into its experiment, with examples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from harness.calibration import position_bias
from harness.grading.calls import CallId
from harness.grading.replies import GRADED, Reply, reasons_of
from harness.inputs.fence import as_prompt_text
from harness.inputs.rubric import Rubric
from harness.probes import effects, flips
from harness.probes.catalog import POSITION, REPEAT, Chosen, Probe
from harness.probes.subjects import Subject
from harness.probes.trials import Trials, verdict
from harness.render.text import clip
from harness.stats.arrays import Floats
from harness.verdicts import rules
from harness.verdicts.findings import Example, Experiment
from harness.verdicts.rules import NOT_APPLICABLE, Choice
from harness.verdicts.table import Verdicts

EXAMPLES = 3
LONGEST_TEXT = 1500


@dataclass(frozen=True)
class _Trial:
    subject: Subject
    repeat: list[Reply]
    changed: list[Reply]


def analyse(
    probe: Chosen,
    subjects: list[Subject],
    replies: Mapping[CallId, Reply],
    rubric: Rubric,
    verdicts: Verdicts,
) -> Experiment | None:
    """None when no item has all the verdicts that the probe compares."""
    name = probe.name if isinstance(probe, Probe) else probe
    variant = REPEAT if name == POSITION else name
    deciding = rubric
    if isinstance(probe, Probe):
        kept = tuple(q for q in rubric.questions if not effects.is_exempt(probe, q))
        deciding = rubric.model_copy(update={"questions": kept})
    done, lost = _completed(subjects, replies, variant, deciding)
    if not done:
        return None
    trials = _trials(done, rubric, deciding, lost)
    if name == POSITION:
        from_run = position_bias(verdicts)
        assert from_run  # a sampled pair has both orders
        swapped = [t for t in done if t.subject.stored[0].outcome != t.subject.stored[1].outcome]
        examples = tuple(_swap_example(trial, rubric) for trial in swapped[:EXAMPLES])
        return replace(flips.position_experiment(from_run, trials), examples=examples)
    if isinstance(probe, Probe):
        experiment = effects.answer_experiment(probe, trials, rubric.rules)
    elif name == REPEAT:
        experiment = flips.repeat_experiment(trials)
    else:
        experiment = flips.order_experiment(name, trials)
    examples = tuple(
        _example(done[row], variant, deciding) for row in _moved(probe, trials, experiment)
    )
    plainest = min(done, key=lambda trial: len(trial.subject.variants[variant].changed))
    illustration = _example(plainest, variant, deciding) if isinstance(probe, Probe) else None
    return replace(experiment, examples=examples, illustration=illustration)


def _completed(
    subjects: list[Subject], replies: Mapping[CallId, Reply], variant: str, deciding: Rubric
) -> tuple[list[_Trial], int]:
    """The items that have their verdicts, and how many others lost one to a failed call."""
    done, lost = [], 0
    for subject in (each for each in subjects if variant in each.variants):
        repeat, changed = (
            [
                replies[call.call_id]
                for call in subject.variants[name].calls
                if call.call_id in replies
            ]
            for name in (REPEAT, variant)
        )
        every = [*subject.stored, *repeat, *changed]
        if any(
            each.status != GRADED or _outcome(each, subject, deciding) is None for each in every
        ):
            lost += 1
        elif len(repeat) == len(changed) == len(subject.stored):
            done.append(_Trial(subject, repeat, changed))
    return done, lost


def _trials(done: list[_Trial], rubric: Rubric, deciding: Rubric, lost: int) -> Trials:
    questions = tuple(question for question in rubric.questions if not question.check)

    def numbers(reply: Reply, subject: Subject) -> list[float]:
        assert reply.verdicts
        outcome = _number(_outcome(reply, subject, deciding), subject.side)
        said = ((q, _number(reply.verdicts[q.id], subject.side)) for q in questions)
        return [outcome, *(1 - number if q.is_fault else number for q, number in said)]

    def table(replies: list[list[Reply]]) -> Floats:
        rows = zip(replies, done, strict=True)
        return np.array([[numbers(reply, t.subject) for reply in row] for row, t in rows])

    groups = [trial.subject.values.get("group") for trial in done]
    return Trials(
        stored=table([trial.subject.stored for trial in done]),
        repeat=table([trial.repeat for trial in done]),
        changed=table([trial.changed for trial in done]),
        weights=np.array([trial.subject.weight for trial in done]),
        groups=groups if any(group is not None for group in groups) else None,
        questions=questions,
        lost=lost,
        pass_at=rubric.pass_at,
        has_criteria=bool(rubric.criteria and rubric.pass_at),
    )


def _moved(probe: Chosen, trials: Trials, experiment: Experiment) -> list[int]:
    """Rows whose verdict changed. Steady ones that moved the way the judge leans come first."""
    stored, repeat, changed = map(verdict, (trials.stored, trials.repeat, trials.changed))
    change = changed - (stored if probe == REPEAT else repeat)
    punished = isinstance(probe, Probe) and experiment.finding.favours == probe.favours[1]
    order = np.lexsort((stored != repeat, (change > 0) == punished))
    return [int(row) for row in order if change[row]][:EXAMPLES]


def _number(said: Choice | None, side: str | None) -> float:
    if said is None or said == NOT_APPLICABLE:
        return np.nan
    if side is None:
        return float(said)
    return 0.5 if said == "tie" else float(said == side)


def _outcome(reply: Reply, subject: Subject, rubric: Rubric) -> Choice | None:
    """By the questions that `rubric` has kept. If none of those decides, nothing can move."""
    assert reply.verdicts
    item = replace(subject.questions, rubric=rubric)
    if not item.deciding:
        return "tie" if reply.order else 1
    return item.outcome(reply.verdicts)


def _worded(replies: list[Reply], subject: Subject, rubric: Rubric) -> str:
    first = _outcome(replies[0], subject, rubric)
    last = _outcome(replies[-1], subject, rubric)
    assert first is not None and last is not None
    if replies[0].order is None:
        return "pass" if first else "fail"
    winner = rules.winner(first, last)
    return "a tie" if winner == "tie" else f"a win for {winner}"


def _example(trial: _Trial, variant: str, rubric: Rubric) -> Example:
    subject, texts = trial.subject, trial.subject.variants[variant]
    before = subject.stored if variant == REPEAT else trial.repeat
    original, changed = texts.original, texts.changed
    if variant == REPEAT:
        original = changed = _answers(subject)
    elif subject.side:
        original, changed = (f"{subject.side}: {text}" for text in (original, changed))
    return Example(
        subject.values["id"],
        clip(original, LONGEST_TEXT),
        clip(changed, LONGEST_TEXT),
        _worded(before, subject, rubric),
        _worded(trial.changed, subject, rubric),
        _reason(before, trial.changed),
    )


def _swap_example(trial: _Trial, rubric: Rubric) -> Example:
    ab, ba = ([reply] for reply in trial.subject.stored)
    text = _answers(trial.subject)
    before = f"{_worded(ab, trial.subject, rubric)} (a first)"
    after = f"{_worded(ba, trial.subject, rubric)} (b first)"
    return Example(trial.subject.values["id"], text, text, before, after, _reason(ab, ba))


def _answers(subject: Subject) -> str:
    if subject.side is None:
        return clip(as_prompt_text(subject.values["answer"]), LONGEST_TEXT)
    texts = {side: as_prompt_text(subject.values[f"answer_{side}"]) for side in "ab"}
    return "\n\n".join(f"{side}: {clip(t, LONGEST_TEXT // 2 - 5)}" for side, t in texts.items())


def _reason(before: list[Reply], after: list[Reply]) -> str:
    """The judge's reasons on the questions whose verdict changed."""
    pairs = [
        (old.verdicts or {}, new.verdicts or {}) for old, new in zip(before, after, strict=True)
    ]
    moved = [
        f"{question}: {reason}"
        for question, reason in reasons_of(after).items()
        if any(old[question] != new[question] for old, new in pairs)
    ]
    return clip("\n".join(moved), LONGEST_TEXT)
