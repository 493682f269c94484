"""An item's images: those in its transcript, and those in a column of their own."""

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.inputs.chat_parts import content_parts
from harness.inputs.columns import IMAGE_COLUMNS as IMAGE_COLUMNS
from harness.inputs.conversation import Conversation, conversation_of
from harness.inputs.image_bytes import SIGNATURES, base64_as_url, data_url
from harness.inputs.problems import quoted
from harness.inputs.turns import Image
from harness.inputs.values import BLANKS, as_structure, as_text
from harness.storage.digest import digest

IMAGE_BYTES = 20_000_000

_LOOKS_LIKE_IMAGE = re.compile(r"^(data:|https?://)|\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_IMAGE_KEYS = ("bytes", "base64", "data", "url", "src", "path")
_INLINE = re.compile(r"data:image/[\w.+-]+;base64,[\w+/=\s-]+")


def images_of(values: Mapping[str, Any], conversation: Conversation | None = None) -> list[Image]:
    """Every image of an item: those of its column, then those of its transcript in order.

    Args:
        values: The item's columns.
        conversation: Its conversation, to spare reading that again.
    """
    conversation = conversation or conversation_of(values)
    return column_images(values) + (conversation.images if conversation else [])


def column_images(values: Mapping[str, Any]) -> list[Image]:
    """A table of verdicts, or a first release's run, may hold other things in these columns."""
    if values.keys().isdisjoint(IMAGE_COLUMNS):
        return []
    return [image for _, image in _in_columns(values) if _LOOKS_LIKE_IMAGE.search(image.url)]


def check_images(values: Mapping[str, Any], conversation: Conversation | None) -> None:
    """Raise a ValueError unless all that is given as an image can be sent without opening it."""
    if not conversation and values.keys().isdisjoint(IMAGE_COLUMNS):
        return
    for name, image in _in_columns(values):
        if not _can_be_sent(image):
            raise ValueError(
                f"the column {name} holds {quoted(image.url)}, which is neither a web address nor "
                f"the data of a PNG, JPEG, GIF or WebP image. To send image files, list their "
                f"paths in a column and add --map images=COLUMN. To leave this column out, add "
                f"--map {name}=."
            )
    for image in conversation.images if conversation else ():
        if not _can_be_sent(image):
            raise ValueError(
                f"the image {quoted(image.url)} is neither a base64 data: URL nor a web address. "
                "To send image files, list their paths in a column and add --map images=COLUMN."
            )


def without_unsendable(values: Mapping[str, Any]) -> dict[str, Any]:
    """The first release stored whatever an image column held, and showed none of it."""
    unsendable = {name for name, image in _in_columns(values) if not _can_be_sent(image)}
    return {name: value for name, value in values.items() if name not in unsendable}


def with_files_read(cell: Any, folder: Path) -> list[str] | None:
    """The cell of a column that the user named as images, with each file as a data: URL."""
    return [
        url if re.match(r"data:|\w+://", url) else _file_url(folder / url) for url in _urls(cell)
    ] or None


def saved_image(url: str, folder: Path) -> str:
    """Write a data: URL as a file, and give its path from beside `folder`. An address stays."""
    if not _INLINE.fullmatch(url):
        return url
    heading, _, encoded = url.partition(";base64,")
    kind = heading.removeprefix("data:image/").replace("jpg", "jpeg")
    name = f"{digest(url)[:12]}.{kind if kind in SIGNATURES else 'image'}"
    try:
        content = base64.urlsafe_b64decode(encoded + "==")
    except ValueError:
        return "(a damaged image)"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return f"{folder.name}/{name}"


def _can_be_sent(image: Image) -> bool:
    return image.url.startswith(("https://", "http://")) or bool(_INLINE.fullmatch(image.url))


def _in_columns(values: Mapping[str, Any]) -> Iterator[tuple[str, Image]]:
    """An image that two columns both give is one image."""
    earlier: set[str] = set()
    for name in filter(values.__contains__, IMAGE_COLUMNS):
        urls = list(_urls(values[name]))
        yield from ((name, Image(url)) for url in urls if url not in earlier)
        earlier.update(urls)


def _urls(cell: Any) -> Iterator[str]:
    """Each entry of a cell: as a data: URL if it is an image's data, and otherwise as written."""
    cell = as_structure(cell)
    for entry in cell if isinstance(cell, list) else [cell]:
        if isinstance(entry, dict):
            if images := [part for part in content_parts(entry) if isinstance(part, Image)]:
                yield from (image.url for image in images)
                continue
            entry = next(filter(None, map(entry.get, _IMAGE_KEYS)), None) or (
                entry if any(entry.values()) else None
            )
        text = as_text(entry).strip()
        if text[:9].casefold() not in BLANKS:
            yield text if ":" in text else base64_as_url(text) or text


def _file_url(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > IMAGE_BYTES:
            raise ValueError(f"{quoted(str(path))} is not a file of at most {IMAGE_BYTES:,} bytes.")
        content = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read the image {quoted(str(path))}: {error.strerror}.") from None
    if url := data_url(content):
        return url
    raise ValueError(f"{path} is not a PNG, JPEG, GIF or WebP image.")
