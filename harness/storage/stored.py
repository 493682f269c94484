"""The base of every JSON file that the tool stores, each with its format's version."""

from pathlib import Path
from typing import Any, Self

import orjson
from pydantic import BaseModel, ConfigDict

from harness.errors import InputError
from harness.storage import journal


class Stored(BaseModel):
    """A subclass whose format has changed sets a higher default for `format`."""

    model_config = ConfigDict(extra="forbid")

    format: int = 1

    @classmethod
    def migrated(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields of an older format as today's. New fields with defaults need no override."""
        return fields

    @classmethod
    def parse(cls, fields: object, place: object) -> Self:
        """Check what was read from `place`, which errors name, and bring it to today's format."""
        newest = cls.model_fields["format"].default
        if not isinstance(fields, dict) or not isinstance(version := fields.get("format", 1), int):
            raise damaged(place)
        check_format(version, newest, place)
        try:
            if version < newest:
                fields = cls.migrated(fields) | {"format": newest}
            return cls.model_validate(fields)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise damaged(place) from None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.parse(orjson.loads(path.read_bytes()), path)
        except orjson.JSONDecodeError:
            raise damaged(path) from None

    def save(self, path: Path) -> None:
        journal.replace(path, self.model_dump_json(indent=2).encode() + b"\n")


def check_format(version: int, newest: int, place: object) -> None:
    if version > newest:
        raise InputError(
            f"{place} has format {version}, and this judge-harness reads up to {newest}. "
            "Upgrade judge-harness."
        )


def damaged(place: object) -> InputError:
    return InputError(f"{place} is damaged or was edited. Restore it from git or a backup.")
