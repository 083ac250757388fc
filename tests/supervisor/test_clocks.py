"""Limits go by elapsed time, whatever the wall clock and the times of files say."""

import os
import socket
import time

import pytest

from parallel_issues.model.job import Ending, StoppedBy
from parallel_issues.runners import local
from parallel_issues.supervisor import approval
from parallel_issues.supervisor.agent_run import StallDetector
from parallel_issues.supervisor.console import PaneConsole
from parallel_issues.supervisor.records import JobFolder
from parallel_issues.supervisor.steps import StopWatcher

JUMPS = pytest.mark.parametrize("jump", [-3600, 3600])


@pytest.fixture
def elapse(monkeypatch, jump):
    """Lets seconds pass. Each time, the wall clock jumps as well."""
    clocks = {"time": time.time(), "monotonic": 1000.0}
    for name in clocks:
        monkeypatch.setattr(time, name, lambda name=name: clocks[name])

    def elapse(seconds):
        clocks["monotonic"] += seconds
        clocks["time"] += seconds + jump

    return elapse


def touch(file):
    file.touch()
    os.utime(file, (time.time(), time.time()))


@JUMPS
def test_a_lease_holds_while_it_is_renewed_and_runs_out_on_time(tmp_path, elapse):
    folder = JobFolder(tmp_path)
    watcher = StopWatcher(folder, lease=30)
    for _ in range(5):
        touch(folder.lease)
        assert watcher.check() is None
        elapse(29)
        assert watcher.check() is None
    elapse(2)
    assert watcher.check().stopped_by is StoppedBy.LEASE


@JUMPS
def test_a_silent_agent_stalls_only_once_its_files_have_stopped_changing(tmp_path, elapse):
    detector = StallDetector(600, [tmp_path])

    def minutes(count):
        for _ in range(count):
            elapse(60)
            detector.scan_if_due()
        return detector.has_stalled

    for number in range(3):
        touch(tmp_path / str(number))
        assert not minutes(10)
    assert minutes(1)


@JUMPS
def test_the_stop_limit_does_not_go_by_the_time_of_the_request(bench, monkeypatch, jump):
    bench.hook("pre-commit", '[ -e "$OUT/hook" ] || { echo in > "$OUT/hook"; sleep 600; }')
    runner = bench.runner()
    bench.start(runner, bench.job("touch x"))
    bench.said("hook")
    runner.stop("j1")
    os.utime(runner.log_file("j1").with_name("stop"), (time.time() + jump,) * 2)
    killed = []
    with monkeypatch.context() as patch:
        patch.setattr(local, "send_signal", lambda *arguments: killed.append(arguments))
        runner.observe("j1")
    assert not killed

    monkeypatch.setattr(local, "_STOP_LIMIT", 0)
    outcome = bench.outcome(runner)
    assert (outcome.ending, outcome.stopped_by) == (Ending.STOPPED, StoppedBy.REQUEST)


def test_questions_keep_their_order_when_the_clock_goes_back(tmp_path, monkeypatch):
    questions = approval.ApprovalQueue(PaneConsole(JobFolder(tmp_path)))
    monkeypatch.chdir(tmp_path / "questions")
    with socket.socket(socket.AF_UNIX) as first, socket.socket(socket.AF_UNIX) as second:
        for hour, asker, text in ((9, first, b"first"), (8, second, b"second")):
            monkeypatch.setattr(time, "time_ns", lambda hour=hour: hour * 3600 * 10**9)
            asker.connect("socket")
            asker.sendall(text + b"\0")
        assert questions.poll() == "first"
        first.close()  # which withdraws it
        assert questions.poll() == "second"
