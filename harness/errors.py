"""The errors that users see as one message, and the exit codes of the command."""

from enum import IntEnum

EXAMPLE_MODEL = "openai/gpt-6-luna"
"""The hosted model that help texts, messages and a new judge.yaml name."""


class ExitCode(IntEnum):
    DONE = 0
    HOLD = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    UNTRUSTED = 4
    INCOMPLETE = 5
    CRASHED = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class HarnessError(Exception):
    """A problem that the user can fix. The message names the cause and the fix."""


class InputError(HarnessError, ValueError):
    """A file, row or option is wrong."""


class JudgeError(HarnessError):
    """The judge cannot be used: a wrong key, an unknown model, a dead endpoint."""
