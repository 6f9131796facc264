"""The variables of a MATLAB file of any version, as matrices, text and lists of those."""

import struct
import warnings
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import io, sparse

_LFS_POINTER = b"version https://git-lfs"
_HEADER_BYTES = 128  # of a version 5 file; the last two give the byte order
_TAG_BYTES = 8  # before each variable: its type and its size
_VARIABLE_TYPES = (14, 15)  # plain and compressed
_CODE = io.matlab.MatlabFunction, io.matlab.MatlabObject, io.matlab.MatlabOpaque  # never data
_DAMAGE = (io.matlab.MatReadError, ValueError, TypeError, OSError, IndexError, zlib.error)


def read_variables(path: Path) -> dict[str, Any]:
    """Cell arrays become lists, and a struct's fields become variables named ``struct.field``."""
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise ValueError(
                f"{path} is a Git LFS pointer, not the data. Run `git lfs pull` in its "
                "repository, or download the file itself."
            )
        try:
            major = io.matlab.matfile_version(file)[0]
            if major == 2:
                variables = _read_hdf5(path)
            else:
                loaded = io.loadmat(
                    _without_stray_bytes(file, path) if major else file, spmatrix=False
                ).items()
                variables = {k: _from_scipy(v) for k, v in loaded if not k.startswith("__")}
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a whole MATLAB file: {error}") from error
    return _flatten(variables)


def _without_stray_bytes(file: BinaryIO, path: Path) -> BinaryIO:
    """Cut a version 5 file after its last variable. SciPy fails on anything after it."""
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    end = _HEADER_BYTES
    while len(tag := file.read(_TAG_BYTES)) == _TAG_BYTES:
        data_type, size = struct.unpack(f"{order}II", tag)
        if data_type not in _VARIABLE_TYPES:
            break
        end = file.seek(end + _TAG_BYTES + size)
    file.seek(0)
    if not tag or end == _HEADER_BYTES:
        return file
    warnings.warn(
        f"{path} has {path.stat().st_size - end} byte(s) after its last whole variable, which are "
        "ignored. If a variable is missing, the file is damaged: copy it again.",
        UserWarning,
        stacklevel=4,
    )
    return BytesIO(file.read(end))


def _flatten(variables: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{field}": entry for field, entry in _flatten(value).items()}
        else:
            flat[name] = value
    return flat


def _from_scipy(value: Any) -> Any:
    if sparse.issparse(value):
        return value
    if not isinstance(value, np.ndarray) or isinstance(value, _CODE):
        return None
    if value.dtype.names:
        if value.size != 1:
            return None
        return {field: _from_scipy(value.flat[0][field]) for field in value.dtype.names}
    if value.dtype == object:
        return [_from_scipy(cell) for cell in value.ravel(order="F")]
    return _text(value.tolist()) if value.dtype.kind == "U" else value


def _text(rows: list[str]) -> str | list[str]:
    return rows[0] if len(rows) == 1 else [row.rstrip() for row in rows]


def _read_hdf5(path: Path) -> dict[str, Any]:
    try:
        import h5py
    except ImportError as error:
        raise ImportError(f"{path} is a version 7.3 file, which needs: pip install h5py") from error

    def read(node: Any) -> Any:
        if "MATLAB_sparse" in node.attrs:
            starts = node["jc"][()].astype(np.int64)
            values, rows = (node[key][()] if key in node else np.empty(0) for key in ("data", "ir"))
            shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
            return sparse.csc_array((values, rows.astype(np.int64), starts), shape=shape)
        if isinstance(node, h5py.Group):
            return {name: read(child) for name, child in node.items() if not name.startswith("#")}
        if node.attrs.get("MATLAB_empty"):
            return None
        if h5py.check_ref_dtype(node.dtype):
            return [read(node.file[reference]) for reference in node[()].ravel()]
        values = node[()].T  # MATLAB stores columns first
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return _text([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
        return values

    with h5py.File(path, "r") as file:
        return read(file)
