"""Telling one process from another."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from parallel_issues.system import process_tree
from parallel_issues.system.process_tree import identity_of, is_alive


@pytest.fixture(params=sorted({sys.platform, "darwin"}))
def platform(request, monkeypatch):
    """Linux can also take macOS's way, through psutil."""
    monkeypatch.setattr(sys, "platform", request.param)


@pytest.mark.skipif(not psutil.LINUX, reason="sets the clock through the boot time of psutil's Linux module")
@pytest.mark.parametrize("step", [-3600, 2])
def test_an_identity_does_not_move_with_the_clock(platform, monkeypatch, step):
    identity, started, boot = identity_of(os.getpid()), psutil.Process().create_time(), psutil.boot_time()
    monkeypatch.setattr(psutil._pslinux, "boot_time", lambda: boot + step)
    assert psutil.Process().create_time() != started
    assert is_alive(os.getpid(), identity)


def test_an_identity_is_its_process_alone_and_ends_with_it(platform):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        identity = identity_of(child.pid)
        assert is_alive(child.pid, identity) and not is_alive(os.getpid(), identity)
    assert not is_alive(child.pid, identity)


def test_psutils_identity_is_the_same_from_every_process():
    script = f"from {process_tree.__name__} import _identity_from_psutil as of; print(of({os.getpid()}))"
    seen = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert seen == process_tree._identity_from_psutil(os.getpid())


def test_what_the_first_release_recorded_on_macos_still_identifies_a_process(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert is_alive(os.getpid(), str(psutil.Process().create_time()))


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_a_process_is_not_taken_for_dead_when_no_more_files_can_be_opened(monkeypatch):
    def refuse(_path):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(Path, "read_bytes", refuse)
    with pytest.raises(OSError, match="Too many"):
        identity_of(os.getpid())
