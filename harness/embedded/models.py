"""What a model's name stands for."""

import hashlib
from pathlib import Path

from harness.errors import JudgeError

DEFAULT_MODEL = "granite-3.3-2b-instruct"
REPOSITORY = "ibm-granite/granite-3.3-2b-instruct"
REVISION = "707f574c62054322f6b5b04b6d075f0a8f05e0f0"
# Raise the last number whenever a change to the conversion can change a reply.
DEFAULT_IDENTITY = f"{DEFAULT_MODEL}-{REVISION[:8]}-q8_0-v1"

SAMPLES = 1024
SAMPLE_BYTES = 16 * 1024


def identity(name: str) -> str:
    """Names the weights, wherever they are stored. Loads and downloads nothing."""
    if name == DEFAULT_MODEL:
        return DEFAULT_IDENTITY
    path = own_file(name)
    size = path.stat().st_size
    # Hashing gigabytes would take seconds, and other weights differ all through the file.
    content = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, size, max(size // SAMPLES, SAMPLE_BYTES)):
            file.seek(start)
            content.update(file.read(SAMPLE_BYTES))
    return f"gguf-{size}-{content.hexdigest()[:32]}"


def shareable_name(name: str) -> str:
    """A name that is fit to share: it gives away no folder."""
    return Path(name).name


def own_file(name: str) -> Path:
    """The user's GGUF file, checked to be one."""
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() != ".gguf":
        raise JudgeError(
            f"There is no embedded model called {name!r}. "
            f"Name local/{DEFAULT_MODEL}, or the path of a .gguf file."
        )
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise JudgeError(
            f"Cannot read the model {path}: {error.strerror}. Check the path."
        ) from error
    if magic != b"GGUF":
        raise JudgeError(f"{path} is not a GGUF model. Download the file again.")
    return path
