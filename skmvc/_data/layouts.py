"""Matching new samples to those of a fit: the same views, columns and shapes."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .samples import Samples, absent_view, default_names
from .storage import View


@dataclass(frozen=True)
class Layout:
    """What a view looked like in ``fit``."""

    name: str
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None

    @classmethod
    def of(cls, view: View) -> Self:
        return cls(view.name, view.sample_shape, view.columns)


def match_views(samples: Samples, names: list[str]) -> list[View]:
    """The views in the order of ``fit``: by name if they have names, and by position if not."""
    if not samples.named and samples.names == default_names(len(samples.names)):
        if len(samples.names) != len(names):
            raise ValueError(
                f"Got {len(samples.names)} view(s), but fit saw {len(names)}: {names}. Pass None "
                "for a view that you lack. In cross-validation, wrap the list as Views([...]), or "
                "scikit-learn splits it by view."
            )
        return [replace(view, name=name) for view, name in zip(samples.views, names, strict=True)]
    if unknown := [name for name in samples.names if name not in names]:
        raise ValueError(f"Views {unknown} were not seen in fit. Name them from {names}.")
    found = {view.name: view for view in samples.views}
    return [found.get(name, absent_view(name, len(samples))) for name in names]


def match_layouts(samples: Samples, layouts: list[Layout]) -> Samples:
    views = match_views(samples, [layout.name for layout in layouts])
    return samples.with_views(map(_match_layout, views, layouts))


def match_columns(view: View, columns: tuple[str, ...] | None) -> View:
    """The view with its columns in the order of ``fit``, where both have names."""
    if not view.columns or not columns or view.columns == columns:
        return view
    given, fitted = Counter(view.columns), Counter(columns)
    if given != fitted or len(given) < len(columns):
        raise ValueError(
            f"View {view.name!r} has other columns than in fit: it lacks "
            f"{list(fitted - given)[:5]} and adds {list(given - fitted)[:5]}. Pass the same "
            "columns, and the views in the same order or by name."
        )
    position = {column: i for i, column in enumerate(view.columns)}
    return view.select(np.array([position[column] for column in columns]))


def _match_layout(view: View, layout: Layout) -> View:
    view = match_columns(view, layout.columns)
    if view.present.any() and view.sample_shape != layout.shape:
        raise ValueError(
            f"View {view.name!r} has samples of shape {view.sample_shape}, but in fit they had "
            f"shape {layout.shape}. Pass the same features, and the views in the same order."
        )
    return view
