"""The choice among a fit's ``n_init`` runs."""

from collections.abc import Callable

import numpy as np
from joblib import delayed

from .._runtime import in_jobs, one_thread
from .run import Run

Train = Callable[[int, np.random.Generator], Run]  # given the number of the restart


def best_run(train: Train, rngs: list[np.random.Generator], n_jobs: int | None) -> Run:
    """Train once with each generator, and keep the run that scores best without labels."""
    if len(rngs) == 1:
        return train(0, rngs[0])
    with one_thread():  # here too, or the first of joblib's threads to end would lift the limit
        runs = in_jobs((delayed(_on_one_thread)(train, *run) for run in enumerate(rngs)), n_jobs)
        return max(runs, key=lambda run: run.score)


def _on_one_thread(train: Train, restart: int, rng: np.random.Generator) -> Run:
    """Sums depend on how they are split among threads, which would tie results to ``n_jobs``."""
    with one_thread():
        return train(restart, rng)
