"""Turns an item into the calls that grade it."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

import orjson

from harness.errors import InputError
from harness.grading.decision_form import form_for
from harness.grading.definition import Definition
from harness.grading.reply_form import ReplyForm
from harness.grading.secrets import params_for_hashing
from harness.grading.vision import check_sees, with_images
from harness.inputs.columns import TEXTS
from harness.inputs.fence import fence, fence_briefly
from harness.inputs.images import images_of
from harness.inputs.prompt import RUBRIC_VARIABLES, Message
from harness.inputs.rubric import Rubric
from harness.inputs.shown import about_images, appendix, conversation_variables, with_sides_swapped
from harness.inputs.shown_examples import examples_text, with_examples
from harness.storage.digest import digest
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import Choice

Order = Literal["ab", "ba"]
CallId = tuple[str, Order | None, str | None, str]
"""What a reply answers: the item's id, the order, the variant and the request's key."""

ORDERS: dict[str, tuple[Order | None, ...]] = {"single": (None,), "pair": ("ab", "ba")}
"""The calls that grade one item of each kind."""
BACKGROUND = ("question", "context", "reference")
_FENCED_TOGETHER = {*BACKGROUND, "answer", "first", "second", "answer_a", "answer_b"}
_NO_BACKGROUND = dict.fromkeys(BACKGROUND)
_LABEL_COLUMN = re.compile(r"(human(_\d+)?|judge(_ab|_ba)?|reason)($|\.)")
_GRADED = (*TEXTS, "messages", "tools")
_SPELLS_REPLY = re.compile(r"""verdict\\?["']?\s*:""", re.IGNORECASE)
_MOST_ASKINGS = 1024
_SHOWN_OF_RUBRIC: dict[str, Any] = {
    "name": True,
    "version": True,
    "rules": True,
    "questions": {"__all__": {"id", "text", "scale", "pass_at", "required", "about_length"}},
}
"""What a prompt is given. One that prints it whole keeps its cache keys only if this stays."""


class Size(NamedTuple):
    """All that an estimate needs of a call."""

    prompt_bytes: int
    schema_bytes: int
    images: int
    questions: int
    reply_tokens: int


@dataclass(slots=True)
class Call:
    id: str
    order: Order | None
    """For a pair, which answer is shown first."""
    messages: list[Message]
    key: str
    """A hash of the whole request, and after a dash one of what code adds to its reply."""
    form: ReplyForm
    variant: str | None = None
    """What an experiment changed, or None for the item as it is."""
    fresh: bool = False
    """Ask the judge even if the cache has this request."""
    images: Sequence[str] = ()
    """The URL of each image that follows the messages."""
    graded: Sequence[Any] | None = None
    """The item's own cells, where the judge's instructions spell out replies that it may match."""

    @property
    def call_id(self) -> CallId:
        return self.id, self.order, self.variant, self.key

    @property
    def size(self) -> Size:
        return self.size_with(self.messages)

    def size_with(self, messages: list[Message]) -> Size:
        """Of an attempt that sends other messages, such as a reminder."""
        prompt = 0
        for message in messages:
            prompt += len(message["content"].encode())
        form = self.form
        return Size(prompt, len(form.schema_json), len(self.images), len(form.allowed), form.tokens)

    def rendered(self) -> "Call":
        return self


class PlannedCall(Protocol):
    """A call whose prompt need not be rendered to tell whether a log or the cache has it."""

    @property
    def fresh(self) -> bool: ...

    @property
    def size(self) -> Size: ...

    @property
    def call_id(self) -> CallId: ...

    def rendered(self) -> Call: ...


class CallsByItem(Protocol):
    """Each item's calls, in the order of asking. It can be gone through more than once."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Sequence[PlannedCall]]: ...


def draw(seed: int, item_id: str) -> int:
    """The item's random number. It sets its place in the queue and a pair's first order."""
    return int.from_bytes(hashlib.blake2b(f"{seed}:{item_id}".encode(), digest_size=8).digest())


def random_fraction(seed: int, key: str) -> float:
    """The same as a number from 0 up to 1."""
    return (draw(seed, key) >> 11) / 2**53


def orders(kind: str, seed: int, item_id: str) -> tuple[Order | None, ...]:
    """The item's calls in the order in which they are made."""
    return ORDERS[kind][::-1] if kind == "pair" and draw(seed, item_id) % 2 else ORDERS[kind]


class _Asking:
    """What the calls of items with the same questions share."""

    def __init__(self, definition: Definition, item: ItemQuestions) -> None:
        self.form = form_for(definition, item)
        # Plain data, because a template may call any public method of what it is given.
        data = self.form.rubric.model_dump(include=_SHOWN_OF_RUBRIC)
        for shown, question in zip(data["questions"], item.asked, strict=True):
            if question.may_not_apply:
                shown["text"] += f' If this does not apply, answer "{self.form.not_applicable}".'
        self.variables = {
            "rubric": data,
            "rules": data["rules"],
            "questions": data["questions"],
            "reply_format": self.form.example,
        }
        self.settings = digest(
            [
                definition.model_identity,
                definition.hashed_endpoint,
                params_for_hashing(definition.params),
                self.form.schema,
            ]
        ).encode()
        weights = [criterion.weight for criterion in item.criteria]
        added: list[object] = [item.decided, weights]
        if definition.threshold:
            added.append(definition.threshold)
        self.key_ending = f"-{digest(added)[:8]}" if any(added) else ""


