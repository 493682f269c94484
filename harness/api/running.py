"""`judge run`: grades items into a run's folder, or says what that would take."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from harness.api import preflight
from harness.errors import InputError
from harness.grading.batch.driver import ask_in_batches
from harness.grading.batch.ledger import open_batches
from harness.grading.budget import Budget
from harness.grading.calls import CallMaker, CallsByItem
from harness.grading.cluster import ray_transport
from harness.grading.dry_run import DryRun
from harness.grading.replies import REPLIES, ReplyLog
from harness.grading.session import Session
from harness.grading.transport import direct_transport
from harness.inputs.items import Item
from harness.inputs.needs import with_needs_met
from harness.inputs.pairing import Dropped
from harness.inputs.rubric import Rubric
from harness.inputs.tables import Source, source_name
from harness.labels.first_hashes import first_labels, items_as_labelled
from harness.labels.store import LabelBook
from harness.runs import writing
from harness.runs.folder import Run, locked
from harness.runs.grader import Grader, estimate_run
from harness.runs.manifest import JudgeRecord
from harness.runs.plan import Plan, Selection, planned
from harness.runs.plan_memo import PlanMemo
from harness.runs.routing import SECOND_REPLIES
from harness.storage.workspace import Workspace
from harness.validation.records import changed_at
from harness.validation.status import JudgeStatus


@dataclass(frozen=True)
class RunRequest:
    """What to grade, and where to. `Judge.run` explains the fields that it passes on."""

    workspace: Workspace
    maker_for: Callable[[Item], CallMaker]
    """The judge for items like this one."""
    rubric: Rubric
    """Says what is part of an item, before `maker_for` has seen one."""
    items: Source
    out: str | Path | None
    against: Source | None
    mapping: Mapping[str, str] | None
    sample: int | None
    seed: int | None
    labelled: bool
    batch: bool

    def run(self, budget: Budget, ray: str | None, progress: bool) -> Run:
        from harness.labels.leftover_column import remember_labels  # a dry run needs no pandas

        if self.batch and ray:
            raise InputError("Choose one of --batch and --ray: a batch runs at the provider.")
        scratch = Path(self.out).parent if self.out else self.workspace.runs
        scratch.mkdir(parents=True, exist_ok=True)
        memo = self._memo()
        with ExitStack() as stack:
            plan, folder, status = stack.enter_context(self._planned(scratch, memo))
            connect = stack.enter_context(
                ray_transport(ray) if ray else nullcontext(direct_transport)
            )
            grader = Grader(
                self.workspace,
                plan.maker.definition,
                changed_at,
                budget=budget,
                progress=progress,
                connect=connect,
            )
            stack.enter_context(grader)
            stack.enter_context(locked(folder))
            logs = (folder / each for each in (REPLIES, SECOND_REPLIES))
            if not self.batch and any(any(open_batches(log.parent)) for log in logs):
                raise InputError(f"{folder} has batches under way. Add --batch to collect them.")
            plan = writing.start(self.workspace, folder, plan, source_name(self.items))
            memo.keep(plan)
            grader.grade(
                plan,
                folder,
                ask=_ask_in_batches if self.batch else Session.ask,
                check=partial(preflight.before_run, grader, status, plan),
            )
            run = Run(folder, grader.stopped)
            run.record_spend()
            remember_labels(run)
            return run

    def dry_run(self) -> DryRun:
        with (
            tempfile.TemporaryDirectory() as scratch,
            self._planned(Path(scratch), self._memo(), is_dry=True) as (plan, folder, status),
        ):
            return estimate_run(
                self.workspace,
                plan,
                folder,
                changed_at,
                batch=self.batch,
                validation_calls=partial(preflight.calls_before_run, self.workspace, status, plan),
            )

    def _memo(self) -> PlanMemo:
        """Labels have a say in a plan of labelled items, and the first release's in any."""
        source = None
        if isinstance(self.items, str | Path) and self.against is None and not self.labelled:
            source = None if first_labels(self.workspace) else Path(self.items).expanduser()
        runs = chain([Path(self.out)] if self.out else [], self.workspace.runs.glob("*/"))
        return PlanMemo(source, self.mapping, self.sample, runs)

    @contextmanager
    def _planned(
        self, scratch: Path, memo: PlanMemo, is_dry: bool = False
    ) -> Iterator[tuple[Plan, Path, JudgeStatus]]:
        if self.sample is not None and self.sample < 1:
            raise InputError("--sample must be at least 1.")
        dropped = Dropped()
        items = items_as_labelled(
            self.workspace, self.items, self.rubric, self.mapping, self.against, dropped
        )
        first = next(items)  # any warning about the file comes with it, whatever is recalled
        maker = self.maker_for(first)
        rubric = maker.definition.rubric
        judge = JudgeRecord.of(maker.definition)
        if self.batch and judge.mode:
            raise InputError(
                f"--batch is for a judge that gives reasons, and {judge.model} gives "
                "probabilities. Leave it out."
            )
        if self.out:  # before a large file is read
            writing.check_folder(Path(self.out), judge)
        status = JudgeStatus.of(self.workspace, judge, rubric)

        def folder_for(digest: str, selection: Selection) -> Path:
            source = source_name(self.items)
            return Path(
                self.out
                or writing.default_folder(
                    self.workspace, maker.definition, source, digest, selection, status.changed_at
                )
            )

        def seed_for(digest: str, selection: Selection) -> int:
            earlier = writing.check_folder(folder_for(digest, selection), judge)
            return writing.default_seed(earlier, digest) if self.seed is None else self.seed

        wanted = LabelBook(self.workspace, rubric, first.kind).has_label if self.labelled else None
        with planned(
            maker,
            with_needs_met(
                chain([first], items), rubric, maker.definition.prompt, source_name(self.items)
            ),
            scratch,
            seed_for=seed_for,
            sample=self.sample,
            is_labelled=wanted,
            only_counted=is_dry and self.against is None and not maker.definition.first,
            recall=memo.recall,
        ) as plan:
            folder = folder_for(plan.source_digest, plan.selection)
            yield plan.with_dropped(dropped), folder, status


def _ask_in_batches(session: Session, calls: CallsByItem, log: ReplyLog, _title: str) -> None:
    ask_in_batches(session, calls, log)
