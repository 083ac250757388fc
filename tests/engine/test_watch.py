"""`--watch` over hours, on the simulation's clock."""

from itertools import pairwise

import pytest

from parallel_issues.config.settings import Gate, Land, MergeMode, Settings
from parallel_issues.errors import Refusal
from parallel_issues.model.forge import Check, CheckState
from parallel_issues.model.run import Ask, Request, RunState
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import Task
from tests.support.simulation.history import History
from tests.support.simulation.world import World

HOUR = 3600
SETTINGS = Settings(
    land=Land.PR, merge=MergeMode.AUTO, watch=True, check=(Gate("check", "test"),), ci_timeout=300, ci_settle=2
)


class Night:
    """One task, whose pull request needs a review. Nobody does anything but what a test has planned."""

    def __init__(self):
        self.world = world = World(0)
        world.odds = dict.fromkeys(world.odds, 0)
        world.is_calm = True
        self.history = History(world, SETTINGS, (Task("1", "Task 1", files=("1.py",)),))
        world.is_calm = False
        self.forge = forge = self.history.forge
        forge.has_ci, forge.needs_review, forge.has_queue = True, True, False
        world.as_time_passes.remove(self.history.people.act)
        world.as_time_passes.append(self._act)
        self.planned, self.polls, self.rings = {}, [], []
        read = forge.pulls
        forge.pulls = lambda numbers: self.polls.append(world.seconds) or read(numbers)
        self.history.people.ring = lambda: self.rings.append(world.seconds)

    def approve(self):
        self.forge.open_pulls()[0].approved = True

    def show_check(self, state):
        self.forge._shown_checks = lambda commit: (Check("test", state),)

    def play(self, planned):
        self.planned = planned
        self.history.orchestrate()
        return self.history.store.states["1"]

    def _act(self):
        assert self.world.seconds < 10 * HOUR, "the watch does not end"
        for moment in [moment for moment in self.planned if moment <= self.world.seconds]:
            self.planned.pop(moment)()
        self.history.promises.began = self.world.seconds


@pytest.fixture
def night():
    return Night()


def test_polls_slow_down_to_one_in_five_minutes_and_the_review_is_asked_for_once(night):
    task = night.play({3 * HOUR: night.approve})

    pauses = [later - earlier for earlier, later in pairwise(night.polls) if 200 < earlier < 3 * HOUR]
    assert task.phase is Phase.LANDED
    assert pauses[0] < 60 and 300 <= pauses[-1] <= max(pauses) < 303
    assert len(night.rings) == 2  # the second for the end of the run


def test_access_that_is_lost_overnight_is_told_once_and_waited_for(night):
    read = night.forge.pulls

    def refuse(numbers):
        raise Refusal("403 Resource protected by organization SAML enforcement")

    task = night.play(
        {
            HOUR: lambda: setattr(night.forge, "pulls", refuse),
            2 * HOUR: lambda: setattr(night.forge, "pulls", read),
            3 * HOUR: night.approve,
        }
    )

    assert task.phase is Phase.LANDED
    assert len([moment for moment in night.rings if HOUR < moment < 3 * HOUR]) == 1


def test_a_request_does_not_wait_for_the_next_poll(night):
    night.play({2 * HOUR: lambda: night.history.store.post(Request(Ask.CANCEL))})

    assert night.history.store.current.state is RunState.CANCELLED
    assert night.world.seconds < 2 * HOUR + 5


@pytest.mark.parametrize("clock", ["seconds", "outage_ends"], ids=["asleep", "outage"])
def test_time_away_does_not_count_against_ci(night, clock):
    night.show_check(CheckState.PENDING)

    task = night.play(
        {
            50: lambda: setattr(night.world, clock, 2 * HOUR),
            2 * HOUR + 35: lambda: delattr(night.forge, "_shown_checks"),
            3 * HOUR: night.approve,
        }
    )

    assert task.phase is Phase.LANDED


def test_ci_has_its_whole_limit_and_no_more_once_a_person_has_let_it_run(night):
    night.show_check(CheckState.UNAPPROVED)

    task = night.play({2 * HOUR: lambda: night.show_check(CheckState.PENDING)})

    seen_at = min(moment for moment in night.polls if moment >= 2 * HOUR)
    assert task.phase is Phase.HELD
    assert 300 <= night.world.seconds - seen_at < 310
