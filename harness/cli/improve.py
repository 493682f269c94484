"""judge improve"""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.errors import ExitCode


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--try",
    "models",
    multiple=True,
    metavar="MODEL",
    help="Also try this model, or the one that a settings file (.yaml) describes.",
)
@options.max_cost_option
@options.dry_run_option
@options.judge_option
@options.output_options
def improve(
    run: Path, as_json: bool, html: Path | None, markdown: Path | None, **choices: Any
) -> None:
    """Make a better judge from a run's dev labels.

    It tries examples, new rules, refitted cut-offs and other models on the dev labels, and
    confirms the best on the test labels. A confirmed gain is written to a new folder in judges/.

    \b
    Examples:
      judge label runs/rc1 -n 50 --split dev
      judge improve runs/rc1 --try openai/gpt-6-luna --max-cost 2
    """
    from harness.api.improving import search

    options.check_outputs([html, markdown], [])
    result = search.improve(run, **choices)
    options.emit(result, as_json=as_json, html=html, markdown=markdown)
    if not choices["dry_run"] and result.stopped:
        raise click.exceptions.Exit(ExitCode.INCOMPLETE)
