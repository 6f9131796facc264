"""Noticing new samples that have other units, normalisation, codes or categories than the fit.

Valid new data may be one row or one cluster, so columns' means and categories' frequencies are not
compared. The checks look for values far outside the fitted range, codes for missing values, unseen
categories, and a change of sign, of size, or between whole numbers and fractions.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc

from ..._data import (
    PHOTO,
    Layout,
    Magnitudes,
    Samples,
    View,
    affordable_rows,
    number_columns,
    read_numbers,
    sample_rows,
    with_known_spellings,
)
from ..._runtime import warn
from ...exceptions import InputShiftWarning
from ...preprocessing._kinds.counts import Counts
from ...preprocessing._kinds.documents import MIN_SHARED_ROWS
from ...preprocessing._kinds.missing_codes import ALL_NINES
from ...preprocessing._matrices import rounded_outward
from ...preprocessing._view_transform import Preprocessor

_FITTED_ROWS, _NEW_ROWS = (200, 2000), (50, 200)  # the fewest and the most that are looked at
_MAX_COLUMNS = 500  # a wider view is one assay in one unit, and is judged as a whole
_MAX_LEVELS = 1000

# Values are many if they are this share of the new ones, and at least this number.
_MANY, _SEVERAL = 0.25, 3
# A value is far out if its distance from the middle of the fitted range, or its size, is this many
# times the most that the fit saw; or if its size is that many times less than the least.
_FAR = 2
_VERY_FAR = 30  # the same, where there are too few rows for several to agree
_SMALLEST = 0.02  # the quantile of the sizes that counts as the least
_ENOUGH_CELLS = 30  # to tell whole numbers from fractions
_UNLIKELY = 1e-4
_SHOWN = 5


@dataclass(frozen=True, eq=False)
class InputSummary:
    """What a view's raw values were like in ``fit``. Older models have none."""

    # Shape (3, n_columns): the minimum, the maximum, and a low quantile of the non-zero absolute
    # values. A wide view has one column for all its values, and 0 in place of the quantile.
    ranges: np.ndarray
    row_sizes: np.ndarray  # the least and the most
    fractions: float  # the share of the values, other than zeros, that are not whole
    levels: list[list[str]]  # of each column of categories, but for the rare ones
    novelty: np.ndarray  # for each of those, the chance of an unseen level (Good 1953)

    @classmethod
    def fit(cls, view: View, labels: np.ndarray, rng: np.random.Generator) -> Self:
        """Summarise a sample of the rows, in which every cluster of ``labels`` is represented."""
        view, labels = view.take(view.present), labels[view.present]
        size = affordable_rows(view, *_FITTED_ROWS)
        x = _numbers(view.take(sample_rows(view.present[:, None], size, rng, labels)))
        rows = Magnitudes.of(x)
        sizes = rows.sizes[rows.sizes > 0] if rows.sizes.any() else np.zeros(1)
        fractions = float(rows.n_fractions.sum() / max(rows.n_values.sum(), 1))
        counts = [Counter(cells) for cells in _categories(view).values()]
        common = [
            {level: n for level, n in own.most_common(_MAX_LEVELS) if n >= MIN_SHARED_ROWS}
            for own in counts
        ]
        n_common = np.array([sum(own.values()) for own in common])
        novelty = 1 - n_common / np.array([own.total() + 1 for own in counts])
        row_sizes = rounded_outward(*np.quantile(sizes, [[0], [1]])).ravel()
        levels = list(map(list, common))
        return cls(_ranges(x, _is_narrow(view)), row_sizes, fractions, levels, novelty)

    def known_levels(self, view: View) -> dict[int, list[str]]:
        columns = [j for j, name in enumerate(view.types or ()) if name == "category"]
        return dict(zip(columns, self.levels, strict=True)) if columns else {}

    def shifts(self, view: View, has_depth: bool, may_move: bool) -> list[str]:
        """Write a sentence on each way in which the view is unlike the fit's.

        The size of a row means nothing if it ``has_depth``, as counts do. Columns ``may_move`` if
        the samples include a new batch, which is expected to be shifted.
        """
        rows = np.flatnonzero(view.present)
        if not len(rows):
            return []
        size = affordable_rows(view, *_NEW_ROWS)
        rows = np.sort(np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False))
        view = view.take(rows)
        x, found = _numbers(view), list(self._unseen_levels(view))
        if not x.size:
            return found
        names = [_name(view, j) for j in number_columns(view)] if _is_narrow(view) else None
        is_code = self._missing_codes(x, has_depth)
        if is_code.any():
            where = _listed([names[j] for j in np.flatnonzero(is_code.any(0))]) if names else "it"
            found.append(
                f"{where} held no value near {x[is_code][0]:.0f} in fit. If that is a code for a "
                "missing value, replace it with NaN"
            )
            x = np.where(is_code, np.nan, x)
        by_column = self._far_columns(x, names) if names and not (has_depth or may_move) else None
        numbers = [self._other_form(x, has_depth), by_column]
        return found + [sentence for sentence in numbers if sentence]

    def _missing_codes(self, x: np.ndarray, has_depth: bool) -> np.ndarray:
        """Mark values of all nines that lie further from the fitted range than it is wide.

        Counts of greater depth reach any size, so only a negative count is suspect.
        """
        low, high, _ = self.ranges
        is_code = x < low - (high - low)
        if not has_depth:
            is_code |= x > high + (high - low)
        is_code[is_code] = np.isin(x[is_code], ALL_NINES)
        return is_code

    def _far_columns(self, x: np.ndarray, names: list[str]) -> str | None:
        """Describe the columns in which many values are far outside the fitted range, if any."""
        low, high, least = self.ranges
        is_few = len(x) < _SEVERAL
        factor = _VERY_FAR if is_few else _FAR
        is_far = np.abs(x - (low + high) / 2) > factor * (high - low) / 2
        is_far |= (x < 0) & (low >= 0) & (not is_few)
        # One cluster may lie near zero, but a smaller unit takes nearly all values there.
        is_small = (x != 0) & (np.abs(x) * factor < least) & ((low > 0) | (not is_few))
        is_far |= is_small & (is_small.sum(axis=0) > (1 - _MANY) * np.sum(np.abs(x) > 0, axis=0))
        n_known = np.sum(~np.isnan(x), axis=0)
        columns = np.flatnonzero(_are_many(is_far.sum(axis=0), n_known, len(x)) & (low < high))
        if not len(columns):
            return None
        j = columns[0]
        return (
            f"{_listed([names[j] for j in columns])} changed in range or size: {names[j]} ran "
            f"from {low[j]:.3g} to {high[j]:.3g}, and now has {x[is_far[:, j], j][0]:.3g}. Check "
            "the units, the scaling and the order of the columns"
        )

    def _other_form(self, x: np.ndarray, has_depth: bool) -> str | None:
        """Describe how the rows as a whole were normalised differently, if they were."""
        rows = Magnitudes.of(x)
        sizes, (least, most) = rows.sizes[rows.sizes > 0], self.row_sizes
        factor = _VERY_FAR if len(sizes) < _SEVERAL else _FAR
        is_far = (sizes > most * factor) | (sizes * factor < least)
        is_enough = rows.n_values.sum() >= _ENOUGH_CELLS

        def many(flags: np.ndarray) -> bool:
            return bool(_are_many(flags.sum(), len(sizes), len(sizes)))

        if is_enough and self.fractions > 1 - _MANY and not rows.n_fractions.any():
            change = "are all whole numbers, like raw counts, but had fractions"
        elif is_enough and not self.fractions and many(2 * rows.n_fractions > rows.n_values):
            change = "have fractions, as if normalised, but were whole numbers"
        elif is_enough and np.min(self.ranges[0]) >= 0 and many(rows.n_negative > 0):
            change = "are often negative, as if centred, but never were"
        elif not has_depth and most and many(is_far):
            change = (
                f"are of size {np.median(sizes[is_far]):.3g} in many rows, but were from "
                f"{least:.3g} to {most:.3g}"
            )
        else:
            return None
        return f"its values {change} in fit. Give them the same units and normalisation"

    def _unseen_levels(self, view: View) -> Iterator[str]:
        unseen = {}
        columns = zip(_categories(view).items(), self.levels, self.novelty, strict=True)
        for (j, cells), levels, chance in columns:
            known = set(levels)
            new = [cell for cell in cells if cell not in known]
            is_many = len(new) > (chance + _MANY) * len(cells)
            if is_many and bdtrc(len(new) - 1, len(cells), chance) < _UNLIKELY:
                unseen[_name(view, j)] = f"{new[0]!r} where the fit had {levels[:_SHOWN]}"
        if unseen:
            yield (
                f"{_listed(list(unseen))} had other levels in fit, and unseen ones count for "
                f"nothing: there is {next(iter(unseen.values()))}. Spell or code the categories "
                "alike"
            )


