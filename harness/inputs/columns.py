"""Column names: the documented ones, their aliases, and what --map changes."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.problems import listed, quoted, suggestion
from harness.inputs.values import as_structure

ANSWERS = ("answer", "answer_a", "answer_b")
LENGTHS = {"answer": "length", "answer_a": "length_a", "answer_b": "length_b"}
SIDES = {"answer_a": "_a", "answer_b": "_b"}
"""How the name of a column ends that holds a value of this answer's own."""
TOOLS_CALLED = "tools_called"
"""What a condition calls the names of the tools in an item's transcript."""
TEXTS = ("question", "context", "reference", *ANSWERS)
STRUCTURED = ("context", "reference", "messages")
"""A cell in these columns may hold a list or an object."""

IMAGE_COLUMNS = ("images", "image", "image_url", "image_urls", "image_path", "image_paths")

ALIASES = {
    "id": "item_id sample_id example_id",
    "question": "input query user_input instruction",
    "context": "contexts retrieved_contexts retrieval_context retrieved_context",
    "reference": "expected expected_output expected_answer reference_answer reference_output "
    "ground_truth gold_answer target ideal",
    "answer": "output response actual_output completion prediction generated_answer model_output",
    "answer_a": "output_a response_a",
    "answer_b": "output_b response_b",
    "messages": "conversation conversations",
    "human": "human_score human_label human_verdict human_rating human_grade",
    "judge": "judge_score judge_label judge_verdict judge_rating judge_grade verdict",
    "reason": "judge_reason judge_reasoning judge_explanation",
    "length": "answer_length word_count",
    "prompt": "prompt_version",
    "group": "group_id",
}
_PLAIN = (
    "judge_ab judge_ba length_a length_b position model model_a model_b judge_model split status "
    "label_weight content judge_ba_by_position"
)
RUN_FACTS = ("sampled", "looks", "judge_drifted", "draw_evidence", "rubric_pass_at")
"""What an export says of its whole run, beside `rubric.<question>`."""
BY_ITEM = ("by_code", "weight_of", "score_of", "median_of", "not_applicable")
SCORE_OF = "score_of."
"""Before `judge` or `human`: the item's score."""
HUMAN_SCORE = SCORE_OF + "human"
"""With several raters, the median of their own scores. Where it is blank the answers give it."""
MEDIAN_OF = "median_of."
"""Before a final label on a scale: the raters' exact median, which is what a mean takes."""
IN_PROMPT = "in_judge_prompt"
"""The column that is 1 on a labelled item whose text is in the judge's own instructions."""
PROBABILITY = "probability."
"""Before a question's id. A plain `probability` is the user's own column."""
FIRST_LABEL = "first_label."
"""Before a rater's column: what they said first, where they have since changed it."""
JUDGED_BY = "judged_by"
FIRST_GAP = "first_judge_gap"
"""Where a cascade's first judge was sure, and checked: its verdict less the second judge's."""
OF_A_CASCADE = (JUDGED_BY, FIRST_GAP)
TEXT_CHECK = "exported_texts"
"""The column with which an export tells that a row's texts were changed."""
_ABOUT_GRADING = (
    TEXT_CHECK,
    IN_PROMPT,
    "reason",
    "rubric",
    "status",
    "content",
    "judge_model",
    "prompt",
    *RUN_FACTS,
)
NAMES = (*ALIASES, *_PLAIN.split(), *IMAGE_COLUMNS, *RUN_FACTS)
_CANONICAL = {
    spelling.replace("_", ""): name
    for name in NAMES
    for spelling in (name, *ALIASES.get(name, "").split())
}
_NOT_A_RATER = re.compile(
    r"(notes?|comments?|reason(s|ing)?|rationale|explanation|feedback|critique|confidence|name"
    r"|answers?|response|message|input|question|reference|time|date|count|agreement"
    # These three also end many a person's name, so they count only as words of their own.
    r"|(^|[\W_]|rater|annotator|user|ed)(id|at|by)|(?-i:[a-z](Id|ID|At|By)))$",
    re.IGNORECASE,
)


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


@lru_cache(maxsize=4096)
def canonical(name: str) -> str | None:
    """The documented name that a header stands for, if any."""
    base, dot, question = (part.strip() for part in name.partition("."))
    known = _CANONICAL.get(_squeezed(base))
    rater = re.fullmatch(r"human(?:[\s_-]+|(?=\d))(.+)", base, re.IGNORECASE)
    if not known and rater and not _NOT_A_RATER.search(rater[1]):
        known = f"human_{rater[1]}"
    if not dot:
        return known
    known = "rubric" if base.casefold() == "rubric" else known
    by_question = known and (is_verdict(known) or known in ("reason", "rubric"))
    return f"{known}.{question_id(question)}" if by_question and question else None


def question_id(name: str) -> str:
    return re.sub(r"^-|[^\w-]+", "_", name)


def is_label(name: str) -> bool:
    return name.startswith("human") and canonical(name) == name


def is_verdict(name: str) -> bool:
    """Whether a canonical column holds the judge's verdicts or people's labels."""
    return name.partition(".")[0] in ("judge", "judge_ab", "judge_ba") or is_label(name)


def is_about_grading(name: str) -> bool:
    """Whether a column tells how an item was graded or labelled, so that a new run replaces it."""
    about_grading = (*_ABOUT_GRADING, *BY_ITEM, *OF_A_CASCADE)
    if name.startswith((PROBABILITY, FIRST_LABEL)):
        return True
    return is_verdict(name) or name.partition(".")[0] in about_grading


