"""Choosing each view's kind, and warning of the values that do not suit it."""

import numpy as np
from scipy import sparse

from ..._data import Magnitudes, Samples, View, named_batches, read_numbers
from ..._runtime import Message
from .._batches.levels import MIN_BATCH_ROWS, level_name, split_levels
from .base import Kind, form_of
from .counts import Counts
from .documents import Documents
from .image import Image
from .plain import Embedding, NonNegative, Plain, Series
from .recognition import recognize_kind
from .table import Table
from .text import Peaks, Text
from .unscaled import UnitRange, Unscaled

_ALL_KINDS: list[type[Kind]] = [
    Counts,
    Peaks,
    Text,
    Documents,
    Image,
    Series,
    Table,
    Embedding,
    NonNegative,
    Plain,
    UnitRange,
    Unscaled,
]
KINDS = {kind.name: kind for kind in _ALL_KINDS}

_FORM_DESCRIPTIONS = {
    "numbers": "it holds rows of numbers",
    "images": "it holds images",
    "encodings": "pretrained= has encoded it",
    "mixed": "it has columns that are not numbers",
    "texts": "it holds free text",
}
# A row of zeros is suspect in a view whose other rows have several values, and few zeros.
_SUSPECT_WIDTH, _SUSPECT_FILL, _ROWS_FOR_ZEROS = 5, 0.8, 2000

_OTHER_UNIT = 10  # a ratio of sizes from which a change of units is likelier than an effect
_MAX_BATCHES = 200  # the largest are looked at, by ``MIN_BATCH_ROWS`` rows each
_SHOWN = 5


def choose_kinds(samples: Samples, scales: list[str | None]) -> tuple[list[type[Kind]], list[str]]:
    """Give each view's kind, as named or recognised, and warnings of close calls."""
    kinds = []
    warnings: list[str] = []
    for view, scale in zip(samples.views, scales, strict=True):
        if scale != "auto":
            kinds.append(_checked(KINDS[scale], view))
            continue
        kind, rival, reason = recognize_kind(view)
        kinds.append(kind)
        if rival is not None:
            warnings.append(
                Message(
                    f"View {view.name!r} was taken for {kind.name!r}, but {reason}.",
                    f"If it is {rival.name!r}, give it that in scale=; naming either kind settles "
                    "it.",
                    f"If it is {rival.name!r}, give --kind {rival.name}.",
                )
            )
        n_zero = 0 if kind is Counts else _suspect_zero_rows(view)
        if n_zero:
            warnings.append(
                Message(
                    f"View {view.name!r} has rows of all zeros ({n_zero} or more) among full ones.",
                    "If those samples lack the view, make the rows NaN or pass a mask.",
                    "If those samples lack the view, leave their cells empty.",
                )
            )
    return kinds, warnings


def without_empty_counts(samples: Samples, kinds: list[type[Kind]]) -> tuple[Samples, list[str]]:
    """Mark rows of zero counts as missing: nothing was measured, and they have no proportions.

    A sample that would be left with no view keeps them.
    """
    mask = samples.mask
    measured = mask.copy()
    for v, (view, kind) in enumerate(zip(samples.views, kinds, strict=True)):
        for rows, block in view.blocks() if kind is Counts else ():
            measured[rows, v] = (block > 0).sum(axis=1) > 0
    measured |= mask & ~measured.any(axis=1, keepdims=True)
    warnings = [
        f"View {name!r} has {count} row(s) of all zero counts, which were read as a missing view."
        for name, count in zip(samples.names, np.sum(mask > measured, axis=0), strict=True)
        if count
    ]
    return samples.with_views(map(View.keep, samples.views, measured.T)), warnings


def _checked(kind: type[Kind], view: View) -> type[Kind]:
    """Return the kind that the user named, unless it cannot scale what the view holds."""
    form = form_of(view)
    if form not in kind.forms:
        suited = [other.name for other in _ALL_KINDS if form in other.forms]
        raise ValueError(
            f"View {view.name!r} cannot have scale={kind.name!r}: {_FORM_DESCRIPTIONS[form]}. "
            f"Give it 'auto', or one of {suited}."
        )
    return kind


def _suspect_zero_rows(view: View) -> int:
    """Count the rows of all zeros, in a view whose other rows have almost none."""
    if view.types or view.source is not None or view.width < _SUSPECT_WIDTH:
        return 0
    counts = np.concatenate(
        [
            _nonzeros(b)
            for _, b in view.take(np.flatnonzero(view.present)[:_ROWS_FOR_ZEROS]).blocks()
        ]
    )
    is_full = counts.any() and np.quantile(counts[counts > 0], 0.05) >= _SUSPECT_FILL * view.width
    return int(np.sum(counts == 0)) if is_full else 0


