"""judge run"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.options import (
    api_base_option,
    bar_option,
    by_option,
    check_outputs,
    concurrency_option,
    dry_run_option,
    emit,
    full_option,
    judge_option,
    map_option,
    max_cost_option,
    output_options,
    trust_record_option,
)
from harness.errors import EXAMPLE_MODEL, ExitCode

if TYPE_CHECKING:
    from harness.runs.folder import Run

_FILE = click.Path(dir_okay=False, path_type=Path)
_COUNT = click.IntRange(min=1)
_JUDGE_OPTIONS = ("model", "first", "api_base", "rubric", "prompt", "concurrency", "trust_record")
_LARGE_RUN = 100_000
_FORMS = ("as_json", "html", "markdown", "full")


@click.command(
    epilog=f"""\b
Examples:
  judge run examples/support.jsonl
  judge run answers.csv --model {EXAMPLE_MODEL} --max-cost 20 --out runs/rc1
  judge run new.jsonl --against old.jsonl --rubric preference"""
)
@click.argument("items", type=_FILE)
@judge_option
@click.option("--model", metavar="ID", help="A litellm id or a GGUF file. Default: embedded judge.")
@click.option(
    "--first", metavar="MODEL", help="A cheap judge that leaves --model the unsure items."
)
@api_base_option
@click.option("--rubric", type=_FILE, help="A rubric's file, or a built-in one's name.")
@click.option("--prompt", type=_FILE, help="A Jinja prompt. Default: the built-in one.")
@click.option("--out", type=click.Path(path_type=Path), help="The run's folder. Default: in runs/.")
@click.option(
    "--against", type=_FILE, help="Judge each answer against the one of the same id here."
)
@concurrency_option
@click.option("--sample", type=_COUNT, metavar="N", help="Grade a random part of this size.")
@click.option(
    "--seed", type=int, metavar="N", help="For the sample and the orders. Default: from the items."
)
@click.option("--labelled", is_flag=True, help="Grade only the items that have a human label.")
@map_option
@dry_run_option
@max_cost_option
@click.option("--batch", is_flag=True, help="Use the provider's batch API: half price, but slow.")
@click.option("--ray", metavar="ADDRESS", help="Spread the calls over a Ray cluster, or `local`.")
@bar_option()
@by_option()
@trust_record_option
@full_option
@output_options
def run(
    items: Path, settings: Path | None, dry_run: bool, bar: Any, by: tuple[str, ...], **options: Any
) -> None:
    """Grade answers with a judge, and print the card.

    The same command resumes a run, and asks only for the items that have no verdict.
    """
    from harness.api.judge import Judge

    judge = Judge.from_file(settings, **{name: options.pop(name) for name in _JUDGE_OPTIONS})
    forms = {name: options.pop(name) for name in _FORMS}
    check_outputs([forms["html"], forms["markdown"]], [str(items)])
    if dry_run:
        del options["max_cost"], options["ray"]
        emit(judge.dry_run(items, **options), **forms)
        return
    from harness.api.reporting import report
    from harness.calibration import AmbiguousSampling

    with redirect_stdout(sys.stderr):  # Ray and some providers print, which would corrupt --json
        graded = judge.run(items, **options)
    if graded.items.total > _LARGE_RUN:
        from harness.grading.client.process import stop_litellm

        stop_litellm()  # the card needs its memory
    code: int = ExitCode.DONE
    try:
        card = report(graded, bar=bar, by=by)
    except AmbiguousSampling as error:
        click.echo(f"No card yet: {error}\nGive it to: judge report {graded.folder}", err=True)
        code = ExitCode.DONE if bar is None else ExitCode.BAD_INPUT
    else:
        emit(card, **forms)
        code = card.exit_code
    finally:  # a bar or a column may be misnamed, and the verdicts are kept all the same
        _say_how_it_ended(graded)
    raise SystemExit(ExitCode.INCOMPLETE if graded.items.failed else code)


def _say_how_it_ended(graded: "Run") -> None:
    from harness.grading.progress import spend_text

    counts, spent = graded.items, graded.manifest.spent
    spend = spend_text(spent or 0, unpriced=spent is None)
    lines = [f"Graded {counts.graded:,} of {counts.total:,} items ({spend}) into {graded.folder}"]
    for cause, number in graded.failures.items():
        detail = graded.index.details.get(cause)
        lines.append(f"  {number:,} {cause}" + (f", such as: {detail}" if detail else ""))
    if graded.stopped:
        lines.append(f"Stopped early. {graded.stopped}")
    if counts.failed:
        lines.append(f"The same command asks again for the {counts.failed:,} without a verdict.")
    click.echo("\n".join(lines), err=True)
