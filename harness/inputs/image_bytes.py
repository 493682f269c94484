"""The bytes of an image as a data: URL, which is how items hold them."""

import base64
import re

SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


def data_url(content: bytes) -> str | None:
    """None unless it is of a kind that providers take."""
    for kind, signature in SIGNATURES.items():
        if re.match(signature, content):
            return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return None


def base64_as_url(text: str) -> str | None:
    """The same for bare base64."""
    try:
        return data_url(base64.urlsafe_b64decode(text + "=="))
    except ValueError:
        return None