def _nonzeros(block: np.ndarray) -> np.ndarray:
    filled = block != 0
    return (filled if sparse.issparse(block) else filled.reshape(len(block), -1)).sum(axis=1)


def reconcile_units(
    samples: Samples, kinds: list[type[Kind]], scales: list[str | None]
) -> tuple[list[type[Kind]], list[str]]:
    """Give the views' kinds again, and warnings of batches that seem to be in other units.

    A view that has raw counts in some batches and counts per million in others becomes ``Counts``.
    """
    kinds, found = list(kinds), []
    batches = {} if samples.batch is None else named_batches(samples.batch)
    columns = [
        {level_name(column, name): rows for name, rows in split_levels(labels)}
        for column, labels in batches.items()
    ]
    for v, (view, scale) in enumerate(zip(samples.views, scales, strict=True)):
        for levels in columns:
            kind, warnings = _compare_batches(view, kinds[v], levels)
            kinds[v] = kind if scale == "auto" else kinds[v]
            found += warnings
    return kinds, found


def _compare_batches(
    view: View, kind: type[Kind], levels: dict[str, np.ndarray]
) -> tuple[type[Kind], list[str]]:
    present = view.present
    batches = {name: rows[present[rows]] for name, rows in levels.items()}
    largest = sorted(batches, key=lambda name: -len(batches[name]))[:_MAX_BATCHES]
    names = np.array([name for name in largest if len(batches[name]) >= MIN_BATCH_ROWS])
    if len(names) < 2:
        return kind, []
    rng = np.random.default_rng(0)
    chosen = (np.sort(rng.choice(batches[name], MIN_BATCH_ROWS, replace=False)) for name in names)
    parts = [Magnitudes.of(read_numbers(view.take(rows), by_column=False)) for rows in chosen]
    is_whole = np.array([not part.n_fractions.any() for part in parts])
    sizes = np.array([np.median(part.sizes) for part in parts])

    if is_whole.any() and not is_whole.all():
        whole = view.take(np.sort(np.concatenate([batches[name] for name in names[is_whole]])))
        if recognize_kind(whole).kind is Counts:
            is_signed = any(part.n_negative.any() for part in parts)
            return kind if is_signed else Counts, [
                f"View {view.name!r} has raw counts in batch(es) {_few(names[is_whole])}, but "
                f"fractions in {_few(names[~is_whole])}. Counts per million can be read as counts, "
                "but logarithms and scaled values cannot. If it has those, pass raw counts for all."
            ]
    if kind is Counts or not 0 < _OTHER_UNIT * sizes.min() < sizes.max():
        return kind, []
    # Batches may hold clusters of different size, but then some lie between the two extremes.
    is_large = sizes > np.sqrt(sizes.min() * sizes.max())
    if sizes[is_large].min() < _OTHER_UNIT * sizes[~is_large].max():
        return kind, []
    return kind, [
        f"View {view.name!r} has values about {np.median(sizes[is_large]):.3g} in batch(es) "
        f"{_few(names[is_large])}, but {np.median(sizes[~is_large]):.3g} in "
        f"{_few(names[~is_large])}. Batch correction does not convert units: check that they match."
    ]


def _few(names: np.ndarray) -> list[str]:
    return names[:_SHOWN].tolist()


def code_warnings(view: View, kind: Kind) -> list[str]:
    """Say which values of a view were read as codes for missing values, and which might be."""

    def listed(codes: dict[int, list[float]]) -> str:
        named = {
            view.columns[j] if view.columns else j: [round(code) for code in values]
            for j, values in list(codes.items())[:_SHOWN]
        }
        return f"{len(codes)} column(s): {named}"

    warnings: list[str] = []
    if kind.missing_codes:
        warnings.append(
            f"In view {view.name!r}, a code far from all other values was read as a missing value, "
            f"in {listed(kind.missing_codes)}. Replace it with NaN, or with its real value."
        )
    if kind.possible_codes:
        warnings.append(
            Message(
                f"In view {view.name!r}, a value far from all others was taken as it is, though it "
                f"may be a code for a missing value, in {listed(kind.possible_codes)}.",
                "If it is a code, replace it with NaN.",
                "If it is a code, name it with --missing.",
            )
        )
    return warnings
