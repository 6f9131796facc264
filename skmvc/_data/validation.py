"""Checking samples: that a fit can use them, and that new ones match those of the fit."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._runtime import Message, in_threads, warn
from .columns import STRING_TYPES
from .photos import PHOTO, is_picture, is_pil_image, with_channels_first
from .samples import Samples, absent_view, default_names
from .storage import View, empty_rows
from .tables import holds_photos, is_table, read_table_as_fitted, read_table_for_fit

_BOOLEAN_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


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


@dataclass(frozen=True)
class ColumnRoles:
    """How the command read the files of a fit. The model keeps it, to read new files alike."""

    id: str | None = None
    batch: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    day_first: dict[str, bool] = field(default_factory=dict)  # for each column of local dates
    layer: str | None = None
    obsm: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Refuse the fields of a damaged file."""
        is_valid = isinstance(self.batch, list) and isinstance(self.drop, list)
        is_valid &= isinstance(self.day_first, dict) and isinstance(self.id, str | None)
        if not is_valid or not all(isinstance(name, str) for name in self.batch + self.drop):
            raise TypeError("its id, batch and dropped columns are not named by text")


def read_values(samples: Samples, pretrained: Any = False) -> Samples:
    """Check the samples of a fit, give their tables types, and mark empty rows as missing."""
    views = []
    is_sample = np.ones(len(samples), dtype=bool)
    for view in samples.views:
        if view.present.any():
            view = _check_form(view)
        if view.present.any() and is_table(view):
            table = read_table_for_fit(view, samples, pretrained)
            is_sample &= table.present == view.present  # a row of totals is left out of every view
            view = table
        views.append(view)
    return mark_missing(samples.with_views(view.keep(is_sample) for view in views))


def mark_missing(samples: Samples) -> Samples:
    """Mark a view as missing where a sample has no value in it, and refuse infinity."""
    views = [_without_empty_rows(view, samples) for view in samples.views]
    if not len(samples):
        raise ValueError(f"Views {samples.names} have 0 samples. Pass at least one row.")
    return samples.with_views(views)


