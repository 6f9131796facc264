"""A view's values as named features: numbers, counts, levels and words, summed by cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from .._data import split_words
from ..preprocessing._kinds.counts import Counts
from ..preprocessing._kinds.plain import Plain
from ..preprocessing._kinds.table import Table
from ..preprocessing._projection import read_sample
from .moments import Moments
from .sources import Source

_COUNT_KINDS = "counts", "peaks", "text"
_MIN_ROWS = 2  # a word that one sample has says nothing of a cluster


@dataclass(frozen=True, eq=False)
class Features:
    """Features that were read together: columns of numbers or counts, or one column's terms."""

    names: list[str]
    types: list[str]
    columns: list[int]  # the position in the view of each one's column
    values: Moments  # of counts, ``log1p`` at a common depth
    nonzero: Moments | None = None  # of counts
    terms: list[str] | None = None  # the levels or words

    def means(self, cluster: int) -> np.ndarray:
        """Inside the cluster and outside it, and then the shares of counts that are not zero."""
        means = self.values.means(cluster)
        if self.nonzero is None:
            return np.vstack([means, np.full_like(means, np.nan)])
        shares = self.nonzero.means(cluster)
        means[:, shares.any(axis=0) & ~means.any(axis=0)] = np.nan  # the fit saw no variation
        return np.vstack([np.maximum(np.expm1(means), 0), shares])


def summed_features(source: Source, labels: np.ndarray, n_clusters: int) -> Iterator[Features]:
    if source.kind.name in _COUNT_KINDS:
        yield _counts(source, labels, n_clusters)
        return
    numeric = [j for j, name in enumerate(source.types) if name not in ("category", "text")]
    if numeric:
        yield _numbers(source, numeric, labels, n_clusters)
    for j, name in enumerate(source.types):
        if name in ("category", "text"):
            yield from _terms(source, j, labels, n_clusters)


def _counts(source: Source, labels: np.ndarray, n_clusters: int) -> Features:
    """The means are taken where the effects are, or depth could turn one against the other."""
    kind, width = source.kind, len(source.columns)
    if not isinstance(kind, Counts):  # words and peaks have a depth too
        kind = Counts.fit(abs(read_sample(source.view, np.random.default_rng(0))), source.view)
    kind = replace(kind, weights=np.ones(width))  # every feature, not only the variable ones
    values, nonzero = Moments(n_clusters), Moments(n_clusters)
    for rows, block in source.view.blocks(dense=not kind.is_sparse):
        x = _as_matrix(block, kind.is_sparse)
        nonzero.add(abs(x.sign() if sparse.issparse(x) else np.sign(x)), labels[rows])
        values.add(kind(x, np.float64), labels[rows])
    return Features(source.columns, ["count"] * width, list(range(width)), values, nonzero)


def _numbers(source: Source, columns: list[int], labels: np.ndarray, n_clusters: int) -> Features:
    view = source.view.select(np.array(columns)) if source.view.types else source.view
    found = source.kind.gap_codes if isinstance(source.kind, Plain | Table) else {}
    codes = np.array([found.get(j, np.nan) for j in columns])
    values = Moments(n_clusters)
    for rows, block in view.blocks():
        x = _as_matrix(block, view.is_sparse)
        if found and sparse.issparse(x):
            x.data[x.data == codes[x.indices]] = np.nan
        elif found:
            x[x == codes] = np.nan
        values.add(x, labels[rows])
    names, types = ([part[j] for j in columns] for part in (source.columns, source.types))
    return Features(names, types, columns, values)


def _terms(source: Source, j: int, labels: np.ndarray, n_clusters: int) -> Iterator[Features]:
    """Whether each sample has each level or word of a column. Tables are in memory already."""
    cells = source.view.select(np.array([j])).read().ravel()
    known = np.not_equal(cells, np.array(None))
    is_text = source.types[j] == "text"
    vectorizer = (
        CountVectorizer(analyzer=split_words, binary=True, min_df=_MIN_ROWS)
        if is_text
        else CountVectorizer(analyzer=lambda level: [level])
    )
    try:
        x = vectorizer.fit_transform(cells[known])
    except ValueError:  # no level or word is left
        return
    values = Moments(n_clusters)
    values.add(_as_matrix(x, True), labels[source.view.present][known])
    column, terms = source.columns[j], vectorizer.get_feature_names_out()
    prefix = f"{column}: " if is_text else f"{column}="
    if source.view.width == 1 and column == "0":  # a bare vector, which the view's name stands for
        prefix = ""
    names = [prefix + term for term in terms]
    types = ["word" if is_text else "category"] * len(names)
    yield Features(names, types, [j] * len(names), values, terms=terms.tolist())


def _as_matrix(block: Any, is_sparse: bool) -> Any:
    """A new float64 matrix."""
    if not sparse.issparse(block):
        block = block.reshape(len(block), -1)
    elif not is_sparse:
        block = block.toarray()
    if not is_sparse:
        return block.astype(np.float64)
    x = sparse.csr_array(block.astype(np.float64))
    x.sum_duplicates()
    return x
