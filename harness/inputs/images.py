"""An item's images: those in its transcript, and those in a column of their own."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.inputs.chat_parts import content_parts
from harness.inputs.conversation import Conversation, conversation_of
from harness.inputs.problems import quoted
from harness.inputs.turns import Image
from harness.inputs.values import as_structure
from harness.storage.digest import digest

IMAGE_COLUMNS = ("images", "image", "image_url", "image_urls", "image_path")
"""The first of these that a row fills holds its images."""
IMAGE_BYTES = 20_000_000

_LOOKS_LIKE_IMAGE = re.compile(r"^(data:|https?://)|\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_INLINE = re.compile(r"data:image/[\w.+-]+;base64,[\w+/=\s-]+")
_SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"(?s)RIFF....WEBP",
}


def images_of(values: Mapping[str, Any], conversation: Conversation | None = None) -> list[Image]:
    """Every image of an item: those of its column, then those of its transcript in order.

    Args:
        values: The item's columns.
        conversation: Its conversation, to spare reading that again.
    """
    conversation = conversation or conversation_of(values)
    return column_images(values) + (conversation.images if conversation else [])


def column_images(values: Mapping[str, Any]) -> list[Image]:
    """A column named `image` may also hold something else, such as a container's name."""
    if values.keys().isdisjoint(IMAGE_COLUMNS):
        return []
    cell = next(filter(None, map(values.get, IMAGE_COLUMNS)), None)
    images = []
    for entry in _entries(cell):
        if isinstance(entry, dict):
            address = entry.get("url") or entry.get("path") or "an object"
            blocks = [part for part in content_parts(entry) if isinstance(part, Image)]
            images += blocks or [Image(str(address))]
        elif isinstance(entry, str) and _LOOKS_LIKE_IMAGE.search(entry.strip()):
            images.append(Image(entry.strip()))
    return images


def check_image(image: Image) -> None:
    """Raise a ValueError unless the image can be sent without opening anything."""
    if not (image.url.startswith(("https://", "http://")) or _INLINE.fullmatch(image.url)):
        raise ValueError(
            f"the image {quoted(image.url)} is neither a base64 data: URL nor a web address. "
            "To send image files, list their paths in a column and add --map images=COLUMN. "
            "To leave a column of images out, add --map COLUMN=."
        )


def with_files_read(cell: Any, folder: Path) -> list[Any] | None:
    """The cell of a column that the user named as images, with each file as a data: URL."""
    return [
        _file_url(folder / entry.strip())
        if isinstance(entry, str) and not re.match(r"\s*(data:|\w+://)", entry)
        else entry
        for entry in _entries(cell)
    ] or None


def saved_image(url: str, folder: Path) -> str:
    """Write a data: URL as a file, and give its path from beside `folder`. An address stays."""
    if not _INLINE.fullmatch(url):
        return url
    heading, _, encoded = url.partition(";base64,")
    kind = heading.removeprefix("data:image/").replace("jpg", "jpeg")
    name = f"{digest(url)[:12]}.{kind if kind in _SIGNATURES else 'image'}"
    try:
        content = base64.urlsafe_b64decode(encoded + "==")
    except ValueError:
        return "(a damaged image)"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return f"{folder.name}/{name}"


def _entries(cell: Any) -> list[Any]:
    cell = as_structure(cell)
    return cell if isinstance(cell, list) else [cell] if cell else []


def _file_url(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > IMAGE_BYTES:
            raise ValueError(f"{quoted(str(path))} is not a file of at most {IMAGE_BYTES:,} bytes.")
        content = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read the image {quoted(str(path))}: {error.strerror}.") from None
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    raise ValueError(f"{path} is not a PNG, JPEG, GIF or WebP image.")
