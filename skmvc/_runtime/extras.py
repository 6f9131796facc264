"""Importing the packages that are installed only on request."""

from importlib import import_module
from typing import Any


def import_extra(package: str, extra: str, user: str, project: str | None = None) -> Any:
    """Import a package, or raise an error that names the ``extra`` which ``user`` needs.

    ``project`` is its name on PyPI, where that is another.
    """
    project = project or package
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(
            f'{user} needs {project}, from the extra "skmvc[{extra}]". In a clone of skmvc, run '
            f'pip install ".[{extra}]"; or run pip install {project}.'
        ) from error
