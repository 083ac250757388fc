"""Times that come from a worker are moved to this machine's clock."""

import time

import pytest

from parallel_issues.model.job import Ending, JobStage, Outcome, Progress
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.remote_job import reset_time_here
from parallel_issues.runners.cluster.repository_identity import RepositoryIdentity

NOW = 1_800_000_000
skews = pytest.mark.parametrize("skew", [-3600, 0, 3600])


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)


def info(clock, active_at=0):
    jobs = {"j1": Progress(JobStage.WORKING, active_at=active_at)}
    return wire.WorkerInfo("w1", "01" * 32, RepositoryIdentity("", ("r",)), 1, (), {}, jobs=jobs, clock=clock)


@skews
def test_a_jobs_last_activity_is_as_long_ago_here_as_there(skew):
    assert info(NOW + skew, active_at=NOW + skew - 5).by_our_clock().jobs["j1"].active_at == NOW - 5


def test_a_worker_that_does_not_send_its_clock_is_taken_at_its_word():
    assert info(None, active_at=NOW - 5).by_our_clock().jobs["j1"].active_at == NOW - 5


@skews
def test_a_usage_limit_has_as_long_to_run_here_as_there(skew):
    outcome = Outcome(Ending.LIMITED, reset_at=NOW + skew + 60, ended_at=NOW + skew - 600)
    assert reset_time_here(outcome, info(NOW + skew).clock_offset) == NOW + 60


def test_the_limit_of_a_worker_that_has_gone_lasts_no_longer_than_it_said():
    outcome = Outcome(Ending.LIMITED, reset_at=NOW + 3660, ended_at=NOW + 3600)
    assert reset_time_here(outcome, clock_offset=0) == NOW + 60
