"""Looking through a large data set for rows unlike the random ones that stand for it."""

import numpy as np

from .._data import Samples
from .._numerics.kmeans import center_costs, kmeans
from .._runtime import in_threads
from ._components import Components
from ._view_transform import Preprocessor

# The rarest rows in five times the training rows: a cluster of 0.03% then has about 45.
_SEARCHED_TIMES = 5
_ROWS_PER_RARE_ROW, _MAX_RARE_ROWS = 150, 200
_REGIONS, _ROWS_FOR_REGIONS = 64, 4000
_MIN_REGION = 10  # a smaller one is itself rare, and must not vouch for its like
_VALUES_AT_ONCE = 2**21  # of the views' components: 8 MB a thread, however many views there are


def rare_quota(n_samples: int, max_samples: int) -> int:
    """How many of the training rows are left for rare ones."""
    return min(max_samples // _ROWS_PER_RARE_ROW, _MAX_RARE_ROWS) * (n_samples > max_samples)


def find_rare_rows(
    samples: Samples,
    preprocessors: list[Preprocessor],
    rows: np.ndarray,
    components: list[Components],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The ``count`` samples outside ``rows`` that point furthest from where those lie."""
    few = rng.permutation(len(rows))[:_ROWS_FOR_REGIONS]
    usual = _directions([scores.take(few) for scores in components])
    centers, regions = kmeans(usual, min(_REGIONS, len(few) // _MIN_REGION // 2), 1, rng)
    common = centers[np.bincount(regions, minlength=len(centers)) >= _MIN_REGION]
    others = np.setdiff1d(np.arange(len(samples)), rows, assume_unique=True)
    searched = np.sort(rng.permutation(others)[: _SEARCHED_TIMES * len(rows)])

    def distances(chunk: np.ndarray) -> np.ndarray:
        block = samples[chunk]
        pairs = zip(preprocessors, block.views, strict=True)
        x = _directions(
            [preprocessor.components(view, block.batch) for preprocessor, view in pairs]
        )
        return center_costs(x, common).min(axis=1)

    chunks = np.array_split(searched, -(-len(searched) * usual.shape[1] // _VALUES_AT_ONCE))
    return searched[np.argsort(np.concatenate([*in_threads(distances, chunks)]))[-count:]]


def _directions(views: list[Components]) -> np.ndarray:
    """The views side by side, with zeros where missing, in rows of unit length."""
    x = np.hstack([view.padded() for view in views])
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), np.finfo(x.dtype).tiny)
