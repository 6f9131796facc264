"""Writing files: a failure loses nothing and names the file, and streams are written to."""

import errno
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

from skmvc import inspection, load, save
from skmvc._io import files, write_files

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's special files")


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(params=["unnamed", "named"])
def old(request, tmp_path, monkeypatch):
    """An existing file, on a system with either kind of temporary file."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


def fail_at_call(monkeypatch, failing):
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


@linux_only
def test_a_replaced_file_keeps_its_permissions_and_its_link(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    write_files({link: b"new", old.with_name("x" * 255): b"long"})
    assert listing(old.parent) == {"old": b"new", "link": b"new", "x" * 255: b"long"}
    assert link.is_symlink()
    assert stat.S_IMODE(old.stat().st_mode) == 0o600


def test_no_file_changes_if_a_later_one_fails(old, monkeypatch):
    fail_at_call(monkeypatch, 2)
    with pytest.raises(OSError, match="No space left.*second"):
        write_files({old: b"new", old.with_name("second"): b"new"})
    assert listing(old.parent) == {"old": b"old"}


def test_a_failed_report_leaves_the_old_page(model, data, tmp_path, monkeypatch):
    (tmp_path / "page.html").write_bytes(b"old")
    fail_at_call(monkeypatch, 1)
    with pytest.raises(OSError, match="No space left.*page.html"):
        inspection.report(model, data[0], tmp_path / "page.html", n_resamples=0)
    assert listing(tmp_path) == {"page.html": b"old"}


def test_a_read_only_file_is_refused(old, model):
    old.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only.*old"):
        save(model, old)
    assert listing(old.parent) == {"old": b"old"}


@linux_only
def test_a_model_passes_through_a_named_pipe(model, data, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(load, pipe)
        save(model, pipe)
    assert pipe.is_fifo()
    assert_array_equal(received.result().predict(data[0]), model.labels_)


@linux_only
def test_an_open_file_is_added_to(tmp_path):
    """As when the output is /dev/stdout, and the shell appends that to a log."""
    with (tmp_path / "log").open("ab", buffering=0) as log:
        log.write(b"before ")
        (tmp_path / "stdout").symlink_to(f"/proc/self/fd/{log.fileno()}")
        write_files({tmp_path / "stdout": b"new"})
        log.write(b" after")
    assert (tmp_path / "log").read_bytes() == b"before new after"


KILLED = """
import os, pathlib, runpy, signal, sys
os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
runpy.run_path(sys.argv[1])["write_files"]({pathlib.Path(sys.argv[2]): b"new"})
"""


@linux_only
def test_a_killed_writer_leaves_nothing_behind(tmp_path):
    if (probe := files._open_unnamed(tmp_path)) is None:
        pytest.skip("this file system has no unnamed files")
    probe.close()
    (tmp_path / "old").write_bytes(b"old")
    done = subprocess.run([sys.executable, "-c", KILLED, files.__file__, tmp_path / "old"])
    assert done.returncode == -signal.SIGKILL
    assert listing(tmp_path) == {"old": b"old"}
