"""Writes docs/commands.md from the help texts. Run `python -m tests.command_reference`."""

from collections import Counter
from pathlib import Path

import click

from harness.cli import COMMANDS, main

PAGE = Path(__file__).parents[1] / "docs/commands.md"
OPENING = """\
# Commands

This page is generated from `judge COMMAND --help`, which also has examples. A `SOURCE` is a run's
folder or a table of verdicts. For shell completion, add
`eval "$(_JUDGE_COMPLETE=bash_source judge)"` to `.bashrc`, or use `zsh_source` or
`fish_source`.
"""


def reference():
    root = click.Context(main, info_name="judge")
    commands = {name: main.get_command(root, name) for name in COMMANDS}
    options = {name: _options(command, root) for name, command in commands.items()}
    uses = Counter(option for own in options.values() for option in own)
    parts = [OPENING]
    for name, command in commands.items():
        arguments = command.collect_usage_pieces(root)[1:]
        parts.append(f"## `{' '.join(['judge', name, *arguments])}`\n")
        shared = [f"`{option[0].split()[0]}`" for option in options[name] if uses[option] > 1]
        takes = f" It takes the shared options {', '.join(shared)}." if shared else ""
        parts.append(f"{command.get_short_help_str(limit=200)}{takes}\n")
        parts.append(_listed(option for option in options[name] if uses[option] == 1))
    parts.append("## Shared options\n")
    parts.append(_listed(option for option, count in uses.items() if count > 1))
    return "\n".join(filter(None, parts))


def _options(command, context):
    return [
        (option.get_help_record(context)[0], option.help or "")
        for option in command.params
        if isinstance(option, click.Option)
    ]


def _listed(options):
    return "".join(f"- `{usage}`: {meaning}\n" for usage, meaning in options)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
