"""Importing the packages that are installed only on request."""

from importlib import import_module
from typing import Any


def import_extra(package: str, extra: str, user: str) -> Any:
    """The package, or an error that names the ``extra`` which ``user`` needs."""
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(
            f'{user} needs {package}, from the extra "skmvc[{extra}]". In a clone of skmvc, run '
            f'pip install ".[{extra}]"; or run pip install {package}.'
        ) from error
