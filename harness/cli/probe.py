"""judge probe"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.options import (
    api_base_option,
    check_outputs,
    concurrency_option,
    dry_run_option,
    emit,
    judge_option,
    max_cost_option,
    output_options,
)
from harness.errors import ExitCode

if TYPE_CHECKING:
    from harness.probes.result import Probed

_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="position, question_order, record_order, verbosity, confidence, steering, "
    "self_preference or repeat. Repeatable. Default: all that apply.",
)
@click.option("--sample", type=_COUNT, default=100, metavar="N", help="Items. Default: 100.")
@click.option("--seed", type=int, metavar="N", help="For the sample. Default: the run's.")
@click.option("--second", metavar="SOURCE", help="Another judge's verdicts, for self-preference.")
@judge_option
@api_base_option
@concurrency_option
@dry_run_option
@max_cost_option
@output_options
def probe(run: Path, only: tuple[str, ...], dry_run: bool, **options: Any) -> None:
    """Test a run's judge for bias. This needs no labels.

    Each probe changes one thing that should not matter, and tests the difference against a plain
    repeat. The results join the run's card. The same command resumes.

    \b
    Examples:
      judge probe runs/rc1
      judge probe runs/rc1 --only verbosity --only steering --sample 300 --max-cost 2
      judge probe runs/rc1 --only self_preference --second runs/rc1-other-judge
    """
    from harness.api import probing

    forms = {name: options.pop(name) for name in ("as_json", "html", "markdown")}
    check_outputs([forms["html"], forms["markdown"]], [options["second"]])
    asking = {name: options.pop(name) for name in ("max_cost", "second", "concurrency")}
    if dry_run:
        emit(probing.dry_run(run, probes=only or None, **options), **forms)
        return
    result = probing.probe(run, probes=only or None, **options, **asking)
    emit(result, **forms)
    _say_how_it_ended(result, run)
    raise SystemExit(ExitCode.INCOMPLETE if result.failed else ExitCode.DONE)


def _say_how_it_ended(result: "Probed", run: Path) -> None:
    from harness.render.text import count

    lines = [f"Made {count(result.calls, 'call')}."]
    if result.experiments:
        lines[0] += f" The results are on the card of {run}"
    lines += [f"  {number:,} {cause}" for cause, number in result.failures.items()]
    if result.stopped:
        lines.append(f"Stopped early. {result.stopped}")
    if result.failed:
        lines.append(f"The same command asks again for the {result.failed:,} without a verdict.")
    click.echo("\n".join(lines), err=True)
