"""Fetch the default model and convert it, once, into the user's cache folder."""

import logging
import os
import shutil
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from harness.embedded.models import DEFAULT_IDENTITY, REPOSITORY, REVISION
from harness.errors import JudgeError

log = logging.getLogger("harness")

GB = 10**9
CHECKPOINT_BYTES = 5_071_000_000
GGUF_BYTES = 2_700_000_000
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

    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    checkpoint = _checkpoint(target.parent)
    _require_space(target.parent, GGUF_BYTES, "JUDGE_LOCAL_DIR")
    log.info("Converting %s to %s (%.1f GB), once.", REPOSITORY, target, GGUF_BYTES / GB)
    try:
        convert(checkpoint, partial)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except (ValueError, KeyError) as error:
        raise JudgeError(
            f"The download of {REPOSITORY} is damaged: {error}. "
            f"Delete {checkpoint.parent.parent} and run the command again."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def _checkpoint(model_folder: Path) -> Path:
    """The folder of the original weights, in the Hugging Face cache."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in FILES]
    paths = [Path(path) for path in cached if isinstance(path, str)]
    if len(paths) == len(FILES):
        return paths[0].parent

    cache = Path(constants.HF_HUB_CACHE)
    cache.mkdir(parents=True, exist_ok=True)
    missing = CHECKPOINT_BYTES - sum(path.stat().st_size for path in paths)
    same_disk = cache.stat().st_dev == model_folder.stat().st_dev
    _require_space(cache, missing + same_disk * GGUF_BYTES, "HF_HOME and JUDGE_LOCAL_DIR")
    log.info(
        "Downloading the embedded judge, %s (Apache-2.0, %.1f GB), from Hugging Face to %s. "
        "It is then converted to a %.1f GB file in %s. Both happen once.",
        *(REPOSITORY, missing / GB, cache, GGUF_BYTES / GB, model_folder),
    )
    telemetry_was_off = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # The model is public, so the user's token stays at home.
        files = [hf_hub_download(REPOSITORY, n, revision=REVISION, token=False) for n in FILES]
    except Exception as error:  # the hub passes on the errors of several transports
        raise JudgeError(
            f"Cannot download {REPOSITORY}: {str(error).partition(chr(10))[0]} "
            "Check the connection to huggingface.co and run the command again, "
            "or name a model that you already have with --model path/to/model.gguf."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
    return Path(files[0]).parent


def _require_space(folder: Path, needed: int, setting: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise JudgeError(
            f"The embedded judge needs {needed / GB:.1f} GB in {folder}, which has "
            f"{free / GB:.1f} GB free. Make room, or point {setting} at another disk."
        )
