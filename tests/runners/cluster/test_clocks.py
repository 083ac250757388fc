"""A worker's clock cannot make a run wait longer than the worker would."""

import time

import pytest

from parallel_issues.model.job import Ending, Outcome
from parallel_issues.runners.cluster.remote_job import reset_time_here

NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("ended", "left"), [(3600, 60), (0, 60), (-20, 40), (-3600, -3540)], ids=["ahead", "same", "a while ago", "behind"]
)
def test_a_usage_limit_lasts_no_longer_than_it_had_left_on_the_worker(monkeypatch, ended, left):
    monkeypatch.setattr(time, "time", lambda: NOW)
    outcome = Outcome(Ending.LIMITED, reset_at=NOW + ended + 60, ended_at=NOW + ended)
    assert reset_time_here(outcome) == NOW + left


def test_a_limit_with_no_stated_end_gets_none():
    assert reset_time_here(Outcome(Ending.LIMITED, ended_at=NOW)) is None
