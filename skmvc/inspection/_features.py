"""The features of the views that the user passed, by name and type, and their sums by cluster.

With a Pipeline, these are the views before any step, so that the names and units are the user's.
"""

import datetime
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline

from .._data import PHOTO, ColumnGroups, Samples, View, read_for_fit, split_words
from .._parameters import per_view
from .._runtime import warn
from .._sdmvc.estimator import get_model
from ..preprocessing._kinds.base import Kind
from ..preprocessing._kinds.counts import Counts
from ..preprocessing._kinds.recognition import recognize_kind
from ..preprocessing._kinds.text import Text
from ..preprocessing._projection import read_sample
from ._effects import ClusterSums
from ._fitted import fitted_step, has_steps, raw_views

_CALENDAR_DATE = re.compile(r"\s*\d{4}[-/]\d")
_MIN_SAMPLES_WITH_WORD = 2  # a word that only one sample has does not describe a cluster
_HIGHEST_CODE = 2  # flags are 0 or 1, and genotypes 0, 1 or 2. Neither has a sequencing depth.


@dataclass(frozen=True, eq=False)
class DescribedView:
    """A view as the user passed it, with a name and a type for each column."""

    view: View
    kind: Kind
    columns: list[str]  # a column without a name is called by its position in the user's matrix
    # "number", "count", "date", "duration", "time of day", "category" or "text"
    types: list[str]

    @property
    def is_flat(self) -> bool:
        """Return whether a sample is a row of columns, rather than an image or a series."""
        return len(self.view.sample_shape) <= 1

    def heading(self, j: int) -> str:
        """Name column ``j`` so that it is clear without its view, as in "age" or "rna[3]"."""
        if not self.columns[j].isdigit():
            return self.columns[j]
        return self.view.name if self.view.width == 1 else f"{self.view.name}[{self.columns[j]}]"


def describe_views(estimator: Any, X: Any, samples: Samples) -> list[DescribedView]:
    """Name and type the columns of every view of ``X`` that has any. Files of photos have none.

    ``samples`` is ``X`` as it reaches the clusterer. With a Pipeline, it is described only if ``X``
    cannot be read without the earlier steps.
    """
    step = fitted_step(estimator)
    if has_steps(estimator):
        try:
            return _describe_before_steps(estimator, X, step.views)
        except (ValueError, TypeError) as error:
            warn(
                "The features are those that the Pipeline's steps put out, since X cannot be read "
                f"without them: {error}",
                stacklevel=4,
            )
    model, described = get_model(step), []
    scales = per_view("scale", step.scale, samples.names)
    for view, fitted, scale in zip(samples.views, model.views, scales, strict=True):
        layout, kind = fitted.preprocessor.layout, fitted.preprocessor.projector.kind
        if view.present.any() and layout.types != (PHOTO,):
            described.append(_describe(view.as_given, kind, scale, layout, model.groups, X))
    return described


def _describe_before_steps(pipeline: Pipeline, X: Any, views_parameter: Any) -> list[DescribedView]:
    with warnings.catch_warnings(action="ignore"):  # they would be about a fit without the steps
        given = read_for_fit(X, views_parameter if _keeps_columns(pipeline) else None)
    described = []
    for view in given.samples.views:
        if view.present.any() and view.types != (PHOTO,):
            kind = recognize_kind(view)[0].fit(read_sample(view, np.random.default_rng(0)), view)
            described.append(_describe(view, kind, "auto", view, given.groups, X))
    return described


def _keeps_columns(pipeline: Pipeline) -> bool:
    """Return whether the steps leave each column in place, so that ``views`` applies to ``X``."""
    try:
        steps = pipeline[:-1]
        numbered = [f"x{j}" for j in range(steps.n_features_in_)]
        names = getattr(steps, "feature_names_in_", numbered)
        return list(steps.get_feature_names_out()) == list(names)
    except AttributeError:
        return False


