"""Where the built-in prompts, rubrics and examples are."""

from collections.abc import Container
from pathlib import Path

from harness.errors import EXAMPLE_MODEL

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them at its top level.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def default_prompt(kind: str, needs: Container[str] = ()) -> Path:
    """A rubric that needs `messages` grades the whole conversation, and not only its answer."""
    folder = "transcript" if kind == "single" and "messages" in needs else kind
    return ROOT / "prompts" / folder / "1.0.jinja"


def decision_twins() -> dict[Path, Path]:
    """For each built-in prompt, the one that a judge which gives probabilities gets instead."""
    twins = ROOT.glob("prompts/*/decision-1.0.jinja")
    return {twin.with_name("1.0.jinja"): twin for twin in twins}


def find_rubric(rubric: str | Path | None) -> Path:
    """A rubric's file, or a built-in one by its bare name, such as `summary`."""
    path = Path(rubric or "retrieval")
    built_in = ROOT / "rubrics" / f"{path.name}.yaml"
    return built_in if not (rubric and path.is_file()) and built_in.is_file() else path


def set_up(folder: Path) -> dict[Path, bool]:
    """Copy the starting files, never over another. Returns whether each was written."""
    files = {folder / "judge.yaml": _PACKAGE / "judge.yaml"}
    for pattern in ("prompts/*/*.jinja", "rubrics/*.yaml", "examples/*.jsonl"):
        files |= {folder / path.relative_to(ROOT): path for path in sorted(ROOT.glob(pattern))}
    written = {target: not target.exists() for target in files}
    for target in filter(written.get, files):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(files[target].read_bytes().replace(b"$MODEL", EXAMPLE_MODEL.encode()))
    return written
