"""The files of single-cell analysis: h5ad, h5mu, and the output of 10x Genomics' Cell Ranger."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import mminfo, mmread

from .._data import modality_columns
from .._runtime import import_extra
from .delimited import check_packed, open_bytes
from .dialect import Dialect, Source, check_shape

_MATRIX_NAMES = "matrix.mtx", "matrix.mtx.gz"


def read_h5ad(path: Path, dialect: Dialect) -> list[Source]:
    """Read a view for each feature type of ``X`` or of a layer, and one for each ``--obsm``."""
    cells = _anndata().read_h5ad(path)
    _check_choices(dialect, [cells])
    return _sources(path, {path.stem: cells}, dialect)


def read_h5mu(path: Path, dialect: Dialect) -> list[Source]:
    """Read each modality as an h5ad file is read."""
    cells = import_extra("mudata", "mudata", "Reading an h5mu file").read_h5mu(path)
    for modality in cells.mod.values():
        shared = cells.obs.columns.difference(modality.obs.columns)
        modality.obs = modality.obs.join(cells.obs[shared])
    _check_choices(dialect, list(cells.mod.values()))
    return _sources(path, cells.mod, dialect)


def find_matrix_market(path: Path) -> Path | None:
    """Give the matrix of Cell Ranger's output, if ``path`` is it, its folder, or ``outs``."""
    if not path.is_dir():
        return path if path.name.endswith(_MATRIX_NAMES) else None
    for folder in path, path / "filtered_feature_bc_matrix":
        found = sorted(file for file in folder.glob("*") if file.name.endswith(_MATRIX_NAMES))
        if len(found) > 1:
            raise ValueError(f"it holds several matrices, such as {found[0].name}. Name each one")
        if found:
            return found[0]
    return None


def read_matrix_market(path: Path, dialect: Dialect) -> list[Source]:
    """Read Cell Ranger's matrix, with the barcodes and the features that lie beside it."""
    matrix = find_matrix_market(path)
    assert matrix is not None
    check_packed(matrix)
    with open_bytes(matrix) as file:
        n_features, _, n_values, *_ = mminfo(file)
    check_shape(n_values, 1)
    check_shape(1, n_features)
    barcodes, features = _beside(matrix, "barcodes"), _beside(matrix, "features", "genes")
    with open_bytes(matrix) as file:
        counts = sparse.csr_matrix(mmread(file, spmatrix=False).T)
    names = features[min(1, features.shape[1] - 1)]
    return _from_counts(path, counts, barcodes[0], names, features.get(2))


def read_cell_ranger_h5(path: Path, dialect: Dialect) -> list[Source]:
    """Read Cell Ranger's HDF5 matrix. Before version 3, its group was named after the genome."""
    with import_extra("h5py", "mudata", "Reading an h5 file").File(path) as file:
        group = next((g for g in file.values() if hasattr(g, "keys") and "barcodes" in g), None)
        if group is None:
            raise ValueError("it is no matrix of Cell Ranger's. Save it as h5ad, Parquet or CSV")
        check_shape(len(group["data"]), 1)
        parts = group["data"][:], group["indices"][:], group["indptr"][:]
        counts = sparse.csr_matrix(parts, shape=tuple(group["shape"][:][::-1]))
        names = group["features/name" if "features" in group else "gene_names"].asstr()[:]
        types = group["features/feature_type"].asstr()[:] if "features" in group else None
        return _from_counts(path, counts, group["barcodes"].asstr()[:], names, types)


def _anndata() -> Any:
    return import_extra("anndata", "mudata", "Reading single-cell files")


def _beside(matrix: Path, *kinds: str) -> pd.DataFrame:
    prefix = matrix.name.rpartition("matrix.mtx")[0]
    for name in (f"{prefix}{kind}.tsv{ending}" for kind in kinds for ending in (".gz", "")):
        if (matrix.parent / name).is_file():
            check_packed(matrix.parent / name)
            with open_bytes(matrix.parent / name) as file:
                return pd.read_csv(file, sep="\t", header=None, dtype=str, na_filter=False)
    raise ValueError(f"the matrix has no {prefix}{kinds[0]}.tsv beside it")


def _from_counts(path: Path, counts: Any, barcodes: Any, names: Any, types: Any) -> list[Source]:
    cells = _anndata().AnnData(counts.astype(np.float32))
    cells.obs_names = pd.Index(np.asarray(barcodes), dtype=object, name="barcode")
    cells.var_names = pd.Index(np.asarray(names), dtype=object)
    cells.var_names_make_unique()
    if types is not None:
        cells.var["feature_types"] = np.asarray(types)
    return _sources(path, {path.resolve().name.partition(".")[0]: cells}, Dialect())


def _check_choices(dialect: Dialect, assays: list[Any]) -> None:
    """Refuse a ``--layer`` or an ``--obsm`` that none of the assays has."""
    for flag, store, wanted in (
        ("--layer", "layers", [dialect.layer]),
        ("--obsm", "obsm", dialect.obsm),
    ):
        held = sorted({key for cells in assays for key in getattr(cells, store) if key})
        for name in filter(None, wanted):
            if name not in held:
                raise ValueError(f"{flag} names {name!r}, but its {store} are {held}")


def _sources(path: Path, assays: dict[str, Any], dialect: Dialect) -> list[Source]:
    """Make the views, and say what else the assays hold."""
    sources = []
    for name, cells in assays.items():
        sources += _feature_views(path, name, cells, dialect.layer)
        for key in filter(cells.obsm.__contains__, dialect.obsm):
            entry, var = cells.obsm[key], None
            if isinstance(entry, pd.DataFrame):
                entry, var = entry.to_numpy(), pd.DataFrame(index=entry.columns.map(str))
            view_name = key if len(assays) == 1 else f"{name}:{key}"
            sources.append(_source(path, view_name, entry, cells.obs, var))

    entries = {key for cells in assays.values() for key in cells.obsm}.difference(dialect.obsm)
    layers = {key for cells in assays.values() for key in cells.layers} - {None, dialect.layer}
    unused = [f"--obsm {key}" for key in sorted(entries)]
    unused += [f"--layer {key}" for key in sorted(layers)]
    if not sources:
        raise ValueError(f"it has no matrix X. Give one of {unused}")
    if not unused:
        return sources
    note = f"{path} holds more, which was not used. To use it, give {' or '.join(unused)}."
    # By convention, X_pca and its like are derived from X. Any other entry may be a modality.
    if any(not key.startswith("X_") for key in entries):
        warnings.warn(note, stacklevel=1)
        return sources
    return [replace(sources[0], notes=[note]), *sources[1:]]


def _feature_views(path: Path, name: str, cells: Any, layer: str | None) -> list[Source]:
    """Make a view of each feature type, from the ``layer`` if the cells have it."""
    x = cells.layers[layer] if layer is not None and layer in cells.layers else cells.X
    if x is None:
        return []
    by_type = [
        _source(path, feature_type, x[:, columns], cells.obs, cells.var.iloc[columns])
        for feature_type, columns in modality_columns(cells).items()
    ]
    return by_type or [_source(path, name, x, cells.obs, cells.var)]


def _source(path: Path, name: str, x: Any, obs: pd.DataFrame, var: pd.DataFrame | None) -> Source:
    return Source(path, name, _anndata().AnnData(x, obs.copy(), var), obs.index)
