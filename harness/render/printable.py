"""The five forms of a result: terminal, JSON, Markdown, HTML and notebook."""

import dataclasses
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from harness.render.parts import Document


class Printable(ABC):
    """A base for dataclasses. A field whose name starts with `_` stays out of the JSON.

    Each renderer is imported when it is used, so that no form pays for another.
    """

    @abstractmethod
    def document(self) -> Document:
        """What the result shows, as parts that each form renders in its own way."""

    def to_dict(self) -> dict[str, Any]:
        """The public fields as plain dicts, lists and numbers. NaN and infinity become None."""
        fields: dict[str, Any] = _plain(self)
        return fields

    def to_json(self) -> str:
        """The fields of `to_dict` as indented JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self) -> str:
        """GitHub Markdown, cut to fit one pull request comment."""
        from harness.render import markdown

        return markdown.render(self.document())

    def to_html(self) -> str:
        """A whole HTML page with its charts, which opens offline."""
        from harness.render import page

        return page.render(self.document())

    def show(self) -> None:
        """Print the short form to standard output, in colour on a terminal."""
        from harness.render import terminal

        terminal.show(self.document())

    def _repr_html_(self) -> str:
        from harness.render import page

        return page.render_fragment(self.document())

    def __str__(self) -> str:
        from harness.render import terminal

        return terminal.render(self.document())


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: _plain(getattr(value, name)) for name in names if not name.startswith("_")}
    if hasattr(value, "model_dump"):  # pydantic's models
        return _plain(value.model_dump(mode="json"))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, PurePath):
        return value.as_posix()
    return value
