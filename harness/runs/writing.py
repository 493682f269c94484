"""Starts a run's folder, or takes it up again."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import yaml

from harness.errors import InputError
from harness.grading.definition import Definition
from harness.grading.replies import REPLIES, ReplyLog
from harness.runs.earlier import set_aside
from harness.runs.folder import MANIFEST, PROMPT, RUBRIC, SOURCE_KEYS, Run
from harness.runs.index import ITEMS
from harness.runs.manifest import JudgeRecord, Manifest
from harness.runs.plan import Plan, Selection
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.workspace import Workspace, relative


def default_folder(
    workspace: Workspace,
    definition: Definition,
    source: str,
    source_digest: str,
    selection: Selection,
    changed_at: float,
) -> Path:
    """The same judge on the same items gets the same name, so that the same command resumes."""
    mark = digest([definition.fingerprint, definition.hashed_endpoint, source_digest, changed_at])[
        :6
    ]
    stem = re.sub(r"[^\w-]+", "-", Path(source).stem).strip("-")
    part = "" if selection == "all" else f"-{selection}"
    return relative(workspace.runs) / f"{stem}{part}-{mark}"


def default_seed(earlier: Manifest | None, source_digest: str) -> int:
    """A resumed run keeps its order, and every other set of items gets one of its own.

    With one order for all, a part that was graded, read and then mended would be graded again, and
    would stand for the rest, which nobody mended.
    """
    if earlier and earlier.source_digest == source_digest:
        return earlier.seed
    return int(source_digest[:8], 16)


def check_folder(folder: Path, judge: JudgeRecord) -> Manifest | None:
    """The manifest of the run that is there, which must be this judge's."""
    if not (folder / MANIFEST).exists():
        if folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
            raise InputError(f"{folder} exists and is not a run. Choose another --out.")
        return None
    earlier = Run(folder).manifest
    changes = earlier.judge.changes_to(judge)
    if earlier.judge.kind != judge.kind:
        changes = [f"kind of item ({earlier.judge.kind} to {judge.kind})"]
    elif earlier.judge.endpoint != judge.endpoint:
        changes.append(f"endpoint ({earlier.judge.endpoint} to {judge.endpoint})")
    if changes and not ReplyLog(folder / REPLIES).is_empty:
        raise InputError(
            f"{folder} was graded by a different judge. Changed: {', '.join(changes)}. "
            "Give this one a folder of its own with --out."
        )
    return None if changes else earlier


def start(workspace: Workspace, folder: Path, plan: Plan, source: str) -> Plan:
    """Move the plan's items into the folder, beside a copy of the judge. Hold its lock first."""
    definition = plan.maker.definition
    judge = JudgeRecord.of(definition)
    earlier = check_folder(folder, judge)
    manifest = Manifest(
        workspace=relative(workspace.root, folder).as_posix(),
        workspace_path=str(workspace.root),
        judge=judge,
        source=source,
        source_items=len(plan.source_keys),
        source_digest=plan.source_digest,
        selection=plan.selection,
        items_digest=plan.items_digest,
        seed=plan.seed,
        left_out=plan.left_out,
        dropped=plan.dropped,
        unreached=plan.unreached,
    )
    if earlier:
        manifest.spent = earlier.spent
        if earlier.source_digest == plan.source_digest:  # other items make it another run
            manifest.created = earlier.created
    if earlier and earlier.source_digest != plan.source_digest and (folder / ITEMS).exists():
        logging.getLogger("harness").warning(
            "The items have changed since %s was graded. It now follows the new ones, "
            "and keeps the earlier ones in %s.",
            *(folder, set_aside(folder).name),
        )
    if plan.selection != "all":
        journal.replace(folder / SOURCE_KEYS, plan.source_keys.astype("<u8").tobytes())
    manifest.save(folder / MANIFEST)
    rubric = definition.rubric.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(rubric, sort_keys=False, allow_unicode=True, width=100)
    journal.replace(folder / RUBRIC, text.encode())
    journal.replace(folder / PROMPT, definition.prompt.text.encode())
    (folder / REPLIES).touch()
    return replace(plan, path=plan.path.replace(folder / ITEMS))
