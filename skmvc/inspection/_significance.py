"""Whether the samples, and each branch of the tree, hold more than one cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime import seeded
from .._sdmvc.evidence import IndependentRows
from ..cluster._valleys import one_cluster_test
from ._fitted import model_for, read_samples

_FINER_LEVELS = 3  # beyond the fitted one, to show whether n_clusters was too small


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
        that those samples are one cluster. It is raised to the largest p-value of the tests above
        it in the tree. A split with an empty side is reported as 1, but does not pass that on.
    """

    pvalue: float
    splits: dict[str, np.ndarray]


def cluster_significance(
    model: Any, X: Any, *, random_state: int | np.random.RandomState | None = None
) -> Significance:
    """Test the samples, and each branch of the tree, against the null of one cluster.

    The evidence is valleys in the density of the views' principal components. Half of the samples
    suggest where to look, and the other half are counted there, so ``X`` may be the data of the
    fit. The p-value combines many such random splits, and so depends little on the seed. The null
    is any one cloud, however skewed or heavy its tails, which each batch may shift. If the model
    uses ``coords`` or a ``graph``, the test takes the means of small bins, which share no samples.

    A small p-value says that a branch holds more than one cluster, not that the tree divides it in
    the best place. A large one may only mean that classes overlap, or that there are few samples.

    Parameters
    ----------
    model : SDMVCClustering, or a Pipeline that ends in one
        Fitted.
    X : views
        The samples. At most 5,000 of them are used.
    random_state : int, RandomState or None, default=None
        The seed of the splits.

    Returns
    -------
    Significance
        With ``pvalue``, and ``splits`` down to three levels below ``n_clusters_``.
    """
    samples = read_samples(model, X).without_blanks()
    fitted, device = model_for(model, samples)
    tree, rng = fitted.hierarchy, seeded(random_state)
    _, leaves = fitted.locate(samples, device)
    sample = IndependentRows.draw(fitted, samples, rng)
    overall = _pvalue(sample, rng)

    n_leaves = len(tree.leaves.clusters)
    levels = np.arange(2, min(fitted.n_clusters + _FINER_LEVELS, n_leaves) + 1)
    sizes, pvalues = np.zeros((len(levels), 2), dtype=int), np.ones(len(levels))
    # For each leaf, the highest p-value of the branches that hold it. A split counts only if all
    # those above it do, which keeps the error rate for the whole tree.
    highest_above = np.full(n_leaves, overall)
    for i, k in enumerate(levels.tolist()):
        parts = tree.merges.cut(k)
        left, right = (parts == parts[leaf] for leaf in tree.merges.pairs[1 - k])
        branch = left | right
        if k > 2:
            own = _pvalue(sample.take(np.flatnonzero(branch[leaves[sample.rows]])), rng)
            highest_above[branch] = np.maximum(highest_above[branch], own)
        sizes[i] = left[leaves].sum(), right[leaves].sum()
        pvalues[i] = highest_above[branch].max()
    pvalues[sizes.min(axis=1) == 0] = 1  # it divides nothing, as where a cluster is empty
    splits = {
        "n_clusters": levels,
        "size": sizes.sum(axis=1),
        "smaller": sizes.min(axis=1),
        "pvalue": pvalues,
    }
    return Significance(overall, splits)


def _pvalue(sample: IndependentRows, rng: np.random.Generator) -> float:
    """Test these rows against the null of one cluster."""
    return one_cluster_test(sample.centered().concatenated(rng), rng).pvalue
