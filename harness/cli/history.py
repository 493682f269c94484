"""judge history"""

from typing import Any

import click

from harness.cli.options import emit, output_options


@click.command()
@output_options
def history(**forms: Any) -> None:
    """Show agreement with people over time, by judge version.

    \b
    Example:
      judge history --html history.html
    """
    from harness.validation import judge_history

    emit(judge_history.history(), **forms)