def _describe(
    view: View, kind: Kind, scale: Any, layout: Any, groups: ColumnGroups | None, X: Any
) -> DescribedView:
    """Describe one view. ``layout`` gives its ``columns`` in the fit, and the ``dropped`` ones."""
    positions = np.arange(view.width + len(layout.dropped)) if groups is None else groups[view.name]
    positions = np.delete(positions, layout.dropped)
    if len(view.sample_shape) > 1:
        columns = [str(list(pixel)) for pixel in np.ndindex(view.sample_shape)]
    else:
        columns = list(view.columns or layout.columns or map(str, positions.tolist()))

    if view.types:
        types = list(view.types)
    elif scale == "counts" or (isinstance(kind, Counts | Text) and _holds_counts(view)):
        types = ["count"] * view.width
    else:
        types = ["number"] * view.width
    for j in np.flatnonzero(np.equal(types, "date")).tolist():
        types[j] = _type_of_times(_raw_cells(X, view.name, columns[j], positions[j]))
    return DescribedView(view, kind, columns, types)


def _holds_counts(view: View) -> bool:
    """Return whether the values are raw counts, rather than flags or already normalised values."""
    rows = read_sample(view, np.random.default_rng(0))
    values = rows.data if sparse.issparse(rows) else np.asarray(rows, dtype=np.float64)
    values = values[~np.isnan(values)]
    are_whole = np.all(values % 1 == 0)
    return bool(are_whole and values.min(initial=0) >= 0 and values.max(initial=0) > _HIGHEST_CODE)


def _type_of_times(cells: np.ndarray) -> str:
    """Tell dates, durations and times of day apart. The reader turns them all into days."""
    if not len(cells) or any(_CALENDAR_DATE.match(str(cell)) for cell in cells):
        return "date"
    if any(isinstance(cell, str | datetime.time) for cell in cells):
        return "time of day"
    return "duration"


def _raw_cells(X: Any, view_name: str, column: str, position: int) -> np.ndarray:
    """Return a column as the user passed it."""
    views = raw_views(X, view_name)
    holders = [view for view in views if view.name == view_name]
    holders = holders or [view for view in views if column in (view.columns or ())]
    if not holders:
        return np.empty(0)
    view = holders[0]
    if view.sample_shape:
        if view.columns is not None and column in view.columns:
            position = view.columns.index(column)
        view = view.select(np.array([position]))
    return np.asarray(view.read()).ravel()


@dataclass(frozen=True, eq=False)
class FeatureGroup:
    """Features that are summed together: a view's numbers or counts, or one column's terms.

    A term is a level of a category or a word of a text. Its feature is 1 in the samples with it.
    """

    names: list[str]
    types: list[str]
    columns: list[int]  # for each feature, the position of its column in the view
    sums: ClusterSums  # for counts, of ``log1p`` at a common depth
    nonzero: ClusterSums | None = None  # only for counts: the sums of ``count != 0``
    terms: list[str] | None = None

    def means(self, cluster: int, reference: int | None = None) -> np.ndarray:
        """Return the means inside and outside the cluster, in the user's units: (2, n_features)."""
        means = self.sums.compare(cluster, reference).means
        if self.nonzero is None:
            return means
        # The fitted normalisation ignores a feature that was constant in the fit.
        is_ignored = self.nonzero_shares(cluster, reference).any(axis=0) & ~means.any(axis=0)
        return np.where(is_ignored, np.nan, np.maximum(np.expm1(means), 0))

    def nonzero_shares(self, cluster: int, reference: int | None = None) -> np.ndarray:
        """Return the shares of counts that are not zero, likewise; NaN for other features."""
        if self.nonzero is None:
            return np.full((2, len(self.names)), np.nan)
        return self.nonzero.compare(cluster, reference).means


