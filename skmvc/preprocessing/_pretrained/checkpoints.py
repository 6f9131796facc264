"""Where an encoder's files are: in a folder, or in a repository of the Hugging Face Hub."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, partialmethod
from pathlib import Path
from typing import Any, Self

from ..._runtime import import_extra

# Neither code nor pickled weights are downloaded.
_FILES = "*.safetensors", "*.json", "*.txt", "*.model"
_HASH = "sha256:"
_TIMEOUT_SECONDS = 10
_QUIET_SECONDS = 3  # so that only a real download shows a progress bar


@dataclass(frozen=True)
class Checkpoint:
    """One version of a model: a repository and its commit, or a folder and its files' hash."""

    name: str
    revision: str

    @classmethod
    def find(cls, name: str | os.PathLike[str]) -> Self:
        """Find the version that is on this machine, or else download the latest."""
        path = Path(name).expanduser()
        if os.path.isdir(path):
            return cls(str(path.resolve()), _hash_of(path))
        if not isinstance(name, str) or name.startswith((".", "~")) or path.is_absolute():
            raise ValueError(f"there is no folder {str(name)!r}")
        return cls(name, download(name).name)

    def folder(self, moved_to: Any = None) -> Path:
        """Find the files of this version. A folder may have been ``moved_to`` another place."""
        if not self.revision.startswith(_HASH):
            return download(self.name, self.revision)
        for place in (moved_to, self.name):
            path = Path(place).expanduser() if isinstance(place, str | os.PathLike) else None
            if path and os.path.isdir(path) and _hash_of(path) == self.revision:
                return path
        raise ValueError(
            f"the folder {self.name!r} is gone, or its files have changed since the fit. Name a "
            "copy of it with set_params(pretrained={view: folder}), or fit again"
        )


def download(name: str, revision: str | None = None, files: Sequence[str] = _FILES) -> Path:
    """Give the folder of a repository's ``files``. The Hub is asked only if they are not cached."""
    hub = import_extra("huggingface_hub", "pretrained", "pretrained=")
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        __init__ = partialmethod(tqdm.__init__, delay=_QUIET_SECONDS)

    snapshot = partial(hub.snapshot_download, name, revision=revision, allow_patterns=list(files))
    with suppress(OSError, ValueError):
        cached = Path(snapshot(local_files_only=True))
        if any(cached.rglob(files[0])):  # an earlier call may have wanted only other files
            return cached
    try:
        hub.model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS)  # the download has none
        return Path(snapshot(tqdm_class=Bar))
    except Exception as error:  # the Hub's client lets those of its HTTP library through
        raise ValueError(
            f"{name!r} is not a folder, and could not be downloaded from the Hugging Face Hub. "
            f"Check the name and the network, or give a folder. The Hub's client said: {error!r}"
        ) from error


def _hash_of(folder: Path) -> str:
    """Hash a model's files and those of its modules, which lie one level down."""
    if not any(folder.glob("*.safetensors")) and not any(folder.glob("*/*.safetensors")):
        raise ValueError(f"the folder {str(folder)!r} has no weights in the safetensors format")
    for pickled in folder.glob("*/pytorch_model.bin"):
        if not any(pickled.parent.glob("*.safetensors")):
            raise ValueError(f"{str(pickled)!r} is a pickle. Save the model again, as safetensors")
    digest = hashlib.sha256()
    paths = (path for level in ("", "*/") for form in _FILES for path in folder.glob(level + form))
    for name in sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file()):
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return _HASH + digest.hexdigest()
