"""Working out which variables of a MATLAB file are views, labels and mask, and which way up."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._data import Views, default_names
from .._runtime import Message
from ._mat_variables import read_variables

_LABEL_NAMES = re.compile(r"y|y?_?true|gt|gnd|(ground_?)?truth|(true_?|class_?)?labels?|class(id)?")
_MASK_NAMES = re.compile(r"ind|index|indicator|mask|presen(t|ce)|observed")


def load_mat(
    path: str | os.PathLike[str],
    *,
    views: str | Sequence[str] | None = None,
    labels: str | bool = True,
    mask: str | bool = True,
    sample_axis: int | Sequence[int] | None = None,
) -> tuple[Views, np.ndarray | None]:
    """Read multi-view data from a MATLAB file.

    The views may be a cell array or separate variables, dense or sparse, with samples in rows or
    in columns. Where a file can be read in more than one way, the error lists its variables and
    names the argument that settles it. Version 7.3 files need h5py.

    Parameters
    ----------
    path : str or path
        The file.
    views : str or list of str, optional
        The variable, or variables, that hold the views.
    labels : str or bool, default=True
        The variable that holds the labels. True looks for it, and False reads none.
    mask : str or bool, default=True
        The variable that is 1 where a sample has a view. True looks for it, and False reads none.
    sample_axis : int or list of int, optional
        The axis along which samples lie, for all views or for each: 0 for rows, 1 for columns.

    Returns
    -------
    views : Views
        Samples first. Separate variables give their names to the views.
    labels : ndarray of shape (n_samples,) or None
        Classes numbered from 0, in the order of their values in the file.
    """
    variables = read_variables(Path(path))
    try:
        for name in [labels, mask, *([views] if isinstance(views, str) else views or [])]:
            if isinstance(name, str) and name not in variables:
                raise ValueError(f"There is no variable {name!r}.")
        label_name = _find_labels(variables, views) if labels is True else labels or None
        classes = _classes(label_name, variables[label_name]) if label_name else None
        mask_name = _find_mask(variables, label_name) if mask is True else mask or None
        rest = {k: v for k, v in variables.items() if k not in (label_name, mask_name)}
        matrices = _find_views(rest) if views is None else _named_views(variables, views)
        matrices = _orient(matrices, classes, sample_axis)
        present = _orient_mask(variables[mask_name], matrices) if mask_name else None
        return Views(matrices, mask=present), classes
    except ValueError as error:
        found = ", ".join(f"{name} {_describe(value)}" for name, value in variables.items())
        message = error.args[0] if isinstance(error.args[0], Message) else Message(str(error))
        contents = f"{path} holds: {found}."
        raise ValueError(
            Message(
                message.problem,
                fix=f"{message.fix} {contents}".lstrip(),
                command_fix="Save the views alone in a file, or read it in Python with load_mat. "
                + contents,
            )
        ) from None


def _error(problem: str, fix: str) -> ValueError:
    return ValueError(Message(problem, fix))


def _is_numeric(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "biuf" and min(value.shape) > 0


def _is_matrix(value: Any) -> bool:
    return _is_numeric(value) and sum(side > 1 for side in value.shape) > 1


def _is_cell_of_views(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_numeric, value)) and any(map(_is_matrix, value))


def _dense(value: Any) -> np.ndarray:
    return value.toarray() if sparse.issparse(value) else value


def _describe(value: Any) -> str:
    if isinstance(value, list):
        return f"{{{', '.join(map(_describe, value[:8]))}{', ...' * (len(value) > 8)}}}"
    return "x".join(map(str, value.shape)) if hasattr(value, "shape") else "(not numeric)"


def _named(pattern: re.Pattern[str], variables: dict[str, Any]) -> list[str]:
    return [name for name in variables if pattern.fullmatch(name.rpartition(".")[2].lower())]


def _as_classes(value: Any) -> np.ndarray | None:
    """Read labels from integers, one-hot rows, text, or a cell with a copy for each view."""
    if isinstance(value, list) and value:
        if all(isinstance(cell, str) for cell in value):
            return np.unique(value, return_inverse=True)[1]
        copies: list[Any] = list(map(_as_classes, value))
        return copies[0] if all(np.array_equal(copy, copies[0]) for copy in copies) else None
    if not _is_numeric(value) or value.ndim > 2 or max(value.shape) == 1:
        return None
    if _is_matrix(value):
        value = value if value.shape[0] >= value.shape[1] else value.T
        one_hot = value.min() == 0 and np.all(value.sum(axis=1) == 1) and value.max() == 1
        return _as_classes(_dense(value).argmax(axis=1)[:, None]) if one_hot else None
    vector = _dense(value).ravel()
    return np.unique(vector, return_inverse=True)[1] if np.all(vector % 1 == 0) else None


def _classes(name: str, value: Any) -> np.ndarray:
    classes = _as_classes(value)
    if classes is None:
        raise _error(
            f"{name!r} does not hold one class for each sample.",
            "Name the labels with labels=, or pass labels=False.",
        )
    return classes


def _find_labels(variables: dict[str, Any], views: str | Sequence[str] | None) -> str | None:
    chosen = [views] if isinstance(views, str) else views or []
    variables = {name: value for name, value in variables.items() if name not in chosen}
    cells = [cell for v in variables.values() if isinstance(v, list) for cell in v]
    everything = [*variables.values(), *cells]
    sides = {side for value in everything if _is_matrix(value) for side in value.shape}
    classes = {name: _as_classes(value) for name, value in variables.items()}
    usable = {name: c for name, c in classes.items() if c is not None}
    named = _named(_LABEL_NAMES, variables)
    fitting = {name: c for name, c in usable.items() if chosen or len(c) in sides}
    found = (
        [name for name in named if name in fitting]
        or named
        or [
            name
            for name, c in fitting.items()
            if _is_numeric(variables[name])
            and not _is_matrix(variables[name])
            and c.max() < len(c) / 2
        ]
    )
    if any(
        not np.array_equal(usable.get(name, []), usable.get(found[0], [0])) for name in found[1:]
    ):
        raise _error(f"Any of {found} may be the labels.", "Choose with labels=.")
    return found[0] if found else None


def _find_mask(variables: dict[str, Any], label_name: str | None) -> str | None:
    found = [
        name
        for name in _named(_MASK_NAMES, variables)
        if name != label_name and _is_matrix(variables[name])
    ]
    if len(found) > 1:
        raise _error(f"Any of {found} may be the mask.", "Choose with mask=.")
    return found[0] if found else None


def _find_views(variables: dict[str, Any]) -> dict[str, Any]:
    cells = [name for name, value in variables.items() if _is_cell_of_views(value)]
    matrices = [name for name, value in variables.items() if _is_matrix(value)]
    if len(cells) == 1:
        sides = set.intersection(*(set(cell.shape) for cell in variables[cells[0]]))
        matrices = [name for name in matrices if sides & set(variables[name].shape)]
    if len(cells) + bool(matrices) != 1:
        problem = f"Any of {cells + matrices} may be" if cells else "No variable looks like"
        raise _error(f"{problem} the views.", "Choose with views=.")
    if cells:
        return _named_views(variables, cells[0])
    return _named_views(variables, sorted(matrices, key=_natural_order))


def _natural_order(name: str) -> list[Any]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _named_views(variables: dict[str, Any], names: str | Sequence[str]) -> dict[str, Any]:
    if isinstance(names, str) and _is_cell_of_views(variables[names]):
        return dict(zip(default_names(len(variables[names])), variables[names], strict=True))
    matrices = {name: variables[name] for name in ([names] if isinstance(names, str) else names)}
    if not all(map(_is_numeric, matrices.values())):
        raise ValueError("views= must name one cell array of matrices, or list matrices.")
    return matrices


def _orient(
    matrices: dict[str, Any], classes: np.ndarray | None, sample_axis: int | Sequence[int] | None
) -> dict[str, Any]:
    if sample_axis is None:
        axes = _sample_axes(matrices, classes)
    else:
        axes = np.broadcast_to(sample_axis, len(matrices)).tolist()
    oriented = {
        name: (m.T if axis else m) if m.ndim == 2 else np.moveaxis(m, axis, 0)
        for (name, m), axis in zip(matrices.items(), axes, strict=True)
    }
    if classes is not None and any(m.shape[0] != len(classes) for m in oriented.values()):
        raise ValueError(
            f"With this sample_axis, the views do not match the {len(classes)} labels."
        )
    return oriented


def _sample_axes(matrices: dict[str, Any], classes: np.ndarray | None) -> list[int]:
    counts = set.intersection(*(set(m.shape) for m in matrices.values()))
    counts &= counts if classes is None else {len(classes)}
    if not counts:
        raise _error(
            f"The views {list(matrices)}{'' if classes is None else ' and the labels'} have no "
            "number of samples in common.",
            "Choose with views= and labels=.",
        )
    if len(counts) > 1:
        raise _error(f"There may be {sorted(counts)} samples.", "Say which with sample_axis=.")
    options = [[i for i, side in enumerate(m.shape) if side in counts] for m in matrices.values()]
    clear = [axes[0] for axes in options if len(axes) == 1]
    for (name, m), axes in zip(matrices.items(), options, strict=True):
        if len(axes) == 1 or (m.ndim == 2 and not (m != m.T).sum()):
            continue
        # A square view lies as the others do, if they all lie one way.
        if len(set(clear)) != 1 or clear[0] not in axes:
            raise _error(
                f"View {name!r} is square, so its samples may be rows or columns.",
                f"Say which with sample_axis=: one axis, or one for each of {list(matrices)}.",
            )
        axes[0] = clear[0]
    return [axes[0] for axes in options]


def _orient_mask(value: Any, matrices: dict[str, Any]) -> np.ndarray:
    present = _dense(value) if _is_numeric(value) else np.empty((0, 0))
    shape = next(iter(matrices.values())).shape[0], len(matrices)
    present = present if present.shape == shape else present.T
    if present.shape != shape or not np.isin(present, [0, 1]).all() or not present.any(1).all():
        raise _error(
            f"The mask must be {shape[0]}x{shape[1]}, with 1 where a sample has a view and at "
            "least one for every sample.",
            "Name another with mask=, or pass mask=False.",
        )
    return present
