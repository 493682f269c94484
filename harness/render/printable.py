"""The five forms of a result: terminal, JSON, Markdown, HTML and notebook."""

import dataclasses
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from harness.render.parts import Document, with_details


class Printable(ABC):
    """A base for dataclasses. A field whose name starts with `_` stays out of the JSON.

    Each renderer is imported when it is used, so that no form pays for another.
    """

    @abstractmethod
    def document(self) -> Document:
        """What the result shows, as parts that each form renders in its own way."""

    def short_document(self) -> Document | None:
        """What a terminal and a comment show in place of a long document."""
        return None

    def to_dict(self) -> dict[str, Any]:
        """The public fields as plain dicts, lists and numbers. NaN and infinity become None."""
        fields: dict[str, Any] = _plain(self)
        return fields

    def to_json(self) -> str:
        """The fields of `to_dict` as indented JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def comment_document(self) -> Document | None:
        """The short form for Markdown, whose lines may be longer than a terminal's."""
        return self.short_document()

    def to_markdown(self) -> str:
        """A pull request comment of at most 70 lines, in GitHub Markdown."""
        from harness.render import markdown

        return markdown.render(self.comment_document() or self.document())

    def to_html(self) -> str:
        """A whole HTML page with its charts, which opens offline."""
        from harness.render import page

        return page.render(self.document())

    def show(self, *, full: bool = False) -> None:
        """Print the short form to standard output, in colour on a terminal.

        Args:
            full: Print every figure, however long that gets.
        """
        from harness.render import terminal

        terminal.show(self._for_terminal(terminal.screen_width(), full=full))

    def _repr_html_(self) -> str:
        from harness.render import page

        return page.render_fragment(self.document())

    def __str__(self) -> str:
        from harness.render import terminal

        return terminal.render(self._for_terminal(terminal.USUAL, full=False))

    def _for_terminal(self, width: int, *, full: bool) -> Document:
        from harness.render import terminal

        if not full and (short := self.short_document()):
            return terminal.fitted(short, width)
        whole = self.document()
        return dataclasses.replace(whole, parts=list(with_details(whole.parts))) if full else whole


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
