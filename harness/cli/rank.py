"""judge rank"""

from pathlib import Path
from typing import Any

import click

from harness.cli import options


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@options.sampled_option
@options.scale_option
@options.pass_at_option
@options.map_option
@options.output_options
def rank(
    sources: tuple[str, ...],
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    **settings: Any,
) -> None:
    """Put several systems in order, each with its range of ranks.

    A source is a run's folder or a table of verdicts. It is one system, unless its model column
    names several. Pairs name theirs in model_a and model_b. No model is called.

    \b
    Examples:
      judge rank runs/small runs/medium runs/large --html ranking.html
      judge rank verdicts.csv --map model=system
    """
    from harness.api import ranking

    options.check_outputs([html, markdown], sources)
    options.emit(ranking.rank(*sources, **settings), as_json=as_json, html=html, markdown=markdown)
