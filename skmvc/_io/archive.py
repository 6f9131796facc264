"""A tree of plain values and arrays in one zip file, read without running any code."""

import io
import json
import math
import os
import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .files import write_files

_HEADER = "model.json"


def write_archive(target: Path | BinaryIO, tree: Any) -> None:
    arrays: list[np.ndarray] = []

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"{value!r} cannot be saved without pickle.")
        arrays.append(np.asarray(value, value.dtype.newbyteorder("<")))
        return {"array": len(arrays) - 1, "dtype": arrays[-1].dtype.str, "shape": value.shape}

    header = json.dumps(tree, default=refer)
    # In memory, since zipfile seeks back in what it wrote, which a pipe or a gzip file cannot do.
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_HEADER, header)
        for i, array in enumerate(arrays):
            archive.writestr(f"arrays/{i}", array.tobytes())
    if isinstance(target, Path):
        write_files({target: buffer.getvalue()})
    else:
        target.write(buffer.getvalue())


def read_archive(source: Path | BinaryIO) -> Any:
    """Read the tree. Entries are uncompressed and read once, so the file's size bounds the work."""
    # A zip file is read from its end, and a stream may not be able to seek.
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
        is_whole_file = isinstance(source, Path) and stream.seekable()
        file = stream if is_whole_file else io.BytesIO(stream.read())
        return _read(file, size=file.seek(0, os.SEEK_END))


def _read(file: BinaryIO, size: int) -> Any:
    with zipfile.ZipFile(file) as archive:
        entries = {entry.filename: entry for entry in archive.infolist()}
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries.values()):
            raise ValueError("it has compressed entries")
        if sum(entry.file_size for entry in entries.values()) > size:
            raise ValueError("it declares more data than it holds")
        if not all(0 <= entry.header_offset < size for entry in entries.values()):
            raise ValueError("part of it is cut off")

        def resolve(node: dict[str, Any]) -> Any:
            if node.keys() != {"array", "dtype", "shape"}:
                return node
            entry, dtype = entries.pop(f"arrays/{node['array']}"), np.dtype(node["dtype"])
            declared = math.prod(map(int, node["shape"])) * dtype.itemsize
            if dtype.kind not in "biuf" or declared != entry.file_size:
                raise ValueError(f"an array of {entry.file_size} bytes has shape {node['shape']}")
            return np.frombuffer(archive.read(entry), dtype).reshape(node["shape"]).copy()

        return json.loads(archive.read(entries.pop(_HEADER)), object_hook=resolve)