class CallMaker:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        prompt = definition.prompt
        rubric = definition.rubric
        needed: list[tuple[str, ...]] = [("answer", "conversation")]
        if definition.kind == "pair":
            needed = [("first", "answer_a"), ("second", "answer_b")]
            _refuse_scores(rubric)
        if rubric.criteria and "rubric" not in prompt.variables:
            needed.append(("questions",))
        self._unshown = [names[0] for names in needed if prompt.variables.isdisjoint(names)]
        self._appended = [name for name in rubric.needs if name not in prompt.variables]
        # Reading is nearly all that a one-word verdict costs on a CPU. Any other text of the
        # item could imitate a tag that has no mark.
        shows_more = self._appended or prompt.variables - RUBRIC_VARIABLES - _FENCED_TOGETHER
        is_brief = definition.is_local and definition.mode == "logprobs" and not shows_more
        self._fence = fence_briefly if is_brief else fence
        self._examples = examples_text(rubric)
        told = [prompt.text, *rubric.rules, *(each.text for each in rubric.questions)]
        self._shows_replies = any(map(_SPELLS_REPLY.search, [*told, self._examples]))
        self._graded = sorted({*_GRADED, *prompt.variables, *rubric.item_columns})
        self._askings: dict[object, _Asking] = {}
        self._for_all = None if rubric.differs_by_item else ItemQuestions(rubric, definition.kind)

    def questions_of(
        self, values: Mapping[str, Any], decided: dict[str, Choice] | None = None
    ) -> ItemQuestions:
        rubric = self.definition.rubric
        return self._for_all or ItemQuestions.of(rubric, self.definition.kind, values, decided)

    def make(
        self,
        values: Mapping[str, Any],
        order: Order | None,
        variant: str | None = None,
        fresh: bool = False,
        decided: dict[str, Choice] | None = None,
    ) -> Call:
        """`decided` is what is already known of the item's checks and of what applies to it."""
        asking = self._asking(self.questions_of(values, decided))
        variables = self._variables(values, order)
        messages = self.definition.prompt.render(variables | asking.variables)
        messages = with_examples(messages, self._examples)
        ending = appendix(variables, self._appended) if self._appended else ""
        images = [image.url for image in images_of(values)] if asking.form.allowed else []
        if images:
            check_sees(self.definition, images)
            ending += about_images(values, len(images))
        if ending := ending + asking.form.ending:
            messages[-1] = messages[-1] | {"content": messages[-1]["content"] + ending}
        if self._unshown:
            raise InputError(
                f"{self.definition.prompt.place} never shows {{{{ {self._unshown[0]} }}}}. "
                f"Add it, or use a prompt from prompts/{self.definition.kind}/."
            )
        sent = orjson.dumps(with_images(messages, images))
        request = hashlib.sha256(asking.settings + sent).hexdigest()[:32]
        key = request + asking.key_ending
        graded = None
        if self._shows_replies:
            graded = [values[name] for name in self._graded if name in values]
        return Call(values["id"], order, messages, key, asking.form, variant, fresh, images, graded)

    def all_orders(
        self,
        values: Mapping[str, Any],
        variant: str | None = None,
        fresh: bool = False,
        decided: dict[str, Choice] | None = None,
    ) -> list[Call]:
        each_order = ORDERS[self.definition.kind]
        return [self.make(values, order, variant, fresh, decided) for order in each_order]

    def _asking(self, item: ItemQuestions) -> _Asking:
        if item.criteria:  # seldom the same twice
            return _Asking(self.definition, item)
        key = tuple(item.decided.items())
        if key not in self._askings:
            if len(self._askings) >= _MOST_ASKINGS:
                self._askings.clear()
            self._askings[key] = _Asking(self.definition, item)
        return self._askings[key]

    def _variables(self, values: Mapping[str, Any], order: Order | None) -> dict[str, Any]:
        shown = dict(values)
        for name in _giving_away(tuple(values)):
            del shown[name]
        if order == "ba":
            shown = with_sides_swapped(shown)
        material = {name: shown[name] for name in BACKGROUND if shown.get(name) is not None}
        if order is None:
            fenced = self._fence(material | {"answer": shown["answer"]})
        else:
            sides = {"first": shown["answer_a"], "second": shown["answer_b"]}
            fenced = self._fence(material | sides)
            fenced |= {"answer_a": fenced["first"], "answer_b": fenced["second"]}
        fenced |= conversation_variables(values, self.definition.prompt.variables)
        return {**_NO_BACKGROUND, **shown, **fenced}


@lru_cache(maxsize=256)
def _giving_away(columns: tuple[str, ...]) -> list[str]:
    """Labels and earlier verdicts, which no judge is shown."""
    return list(filter(_LABEL_COLUMN.match, columns))


def _refuse_scores(rubric: Rubric) -> None:
    if rubric.pass_at or rubric.criteria or any(each.weight != 1 for each in rubric.questions):
        raise InputError(
            f"The rubric {rubric.name} has weights, criteria or a pass_at, which score single "
            "answers, and these items are pairs. Grade each system's answers on their own and use "
            "`judge compare`, or remove those keys."
        )