@dataclass(frozen=True, slots=True)
class Layout:
    names: tuple[str, ...]
    """One for each cell of a row."""
    paths: tuple[tuple[str, int | None, tuple[str, ...]], ...]
    """What --map adds: a name, the cell that it comes from, and the steps into that cell."""
    task_input: int | None = None
    """The cell of an `input` that the question, an `instruction`, is to be carried out on."""
    system_prompt: str | None = None
    """The column that is the system prompt of even a plain question.

    A `system` column more often names the system under test, so it is one only by --map.
    """


class Header:
    """Names the columns of one table. The rows of a JSON file may differ in their keys."""

    def __init__(self, table: str, mapping: Mapping[str, str] | None) -> None:
        self._table = table
        self._mapping = {canonical(k) or k.strip(): v for k, v in (mapping or {}).items()}
        self._roots = {_squeezed(path.partition(".")[0]) for path in self._mapping.values()}
        self._unmet = {name for name, path in self._mapping.items() if path}
        self._seen: dict[str, None] = {}

    def knows(self, cell: object) -> bool:
        if not isinstance(cell, str) or not 0 < len(cell) < 200:
            return False
        return canonical(cell) is not None or _squeezed(cell.partition(".")[0]) in self._roots

    def layout(self, keys: Sequence[str]) -> Layout:
        self._seen.update(dict.fromkeys(keys))
        if len(self._seen) > limits.COLUMNS:
            raise limits.too_wide(self._table)
        paths = tuple((name, *_locate(path, keys)) for name, path in self._mapping.items() if path)
        taken = {cell for _, cell, steps in paths if not steps}
        claims: dict[str, list[int]] = {}
        names = [key.strip() for key in keys]
        task_input = self._task_input(keys, taken)
        for cell, key in enumerate(keys):
            if cell == task_input:
                continue
            name = canonical(key) or names[cell]
            if name in self._mapping or (cell in taken and canonical(key)):
                names[cell] = f"original_{name}" if name == names[cell] else names[cell]
            elif name:
                claims.setdefault(name, []).append(cell)
        for name, cells in claims.items():
            exact = [cell for cell in cells if _squeezed(keys[cell]) == _squeezed(name)]
            if not exact and name in self._seen:
                continue  # other rows have the column itself, so its alias is something else
            if len(exact or cells) > 1 and canonical(name):
                raise InputError(
                    f"{self._table}: the columns {listed(keys[cell] for cell in cells)} could each "
                    f"be {name}. Rename all but one, or choose with --map {name}=COLUMN."
                )
            names[(exact or cells)[0]] = name
        present = {*names, *self._mapping}
        # Beside an answer and no word of a judge's version, `prompt` is what the model was asked.
        asked = present.isdisjoint(["question", "judge_model", "status", "messages"])
        if asked and "prompt" in names and not present.isdisjoint(ANSWERS):
            cell = names.index("prompt")
            names[cell] = "question" if _squeezed(keys[cell]) == "prompt" else "prompt"
        has_input = "question" in names and _squeezed(keys[names.index("question")]) == "input"
        is_responses_call = has_input and "instructions" in names and "answer" in names
        system_prompt = "instructions" if is_responses_call else None
        if self._mapping.get("system"):
            system_prompt = "system"
        return Layout(tuple(names), paths, task_input, system_prompt)

    def _task_input(self, keys: Sequence[str], taken: Container[int | None]) -> int | None:
        cells = {_squeezed(key): cell for cell, key in enumerate(keys)}
        has_question = "question" in map(_squeezed, self._seen)
        asked = self._mapping.get("question", "question" if has_question else "instruction")
        is_instructed = _squeezed(asked) == "instruction" and "instruction" in cells
        is_free = "input" in cells and cells["input"] not in taken
        return cells["input"] if is_instructed and is_free else None

    def follow(self, name: str, value: Any, steps: Sequence[str]) -> Any:
        """The value at the end of a --map path, or None."""
        for step in steps:
            value = as_structure(value)
            if isinstance(value, dict) and step in value:
                value = value[step]
            elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
                if not -len(value) <= int(step) < len(value):
                    return None
                value = value[int(step)]
            else:
                return None
        self._unmet.discard(name)
        return as_structure(value) if name in STRUCTURED else value

    def check_mapping(self) -> None:
        """Call after the last row: a path that no row has is a mistake."""
        for name in sorted(self._unmet):
            path = self._mapping[name]
            raise InputError(
                f"{self._table}: --map {name}={path} finds nothing, as no row has {quoted(path)}."
                f"{suggestion(path, self._seen)} The columns are {listed(self._seen)}."
            )


def _locate(path: str, keys: Sequence[str]) -> tuple[int | None, tuple[str, ...]]:
    """The longest start of a dotted path that is a column, and the steps that remain."""
    steps = re.sub(r"\[(-?\d+)\]", r".\1", path).split(".")
    for end in range(len(steps), 0, -1):
        start = path if end == len(steps) and path in keys else ".".join(steps[:end])
        alike = [key for key in keys if _squeezed(key) == _squeezed(start)]
        if alike:
            return keys.index(start if start in alike else alike[0]), tuple(steps[end:])
    return None, ()
