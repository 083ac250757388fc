import time

import pytest

from parallel_issues.model.run import RunState
from parallel_issues.runs.clean import Cleaner
from tests.support.stored_runs import DAMAGE, add_run, damage

DAY = 86400


@pytest.fixture
def cleaner(commands):
    return Cleaner(commands.git, commands.store, commands.person.warn)


def add_finished(store, run_id, days_ago):
    moment = time.time() - days_ago * DAY
    add_run(store, run_id, started_at=moment, ended_at=moment, state=RunState.FINISHED)


def test_old_runs_go_and_recent_or_unfinished_ones_stay(commands, cleaner):
    add_run(commands.store, "paused")
    add_finished(commands.store, "old", 40)
    add_finished(commands.store, "recent", 2)

    kept, removed = cleaner.older_than(30 * DAY)

    assert (kept.startswith("Kept run paused"), removed) == (True, "Removed run old.")
    assert cleaner.remove("recent") == "Removed run recent."
    assert commands.store.ids() == ["paused"]


def test_a_wrong_clock_makes_a_run_neither_ancient_nor_immortal(commands, cleaner):
    for run_id, days_ago in ("ahead", -400), ("old", 40), ("recent", 2), ("behind", 9000):
        add_finished(commands.store, run_id, days_ago)

    assert list(cleaner.older_than(30 * DAY)) == ["Removed run old."]
    assert len(list(cleaner.older_than(0))) == 3
    assert commands.store.ids() == []


def test_damaged_runs_go_whatever_their_state_and_their_branches_stay(commands, project, cleaner):
    for number, how in enumerate(DAMAGE):
        add_run(commands.store, f"bad{number}")
        damage(commands.store, f"bad{number}", how)
        project.git("branch", f"parallel-issues/bad{number}-1")

    lines = list(cleaner.older_than(0))

    assert "Removed run bad0, which is damaged. Its work stays on parallel-issues/bad0-1." in lines
    assert commands.store.ids() == []
    assert len(project.git("branch", "--list", "parallel-issues/*").splitlines()) == len(DAMAGE)
