"""Options that several commands share."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from harness.render import Printable

Command = TypeVar("Command", bound=Callable[..., Any])

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")


def _mapping(_ctx: object, _param: object, entries: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for entry in entries:
        name, equals, column = (part.strip() for part in entry.partition("="))
        if not name or not equals:
            raise click.BadParameter(f"{entry!r} is not NAME=COLUMN, such as answer=response")
        if mapping.setdefault(name, column) != column:
            raise click.BadParameter(f"{name} is given two columns: {mapping[name]} and {column}")
    return mapping


def _scale(_ctx: object, _param: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    ends = re.fullmatch(r"\s*(-?\d+)\s*-\s*(-?\d+)\s*", text)
    if not ends or int(ends[1]) >= int(ends[2]):
        raise click.BadParameter(f"{text!r} is not LOW-HIGH in whole numbers, such as 1-5")
    return int(ends[1]), int(ends[2])


def _mark(_ctx: object, _param: object, text: str | None) -> float | None:
    """A whole score stays an int, which tells it from a fraction."""
    if text is None:
        return None
    if not re.fullmatch(r"\s*-?(\d+\.?\d*|\.\d+)\s*", text):
        raise click.BadParameter(f"{text!r} is not a score, such as 4 or 0.8")
    return float(text) if "." in text else int(text)


def _bars(_ctx: object, _param: object, texts: tuple[str, ...]) -> dict[str | None, float] | None:
    from harness.errors import InputError
    from harness.inputs.stated_bars import bars_by_name

    try:
        return bars_by_name(texts) or None
    except InputError as error:
        raise click.BadParameter(str(error)) from None


map_option = click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="NAME=COLUMN",
    callback=_mapping,
    help="Read NAME from your column COLUMN, such as answer=response. Repeatable.",
)
scale_option = click.option(
    "--scale", metavar="LOW-HIGH", callback=_scale, help="The table holds scores, such as 1-5."
)
pass_at_option = click.option(
    "--pass-at", callback=_mark, metavar="N", help="The lowest score that passes."
)
sampled_option = click.option(
    "--sampled",
    type=click.Choice(["random", "by-verdict", "by-label"]),
    help="How the labelled rows were chosen, if `judge label` did not draw them.",
)
labels_option = click.option(
    "--labels", metavar="FILE", help="A table of id and human, to join to a table of verdicts."
)
trust_record_option = click.option(
    "--trust-record",
    is_flag=True,
    default=None,
    help="Let the validation record decide a run that has no labels of its own.",
)
full_option = click.option(
    "--full", is_flag=True, help="Print the whole card, with every figure and limitation."
)
judge_option = click.option(
    "--judge",
    "settings",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The judge's settings. Default: judge.yaml, if there.",
)
api_base_option = click.option("--api-base", metavar="URL", help="The model's endpoint.")
concurrency_option = click.option(
    "--concurrency", type=click.IntRange(min=1), metavar="N", help="The most calls in flight."
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Call nothing, and estimate the calls and their price."
)
max_cost_option = click.option(
    "--max-cost", type=float, metavar="USD", help="The most that this command may spend."
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. Default: any free one.",
)
no_browser_option = click.option(
    "--no-browser", is_flag=True, help="Print the page's address, and do not open it."
)


def bar_option(
    purpose: str = "What a release must clear. Sets the exit code.",
) -> Callable[[Command], Command]:
    forms = "A pass rate (0.8), a question (grounded=0.95, tone=4) or score=0.7. Repeatable."
    return click.option(
        "--bar", metavar="[NAME=]VALUE", multiple=True, callback=_bars, help=f"{purpose} {forms}"
    )


def by_option(
    purpose: str = "Give figures for each value of this column. With --bar, each must clear it.",
) -> Callable[[Command], Command]:
    return click.option("--by", metavar="COLUMN", multiple=True, help=purpose)


def output_options(command: Command) -> Command:
    """Add `as_json`, `html` and `markdown`, which `emit` takes."""
    file = click.Path(dir_okay=False, path_type=Path)
    for option in (
        click.option("--markdown", type=file, help="Also write a short pull request comment."),
        click.option("--html", type=file, help="Also write one HTML page that opens offline."),
        click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else."),
    ):
        command = option(command)
    return command


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that is being read, as a forgotten file name would."""
    read = {Path(name).resolve() for name in inputs if name}
    for path in filter(None, outputs):
        if path.resolve() in read or (path.exists() and path.suffix.lower() in TABLE_SUFFIXES):
            raise click.UsageError(f"{path} holds data. Name another file to write the result to.")


def emit(
    result: "Printable",
    *,
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    full: bool = False,
) -> None:
    """Write the files that were asked for, then print the result."""
    from harness.storage import journal

    for path, render in ((html, result.to_html), (markdown, result.to_markdown)):
        if path is not None:
            journal.replace(path, render().encode())
            click.echo(f"Wrote {path}", err=True)
    if as_json:
        click.echo(result.to_json())
    else:
        result.show(full=full)