def sum_features(
    described: DescribedView, labels: np.ndarray, n_clusters: int
) -> Iterator[FeatureGroup]:
    """Sum every feature of a view by cluster."""
    if "count" in described.types:
        yield _sum_counts(described, labels, n_clusters)
        return
    has_terms = np.isin(described.types, ["category", "text"])
    if not has_terms.all():
        yield _sum_numbers(described, np.flatnonzero(~has_terms).tolist(), labels, n_clusters)
    for j in np.flatnonzero(has_terms).tolist():
        yield from _sum_terms(described, j, labels, n_clusters)


def _sum_counts(described: DescribedView, labels: np.ndarray, n_clusters: int) -> FeatureGroup:
    """Sum the logarithms of counts at a common depth.

    Effects and means both come from these. Raw means could contradict the effects, wherever one
    cluster was sequenced more deeply than another.
    """
    view, kind = described.view, described.kind
    if not isinstance(kind, Counts):  # counts of words or peaks, which the fit scales otherwise
        kind = Counts.fit(abs(read_sample(view, np.random.default_rng(0))), view)
    normalize = replace(kind, weights=np.ones(view.width))  # not only the variable features
    sums, nonzero = ClusterSums(n_clusters), ClusterSums(n_clusters)
    for rows, block in view.blocks(dense=not normalize.is_sparse):
        x = _as_float_matrix(block, normalize.is_sparse)
        nonzero.add(abs(x.sign() if sparse.issparse(x) else np.sign(x)), labels[rows])
        sums.add(normalize(x, np.float64), labels[rows])
    return FeatureGroup(described.columns, described.types, list(range(view.width)), sums, nonzero)


def _sum_numbers(
    described: DescribedView, columns: list[int], labels: np.ndarray, n_clusters: int
) -> FeatureGroup:
    """Sum these columns as they are, but for any code, such as -999, of a missing value."""
    view, kind = described.view, described.kind
    if view.types:
        view = view.select(np.array(columns))
    codes = kind.missing_codes
    sums = ClusterSums(n_clusters)
    for rows, block in view.blocks():
        x = _as_float_matrix(block, view.is_sparse and not codes)
        for position, j in enumerate(columns):
            if j in codes:
                x[np.isin(x[:, position], codes[j]), position] = np.nan
        sums.add(x, labels[rows])
    names = [described.columns[j] for j in columns]
    types = [described.types[j] for j in columns]
    return FeatureGroup(names, types, columns, sums)


def _sum_terms(
    described: DescribedView, j: int, labels: np.ndarray, n_clusters: int
) -> Iterator[FeatureGroup]:
    """Count the samples that have each level or word of column ``j``, if it has any."""
    view, column = described.view, described.columns[j]
    cells = view.select(np.array([j])).read().ravel()
    is_known = np.not_equal(cells, np.array(None))
    if described.types[j] == "text":
        term_type, prefix = "word", f"{column}: "
        vectorizer = CountVectorizer(
            analyzer=split_words, binary=True, min_df=_MIN_SAMPLES_WITH_WORD
        )
    else:
        term_type, prefix = "category", f"{column}="
        vectorizer = CountVectorizer(analyzer=lambda level: [level])
    if view.width == 1 and column == "0":  # a vector without a name, which is known by its view
        prefix = ""
    try:
        x = vectorizer.fit_transform(cells[is_known])
    except ValueError:  # no level or word is left
        return
    sums = ClusterSums(n_clusters)
    sums.add(_as_float_matrix(x, as_sparse=True), labels[view.present][is_known])
    terms = vectorizer.get_feature_names_out().tolist()
    names = [prefix + term for term in terms]
    yield FeatureGroup(names, [term_type] * len(terms), [j] * len(terms), sums, terms=terms)


def _as_float_matrix(block: Any, as_sparse: bool) -> Any:
    """Copy a block into a float64 matrix with a row for each sample."""
    if not sparse.issparse(block):
        block = block.reshape(len(block), -1)
    elif not as_sparse:
        block = block.toarray()
    if not as_sparse:
        return block.astype(np.float64)
    x = sparse.csr_array(block.astype(np.float64))
    x.sum_duplicates()
    return x
