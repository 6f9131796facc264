"""A check on whether the clusters mostly follow a technical trait of the rows.

The traits are a row's total and its pattern of zeros. Real classes differ in both, so each warning
also needs a sign that the difference is not a natural one.
"""

import numpy as np
from scipy import sparse

from .._data import View, affordable_rows, sample_rows, stack_rows
from .._numerics.kmeans import group_means
from ..preprocessing._kinds.base import Kind, form_of
from ..preprocessing._kinds.counts import Counts
from ..preprocessing._kinds.text import Text
from ..preprocessing._matrices import as_floats, dense

_ROWS = 100, 1000  # the fewest and the most that are looked at
_MIN_WIDTH = 32  # in fewer columns, zeros are usually what was measured
_MIN_CLUSTER = 10
_MOSTLY = 0.5  # the share of a trait's variance that lies between the clusters
_EMPTY_RATIO = 30  # of two clusters' typical totals; cell types and documents differ by less
_PADDED_SHARE = 0.1  # of the columns that are common in any cluster
_FAR_FROM_ZERO = 100  # nearly all other values are larger, so a zero is no low reading


def artefact_warnings(view: View, kind: Kind, labels: np.ndarray) -> list[str]:
    """Give at most one warning about a view, from the ``labels`` of all samples."""
    if form_of(view) != "numbers" or view.width < _MIN_WIDTH or not view.present.any():
        return []
    view, labels = view.take(view.present), labels[view.present]
    size = affordable_rows(view, *_ROWS)
    rows = sample_rows(view.present[:, None], size, np.random.default_rng(0), labels)
    rows = rows[np.bincount(labels[rows])[labels[rows]] >= _MIN_CLUSTER]
    clusters, labels = np.unique(labels[rows], return_inverse=True)
    if len(clusters) < 2:
        return []
    x = stack_rows([as_floats(block, as_sparse=True) for _, block in view.take(rows).blocks()])
    x.data = np.nan_to_num(x.data, nan=np.nanmax(x.data, initial=1))  # missing, but not zero
    cause = _technical_cause(x, kind, labels) if x.nnz and x.data.min() > 0 else None
    return [f"In view {view.name!r}, the clusters mostly follow {cause}"] if cause else []


def _technical_cause(x: sparse.csr_array, kind: Kind, labels: np.ndarray) -> str | None:
    totals = np.log1p(x.sum(axis=1))
    typical = np.expm1(group_means(totals[:, None], labels))
    has_depth = isinstance(kind, Counts | Text)
    if has_depth and _follows(totals, labels) and typical.max() > _EMPTY_RATIO * typical.min():
        return (
            f"the rows' totals, which are about {typical.min():.3g} in one cluster and "
            f"{typical.max():.3g} in another. If the small rows are empty droplets or failed "
            "samples, filter them out."
        )
    # Among logarithms of counts, a zero beside large values dominates the distances, even if all
    # rows have as many zeros. In other kinds, the number of zeros must follow the clusters.
    n_zeros = x.shape[1] - np.diff(x.indptr)
    zeros_matter = n_zeros.mean() >= 1 if isinstance(kind, Counts) else _follows(n_zeros, labels)
    if zeros_matter and np.quantile(x.data, 0.01) > _FAR_FROM_ZERO:
        return (
            "the pattern of zeros, since all other values are far from zero. If a zero "
            "means 'not measured', replace it with NaN."
        )
    n_padded = _count_padded_columns(x, labels) if isinstance(kind, Counts) else 0
    if n_padded:
        return (
            f"the pattern of zeros: {n_padded} columns are zero throughout some clusters, and "
            "common in all others. If tables were joined and padded with zeros, keep only the "
            "columns that they share, or name each table as a batch."
        )
    return None


def _count_padded_columns(x: sparse.csr_array, labels: np.ndarray) -> int:
    """Count the columns that the same clusters lack and all others have; 0 unless they are many."""
    filled = dense(group_means(x.sign(), labels)).T  # (n_columns, n_clusters)
    is_absent, is_common = filled == 0, filled > _MOSTLY
    is_all_or_none = np.all(is_absent | is_common, axis=1) & is_absent.any(1) & is_common.any(1)
    most = np.unique(is_absent[is_all_or_none], axis=0, return_counts=True)[1].max(initial=0)
    return int(most) if most > max(_MIN_WIDTH, _PADDED_SHARE * is_common.any(axis=1).sum()) else 0


def _follows(trait: np.ndarray, labels: np.ndarray) -> bool:
    between = group_means(trait[:, None].astype(float), labels)[labels]
    return bool(between.var() > _MOSTLY * trait.var())