def _is_narrow(view: View) -> bool:
    return bool(view.types) or (len(view.sample_shape) == 1 and view.width <= _MAX_COLUMNS)


def _numbers(view: View) -> np.ndarray:
    return read_numbers(view, by_column=_is_narrow(view))


def _categories(view: View) -> dict[int, list[str]]:
    """List the cells of each column of categories, without the missing ones."""
    columns = [j for j, name in enumerate(view.types or ()) if name == "category"]
    table = view.read() if columns else np.empty((0, 0))
    return {j: [cell for cell in table[:, j] if cell is not None] for j in columns}


def _ranges(x: np.ndarray, by_column: bool) -> np.ndarray:
    """Give the ``ranges`` of a summary, rounded so that they are no sample's own values.

    A column that has no values gets NaN, so that no comparison with it holds.
    """
    axis = 0 if by_column else None
    low, high = (np.atleast_1d(extreme.reduce(x, axis)) for extreme in (np.fmin, np.fmax))
    least = np.zeros(1)
    if by_column:
        sizes = np.sort(np.abs(np.where(x == 0, np.nan, x)), axis=0)
        ranks = (_SMALLEST * np.sum(~np.isnan(sizes), axis=0)).astype(int)
        least = sizes[ranks, np.arange(x.shape[1])]
        least = rounded_outward(least, 2 * least)[0]
    return np.vstack([rounded_outward(low, high), least])


