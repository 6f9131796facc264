"""Progress bars. This is the only module of the library that prints."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def stage(name: str, verbose: int) -> Iterator[None]:
    """Show that a step has begun, and then how long it took, if ``verbose`` asks for it."""
    if not verbose:
        yield
        return
    bar_format = "{desc}: {percentage:3.0f}% [{elapsed}]"
    with progress_bar(desc=name, total=1, bar_format=bar_format) as bar:
        yield
        bar.update()


def counted(items: Iterable[Any], name: str, total: int, unit: str, verbose: int) -> Iterable[Any]:
    """Pass the items on, showing a bar if ``verbose`` asks for it."""
    return progress_bar(iterable=items, desc=name, total=total, unit=unit) if verbose else items


def progress_bar(**options: Any) -> Any:
    """Open a tqdm bar."""
    from tqdm.auto import tqdm  # in a notebook, importing this may warn about widgets

    return tqdm(**options)
