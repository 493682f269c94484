"""Fetch the default model and convert it, once, into the user's cache folder."""

import hashlib
import logging
import os
import re
import shutil
from pathlib import Path

import huggingface_hub
from filelock import FileLock, Timeout
from huggingface_hub import constants
from huggingface_hub.file_download import http_get
from platformdirs import user_cache_path

from harness.embedded.models import DEFAULT_IDENTITY, REPOSITORY, REVISION
from harness.errors import JudgeError
from harness.storage import journal

log = logging.getLogger("harness")

GB = 10**9
CHECKPOINT_BYTES = 5_071_000_000
GGUF_BYTES = 2_700_000_000
SHA_256 = re.compile("[0-9a-f]{64}")
FILES = [
    "config.json",
    "tokenizer.json",
    "model-00001-of-00002.safetensors",
    "model-00002-of-00002.safetensors",
]


def default_file() -> Path:
    """The default model's GGUF file. Touches the network only if the file must be made."""
    folder = os.environ.get("JUDGE_LOCAL_DIR") or user_cache_path("judge-harness") / "models"
    target = Path(folder).expanduser().absolute() / f"{DEFAULT_IDENTITY}.gguf"
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock"))
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process that is preparing the embedded judge.")
            held = lock.acquire()
        with held:
            if not target.exists():
                _build(target)
    except OSError as error:
        raise JudgeError(
            f"Cannot write the embedded judge to {target.parent}: {error}. "
            "Set JUDGE_LOCAL_DIR to a folder that you can write to and that has room."
        ) from error
    return target


def _build(target: Path) -> None:
    from harness.embedded.convert import convert

    for abandoned in target.parent.glob("*.partial"):  # gigabytes that a kill left behind
        abandoned.unlink()
    downloads = target.with_suffix(".download")
    checkpoint = _in_hub_cache() or _download(downloads)
    _require_space(target.parent, GGUF_BYTES)
    log.info("Converting %s to %s (%.1f GB), once.", REPOSITORY, target, GGUF_BYTES / GB)
    try:
        with journal.replacing(target) as draft:
            convert(checkpoint, draft)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
    except (ValueError, KeyError) as error:
        damaged = downloads if checkpoint == downloads else checkpoint.parents[1]
        raise JudgeError(
            f"The download of {REPOSITORY} is damaged: {error}. "
            f"Delete {damaged} and run the command again."
        ) from error
    shutil.rmtree(downloads, ignore_errors=True)


def _in_hub_cache() -> Path | None:
    """The folder of the original weights, if the user's Hugging Face cache has them."""
    cached = [
        huggingface_hub.try_to_load_from_cache(REPOSITORY, n, revision=REVISION) for n in FILES
    ]
    paths = [Path(path) for path in cached if isinstance(path, str)]
    return paths[0].parent if len(paths) == len(FILES) else None


def _download(folder: Path) -> Path:
    """Fetch the original weights. What an earlier attempt fetched is kept, also of a file."""
    for abandoned in folder.rglob("*.incomplete"):  # the hub's own, which it cannot resume
        abandoned.unlink()
    missing = CHECKPOINT_BYTES - sum(file.stat().st_size for file in folder.glob("*.safetensors*"))
    _require_space(folder.parent, missing + GGUF_BYTES)
    log.info(
        "Downloading the embedded judge, %s (Apache-2.0, %.1f GB), from Hugging Face to %s. "
        "This happens once, and %.1f GB stay on disk.",
        *(REPOSITORY, missing / GB, folder.parent, GGUF_BYTES / GB),
    )
    folder.mkdir(exist_ok=True)
    telemetry_was_off = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        for name in FILES:
            if not (folder / name).exists():
                _fetch(folder / name)
    except Exception as error:  # the hub passes on the errors of several transports
        cause = str(error).partition("\n")[0].rstrip(".")
        raise JudgeError(
            f"Cannot download {REPOSITORY}: {cause}. "
            "Check the connection to huggingface.co and run the command again to resume, "
            "or name a model that you already have with --model path/to/model.gguf."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
    return folder


def _fetch(target: Path) -> None:
    """The hub's `hf_hub_download` starts a file again after a stop, so this goes a level lower."""
    url = huggingface_hub.hf_hub_url(REPOSITORY, target.name, revision=REVISION)
    # The model is public, so the user's token stays at home.
    listed = huggingface_hub.get_hf_file_metadata(url, token=False)
    part = target.with_name(f"{target.name}.part")
    if listed.size is None or (part.exists() and part.stat().st_size > listed.size):
        part.unlink(missing_ok=True)
    with part.open("ab") as file:
        resumed_at = file.tell()
        http_get(
            url,
            file,
            resume_size=resumed_at,
            expected_size=listed.size,
            displayed_filename=target.name,
        )
    if resumed_at and SHA_256.fullmatch(listed.etag or ""):  # a large file's tag is its hash
        with part.open("rb") as stored:
            is_whole = hashlib.file_digest(stored, "sha256").hexdigest() == listed.etag
        if not is_whole:
            part.unlink()
            raise OSError(f"{target.name} was damaged while it waited on disk")
    part.replace(target)


def _require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise JudgeError(
            f"The embedded judge needs {needed / GB:.1f} GB in {folder}, which has "
            f"{free / GB:.1f} GB free. Make room, or point JUDGE_LOCAL_DIR at another disk."
        )
