"""The `judge` command. It parses, calls the Python API and prints.

Each command imports its machinery when it runs, so that `judge --help` is instant.
"""

import importlib
import io
import sys
from typing import Any

import click

from harness.errors import ExitCode, HarnessError

# Each is the function of that name in the module of that name, in the order of use.
COMMANDS = ("init", "run", "probe", "label", "validate", "report", "compare", "history", "export")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"harness.cli.{cmd_name}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (HarnessError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(ExitCode.BAD_INPUT)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="judge-harness")
def main() -> None:
    """Grade AI outputs with an LLM judge, and measure how far to trust it."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may not have every character