def check_trainable(samples: Samples, n_clusters: int) -> None:
    """Refuse samples that are too few, or whose views no sample links together."""
    if samples.blank.all():
        raise ValueError(
            f"No sample has a view: every row of {samples.names} is blank or masked. Check how the "
            "data was read, and that a mask is True where a sample has the view."
        )
    samples = samples.without_blanks()
    if len(samples) < n_clusters:
        raise ValueError(
            Message(
                f"The views {samples.names} have only {len(samples)} sample(s).",
                fix=f"n_samples={len(samples)} should be >= n_clusters={n_clusters}, so lower "
                "n_clusters, or transpose the views if they are features by samples.",
                command_fix=f"That is too few for --clusters {n_clusters}. If the samples are in "
                "columns, give --transpose.",
            )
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


def _check_form(view: View) -> View:
    """Refuse what is no table and no array of real numbers, and put images' channels first."""
    name, shape = view.name, view.sample_shape
    if not view.width:
        raise ValueError(
            Message(
                f"View {name!r} is empty: it has 0 feature(s).",
                fix="Leave it out, or if it came from a file, read that with the right sep=.",
                command_fix="Leave it out.",
            )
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
    for empty in in_threads(partial(_check_block, view, samples), view.block_positions()):
        present[empty] = False
    return view.keep(present)


def _check_block(view: View, samples: Samples, positions: np.ndarray) -> np.ndarray:
    """Refuse infinity in the samples at ``positions``, and return those that have no values."""
    numbers = block = view.take(positions).read()
    if view.types:
        is_string = np.isin(view.types, [*STRING_TYPES, PHOTO])
        numbers = np.where(is_string, np.nan, block).astype(np.float64)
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


def match_views(samples: Samples, names: list[str]) -> list[View]:
    """Put the views in the order of ``fit``: by name if they have names, and else by position."""
    if not samples.named and samples.names == default_names(len(samples.names)):
        if len(samples.names) != len(names):
            raise ValueError(
                f"Got {len(samples.names)} view(s), but fit saw {len(names)}: {names}. Pass None "
                "for a view that you lack. In cross-validation, wrap the list as Views([...]), or "
                "scikit-learn splits it by view."
            )
        return [replace(view, name=name) for view, name in zip(samples.views, names, strict=True)]
    unknown = [name for name in samples.names if name not in names]
    if unknown:
        raise ValueError(f"Views {unknown} were not seen in fit. Name them from {names}.")
    given = {view.name: view for view in samples.views}
    return [given.get(name, absent_view(name, len(samples))) for name in names]


def match_layouts(samples: Samples, layouts: list[Layout]) -> Samples:
    """Give new samples the views, columns and types that those of a fit had."""
    views = match_views(samples, [layout.name for layout in layouts])
    return samples.with_views(map(_match_layout, views, layouts))


def match_columns(view: View, columns: tuple[str, ...] | None) -> View:
    """Give a view the columns of ``fit``, where both have names. Absent ones are missing values."""
    view = _select_known_columns(view, columns)
    return view.widen(columns) if columns and view.columns not in (None, columns) else view


def has_most_columns(given: tuple[str, ...], columns: tuple[str, ...]) -> bool:
    """Tell whether ``given`` has over half of a fit's ``columns``. With fewer, it is other data."""
    return 2 * len(set(columns).difference(given)) < len(columns)


def are_positions(columns: tuple[str, ...]) -> bool:
    """Tell whether these are the names "0", "1" and so on, which pandas gives by default."""
    return set(columns) == set(map(str, range(len(columns))))


def _match_layout(view: View, layout: Layout) -> View:
    if not view.present.any():
        return view
    view = _check_form(_as_pixels(view) if len(layout.shape) > 1 else view)
    if layout.types == (PHOTO,) and is_picture(view.sample_shape):
        return view
    view = _select_known_columns(_without_id_columns(view, layout), layout.columns)
    if layout.columns and view.columns and view.columns != layout.columns:  # some are absent
        types = layout.types
        if types:
            type_of = dict(zip(layout.columns, types, strict=True))
            types = tuple(type_of[column] for column in view.columns)
        return _with_types(view, types).widen(layout.columns, layout.types)
    if (view.sample_shape or (1,)) != layout.shape:
        raise ValueError(
            Message(
                f"View {view.name!r} has samples of shape {view.sample_shape}, but in fit they had "
                f"shape {layout.shape}.",
                fix="Pass the same features, and the views in the same order. In cross-validation, "
                "wrap a list of views as Views([...]), or scikit-learn splits it by view.",
                command_fix="Give files with the same columns as before, in the same order.",
            )
        )
    return _with_types(view, layout.types)


def _with_types(view: View, types: tuple[str, ...] | None) -> View:
    return read_table_as_fitted(view, types) if types or is_table(view) else view


def _as_pixels(view: View) -> View:
    """Convert PIL images of one size to an array, for a model that was fitted to an array."""
    cells = np.asarray(view.read()).ravel() if holds_photos(view) else ()
    if not all(map(is_pil_image, cells)) or len({(c.size, c.mode) for c in cells}) != 1:
        return view
    return replace(view, data=np.stack(list(cells)), columns=None).spread_over(view.present)


def _without_id_columns(view: View, layout: Layout) -> View:
    """Drop the id columns of ``fit`` by position, if the view is laid out as it was then."""
    if not layout.dropped or view.sample_shape != (layout.shape[0] + len(layout.dropped),):
        return view
    rest = view.select(np.delete(np.arange(view.width), layout.dropped))
    is_unnamed = rest.columns is None or layout.columns is None
    return rest if is_unnamed or rest.columns == layout.columns else view


def _select_known_columns(view: View, columns: tuple[str, ...] | None) -> View:
    """Choose those of a fit's ``columns`` that the view has, in the order of the fit."""
    if view.columns is None or not columns or view.columns == columns:
        return view
    given, fitted = Counter(view.columns), Counter(columns)
    absent = list(fitted - given)
    is_renumbered = are_positions(view.columns) and given != fitted
    if is_renumbered or not has_most_columns(view.columns, columns):
        raise ValueError(
            Message(
                f"View {view.name!r} has other columns than in fit: it lacks {absent[:5]} and adds "
                f"{list(given - fitted)[:5]}. Only named columns may differ, and fewer than half "
                f"of those {len(columns)} may be absent.",
                fix="Pass the same columns, and the views in the same order or by name.",
                command_fix="Give files with the same columns as before, in the same order.",
            )
        )
    repeated = [column for column in fitted if max(given[column], fitted[column]) > 1]
    if repeated:
        raise ValueError(
            f"View {view.name!r} has other columns than in fit, and the names {repeated[:5]} are "
            "repeated, so they cannot be matched. Make the names unique, or pass the same columns "
            "in the same order."
        )
    if absent:
        warn(
            f"View {view.name!r} lacks {len(absent)} of the {len(columns)} columns seen in fit, "
            f"such as {absent[:5]}. They are read as missing values; if they were renamed, rename "
            "them back.",
            stacklevel=2,
        )
    position = {column: j for j, column in enumerate(view.columns)}
    return view.select(np.array([position[column] for column in columns if column in position]))


def with_known_spellings(view: View, levels: dict[int, list[str]]) -> View:
    """Replace each new category by the one known category that means the same, if there is one.

    ``levels`` has the categories of the fit, by the position of their column.
    """
    if not levels or not view.present.any():
        return view
    table = view.read()
    renames = {j: _known_spellings(set(table[:, j]), known) for j, known in levels.items()}
    if not any(renames.values()):
        return view
    table = table.copy()
    for j, renamed in renames.items():
        table[:, j] = [renamed.get(cell, cell) for cell in table[:, j]]
    return replace(view, data=table, subset=None).spread_over(view.present)


def _known_spellings(cells: set[Any], known: list[str]) -> dict[str, str]:
    unseen = cells.difference(known, [None])
    by_meaning = defaultdict(list)
    for level in known if unseen else ():
        by_meaning[_meaning(level)].append(level)
    matches = {cell: by_meaning[_meaning(cell)] for cell in unseen}
    return {cell: levels[0] for cell, levels in matches.items() if len(levels) == 1}


def _meaning(level: str) -> str:
    """Normalise a category's letter case, spacing and leading zeros, and read "yes" as "1"."""
    text = " ".join(level.casefold().split())
    if text.isdigit():
        return text.lstrip("0") or "0"
    return _BOOLEAN_WORDS.get(text, text)
