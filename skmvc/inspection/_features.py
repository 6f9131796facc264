"""The views that the user passed, as named features summed by cluster."""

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
from .._runtime import warn
from .._sdmvc.estimator import get_model
from ..preprocessing._kinds.base import Kind
from ..preprocessing._kinds.counts import Counts
from ..preprocessing._kinds.plain import Plain
from ..preprocessing._kinds.recognition import recognize_kind
from ..preprocessing._kinds.table import Table
from ..preprocessing._projection import read_sample
from ._fitted import fitted_step, given_views, has_steps
from ._moments import Moments

_CALENDAR_DATE = re.compile(r"\s*\d{4}[-/]\d")


@dataclass(frozen=True, eq=False)
class Source:
    view: View
    kind: Kind
    columns: list[str]  # their names, or else their positions in what was passed
    types: list[str]  # "number", "date", "duration", "category" or "text"
    clocks: list[int]  # the positions of the durations that were written as times of day

    def form(self, j: int) -> str:
        """The column's type, or "clock"."""
        return "clock" if j in self.clocks else self.types[j]

    def heading(self, j: int) -> str:
        """A name for a column that says something by itself, as a bare position does not."""
        if not self.columns[j].isdigit():
            return self.columns[j]
        return self.view.name if self.view.width == 1 else f"{self.view.name}[{self.columns[j]}]"


def read_sources(estimator: Any, X: Any, samples: Samples) -> list[Source]:
    """``samples``, which reach the clusterer, stand in if only the steps can read ``X``."""
    step = fitted_step(estimator)
    model = get_model(step)
    if has_steps(estimator):
        try:
            return _before_steps(estimator, X, step.views)
        except (ValueError, TypeError) as error:
            warn(
                "The features are those that the Pipeline's steps put out, since X cannot be read "
                f"without them: {error}",
                stacklevel=4,
            )
    return [
        _source(
            view.as_given,
            fitted.preprocessor.projector.kind,
            fitted.preprocessor.layout,
            model.groups,
            X,
        )
        for view, fitted in zip(samples.views, model.views, strict=True)
        if view.present.any() and fitted.preprocessor.layout.types != (PHOTO,)
    ]


def _before_steps(pipeline: Pipeline, X: Any, spec: Any) -> list[Source]:
    with warnings.catch_warnings(action="ignore"):  # they are about fitting to X as it is
        given = read_for_fit(X, spec if _keeps_columns(pipeline) else None)
    sources = []
    for view in given.samples.views:
        if view.present.any() and view.types != (PHOTO,):
            kind = recognize_kind(view)[0].fit(read_sample(view, np.random.default_rng(0)), view)
            sources.append(_source(view, kind, view, given.groups, X))
    return sources


def _keeps_columns(pipeline: Pipeline) -> bool:
    """Whether the steps leave each column in its place, so that ``views`` can cut their input."""
    try:
        steps = pipeline[:-1]
        numbered = [f"x{j}" for j in range(steps.n_features_in_)]
        names = getattr(steps, "feature_names_in_", numbered)
        return list(steps.get_feature_names_out()) == list(names)
    except AttributeError:
        return False


def _source(view: View, kind: Kind, layout: Any, groups: ColumnGroups | None, X: Any) -> Source:
    positions = np.arange(view.width + len(layout.dropped)) if groups is None else groups[view.name]
    positions = np.delete(positions, layout.dropped)
    if len(view.sample_shape) > 1:
        columns = [str(list(pixel)) for pixel in np.ndindex(view.sample_shape)]
    else:
        columns = list(view.columns or layout.columns or map(str, positions.tolist()))
    types = list(view.types or ["number"] * view.width)
    clocks = []
    for j in np.flatnonzero(np.equal(types, "date")).tolist():
        cells = _given_cells(X, view.name, columns[j], positions[j])
        if len(cells) and not any(_CALENDAR_DATE.match(str(cell)) for cell in cells):
            types[j] = "duration"
            clocks += [j] * any(isinstance(cell, str | datetime.time) for cell in cells)
    return Source(view, kind, columns, types, clocks)


def _given_cells(X: Any, name: str, column: str, position: int) -> np.ndarray:
    """Dates, durations and times of day are all read as days, so look at the cells as given."""
    views = given_views(X, name)
    holders = [view for view in views if view.name == name] or [
        view for view in views if column in (view.columns or ())
    ]
    if not holders:
        return np.empty(0)
    view = holders[0]
    if view.sample_shape:
        is_named = view.columns is not None and column in view.columns
        view = view.select(np.array([(view.columns or ()).index(column) if is_named else position]))
    return np.asarray(view.read()).ravel()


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
