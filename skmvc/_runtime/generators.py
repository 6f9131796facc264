"""Private random generators, so that a fit neither reads nor moves the global ones."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from sklearn.utils import check_random_state

# torch has one generator for all threads, so those that borrow it must take turns.
_GLOBAL_GENERATOR_LOCK = threading.RLock()


def seeded(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """Make a private generator. ``check_random_state(None)`` would use NumPy's global one."""
    seed = None if random_state is None else check_random_state(random_state).randint(2**31)
    return np.random.default_rng(seed)


def run_generators(
    random_state: int | np.random.RandomState | None, n_runs: int
) -> list[np.random.Generator]:
    """Give a generator for each restart of a fit, independent of the one that ``seeded`` gives."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    seeds = source.randint(2**31, size=n_runs, dtype=np.int64)
    return [np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[1])) for seed in seeds]


def independent(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """Generators for jobs that run at once. Before NumPy 2, ``spawn`` is lost in a pickle."""
    return [*map(np.random.default_rng, rng.integers(2**63, size=count))]


def make_generator(rng: np.random.Generator, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


@contextmanager
def borrowed_global_generator(needed: bool, seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generators, which users' modules draw on, and put them back after."""
    if not needed:
        yield
        return
    with _GLOBAL_GENERATOR_LOCK, ExitStack() as stack:
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            stack.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state(device), device)
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif device.type == "mps":
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
            torch.mps.manual_seed(seed)
        yield
