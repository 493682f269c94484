"""The judge: a model, a rubric and a prompt, and the ways to have it grade."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from harness.api.decision_settings import checked_settings, with_settings
from harness.api.judge_settings import arguments_of_run, model_name, settings_for
from harness.api.running import RunRequest
from harness.errors import InputError
from harness.grading import loop
from harness.grading.budget import Budget
from harness.grading.calls import CallMaker, orders
from harness.grading.definition import Definition
from harness.grading.dry_run import DryRun
from harness.grading.shared_session import SharedSession
from harness.grading.verdict import Verdict
from harness.inputs import shipped
from harness.inputs.conditions import AbsentColumns
from harness.inputs.items import Item, read_items
from harness.inputs.needs import check_one, default_rubric
from harness.inputs.prompt import Prompt
from harness.inputs.rubric import Rubric
from harness.inputs.settings import Price, split_params
from harness.inputs.tables import Source
from harness.runs.cascade import changed_with
from harness.runs.folder import MANIFEST, Run
from harness.runs.manifest import JudgeRecord
from harness.storage.workspace import Workspace
from harness.validation.records import changed_at


class Judge:
    """A model that grades answers by a rubric.

    Args:
        model: A litellm id in the form `provider/name`, or a GGUF file. By default, the
            embedded judge.
        rubric: A Rubric, its file, or the name of a built-in one. By default `retrieval`, or
            `agent` for transcripts.
        prompt: A Prompt or its file. By default, the built-in one for the kind of item.
        params: Passed to litellm with each call, such as `temperature`.
        api_base: The address of your own server.
        price: `input` and `output`, in US dollars for a million tokens. By default, litellm's.
        concurrency: The most calls in flight: in one run, or in all calls of `grade` and `agrade`
            together. By default 64, or 1 for the embedded judge.
        timeout: Seconds for one call.
        mode: `decision` asks a chat model for probabilities and no reasons. A decision model
            gives them anyway.
        threshold: The probability from which a verdict is yes: one number, or one for each
            question's id. By default 0.5.
        first: A cheap judge that grades a run first, and leaves to `model` what it is unsure of.
            Its id, or a mapping of `model` and such arguments as `api_base` and `price`.
        match: With `first`, the share of verdicts that must equal `model`'s. By default 0.95.
        trust_record: Let the validation record ship a run of this judge that has no labels.
        workspace: The working folder, which holds runs, labels, records and the cache. By
            default, the one in use at or above the current folder.
    """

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
        mode: Literal["decision"] | None = None,
        threshold: float | Mapping[str, float] | None = None,
        first: str | Mapping[str, Any] | None = None,
        match: float | None = None,
        trust_record: bool | None = None,
        workspace: str | Path | None = None,
    ) -> None:
        self._named_workspace = Workspace.at(workspace) if workspace else None
        self.model = model_name(model)
        self._is_rubric_named = bool(rubric)
        if not isinstance(rubric, Rubric):
            rubric = Rubric.from_file(shipped.find_rubric(rubric))
        self.rubric = rubric
        self._prompt = Prompt.from_file(prompt) if isinstance(prompt, str | Path) else prompt
        self._params, self._api_base, self._timeout = split_params(params, api_base, timeout)
        self._deciding = checked_settings(mode=mode, threshold=threshold, first=first, match=match)
        if concurrency is not None and concurrency < 1:
            raise InputError("The concurrency must be at least 1.")
        self._price = None if price is None else Price.model_validate(price)
        self._concurrency = concurrency
        self._trust_record = trust_record
        self._makers: dict[tuple[str, str], CallMaker] = {}
        self._session: SharedSession | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts with a session of its own."""
        return self.__dict__ | {"_makers": {}, "_session": None}

    @classmethod
    def from_file(cls, path: str | Path | None = None, **overrides: Any) -> Self:
        """Read judge.yaml, by default the working folder's if it has one.

        Args:
            path: Another settings file.
            **overrides: Arguments of `Judge`, which replace the file's unless they are None.
        """
        folder = overrides.get("workspace")
        workspace = Workspace.at(folder) if folder else Workspace.current()
        settings = settings_for(workspace, path, overrides.get("model"))
        if settings.first and overrides.get("first") == settings.first.model:
            del overrides["first"]  # the file also says how to reach it
        return cls(**dict(settings) | _given(overrides))

    @classmethod
    def from_run(cls, run: Run, path: str | Path | None = None, **overrides: Any) -> Self:
        """The judge that graded a run. A run holds no key or price, so judge.yaml adds those.

        Args:
            run: The run whose model, rubric, prompt and parameters to use.
            path: Another settings file than judge.yaml.
            **overrides: Arguments of `Judge` that leave it the same judge, such as `concurrency`.
        """
        stored = run.manifest.judge
        judge = cls(**arguments_of_run(run, path, overrides.get("api_base")) | _given(overrides))
        if changes := stored.changes_to(JudgeRecord.of(judge.definition(stored.kind))):
            raise InputError(
                f"The judge of {run.folder} cannot be asked again. Changed: {', '.join(changes)}. "
                "Grade the items again with `judge run`."
            )
        return judge

    def __repr__(self) -> str:
        return f"Judge({self.model!r}, rubric={self.rubric.name!r})"

    def definition(self, kind: Literal["single", "pair"] = "single") -> Definition:
        """All that makes this judge's fingerprint, for single answers or for pairs (`kind`)."""
        return self._maker(kind, self.rubric).definition

    def grade(self, **item: Any) -> Verdict:
        """Grade one item. Calls from any number of threads share the judge's `concurrency`.

        A cascade sets its cut within a run, so here `model` answers and `first` is not asked.

        Args:
            **item: Its columns: `answer`, or `answer_a` and `answer_b`, and any others that the
                prompt shows, such as `question` and `context`.
        """
        return loop.run(self._grade(item, self._workspace()))

    async def agrade(self, **item: Any) -> Verdict:
        """`grade`, to await. Cancelling it stops this item's calls and no others.

        Args:
            **item: Its columns, as for `grade`.
        """
        return await loop.arun(self._grade(item, self._workspace()))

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
        """Grade items into a run's folder. The same call resumes.

        A validated judge is first checked for drift, and a changed one is validated again.

        Args:
            items: A file's path, a DataFrame or dicts.
            out: The run's folder. By default it is in runs/, named after the judge and the items.
            against: Other answers, each to be judged against the item with the same id.
            mapping: For each of the tool's columns, such as `answer`, what your items call it.
            sample: Grade only this many items, drawn at random.
            seed: Decides the sample and the order of grading. By default it follows from the
                items. Give two releases the same one only to compare them on the same ids.
            labelled: Grade only the items that have a label.
            max_cost: The most to spend, in US dollars. `Run.stopped` says if it ended the run.
            batch: Use the provider's batch API, at half the price and within a day.
            ray: Make the calls on a Ray cluster, as `judge run --ray` does.
            progress: Whether to show progress on standard error.
        """
        request = RunRequest(
            workspace=self._workspace(out),
            maker_for=self._maker_for,
            rubric=self.rubric,
            items=items,
            out=out,
            against=against,
            mapping=mapping,
            sample=sample,
            seed=seed,
            labelled=labelled,
            batch=batch,
        )
        run = request.run(Budget(max_cost), ray, progress)
        run.trust_record = self._trust_record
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
        """Check every row, and say what `run` would take. Nothing is called or stored.

        The arguments are those of `run`.
        """
        request = RunRequest(
            workspace=self._workspace(out),
            maker_for=self._maker_for,
            rubric=self.rubric,
            items=items,
            out=out,
            against=against,
            mapping=mapping,
            sample=sample,
            seed=seed,
            labelled=labelled,
            batch=batch,
        )
        return request.dry_run()

    async def arun(self, items: Source, **options: Any) -> Run:
        """`run`, without blocking the caller's event loop. Cancelling it stops the calls.

        Args:
            items: A file's path, a DataFrame or dicts.
            **options: The other arguments of `run`.
        """
        return await loop.until_cancelled(lambda: self.run(items, **options))

    async def _grade(self, item: dict[str, Any], workspace: Workspace) -> Verdict:
        """Runs on the one loop of `grading.loop`, so the session needs no lock."""
        (checked,) = read_items([item], columns=self.rubric.item_columns)
        maker = self._maker_for(checked)
        if self._is_rubric_named:
            check_one(checked, maker.definition.rubric, maker.definition.prompt)
        absent = AbsentColumns(maker.definition.rubric)
        absent.see(checked.values)
        absent.refuse()
        calls = [maker.make(checked.values, o) for o in orders(checked.kind, 0, checked.id)]
        if not self._session or self._session.process != os.getpid():
            self._session = SharedSession(maker.definition.without_first)
        whole = maker.definition
        since = changed_with(whole, changed_at)(workspace, whole.without_first.fingerprint)
        return Verdict.of(calls[0].form.item, await self._session.answer(calls, workspace, since))

    def _workspace(self, out: str | Path | None = None) -> Workspace:
        """The working folder: the named one, else that of the run in `out`, else the current."""
        if self._named_workspace:
            return self._named_workspace
        if out and (Path(out) / MANIFEST).is_file():
            return Run(out).workspace
        return Workspace.current(*([Path(out)] if out else []))

    def _maker_for(self, item: Item) -> CallMaker:
        return self._maker(
            item.kind, self.rubric if self._is_rubric_named else default_rubric(item)
        )

    def _maker(self, kind: Literal["single", "pair"], rubric: Rubric) -> CallMaker:
        key = kind, rubric.name
        if key not in self._makers:
            prompt = self._prompt or Prompt.from_file(shipped.default_prompt(kind, rubric.needs))
            reach = self._api_base, self._price, self._concurrency, self._timeout
            definition = Definition(kind, self.model, rubric, prompt, self._params, *reach)
            self._makers[key] = CallMaker(with_settings(definition, self._deciding))
        return self._makers[key]


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
