"""The arguments of a Judge, from judge.yaml or from a run."""

import os
from pathlib import Path
from typing import Any

from harness import embedded
from harness.errors import InputError
from harness.grading.credentials import provider_of
from harness.grading.definition import LOCAL_PREFIX
from harness.grading.secrets import has_hidden_part, only_secrets, public_url, revealed
from harness.inputs.settings import FirstJudge, Settings
from harness.runs.folder import Run
from harness.runs.manifest import JudgeRecord
from harness.storage.workspace import Workspace, relative


def settings_for(workspace: Workspace, path: str | Path | None, model: str | None) -> Settings:
    """For `model`, if that replaces the file's own, whose price would then be wrong."""
    default = relative(workspace.settings)
    settings = Settings.from_file(path or default) if path or default.exists() else Settings()
    if model and settings.model and model_name(settings.model) != model_name(model):
        return settings.model_copy(update={"price": None})
    return settings


def arguments_of_run(run: Run, path: str | Path | None, api_base: str | None) -> dict[str, Any]:
    stored = run.manifest.judge
    settings = settings_for(run.workspace, path, stored.model)
    return dict(settings) | {
        **_reach(run, stored, settings, api_base),
        "rubric": run.rubric,
        "prompt": run.prompt,
        "workspace": run.workspace.root,
        "first": stored.first and _first_of(run, stored.first, settings.first),
        "match": stored.match,
    }


def _first_of(run: Run, stored: JudgeRecord, given: FirstJudge | None) -> dict[str, Any]:
    if not given or model_name(given.model) != stored.model:
        given = FirstJudge(model=stored.model)
    dear = run.manifest.judge
    is_beside = provider_of(stored.model) == provider_of(dear.model)
    if is_beside and stored.endpoint == dear.endpoint and not given.api_base:
        # With no address of its own, it is reached as the dear judge is, with that one's keys.
        params = {
            name: each
            for name, each in stored.params.items()
            if not (has_hidden_part(each) and each == dear.params.get(name))
        }
        stored = stored.model_copy(update={"endpoint": None, "params": params})
    return dict(given) | _reach(run, stored, given, None)


def _reach(
    run: Run, stored: JudgeRecord, settings: Settings | FirstJudge, api_base: str | None
) -> dict[str, Any]:
    """One model as the run stores it, with the keys and the whole address that it lacks."""
    endpoint = settings.api_base and public_url(settings.api_base)
    if not endpoint or endpoint != stored.endpoint:
        provider = (settings.model or stored.model).partition("/")[0]
        if endpoint or not stored.model.startswith(provider):  # its key is for somewhere else
            settings = settings.model_copy(update={"params": {}})
        settings = settings.model_copy(update={"api_base": _address(stored.endpoint, api_base)})
    params = revealed(stored.params) | only_secrets(settings.params)
    if has_hidden_part(settings.api_base):
        raise InputError(
            f"{run.folder} stores its judge's address as {stored.endpoint}, since a part of it may "
            "be a key. Give the whole address with --api-base, or as api_base in judge.yaml."
        )
    if has_hidden_part(params):
        raise InputError(
            f"{run.folder} does not store the parts of its judge's params that may be "
            "keys. Put them in judge.yaml, or name a file that has them with --judge."
        )
    return {
        "model": stored.model,
        "api_base": settings.api_base,
        "params": params,
        "mode": stored.mode,
        "threshold": stored.threshold,
    }


def _address(endpoint: str | None, given: str | None) -> str | None:
    """The whole of a run's endpoint: as given now, or as this process or its environment has it."""
    if given or not has_hidden_part(endpoint):
        return given or endpoint
    addresses = (value for value in os.environ.values() if value.startswith(("http:", "https:")))
    return next((url for url in addresses if public_url(url) == endpoint), revealed(endpoint))


def model_name(model: str | None) -> str:
    if not model or model == LOCAL_PREFIX.rstrip("/"):
        return LOCAL_PREFIX + embedded.DEFAULT_MODEL
    is_file = model.lower().endswith(".gguf") and (
        Path(model).exists() or "/" not in model or model[0] in "./~"
    )
    return LOCAL_PREFIX + model if is_file else model
