"""`--watch`: a laptop that sleeps, a person who stops watching in the end, and what must hold meanwhile."""

import json
import random
from collections import Counter

from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model.reasons import Awaited, TimedOut
from parallel_issues.model.run import Ask, Request
from parallel_issues.model.stages import Phase

FOR_PEOPLE = {Awaited.REQUIRED_REVIEW, Awaited.SECOND_REVIEW, Awaited.SECOND_WORD, Awaited.END_OF_DRAFT}


class Watching:
    def __init__(self, history, *, may_watch):
        self.history, self.world = history, history.world
        self.random = random.Random(f"watch {self.world.seed}")
        self.is_wanted = may_watch and self.random.random() < 0.2
        self.ends_at = None
        self.told = Counter()  # by task, number of builds and need
        self.stages = {}  # by task, as last seen
        self.world.as_time_passes.append(self.act)

    @property
    def is_on(self):
        return self.history.store.current.settings.watch

    @property
    def is_night(self):
        """Nobody approves anything, for longer than `ci_timeout`."""
        return self.is_on and self.world.seconds < 90

    def orchestrator_starts(self):
        if self.is_wanted and self.ends_at is None:
            self.ends_at = self.world.seconds + self.random.choice([30, 100, 200])
            self.history.store.post(Request(Ask.WATCH))

    def act(self):
        if self.ends_at is None:
            return
        if self.world.seconds > self.ends_at:
            self.ends_at = None
            self.history.store.post(Request(Ask.STOP_WATCHING))
        elif self.is_on and not self.world.is_calm and self.random.random() < 0.005:
            self.world.say("the laptop sleeps")
            self.world.seconds += 600
            self.ends_at += 600
            self.history.promises.began += 600

    def notified(self, message):
        event = json.loads(message)
        if event["event"] == "task_needs_person":
            need = event["task"], len(self.history.store.states[event["task"]].builds), event["waits_for"]
            self.told[need] += 1
            assert self.told[need] == 1, f"a person is told twice of {need}"

    def after_step(self):
        for task in self.history.store.states.values():
            why, is_new = task.stage.why, self.stages.get(task.key) != task.stage
            self.stages[task.key] = task.stage
            if is_new and self.is_on and task.phase is Phase.HELD and isinstance(why, TimedOut):
                assert why.wait.on not in FOR_PEOPLE, f"the watch gives up on a person for task {task.key}"

    def orchestrator_ends(self, snapshot, ctx):
        if self.is_on and not (ctx.halt or snapshot.run.cancelling):
            waiting = [task.key for task in snapshot.tasks if waits_for(task, snapshot.run.settings)]
            assert not waiting, f"the watch ends while {waiting} wait for a person"
