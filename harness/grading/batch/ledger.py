"""A run's open batches on disk. Each step is written down before it is taken."""

import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import orjson

from harness.grading.attempts import Attempts
from harness.grading.calls import Call
from harness.grading.reply_form import ReplyForm, stored_form
from harness.storage.stored import Stored

BATCHES = "batches"
_RECORD = "batch.json"


class BatchLedger(Stored):
    fingerprint: str
    endpoint: str | None
    calls: int
    file_id: str
    sent_at: float
    """Just before the batch was asked for."""
    batch_id: str | None = None
    """None means that it may or may not have been created."""
    read_at: float | None = None
    """The time that its replies carry, which tells those that the run's log already has."""


@dataclass(slots=True)
class Line:
    """One request of a batch, with all that is needed to read its reply or to ask again."""

    custom_id: str
    attempts: Attempts
    sent: dict[str, Any]

    @classmethod
    def parse(cls, fields: dict[str, Any], usual: ReplyForm) -> Self:
        return cls(fields["custom_id"], parse_attempts(fields["attempts"], usual), fields["sent"])


def parse_attempts(fields: dict[str, Any], usual: ReplyForm) -> Attempts:
    """A call that was stored with no form has the judge's `usual` one."""
    stored = fields["call"].pop("form", None)
    fields["call"] = Call(**fields["call"], form=stored_form(stored) if stored else usual)
    return Attempts(**fields)


def json_line(value: object) -> bytes:
    return orjson.dumps(value, default=lambda form: form.stored, option=orjson.OPT_APPEND_NEWLINE)


class Batch:
    """A batch's folder. It is a draft until it has a record, and goes once its replies are kept."""

    record: BatchLedger

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines, self.requests = folder / "lines.jsonl", folder / "requests.jsonl"
        self.results = folder / "results.jsonl"

    @classmethod
    def draft(cls, run: Path) -> Self:
        batch = cls(run / BATCHES / uuid.uuid4().hex[:12])
        batch.folder.mkdir(parents=True)
        return batch

    def save(self) -> None:
        self.record.save(self.folder / _RECORD)

    def remove(self) -> None:
        (self.folder / _RECORD).unlink(missing_ok=True)
        shutil.rmtree(self.folder)


def open_batches(run: Path) -> Iterator[Batch]:
    """The batches that were sent for this run and whose replies it does not have yet."""
    for path in sorted(run.glob(f"{BATCHES}/*/{_RECORD}")):
        batch = Batch(path.parent)
        batch.record = BatchLedger.load(path)
        yield batch


def remove_drafts(run: Path) -> None:
    for folder in run.glob(f"{BATCHES}/*/"):
        if not (folder / _RECORD).exists():
            shutil.rmtree(folder)
