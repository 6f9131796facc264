"""Users' names as labels: literal, short, and still all different."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # names are text, $ and all

_LINE = 28  # characters that fit over a panel
_LABEL = 36  # characters beside an axis
_CHARACTER = 0.085  # inches, a little above the average at the default size
_CONTEXT = 4  # characters kept before the place where two names part


def shorten(names: Iterable[Any], limit: int = _LABEL) -> list[str]:
    """One line for each, of about ``limit`` characters at most, and no two the same."""
    lines = [
        " ".join("".join(c if c.isprintable() else " " for c in str(n)).split()) for n in names
    ]
    short = [_elide(line, limit) for line in lines]
    alike = defaultdict(list)
    for i, text in enumerate(short):
        alike[text].append(i)
    for members in alike.values():
        if len({lines[i] for i in members}) > 1:
            parting = _shared_start([lines[i] for i in members])
            for i in members:
                short[i] = _excerpt(lines[i], max(parting - _CONTEXT, 0), limit)
    while repeated := {text for text, count in Counter(short).items() if count > 1}:
        short = [f"{text} #{i + 1}" if text in repeated else text for i, text in enumerate(short)]
    return short


def titles(names: Iterable[Any]) -> list[str]:
    """As ``shorten``, on two lines if need be."""
    return [
        name if len(name) <= _LINE else textwrap.fill(name, _LINE)
        for name in shorten(names, 2 * _LINE - _LINE // 4)  # lines break early, between words
    ]


def label_width(labels: Iterable[str]) -> float:
    """The inches to set aside for the longest."""
    return _CHARACTER * max(map(len, labels), default=0)


def _shared_start(lines: list[str]) -> int:
    differs = (len(set(characters)) > 1 for characters in zip(*lines, strict=False))
    return next((i for i, found in enumerate(differs) if found), min(map(len, lines)))


def _elide(line: str, limit: int) -> str:
    """Cut out the middle, since names tend to differ at their ends."""
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def _excerpt(line: str, start: int, limit: int) -> str:
    head = limit // 3
    rest = line[max(start, head) :]
    room = limit - head - 2
    return f"{line[:head]}…{rest[:room]}{'…' * (len(rest) > room)}"
