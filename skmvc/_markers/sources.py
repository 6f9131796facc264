"""The views to describe: those that the user passed, before any step of a Pipeline."""

import datetime
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._adapters import fitted_step, given_views, has_steps
from .._data import PHOTO, ColumnGroups, Samples, View, read_for_fit
from .._runtime import warn
from .._sdmvc.estimator import get_model
from ..preprocessing._kinds.base import Kind
from ..preprocessing._kinds.recognition import recognize_kind
from ..preprocessing._projection import read_sample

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
