"""Checking views' values: their form, which rows are missing, and that enough remain."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._runtime import in_threads, warn
from .cells import WORDS, is_pil_image
from .photos import PHOTO, is_picture, with_channels_first
from .samples import Samples, absent_view, default_names
from .storage import View
from .tables import empty_rows, holds_photos, is_table, read_known_table, read_new_table

_MAX_ABSENT = 0.2  # of a view's columns, rounded up; with more, too much would be guessed

_TRUTH_CODES = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_values(samples: Samples, pretrained: Any = False) -> Samples:
    """The samples for a fit: tables typed, and all-NaN rows missing; or an error saying where."""
    views = []
    for view in samples.views:
        if view.present.any():
            view = checked_form(view)
            view = read_new_table(view, samples, pretrained) if is_table(view) else view
        views.append(view)
    return mark_missing(samples.with_views(views))


def mark_missing(samples: Samples) -> Samples:
    """Mark the rows that hold only gaps as missing, and refuse infinity."""
    views = [_without_empty_rows(view, samples) for view in samples.views]
    if not len(samples):
        raise ValueError(f"Views {samples.names} have 0 samples. Pass at least one row.")
    return samples.with_views(views)


def check_trainable(samples: Samples, n_clusters: int) -> None:
    if samples.blank.all():
        raise ValueError(
            f"No sample has a view: every row of {samples.names} is blank or masked. Check how the "
            "data was read, and that a mask is True where a sample has the view."
        )
    samples = samples.without_blanks()
    if len(samples) < n_clusters:
        raise ValueError(
            f"n_samples={len(samples)} should be >= n_clusters={n_clusters} in views "
            f"{samples.names}. Lower n_clusters, or transpose the views if they are features by "
            "samples."
        )
    mask = samples.mask
    for name, present in zip(samples.names, mask.T, strict=True):
        if not present.any():
            raise ValueError(f"View {name!r} is missing in every sample. Leave it out.")
    n_groups, groups = connected_components(mask.T @ mask, directed=False)
    if n_groups > 1:
        names = np.array(samples.names)
        raise ValueError(
            f"No sample links views {names[groups == 0].tolist()} with "
            f"{names[groups != 0].tolist()}, so their clusters cannot be matched. Add samples "
            "that have a view of each group (check that ids are spelled alike), or cluster the "
            "groups separately."
        )


def checked_form(view: View) -> View:
    """The view with any channels first, if it is a table or an array of real numbers."""
    name, shape = view.name, view.sample_shape
    if not view.width:
        raise ValueError(
            f"View {name!r} is empty: it has 0 feature(s). Leave it out, or if it came from a "
            "file, read that with the right sep=."
        )
    if is_table(view):
        return view
    if not 1 <= len(shape) <= 3:
        raise ValueError(
            f"View {name!r} has {len(shape) + 1} dimension(s). Reshape it to (n_samples, "
            "n_features), (n_samples, height, width) or (n_samples, channels, height, width)."
        )
    if np.dtype(view.data.dtype).kind not in "biuf":
        raise ValueError(
            f"View {name!r} must hold real numbers, but has dtype {view.data.dtype}. Convert it."
        )
    return replace(view, data=with_channels_first(view.data))


def _without_empty_rows(view: View, samples: Samples) -> View:
    if not view.present.any() or np.dtype(view.data.dtype).kind not in "fO":
        return view
    present = view.present
    for empty in in_threads(partial(_empty_among, view, samples), view.block_positions()):
        present[empty] = False
    return view.keep(present)


def _empty_among(view: View, samples: Samples, positions: np.ndarray) -> np.ndarray:
    numbers = block = view.take(positions).read()
    if view.types:
        numbers = np.where(np.isin(view.types, [*WORDS, PHOTO]), np.nan, block).astype(np.float64)
    values = numbers.data if sparse.issparse(numbers) else numbers
    if np.isfinite(values).all():
        return positions[:0]
    if np.isinf(values).any():
        row, column = _first_infinity(numbers)
        raise ValueError(
            f"View {view.name!r} contains infinity, first at "
            f"{samples.describe(positions[[row]])}, column "
            f"{view.columns[column] if view.columns else column!r}. Replace or clip it."
        )
    return positions[empty_rows(block)]


def _first_infinity(block: Any) -> tuple[int, int]:
    if sparse.issparse(block):
        entries = block.tocoo()
        first = np.isinf(entries.data).argmax()
        return int(entries.row[first]), int(entries.col[first])
    return divmod(int(np.isinf(block).argmax()), block[0].size)


@dataclass(frozen=True)
class Layout:
    """What a view looked like in ``fit``, without its id columns. See ``View`` for the fields."""

    name: str
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    types: tuple[str, ...] | None = None
    dropped: tuple[int, ...] = ()

    @classmethod
    def of(cls, view: View) -> Self:
        if view.source is not None and not view.source.types:  # photos, whose size may change
            return cls(view.name, (1,), None, (PHOTO,))
        view = view.source if view.source is not None else view
        return cls(view.name, view.sample_shape, view.columns, view.types, view.dropped)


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
    """The view with the columns of ``fit``, where both have names. Absent ones hold gaps."""
    view = _select_known(view, columns)
    return view.widen(columns) if columns and view.columns not in (None, columns) else view


def has_enough(given: tuple[str, ...], columns: tuple[str, ...]) -> bool:
    """Whether ``given`` lacks few enough of ``columns`` for those to be read as gaps."""
    n_absent = len(set(columns).difference(given))
    return n_absent <= math.ceil(_MAX_ABSENT * len(columns)) and n_absent < len(columns) / 2


def is_numbered(columns: tuple[str, ...]) -> bool:
    """Whether these are the positions that stand in for names, and say nothing of a column."""
    return set(columns) == set(map(str, range(len(columns))))


def _match_layout(view: View, layout: Layout) -> View:
    if not view.present.any():
        return view
    view = checked_form(_as_pixels(view) if len(layout.shape) > 1 else view)
    if layout.types == (PHOTO,) and is_picture(view.sample_shape):
        return view
    view = _select_known(_without_ids(view, layout), layout.columns)
    columns, types = layout.columns, layout.types
    is_partial = columns is not None and view.columns not in (None, columns)
    if not is_partial and (view.sample_shape or (1,)) != layout.shape:
        raise ValueError(
            f"View {view.name!r} has samples of shape {view.sample_shape}, but in fit they had "
            f"shape {layout.shape}. Pass the same features, and the views in the same order."
        )
    if is_partial and types:
        types = tuple(compress(types, np.isin(columns or (), view.columns or ())))
    if types or is_table(view):
        view = read_known_table(view, types)
    return view.widen(columns, layout.types) if columns and is_partial else view


def _as_pixels(view: View) -> View:
    """PIL images of one size as an array, for a model that was fitted to one."""
    cells = np.asarray(view.read()).ravel() if holds_photos(view) else ()
    if not all(map(is_pil_image, cells)) or len({(c.size, c.mode) for c in cells}) != 1:
        return view
    return replace(view, data=np.stack(list(cells)), columns=None).spread_over(view.present)


def _without_ids(view: View, layout: Layout) -> View:
    """Drop the id columns of ``fit`` by position, if the view is laid out as it was then."""
    if not layout.dropped or view.sample_shape != (layout.shape[0] + len(layout.dropped),):
        return view
    rest = view.select(np.delete(np.arange(view.width), layout.dropped))
    return (
        rest if None in (rest.columns, layout.columns) or rest.columns == layout.columns else view
    )


def _select_known(view: View, columns: tuple[str, ...] | None) -> View:
    """Those of ``columns`` that the view has, in their order."""
    if view.columns is None or not columns or view.columns == columns:
        return view
    given, fitted = Counter(view.columns), Counter(columns)
    absent = list(fitted - given)
    if not has_enough(view.columns, columns) or (is_numbered(view.columns) and given != fitted):
        raise ValueError(
            f"View {view.name!r} has other columns than in fit: it lacks {absent[:5]} and adds "
            f"{list(given - fitted)[:5]}. Only named columns may differ, and at most "
            f"{_MAX_ABSENT:.0%} of those {len(columns)} be absent. Pass the same columns, and the "
            "views in the same order or by name."
        )
    if repeated := [column for column in fitted if max(given[column], fitted[column]) > 1]:
        raise ValueError(
            f"View {view.name!r} has other columns than in fit, and the names {repeated[:5]} are "
            "repeated, so they cannot be matched. Make the names unique, or pass the same columns "
            "in the same order."
        )
    if absent:
        warn(
            f"View {view.name!r} lacks {len(absent)} of the {len(columns)} columns seen in fit, "
            f"such as {absent[:5]}. They are read as gaps; if they were renamed, rename them back.",
            UserWarning,
            stacklevel=2,
        )
    position = {column: i for i, column in enumerate(view.columns)}
    return view.select(np.array([position[column] for column in columns if column in position]))


def with_known_spellings(view: View, levels: dict[int, list[str]]) -> View:
    """The table, with each new level replaced by the one known level that means the same.

    ``levels`` has the known ones, by the column's position.
    """
    if not levels or not view.present.any():
        return view
    table, changed = view.read(), {}
    for j, known in levels.items():
        if unseen := set(table[:, j]).difference(known, [None]):
            meanings = defaultdict(list)
            for level in known:
                meanings[_meaning(level)].append(level)
            matches = {cell: meanings[_meaning(cell)] for cell in unseen}
            if renamed := {cell: found[0] for cell, found in matches.items() if len(found) == 1}:
                changed[j] = [renamed.get(cell, cell) for cell in table[:, j]]
    if not changed:
        return view
    table = np.array(table)
    for j, cells in changed.items():
        table[:, j] = cells
    return replace(view, data=table, subset=None).spread_over(view.present)


def _meaning(level: str) -> str:
    """What is left when letter case, spacing, leading zeros and the words for truth are not."""
    text = " ".join(level.casefold().split())
    return (text.lstrip("0") or "0") if text.isdigit() else _TRUTH_CODES.get(text, text)


@dataclass(frozen=True)
class ColumnRoles:
    """What the command was told of its files' columns, and keeps with the model for new files."""

    id: str | None = None
    batch: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    day_first: dict[str, bool] = field(default_factory=dict)  # for each column of local dates

    def __post_init__(self) -> None:
        is_sound = isinstance(self.batch, list) and isinstance(self.drop, list)
        is_sound &= isinstance(self.day_first, dict) and isinstance(self.id, str | None)
        if not is_sound or not all(isinstance(name, str) for name in self.batch + self.drop):
            raise TypeError("its id, batch and dropped columns are not named by text")
