"""The run lock on a file system without `flock`, such as Lustre without its `flock` option."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

import islands
from islands.storage.writing.lock import is_locked, lock_run

KILLED_WRITER = """
import errno, fcntl, os, pathlib, sys
from islands.storage.writing.lock import lock_run

def raise_error(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock = raise_error
with lock_run(pathlib.Path(sys.argv[1])):
    os._exit(9)
"""


def disable_flock(monkeypatch, error_number):
    def raise_error(*_):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(fcntl, "flock", raise_error)


def run_search(directory, budget):
    options = {"budget": budget, "out": directory, "resume": True, "workers": 0, "quiet": True}
    return islands.evolve(sum, islands.Mask(8), **options)


def test_the_lock_excludes_a_second_writer_and_is_released_after_a_kill(tmp_path, monkeypatch):
    disable_flock(monkeypatch, errno.ENOSYS)
    run_search(tmp_path, 3)
    with lock_run(tmp_path):
        assert is_locked(tmp_path)
        with pytest.raises(islands.InputError, match="Another process is writing"):
            run_search(tmp_path, 5)
    assert not is_locked(tmp_path)
    assert subprocess.call([sys.executable, "-c", KILLED_WRITER, tmp_path]) == 9
    assert run_search(tmp_path, 5).summary["evaluations"] == 5


def test_a_file_system_that_refuses_locks_is_reported(tmp_path, monkeypatch):
    disable_flock(monkeypatch, errno.ENOLCK)
    with pytest.raises(islands.InputError, match=r"No locks available\. Choose another --out"):
        run_search(tmp_path, 3)
