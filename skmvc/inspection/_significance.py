"""Whether the samples, and each branch of the tree, hold more than one cluster."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data import Samples
from .._runtime import inference_device, seeded
from .._sdmvc.estimator import read_input
from .._sdmvc.model.model import Model
from ..cluster._landmarks import choose_landmarks
from ..cluster._valleys import find_valleys
from ..preprocessing._dithering import blur, is_coarse
from ..preprocessing._spatial.neighbor_means import independent_rows
from ._fitted import fitted_step, last_input

_ROWS = 5000  # enough that a cluster of 1% can be tested by itself
_LEVELS_BELOW = 3  # the fitted one, to show whether n_clusters was too small


@dataclass(frozen=True, eq=False)
class Significance:
    """The result of :func:`cluster_significance`.

    Attributes
    ----------
    pvalue : float
        Against the null that all the samples are one cluster.
    splits : dict of ndarray
        Columns for ``pandas.DataFrame``, with a row for each split from the top of the tree.
        ``n_clusters`` is the level that the split creates, ``size`` the number of samples that it
        divides, ``smaller`` the number on its smaller side, and ``pvalue`` is against the null
        that those samples are one cluster. It is never below that of the split they came from,
        unless that had an empty side, which gives 1.
    """

    pvalue: float
    splits: dict[str, np.ndarray]


def cluster_significance(
    model: Any, X: Any, *, random_state: int | np.random.RandomState | None = None
) -> Significance:
    """Test the samples, and each branch of the tree, against the null of one cluster.

    The evidence is valleys in the density of the views' principal components. Half of the samples
    suggest where to look, and the other half are counted there, so ``X`` may be the data of the
    fit. The null is any one cloud, however skewed or heavy its tails. If the model uses ``coords``
    or a ``graph``, the test takes the means of small bins, which share no samples.

    A small p-value says that a branch holds more than one cluster, not that the tree divides it in
    the best place. A large one may only mean that classes overlap, or that there are few samples.

    Parameters
    ----------
    model : SDMVCClustering, or a Pipeline that ends in one
        Fitted.
    X : views
        The samples. The test of each branch uses at most 2,000 of them.
    random_state : int, RandomState or None, default=None
        The seed of the halves.

    Returns
    -------
    Significance
        With ``pvalue``, and ``splits`` down to three levels below ``n_clusters_``.
    """
    model, X = fitted_step(model), last_input(model, X)
    rng, (fitted, samples) = seeded(random_state), read_input(model, X)
    samples = samples.without_blanks()
    tree, device = fitted.hierarchy, inference_device(model.device)
    leaves = fitted.locate(samples, device)[1]
    chosen, rows = independent_rows(samples, [v.preprocessor for v in fitted.views], _ROWS, rng)
    x, distinct = _side_by_side(fitted, chosen, rng)
    x, rows = x[distinct], rows[distinct]

    pvalue = find_valleys(x, rng).pvalue
    levels = np.arange(2, min(fitted.n_clusters + _LEVELS_BELOW, len(tree.leaves.clusters)) + 1)
    sides, pvalues = np.zeros((len(levels), 2), dtype=int), np.ones(len(levels))
    inherited = np.full(len(tree.leaves.clusters), pvalue)
    for i, k in enumerate(levels.tolist()):
        parts = tree.merges.cut(k)
        halves = [parts == parts[leaf] for leaf in tree.merges.pairs[1 - k]]
        branch = halves[0] | halves[1]
        if k > 2:
            inside = branch[leaves[rows]]
            own = find_valleys(x[inside], rng).pvalue
            # Testing a branch only if the one above it stands keeps the level for the whole tree.
            inherited[branch] = np.maximum(inherited[branch], own)
        sides[i], pvalues[i] = [half[leaves].sum() for half in halves], inherited[branch].max()
    pvalues[sides.min(axis=1) == 0] = 1  # it divides nothing, as where a cluster is empty
    sizes = {"size": sides.sum(axis=1), "smaller": sides.min(axis=1)}
    return Significance(pvalue, {"n_clusters": levels, **sizes, "pvalue": pvalues})


def _side_by_side(
    model: Model, samples: Samples, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The trained views' dithered components, and the rows that are not repeats of others.

    A missing view is filled with Gaussian noise of its covariance, since equal values would pass
    for a cluster. It counts less the more of it is noise.
    """
    pairs = zip(model.views, samples.views, strict=True)
    trained = [(fitted.preprocessor.projector, view) for fitted, view in pairs if fitted.is_trained]
    components, parts = model.components(samples), []
    for (projector, view), scores, weight in zip(trained, components, model.weights, strict=True):
        scores = replace(scores, x=scores.x + blur(projector, view, rng)).standardized()
        root = np.linalg.qr(scores.x, mode="r") / np.sqrt(max(len(scores.x), 1))
        x = rng.standard_normal((len(samples), len(root))) @ root
        x[scores.present] = scores.x
        parts.append(x * np.sqrt(weight * scores.present.mean()))
    coarse, wanted = all(is_coarse(*pair) for pair in trained), np.full(len(samples), -1)
    if model.corrects_batches:  # a copy is still a copy, whatever its batch
        components = model.components(replace(samples, batch=None))
    return np.hstack(parts), choose_landmarks(components, model.n_clusters, wanted, coarse, rng)
