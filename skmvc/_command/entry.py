"""Running a command, so that whatever stops it is told in a sentence."""

import signal
import sys
from collections.abc import Sequence

from .arguments import parse
from .terminal import say


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or with those of the process; return its status."""
    arguments = parse(argv)
    try:
        from . import actions  # only now, since it loads torch

        getattr(actions, arguments.action)(arguments)
    except KeyboardInterrupt:
        say("skmvc: interrupted.", sys.stderr)
        return 128 + signal.SIGINT
    except Exception as error:
        say(f"skmvc: error: {_sentence(error)}", sys.stderr)
        return 1
    return 0


def _sentence(error: Exception) -> str:
    from .._runtime import command_text

    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Leave out some rows or columns."
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return command_text(error)
    return f"Something unforeseen went wrong ({type(error).__name__}: {error}). Please report it."
