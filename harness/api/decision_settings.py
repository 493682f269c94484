"""The settings of a judge that gives probabilities, and of a cascade, checked and filled in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from harness.api.judge_settings import model_name
from harness.errors import InputError
from harness.grading.credentials import provider_of
from harness.grading.definition import Definition, Mode
from harness.grading.listing import is_decision_model
from harness.grading.secrets import only_secrets
from harness.inputs import shipped
from harness.inputs.prompt import Prompt
from harness.inputs.settings import DecisionSettings, FirstJudge, Threshold, split_params

USUAL_MATCH = 0.95


def checked_settings(**given: Any) -> DecisionSettings:
    """From the arguments of `Judge`."""
    try:
        settings = DecisionSettings.model_validate(given)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{place}: {fault['msg'].removeprefix('Value error, ')}.") from None
    if settings.match and not settings.first:
        raise InputError(
            "`match` is for a cascade. Name its cheap judge with --first, or remove it."
        )
    return settings


def with_settings(judge: Definition, settings: DecisionSettings) -> Definition:
    """`judge` is as it would be without them: one model, which gives reasons."""
    own = judge
    if settings.mode or is_decision_model(judge.model):
        own = _deciding(judge, settings.threshold)
    elif settings.threshold and not settings.first:
        raise InputError(
            f"`threshold` needs probabilities, and {judge.model} gives reasons. "
            "Add `mode: decision`, or remove it."
        )
    if not settings.first:
        return own
    first = _deciding(
        _reached(judge, settings.first), settings.first.threshold or settings.threshold
    )
    if (first.fingerprint, first.hashed_endpoint) == (own.fingerprint, own.hashed_endpoint):
        raise InputError(f"`first` and `model` are both {judge.model}. Name a cheaper first judge.")
    return replace(own, first=first, match=settings.match or USUAL_MATCH)


def _reached(judge: Definition, first: FirstJudge) -> Definition:
    """Two models of one provider are at one address, so items meant for your server stay there."""
    model = model_name(first.model)
    params, api_base, timeout = split_params(first.params, first.api_base, first.timeout)
    if not api_base and provider_of(model) == provider_of(judge.model):
        api_base = judge.api_base
        params = only_secrets(judge.params) | params
    return replace(
        judge,
        model=model,
        params=params,
        api_base=api_base,
        price=first.price,
        concurrency=first.concurrency or judge.concurrency,
        timeout=timeout,
    )


def _deciding(judge: Definition, threshold: Threshold | None) -> Definition:
    if threshold:
        _check_threshold(judge, threshold)
    mode: Mode = "decision model" if is_decision_model(judge.model) else "logprobs"
    return replace(judge, mode=mode, threshold=threshold, prompt=_without_reasons(judge.prompt))


def _without_reasons(prompt: Prompt) -> Prompt:
    """A built-in prompt, or a copy of one, asks for reasons. Its twin does not."""
    for usual, twin in shipped.decision_twins().items():
        if Prompt.from_file(usual).text.strip() == prompt.text.strip():
            return Prompt.from_file(twin)
    return prompt


def _check_threshold(judge: Definition, threshold: Threshold) -> None:
    if judge.kind == "pair":
        raise InputError("A pair's verdict is the likeliest of three, so remove `threshold`.")
    known = [each.id for each in judge.rubric.questions if each.has_pass_mark and not each.check]
    if isinstance(threshold, Mapping) and (unknown := sorted(threshold.keys() - set(known))):
        raise InputError(
            f"`threshold` names {unknown[0]}, which is no question that the judge passes or "
            f"fails. The rubric {judge.rubric.name} has: {', '.join(known)}."
        )
