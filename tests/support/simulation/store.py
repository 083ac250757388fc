"""The store in memory. It keeps what the real one would write, so every state has to survive being stored."""

from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec

from parallel_issues.model.run import Run
from parallel_issues.model.state import TaskState
from parallel_issues.system.store import encode


class MemoryStore:
    def __init__(self, world, promises, run, plan, tasks):
        self.world, self.promises = world, promises
        self.current, self._plan = run, plan
        self.states = {task.key: task for task in tasks}
        self.entries, self.posted = [], {}
        self.transitions, self.phase_changes = set(), 0
        self._in_transaction = False

    @contextmanager
    def transaction(self):
        if self._in_transaction:
            yield
            return
        with self.world.effect("saving"):
            before = self.current, dict(self.states), dict(self.posted), len(self.entries)
            self._in_transaction = True
            try:
                yield
            except BaseException:
                self.current, self.states, self.posted, logged = before
                del self.entries[logged:]
                raise
            finally:
                self._in_transaction = False

    def landing(self):
        return nullcontext()

    def run(self, run_id):
        return msgspec.json.decode(encode(self.current), type=Run)

    def plan(self, run_id):
        return self._plan

    def save_plan(self, run_id, plan):
        self._plan = plan

    def tasks(self, run_id):
        tasks = [msgspec.json.decode(encode(task), type=TaskState) for task in self.states.values()]
        assert tasks == list(self.states.values()), "a task does not come back as it was stored"
        return tasks

    def log(self, run_id):
        return list(self.entries)

    def post(self, request):
        self.world.say(f"a person asks: {request.ask} {request.value} {request.text}")
        self.posted[str(len(self.world.lines))] = request

    def requests(self, run_id):
        return list(self.posted.items())

    def claimants(self, other_than):
        return []

    def landed(self, commits, other_than):
        return []

    def changing(self, paths, other_than):
        return []

    def save_run(self, run):
        with self.transaction():
            self.current = run

    def save_task(self, run_id, task):
        before, self.states[task.key] = self.states.get(task.key, task), task
        self.phase_changes += before is task or before.phase is not task.phase
        if task.phase is not before.phase:
            self.promises.proof.entering_phase(task)
        self.transitions.add((type(before.stage).__name__, type(task.stage).__name__))

    def append(self, run_id, entry):
        self.entries.append(entry)
        task = self.states[entry.task]
        work = task.work and f"{task.work.base}..{task.work.head} {' '.join(task.work.files)}"
        details = filter(None, [f"wave {task.wave}", work, entry.job, entry.why and encode(entry.why)])
        self.world.say(f"task {task.key}: {entry.event} -> {type(task.stage).__name__}, {', '.join(details)}")
        self.promises.after_step()

    def drop_task(self, run_id, key):
        del self.states[key]

    def drop_request(self, number):
        del self.posted[number]

    def keep(self, run_id, name, content):
        return Path(name)
