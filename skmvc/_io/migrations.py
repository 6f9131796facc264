"""Bringing the tree of an older file up to the current format, a version at a time."""

from collections.abc import Callable
from typing import Any

Tree = dict[str, Any]

# MIGRATIONS[n] turns a tree of version n into one of version n + 1, with the same predictions.
# What an older file lacks becomes None, and a method that needs it says to fit again.
MIGRATIONS: dict[int, Callable[[Tree], Tree]] = {}


def current_version() -> int:
    """The version that is written. It follows the chain, so none can be left without a step."""
    return len(MIGRATIONS) + 1


def migrate(tree: Tree) -> Tree:
    for version in range(tree["format_version"], current_version()):
        tree = MIGRATIONS[version](tree) | {"format_version": version + 1}
    return tree
