"""How work is shared among the processor's cores: blocks in threads, and whole fits in jobs."""

import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import torch
from joblib import Parallel
from threadpoolctl import ThreadpoolController

_MAX_THREADS = 8  # each holds a block in memory, and more would mostly wait for Python's lock

_is_forked = False


def _note_fork() -> None:
    global _is_forked
    _is_forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, serial: bool = False
) -> Iterator[Result]:
    """Do as ``map`` does, with each item on one of as many threads as torch may use.

    Whole items keep every core busy. Most of NumPy's operations cannot be split among cores.
    """
    errors: Any = np.geterr()  # a new thread would start from NumPy's defaults

    def alone(item: Item) -> Result:
        with one_thread(), np.errstate(**errors):
            return function(item)

    n_threads = 1 if serial else min(torch.get_num_threads(), len(items), _MAX_THREADS)
    with one_thread("blas"), safe_after_fork():
        if n_threads <= 1:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(n_threads) as pool:
            yield from pool.map(alone, items)


def at_once(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs as ``in_threads`` runs items. Put the longest first."""
    return list(in_threads(operator.call, jobs))


@contextmanager
def one_thread(api: str | None = None) -> Iterator[None]:
    """Hold BLAS and OpenMP, or the one ``api`` of "blas" and "openmp", to one thread.

    Where NumPy and torch take turns, the idle threads of either spin on the cores that the other
    needs. BLAS's limit is the whole process's. ``threadpool_limits`` would restore the limit of 1
    that it found if another thread had set it, so this puts back only what it changed.
    """
    torch.get_num_threads()  # torch sets a new thread's OpenMP limit on first use, undoing ours
    with ExitStack() as stack:
        for library in _libraries(len(sys.modules)):
            if api in (None, library.user_api) and (before := library.num_threads) not in (1, None):
                library.set_num_threads(1)
                stack.callback(library.set_num_threads, before)
        yield


@contextmanager
def safe_after_fork() -> Iterator[None]:
    """Hold torch to one thread in a forked process.

    A fork copies the parent's pool of threads but not the threads, so work handed to it would hang.
    A limit on OpenMP is not enough, since the MKL within torch may have a number of its own.
    """
    n_threads = torch.get_num_threads()
    with ExitStack() as stack:
        if _is_forked and n_threads > 1:
            stack.callback(torch.set_num_threads, n_threads)
            torch.set_num_threads(1)
        yield


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> list[Any]:
    """Find the thread pools. That is slow, so it is repeated only after an import."""
    return ThreadpoolController().lib_controllers


def in_jobs(
    calls: Iterable[Any], n_jobs: int | None, *, are_picklable: bool = True
) -> Iterable[Any]:
    """Give the results of ``delayed`` calls in order: as they arrive, if the backend can do that.

    Calls that cannot be sent to a process, as those that hold an open file, run in threads.
    """
    options = {} if are_picklable else {"require": "sharedmem"}
    try:
        parallel = Parallel(n_jobs, return_as="generator", **options)
    except ValueError:
        parallel = Parallel(n_jobs, **options)
    return parallel(calls)
