"""A versioned Jinja prompt, rendered in a sandbox."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context

from harness.errors import InputError
from harness.inputs.sandbox import (
    MAX_PROMPT_CHARACTERS,
    compile_prompt,
    parse_prompt,
    start_counting,
)
from harness.inputs.text_files import read_text

Message = dict[str, str]

RUBRIC_VARIABLES = frozenset({"rubric", "rules", "questions", "reply_format"})


class Prompt:
    """One template. Its `system` and `user` blocks are the messages; without blocks, all is `user`.

    The file's name is its version.
    """

    def __init__(self, text: str, version: str, place: str) -> None:
        self.text, self.version, self.place = text, version, place
        try:
            tree = parse_prompt(text)
            self._template = compile_prompt(text)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{place}, line {error.lineno}: {error.message}") from None
        for other in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
            raise InputError(
                f"{place}, line {other.lineno}: a prompt is one file and cannot read another. "
                "Paste the other file's text in."
            )
        blocks = {block.name: block for block in tree.find_all(nodes.Block)}
        if blocks and not ({"user"} <= blocks.keys() <= {"system", "user"}):
            raise InputError(f"{place}: name the blocks `system` and `user`, or use no block.")
        if blocks and (stray := next(filter(_is_content, tree.body), None)):
            raise InputError(
                f"{place}, line {stray.lineno}: this is outside the `system` and `user` blocks, "
                "so the judge would never see it. Move it into one of them."
            )
        self.variables = _variables(tree)
        self._roles = [role for role in ("system", "user") if role in blocks]
        self._fixed_system = "system" in blocks and _variables(blocks["system"]) <= RUBRIC_VARIABLES
        self._system: tuple[object, Message] | None = None

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        path = Path(path)
        try:
            return cls(read_text(path), path.stem, str(path))
        except OSError as error:
            raise InputError(f"{path}: cannot read the prompt: {error.strerror}.") from None

    def render(self, variables: dict[str, Any]) -> list[Message]:
        start_counting()
        context = self._template.new_context(variables)
        try:
            if not self._roles:
                return [_message("user", self._template.root_render_func(context))]
            return [self._render_block(role, context) for role in self._roles]
        except jinja2.UndefinedError as error:
            known = ", ".join(sorted(variables))
            raise InputError(f"{self.place}: {error.message}. This row offers: {known}.") from None
        except Exception as error:  # a template can raise anything that Python can
            raise InputError(f"{self.place} cannot be rendered: {error}") from None

    def _render_block(self, role: str, context: Context) -> Message:
        if role == "user" or not self._fixed_system:
            return _message(role, self._template.blocks[role](context))
        if self._system is None or self._system[0] is not context["rubric"]:
            self._system = context["rubric"], _message(role, self._template.blocks[role](context))
        return self._system[1]


def _message(role: str, pieces: Iterable[str]) -> Message:
    kept, size = [], 0
    for piece in pieces:
        kept.append(piece)
        if (size := size + len(piece)) > MAX_PROMPT_CHARACTERS:
            raise SecurityError(f"it is longer than {MAX_PROMPT_CHARACTERS:,} characters")
    return {"role": role, "content": "".join(kept).strip()}


def _variables(tree: nodes.Node) -> set[str]:
    names = list(tree.find_all(nodes.Name))
    return {n.name for n in names} - {n.name for n in names if n.ctx != "load"} - {"loop"}


def _is_content(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Output):
        return any(not isinstance(n, nodes.TemplateData) or n.data.strip() for n in node.nodes)
    return not isinstance(node, nodes.Block)
