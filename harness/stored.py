"""The base of every JSON file that the tool stores, each with its format's version."""

from pathlib import Path
from typing import Self

import orjson
from pydantic import BaseModel, ConfigDict

from harness import journal
from harness.errors import InputError

FORMAT = 1


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int = FORMAT

    @classmethod
    def parse(cls, fields: object, place: object) -> Self:
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{place} has format {version}, and this judge-harness reads up to {FORMAT}. "
                "Upgrade judge-harness."
            )
        try:
            return cls.model_validate(fields)
        except ValueError:
            raise damaged(place) from None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.parse(orjson.loads(path.read_bytes()), path)
        except orjson.JSONDecodeError:
            raise damaged(path) from None

    def save(self, path: Path) -> None:
        journal.replace(path, self.model_dump_json(indent=2).encode() + b"\n")


def damaged(place: object) -> InputError:
    return InputError(f"{place} is damaged or was edited. Restore it from git or a backup.")
