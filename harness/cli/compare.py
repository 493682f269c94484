from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.errors import ExitCode


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="BASELINE SOURCE...")
@click.option("--fail-on-worse", is_flag=True, help="Exit with 1 if any source or slice is worse.")
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Give the difference for each value. Repeatable."
)
@click.option(
    "--kind",
    type=click.Choice(["judges", "systems"]),
    help="What differs, when the tables cannot tell.",
)
@options.labels_option
@options.sampled_option
@options.scale_option
@options.pass_at_option
@options.map_option
@options.output_options
@click.pass_context
def compare(
    ctx: click.Context,
    /,
    sources: tuple[str, ...],
    fail_on_worse: bool,
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    **settings: Any,
) -> None:
    """Say whether each source is better or worse than the first.

    A source is a run's folder or a table of verdicts, and rows are joined by id. Where the answers
    are the same, it compares the judges' agreement with people. Where the judge is the same, it
    compares the answers' pass rates and mean scores, unpaired if they share no items. No model is
    called.

    \b
    Examples:
      judge compare runs/prompt-1.0 runs/prompt-1.1 --html comparison.html
      judge compare runs/rc1 runs/rc2 --fail-on-worse --markdown comment.md
      judge compare old.csv new.csv --kind systems --json
    """
    from harness.api import comparing

    options.check_outputs([html, markdown], [*sources, settings["labels"]])
    result = comparing.compare(*sources, **settings)
    options.emit(result, as_json=as_json, html=html, markdown=markdown)
    if fail_on_worse and result.any_worse:
        ctx.exit(ExitCode.HOLD)
