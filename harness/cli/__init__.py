"""The `judge` command. It parses, calls the Python API and prints.

Each command imports its machinery when it runs, so that `judge --help` is instant.
"""

import errno
import importlib
import io
import logging
import os
import sys
from typing import Any

import click

from harness.errors import ExitCode, HarnessError
from harness.tuning import tune_process

# Each is the function of that name in the module of that name, in the order of use.
COMMANDS = (
    "init",
    "run",
    "view",
    "probe",
    "label",
    "validate",
    "report",
    "improve",
    "compare",
    "rank",
    "history",
    "export",
)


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
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except BrokenPipeError:  # click would exit with 1, which means hold
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(ExitCode.BROKEN_PIPE)
        except KeyboardInterrupt:
            click.echo("\nStopped. Nothing is lost: the same command goes on from here.", err=True)
            ctx.exit(ExitCode.INTERRUPTED)
        except (HarnessError, OSError) as error:
            click.echo(f"Error: {_described(error)}", err=True)
            ctx.exit(ExitCode.BAD_INPUT)
        except Exception as error:
            click.echo(_crash_report(error), err=True)
            ctx.exit(ExitCode.CRASHED)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the progress bar redirects it.
        print(record.getMessage(), file=sys.stderr, flush=True)


def _crash_report(error: Exception) -> str:
    import traceback

    from harness.grading.secrets import Redactor
    from harness.render.text import visible

    trace = Redactor({}, None).anything_like_a_key("".join(traceback.format_exception(error)))
    return f"{visible(trace)}This is a fault in judge-harness, and no decision. Please report it."


def _described(error: Exception) -> str:
    if not isinstance(error, OSError) or error.errno is None:
        return str(error)
    fixes = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space")
    fixes |= dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS), "Use a folder that you may write to"
    )
    fix = fixes.get(error.errno, "Check the path")
    return f"{error.filename or 'a file'}: {error.strerror}. {fix}, and run the command again."


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="judge-harness")
def main() -> None:
    """Grade AI outputs with an LLM judge, and measure how far to trust it."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may not have every character
    messages = logging.getLogger("harness")
    messages.setLevel(logging.INFO)
    messages.handlers = [_Messages()]
    tune_process()
