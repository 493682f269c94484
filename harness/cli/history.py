"""judge history"""

from typing import Any

import click

from harness.cli.options import emit, output_options


@click.command()
@output_options
def history(**forms: Any) -> None:
    """Show each run's rate, and the judge's agreement with people, over time.

    \b
    Example:
      judge history --html history.html
    """
    from harness.api import tracking

    emit(tracking.history(), **forms)