def _are_many(count: np.ndarray, total: np.ndarray | int, n_rows: int) -> np.ndarray:
    return (count > _MANY * total) & (count >= min(_SEVERAL, n_rows))


def _name(view: View, j: int) -> str:
    return repr(view.columns[j]) if view.columns else str(j)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return f"column(s) {', '.join(names[:_SHOWN])}{more}"


def summarize_input(
    samples: Samples, labels: np.ndarray, used: np.ndarray
) -> tuple[InputSummary | None, ...]:
    """Summarise each view that is ``used``, as it was given. Photos get no summary."""
    rng = np.random.default_rng(0)
    return tuple(
        InputSummary.fit(view.as_given, labels, rng)
        if wanted and Layout.of(view).types != (PHOTO,)
        else None
        for view, wanted in zip(samples.views, used, strict=True)
    )


def checked_input(
    samples: Samples, summaries: tuple[InputSummary | None, ...], preprocessors: list[Preprocessor]
) -> Samples:
    """Respell categories as in the fit, and give one warning for all other differences."""
    views, sentences = list(samples.views), []
    for v, (summary, preprocessor) in enumerate(zip(summaries, preprocessors, strict=False)):
        if summary is None:
            continue
        view = views[v] = with_known_spellings(views[v], summary.known_levels(views[v]))
        correction, batch = preprocessor.correction, samples.batch
        has_new = correction is not None and batch is not None and bool(correction.unknown(batch))
        shifts = summary.shifts(view, isinstance(preprocessor.projector.kind, Counts), has_new)
        sentences += [f"In view {view.name!r}, {shift}." for shift in shifts]
    if sentences:
        opening = "These samples are unlike those of the fit, so check their results."
        warn(" ".join([opening, *sentences]), InputShiftWarning, stacklevel=5)
    return samples.with_views(views)
