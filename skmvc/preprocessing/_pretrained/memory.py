"""Encodings on disk, as ``memory=`` asks.

They are kept sample by sample, since the folds of a search share samples but not whole views.
joblib would make a folder for each, so they go in one SQLite file among joblib's own.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

_PATIENCE = 600  # seconds, for which other processes may keep the file busy


def recall(memory: Any, keys: Iterable[bytes]) -> dict[bytes, np.ndarray]:
    """Read the encodings of those keys that are stored."""
    with _database(memory) as database:
        query = "SELECT key, vector FROM encodings WHERE key = ?"
        rows = (row for key in keys for row in database.execute(query, [key]).fetchall())
        return {key: np.frombuffer(vector, "<f4") for key, vector in rows}


def store(memory: Any, encodings: dict[bytes, np.ndarray]) -> None:
    with _database(memory) as database:
        rows = ((key, vector.astype("<f4").tobytes()) for key, vector in encodings.items())
        database.executemany("INSERT OR IGNORE INTO encodings VALUES (?, ?)", rows)


def location(memory: Any) -> str | os.PathLike[str] | None:
    """Give the folder of a path or a ``joblib.Memory``, or None if it keeps nothing."""
    return getattr(memory, "location", memory)


@contextmanager
def _database(memory: Any) -> Iterator[sqlite3.Connection]:
    folder = Path(location(memory) or "").expanduser() / "joblib" / "skmvc"  # Memory.clear's reach
    try:
        folder.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(folder / "encodings.sqlite", timeout=_PATIENCE)
        with closing(database), database:
            database.execute("CREATE TABLE IF NOT EXISTS encodings (key PRIMARY KEY, vector)")
            yield database
    except (OSError, sqlite3.Error) as error:
        raise OSError(
            f"memory= cannot keep encodings in {str(folder)!r}: {error}. Delete that folder, or "
            "choose another."
        ) from error
