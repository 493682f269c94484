"""judge validate"""

from pathlib import Path
from typing import Any

import click

from harness.cli.options import emit, output_options, sampled_option


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@sampled_option
@click.option("--max-cost", type=float, metavar="USD", help="The most that regrading may spend.")
@click.option(
    "--judge",
    "settings",
    type=click.Path(path_type=Path),
    help="Settings with the key or price. Default: judge.yaml.",
)
@click.option("--api-base", metavar="URL", help="The model's endpoint. Default: the run's.")
@output_options
def validate(run: Path, **options: Any) -> None:
    """File the validation record of a run's judge.

    Later runs by that judge then get a corrected rate without new labels. It takes 100 labels.
    After a drift, this grades the labelled items again.

    \b
    Example:
      judge validate runs/rc1
    """
    from harness.api import validating

    asking = {name: options.pop(name) for name in ("sampled", "max_cost", "settings", "api_base")}
    emit(validating.validate(run, **asking), **options)
