"""judge validate"""

from pathlib import Path
from typing import Any

import click

from harness.cli.options import (
    api_base_option,
    emit,
    judge_option,
    max_cost_option,
    output_options,
    sampled_option,
)


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@sampled_option
@max_cost_option
@judge_option
@api_base_option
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
