"""Writes a judge as a folder of ordinary files, and never over anything."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from harness.api.judge import Judge
from harness.errors import InputError
from harness.grading.credentials import provider_of
from harness.grading.definition import Definition
from harness.grading.secrets import has_hidden_part, only_secrets
from harness.inputs.settings import Settings
from harness.storage import journal
from harness.storage.workspace import Workspace, relative

JUDGES = "judges"
SETTINGS = "judge.yaml"
RUBRIC = "rubric.yaml"


def save_judge(workspace: Workspace, definition: Definition) -> Path:
    """Returns the settings file. The same judge gets the same folder, unless that was edited."""
    rubric = definition.rubric
    prompt = f"{definition.prompt.version}.jinja"
    files = {
        RUBRIC: _as_yaml(rubric.model_dump(mode="json", exclude_defaults=True)),
        prompt: definition.prompt.text.encode(),
        SETTINGS: _as_yaml(settings_of(definition) | {"rubric": RUBRIC, "prompt": prompt}),
    }
    _check_same_judge(workspace, definition, files)
    stem = re.sub(r"[^\w.-]+", "-", f"{rubric.name}-{rubric.version}")[:80].strip(".-")
    name = f"{stem}-{definition.fingerprint[:6]}"
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    folders = (workspace.root / JUDGES / each for each in names)
    folder = next(each for each in folders if _has_room(each, files))
    for file, content in files.items():
        if not (folder / file).exists():
            journal.replace(folder / file, content)
    return relative(folder / SETTINGS)


def settings_of(definition: Definition) -> dict[str, Any]:
    """The keys of judge.yaml, without any whose value may hold a secret."""
    params = definition.public_params.items()
    settings = {
        "model": definition.model,
        "mode": definition.mode != "reasons" and "decision",
        "threshold": definition.threshold,
        "api_base": definition.api_base and definition.endpoint,
        "params": {name: value for name, value in params if not has_hidden_part(value)},
        "price": definition.price and definition.price.model_dump(),
        "concurrency": definition.concurrency,
        "timeout": definition.timeout,
        "first": definition.first and settings_of(_as_written(definition.first, definition)),
        "match": definition.match,
    }
    return {name: value for name, value in settings.items() if value and not has_hidden_part(value)}


def _as_written(first: Definition, dear: Definition) -> Definition:
    """Without the address and the keys that a first judge gets from the dear one anyway."""
    if (provider_of(first.model), first.api_base) != (provider_of(dear.model), dear.api_base):
        return first
    shared = only_secrets(dear.params)
    params = {name: value for name, value in first.params.items() if shared.get(name) != value}
    return replace(first, api_base=None, params=params)


def withheld_settings(definition: Definition) -> list[str]:
    """Those that `settings_of` does not give whole."""
    written = settings_of(definition)
    params = written.get("params", {})
    names = [name for name, value in definition.params.items() if params.get(name) != value]
    if definition.api_base and "api_base" not in written:
        names.append("api_base")
    if definition.first:
        own = withheld_settings(_as_written(definition.first, definition))
        names += [f"{name} of first" for name in own]
    return names


def _check_same_judge(workspace: Workspace, confirmed: Definition, files: dict[str, bytes]) -> None:
    """Reads the files as `judge run` will, once the user has given the withheld params again."""
    with TemporaryDirectory() as folder:
        for file, content in files.items():
            Path(folder, file).write_bytes(content)
        path = Path(folder, SETTINGS)
        settings = Settings.from_file(path)
        params = settings.params | only_secrets(confirmed.params)
        first = None
        if settings.first and confirmed.first:
            first = dict(settings.first)
            first["params"] = settings.first.params | only_secrets(confirmed.first.params)
        saved = Judge.from_file(path, params=params, first=first, workspace=workspace.root)
        parts = saved.definition(confirmed.kind).parts
    if changed := sorted({name for name, _ in parts.items() ^ confirmed.parts.items()}):
        raise InputError(
            "A better judge was confirmed, but it is not written, since its files would give "
            f"another judge. Changed: {', '.join(changed)}. Please report this. The replies are "
            "stored, so the same command will not pay for them again."
        )


def _has_room(folder: Path, files: dict[str, bytes]) -> bool:
    there = (name for name in files if (folder / name).exists())
    return all((folder / name).read_bytes() == files[name] for name in there)


def _as_yaml(fields: dict[str, Any]) -> bytes:
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100).encode()
