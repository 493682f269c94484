"""The arguments of a Judge, from judge.yaml or from a run."""

from pathlib import Path
from typing import Any

from harness import embedded
from harness.grading.definition import LOCAL_PREFIX
from harness.grading.secrets import only_secrets, public_url
from harness.inputs.settings import Settings
from harness.runs.folder import Run
from harness.storage.workspace import Workspace, relative


def settings_for(workspace: Workspace, path: str | Path | None, model: str | None) -> Settings:
    """For `model`, if that replaces the file's own, whose price would then be wrong."""
    default = relative(workspace.settings)
    settings = Settings.from_file(path or default) if path or default.exists() else Settings()
    if model and settings.model and model_name(settings.model) != model_name(model):
        return settings.model_copy(update={"price": None})
    return settings


def arguments_of_run(run: Run, path: str | Path | None) -> dict[str, Any]:
    stored = run.manifest.judge
    settings = settings_for(run.workspace, path, stored.model)
    endpoint = settings.api_base and public_url(settings.api_base)
    if not endpoint or endpoint != stored.endpoint:
        provider = (settings.model or stored.model).partition("/")[0]
        if endpoint or not stored.model.startswith(provider):  # its key is for somewhere else
            settings = settings.model_copy(update={"params": {}})
        settings = settings.model_copy(update={"api_base": stored.endpoint})
    return dict(settings) | {
        "model": stored.model,
        "rubric": run.rubric,
        "prompt": run.prompt,
        "workspace": run.workspace.root,
        "params": stored.params | only_secrets(settings.params),
    }


def model_name(model: str | None) -> str:
    if not model or model == LOCAL_PREFIX.rstrip("/"):
        return LOCAL_PREFIX + embedded.DEFAULT_MODEL
    is_file = model.lower().endswith(".gguf") and (
        Path(model).exists() or "/" not in model or model[0] in "./~"
    )
    return LOCAL_PREFIX + model if is_file else model
