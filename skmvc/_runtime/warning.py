"""The text of errors and warnings, and the record of the warnings that a fit gave.

``warnings.catch_warnings`` could record them too, but it changes the whole process, and so would
mix up or lose the warnings of fits that run in threads.
"""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Self


class Message(str):
    """The text of an error or a warning, which keeps its problem and its fix as fields.

    As a string it reads ``"{problem} {fix}"``. The ``skmvc`` command prints ``command_fix`` in
    place of ``fix``, since its users have flags and files rather than parameters and arrays.

    Examples
    --------
    >>> error = ValueError(Message("It has a title.", "Pass skiprows=.", "Give --header."))
    >>> print(error)
    It has a title. Pass skiprows=.
    >>> command_text(error)
    'It has a title. Give --header.'
    """

    problem: str
    fix: str
    command_fix: str

    def __new__(cls, problem: str, fix: str = "", command_fix: str = "") -> Self:
        message = super().__new__(cls, f"{problem} {fix}".rstrip())
        message.problem, message.fix, message.command_fix = problem, fix, command_fix
        return message


def command_text(error: BaseException) -> str:
    """Return the text of an error or a warning as the ``skmvc`` command prints it."""
    message = error.args[0] if error.args else None
    if isinstance(message, Message):
        return f"{message.problem} {message.command_fix}".rstrip()
    return str(error)


class KeptWarning(NamedTuple):
    """A warning as a model holds it."""

    category: str  # the name of its class
    text: str


_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
_QUOTATION = re.compile(rf"(?P<columns>column(?:\(s\))? \[?(?:{_QUOTED}(?:, )?)+)|{_QUOTED}")
_kept: ContextVar[list[KeptWarning]] = ContextVar("kept")


def warn(
    message: str | Warning, category: type[Warning] = UserWarning, stacklevel: int = 1
) -> None:
    """Call ``warnings.warn``, and add the warning to the list of ``keeping_warnings``, if any."""
    warning = message if isinstance(message, Warning) else category(message)
    _kept.get([]).append(KeptWarning(type(warning).__name__, str(warning)))
    warnings.warn(warning, stacklevel=stacklevel + 1)


@contextmanager
def keeping_warnings() -> Iterator[list[KeptWarning]]:
    """Yield a list that collects this thread's calls of ``warn``, whatever the filters are."""
    token = _kept.set([])
    try:
        yield _kept.get()
    finally:
        _kept.reset(token)


def without_values(text: str, names: Collection[str], ids: Collection[str]) -> str:
    """Blank out the ``ids`` in a warning, and all that it quotes but columns and ``names``."""
    allowed = {*map(repr, names), '","'}

    def blanked(match: re.Match[str]) -> str:
        return match[0] if match["columns"] or match[0] in allowed else "'...'"

    for prefix in "(id ", "sample ":  # as ``Samples.describe`` writes them
        for key in sorted((key for key in ids if prefix + key in text), key=len, reverse=True):
            text = text.replace(prefix + key, prefix + "...")
    return _QUOTATION.sub(blanked, text)
