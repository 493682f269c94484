"""The judge: a model, a rubric and a prompt, and the ways to have it grade."""

import asyncio
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from harness import embedded
from harness.api import preflight
from harness.errors import InputError, JudgeError
from harness.grading import loop
from harness.grading.batch.driver import grade_in_batches
from harness.grading.batch.ledger import open_batches
from harness.grading.calls import CallMaker, orders
from harness.grading.cluster import ray_transport
from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.grading.dry_run import DryRun, estimate
from harness.grading.grader import Grader
from harness.grading.replies import REPLIES, Reply, ReplyLog
from harness.grading.secrets import only_secrets, public_url
from harness.grading.transport import direct_transport
from harness.grading.verdict import Verdict
from harness.inputs import shipped
from harness.inputs.items import read_items
from harness.inputs.prompt import Prompt
from harness.inputs.rubric import Rubric
from harness.inputs.settings import Price, Settings
from harness.inputs.tables import Source, source_name
from harness.labels.store import LabelBook
from harness.runs import writing
from harness.runs.folder import MANIFEST, Run, locked
from harness.runs.manifest import JudgeRecord
from harness.runs.plan import Plan, planned
from harness.storage.workspace import Workspace, relative
from harness.validation.records import changed_at

Result = TypeVar("Result")


class Judge:
    """With no model, the embedded one judges. With no rubric or prompt, the built-in ones apply."""

    def __init__(
        self,
        model: str | None = None,
        *,
        rubric: Rubric | str | Path | None = None,
        prompt: Prompt | str | Path | None = None,
        params: Mapping[str, Any] | None = None,
        api_base: str | None = None,
        price: Price | Mapping[str, float] | None = None,
        concurrency: int | None = None,
        timeout: float | None = None,
        workspace: str | Path | None = None,
    ) -> None:
        self._named_workspace = Workspace.at(workspace) if workspace else None
        self.model = _model_name(model)
        if not isinstance(rubric, Rubric):
            rubric = Rubric.from_file(shipped.find_rubric(rubric))
        self.rubric = rubric
        self._prompt = Prompt.from_file(prompt) if isinstance(prompt, str | Path) else prompt
        self._params = dict(params or {})
        # These say how to reach the judge, not who it is, so they stay out of the fingerprint.
        self._api_base = self._params.pop("api_base", self._params.pop("base_url", None))
        self._api_base = api_base or self._api_base
        self._timeout = self._params.pop("timeout", timeout)
        if fixed := self._params.keys() & {"model", "messages", "response_format", "stream", "n"}:
            raise InputError(f"Remove {', '.join(sorted(fixed))} from params: the tool sets it.")
        if concurrency is not None and concurrency < 1:
            raise InputError("The concurrency must be at least 1.")
        self._price = None if price is None else Price.model_validate(price)
        self._concurrency = concurrency
        self._makers: dict[str, CallMaker] = {}

    @classmethod
    def from_file(cls, path: str | Path | None = None, **overrides: Any) -> Self:
        """Read judge.yaml, by default the working folder's if it has one. Keywords override it."""
        folder = overrides.get("workspace")
        workspace = Workspace.at(folder) if folder else Workspace.current()
        return cls(**dict(_settings(workspace, path, overrides.get("model"))) | _given(overrides))

    @classmethod
    def from_run(cls, run: Run, path: str | Path | None = None, **overrides: Any) -> Self:
        """The judge that graded a run. A run holds no key or price, so judge.yaml adds those."""
        stored = run.manifest.judge
        settings = _settings(run.workspace, path, stored.model)
        endpoint = settings.api_base and public_url(settings.api_base)
        if not endpoint or endpoint != stored.endpoint:
            provider = (settings.model or stored.model).partition("/")[0]
            if endpoint or not stored.model.startswith(provider):  # its key is for somewhere else
                settings = settings.model_copy(update={"params": {}})
            settings = settings.model_copy(update={"api_base": stored.endpoint})
        own: dict[str, Any] = {"model": stored.model, "rubric": run.rubric, "prompt": run.prompt}
        own["workspace"] = run.workspace.root
        own["params"] = stored.params | only_secrets(settings.params)
        judge = cls(**dict(settings) | own | _given(overrides))
        if changes := stored.changes_to(JudgeRecord.of(judge.definition(stored.kind))):
            raise InputError(
                f"The judge of {run.folder} cannot be asked again. Changed: {', '.join(changes)}. "
                "Grade the items again with `judge run`."
            )
        return judge

    def __repr__(self) -> str:
        return f"Judge({self.model!r}, rubric={self.rubric.name!r})"

    def definition(self, kind: Literal["single", "pair"] = "single") -> Definition:
        return self._maker(kind).definition

    def grade(self, **item: Any) -> Verdict:
        """Grade one item, given as columns: `answer`, or `answer_a` and `answer_b`, and others."""
        (checked,) = read_items([item])
        maker = self._maker(checked.kind)
        calls = [maker.make(checked.values, o) for o in orders(checked.kind, 0, checked.id)]
        replies: list[Reply] = []
        workspace = self._workspace()
        with Grader(workspace, maker.definition, progress=False) as grader:
            grader.cache.since = changed_at(workspace, maker.definition.fingerprint)
            grader.grade([calls], 1, replies.append, "")
        last = {reply.order: reply for reply in replies}
        if len(last) < len(calls):
            raise JudgeError(grader.stopped)
        return Verdict.of(self.rubric, [last[call.order] for call in calls])

    def run(
        self,
        items: Source,
        *,
        out: str | Path | None = None,
        against: Source | None = None,
        mapping: Mapping[str, str] | None = None,
        sample: int | None = None,
        seed: int | None = None,
        labelled: bool = False,
        max_cost: float | None = None,
        batch: bool = False,
        ray: str | None = None,
        progress: bool = True,
    ) -> Run:
        """Grade a path, a DataFrame or dicts into a run's folder. The same call resumes.

        A validated judge is first checked for drift, and a changed one is validated again.
        """
        if batch and ray:
            raise InputError("Choose one of --batch and --ray: a batch runs at the provider.")
        workspace = self._workspace(out)
        scratch = Path(out).parent if out else workspace.runs
        scratch.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            plan, folder = stack.enter_context(
                self._planned(items, out, against, mapping, sample, seed, labelled, scratch)
            )
            connect = stack.enter_context(
                ray_transport(ray) if ray else nullcontext(direct_transport)
            )
            grader = Grader(
                workspace,
                plan.maker.definition,
                max_cost=max_cost,
                progress=progress,
                connect=connect,
            )
            stack.enter_context(grader)
            stack.enter_context(locked(folder))
            if not batch and any(open_batches(folder)):
                raise InputError(f"{folder} has batches under way. Add --batch to collect them.")
            plan = writing.start(workspace, folder, plan, source_name(items))
            preflight.before_run(grader, folder, plan)
            if batch:
                writing.grade(folder, plan, partial(grade_in_batches, grader, folder=folder))
            else:
                writing.grade(folder, plan, partial(grader.grade, title="Grading"))
            run = Run(folder, grader.stopped)
            run.record_spend()
            return run

    def dry_run(
        self,
        items: Source,
        *,
        out: str | Path | None = None,
        against: Source | None = None,
        mapping: Mapping[str, str] | None = None,
        sample: int | None = None,
        seed: int | None = None,
        labelled: bool = False,
        batch: bool = False,
    ) -> DryRun:
        """Check every row, and say what `run` would take. Nothing is called or stored."""
        selection = items, out, against, mapping, sample, seed, labelled
        with (
            tempfile.TemporaryDirectory() as scratch,
            self._planned(*selection, Path(scratch)) as (plan, folder),
        ):
            log = ReplyLog(folder / REPLIES)
            definition = plan.maker.definition
            workspace = self._workspace(out)
            return estimate(
                workspace,
                *(definition, plan.first_call(), len(plan.queue)),
                plan.calls(plan.lacking(log), log),
                validation_calls=preflight.calls_before_run(workspace, plan),
                since=changed_at(workspace, definition.fingerprint),
                batch=batch,
            )

    async def agrade(self, **item: Any) -> Verdict:
        return await _on_thread(lambda: self.grade(**item))

    async def arun(self, items: Source, **options: Any) -> Run:
        """`run`, without blocking the caller's event loop. Cancelling it stops the calls."""
        return await _on_thread(lambda: self.run(items, **options))

    def _workspace(self, out: str | Path | None = None) -> Workspace:
        """The working folder: the named one, else that of the run in `out`, else the current."""
        if self._named_workspace:
            return self._named_workspace
        if out and (Path(out) / MANIFEST).is_file():
            return Run(out).workspace
        return Workspace.current(*([Path(out)] if out else []))

    def _maker(self, kind: Literal["single", "pair"]) -> CallMaker:
        if kind not in self._makers:
            prompt = self._prompt or Prompt.from_file(shipped.default_prompt(kind))
            reach = self._api_base, self._price, self._concurrency, self._timeout
            definition = Definition(kind, self.model, self.rubric, prompt, self._params, *reach)
            self._makers[kind] = CallMaker(definition)
        return self._makers[kind]

    @contextmanager
    def _planned(
        self,
        source: Source,
        out: str | Path | None,
        against: Source | None,
        mapping: Mapping[str, str] | None,
        sample: int | None,
        seed: int | None,
        labelled: bool,
        scratch: Path,
    ) -> Iterator[tuple[Plan, Path]]:
        if sample is not None and sample < 1:
            raise InputError("--sample must be at least 1.")
        items = read_items(source, mapping, against)
        first = next(items)
        maker = self._maker(first.kind)
        judge = JudgeRecord.of(maker.definition)
        earlier = writing.check_folder(Path(out), judge) if out else None
        if seed is None:
            seed = earlier.seed if earlier else 0
        workspace = self._workspace(out)
        wanted = LabelBook(workspace, self.rubric, first.kind).has_label if labelled else None
        items = chain([first], items)
        with planned(maker, items, scratch, seed=seed, sample=sample, is_labelled=wanted) as plan:
            drift = changed_at(workspace, judge.fingerprint)
            yield (
                plan,
                Path(out or writing.default_folder(workspace, plan, source_name(source), drift)),
            )


def _settings(workspace: Workspace, path: str | Path | None, model: str | None) -> Settings:
    """For `model`, if that replaces the file's own, whose price would then be wrong."""
    default = relative(workspace.settings)
    settings = Settings.from_file(path or default) if path or default.exists() else Settings()
    if model and settings.model and _model_name(settings.model) != _model_name(model):
        return settings.model_copy(update={"price": None})
    return settings


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _model_name(model: str | None) -> str:
    if not model or model == LOCAL_PREFIX.rstrip("/"):
        return LOCAL_PREFIX + embedded.DEFAULT_MODEL
    is_file = model.lower().endswith(".gguf") and (
        Path(model).exists() or "/" not in model or model[0] in "./~"
    )
    return LOCAL_PREFIX + model if is_file else model


async def _on_thread(work: Callable[[], Result]) -> Result:
    stop = threading.Event()

    def stoppable() -> Result:
        loop.cancelled.set(stop)
        return work()

    try:
        return await asyncio.to_thread(stoppable)
    finally:
        stop.set()
