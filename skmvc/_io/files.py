"""The one way in which skmvc writes files: a failure leaves the old ones whole.

The new content goes to a temporary file in the same folder, which then takes the old file's place
in one step. A pipe or a device is written to, since replacing it would destroy it.
"""

import errno
import os
import stat
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTORS = Path("/dev/fd")  # has an entry for each file that the process holds open
_ANY_WRITER = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_NAME_LENGTH = 40  # of the real name within a temporary one, which must stay a valid length


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write each file. None is replaced until all have been written, and an error names its file.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    for path in contents:
        check_writable(path)
    streams = [path for path in contents if _is_stream(path)]
    with ExitStack() as stack:
        replacements = {}
        for path, content in contents.items():
            if path not in streams:
                with _naming(path):
                    replacements[path] = stack.enter_context(_replacement(path.resolve(), content))
        for path in streams:
            with _naming(path), path.open("ab") as stream:
                stream.write(contents[path])
        for path, put_in_place in replacements.items():
            with _naming(path):
                put_in_place()


def check_writable(path: Path) -> None:
    """Raise an OSError that names the file if it cannot be written. Call this before long work."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "That is a folder. Name a file", str(path))
    if path.exists() and not (path.stat().st_mode & _ANY_WRITER and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(
            f"Cannot save {path.name}: the folder {folder} does not exist. Create it first."
        )
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, "The file's folder is read-only", str(path))


def _is_stream(path: Path) -> bool:
    """Tell whether this is a pipe, a device, or a file that is open already, as /dev/stdout is."""
    if not path.exists():
        return False
    while path.is_symlink() and path.parent.resolve() != _DESCRIPTORS.resolve():
        path = path.parent / path.readlink()
    return path.parent.resolve() == _DESCRIPTORS.resolve() or not path.is_file()


@contextmanager
def _replacement(path: Path, content: bytes) -> Iterator[Callable[[], None]]:
    """Write the content beside ``path``, and yield a function that puts it in that file's place."""
    temporary = path.with_name(f"{path.name[:_NAME_LENGTH]}.{uuid.uuid4().hex[:8]}.partial")
    unnamed = _open_unnamed(path.parent)
    file = unnamed or temporary.open("xb", buffering=0)

    def put_in_place() -> None:
        if unnamed:
            # Given a dir_fd, which an absolute path ignores, os.link follows the symbolic link.
            os.link(_DESCRIPTORS / str(file.fileno()), temporary, src_dir_fd=file.fileno())
        file.close()
        temporary.replace(path)

    try:
        if path.exists():  # before the content is there, so that a private file stays private
            os.chmod(file.fileno() if unnamed else temporary, stat.S_IMODE(path.stat().st_mode))
        remaining = memoryview(content)
        while remaining:
            remaining = remaining[file.write(remaining) :]
        os.fsync(file.fileno())
        yield put_in_place
    finally:
        file.close()
        temporary.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> BinaryIO | None:
    """Open a file that has no name yet, and so vanishes if the process is killed.

    Only Linux has those, and not on every file system. Elsewhere the result is None.
    """
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb", buffering=0)
    return None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make an OSError name the caller's file, rather than a temporary one or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
