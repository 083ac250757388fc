"""What the stages of a tick share: the run's state, saved as it changes, and the ways out to the world."""

import time
from collections.abc import Callable
from shlex import quote

from parallel_issues.config.settings import Settings
from parallel_issues.engine.faults import Faults
from parallel_issues.engine.notify import notify
from parallel_issues.engine.target import TargetBranch
from parallel_issues.errors import Outage, Refusal, UserError
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.job import Progress
from parallel_issues.model.run import Phase, Run, RunState, Snapshot, TaskState, in_order
from parallel_issues.planning.names import task_name
from parallel_issues.ports import Board, Forge, Operator, Runner
from parallel_issues.render.templates import References
from parallel_issues.structs import Struct, replace
from parallel_issues.system.git import Git
from parallel_issues.system.process import CommandError
from parallel_issues.system.remote import Remote
from parallel_issues.system.store import Store
from parallel_issues.text import one_line

_EVENTS = {Phase.FAILED: "task_failed", Phase.HELD: "task_held", Phase.WAITING: "task_waiting"}


class Parts(Struct, frozen=True):
    git: Git
    store: Store
    runner: Runner
    operator: Operator
    references: References
    forge: Forge | None = None
    remote: Remote | None = None
    board: Board | None = None


class Context:
    def __init__(self, parts: Parts, run_id: str) -> None:
        self.parts, self.git, self.store = parts, parts.git, parts.store
        self.run = replace(parts.store.run(run_id), state=RunState.RUNNING, reason=None, advice=None, waits_for=())
        self.plan = parts.store.plan(run_id)
        self.states = {state.key: state for state in parts.store.tasks(run_id)}
        self.progress: dict[str, Progress] = {}
        untouched = not any(state.history for state in self.states.values())
        self.target = TargetBranch(parts.git, parts.remote, self.run, self.plan.base, untouched=untouched)
        self.faults = Faults(self.settings.ci_timeout)
        self.halt: tuple[str, str] | None = None  # why no agent may start any more, and the next step
        self.stop_agents = False
        self.void_claims: dict[tuple[str, str, str | None], bool] = {}  # of other runs, by run, task and head
        self.limits = 0  # usage limits met in a row
        self._moved: dict[str, None] = {}  # tasks whose new phase has not been announced
        self.begin_tick()

    def begin_tick(self) -> None:
        self.changed = False
        self.landing = False  # green work is about to land, so the next wave waits for it
        self.wake_at: float | None = None
        self.target.forget()

    @property
    def settings(self) -> Settings:
        return self.run.settings

    def wake_in(self, seconds: float) -> None:
        """Say that something is still to come. A tick with no change and no such word ends the run."""
        moment = time.time() + seconds
        self.wake_at = moment if self.wake_at is None else min(moment, self.wake_at)

    def ordered(self) -> list[TaskState]:
        return in_order(self.states.values())

    def snapshot(self) -> Snapshot:
        return Snapshot(self.run, self.plan, tuple(self.ordered()), time.time(), dict(self.progress))

    def name(self, key: str) -> str:
        return task_name(self.plan.by_key[key])

    def put(self, state: TaskState) -> None:
        old = self.states.get(state.key)
        if state.advice:
            state = replace(state, advice=self.fill(state.advice, state.key))
        if state == old:
            return
        if old is None or (old.step, old.phase) != (state.step, state.phase):
            state = replace(state, since=time.time())
            self.faults.drop_those_of(state.key)
        with self.store.transaction():
            if old is None or old.phase is not state.phase:
                self._moved[state.key] = None
                self.note_news()
            self.store.save_task(self.run.id, state)
        self.states[state.key] = state
        self.changed = True

    def note_news(self) -> None:
        """The last report is out of date, so the next is a new comment."""
        if self.run.told:
            self.put_run(replace(self.run, told=False, reports=self.run.reports + 1, ended_at=None))

    def put_run(self, run: Run) -> None:
        if run != self.run:
            self.store.save_run(run)
            self.run = run

    def fill(self, advice: str, key: str = "") -> str:
        return advice.replace("{run}", self.run.id).replace("{task}", quote(key))

    def announce(self) -> None:
        """Outside any transaction, because the user's command may be slow."""
        moved, self._moved = self._moved, {}
        for state in filter(None, map(self.states.get, moved)):
            self.record(state)
            if event := _EVENTS.get(state.phase):
                notify(self.parts.operator, self.git.root, self.snapshot(), event, state)

    def record(self, state: TaskState) -> None:
        if self.parts.board and self.plan.by_key[state.key].source_file:
            try:
                self.parts.board.record(state.key, state.phase, state.reason or "")
            except UserError as error:
                self.parts.operator.warn(str(error))
                if state.phase is Phase.QUEUED and not state.admitted:  # another run has taken its file
                    self.put(to.settle(state, Phase.CANCELLED, str(error)))

    def attempt(self, name: str, action: Callable[[], object], key: str | None = None, *, vital: bool = True) -> bool:
        """Do something that git or the forge may fail at. A passing fault is tried again, until the time limit.

        A lasting one holds the task `key`, or else stops the run. What is not `vital` never keeps the run waiting.
        """
        if (pause := self.faults.pause(name, time.time())) == 0:
            try:
                action()
            except Outage as outage:
                self.faults.note(name, outage, time.time(), key, vital=vital)
                pause = self.faults.pause(name, time.time())
            except (Refusal, CommandError) as error:
                if "No space left on device" in str(error):
                    raise OSError(str(error)) from error
                self._refused(name, one_line(str(error), 600), key, vital=vital)
                return False
            else:
                self.faults.clear(name)
                return True
        if vital and pause is not None:
            self.wake_in(pause)
        return False

    def _refused(self, name: str, error: str, key: str | None, *, vital: bool) -> None:
        advice = f"Put that right, then run {to.RESUME}."
        if key is not None:
            self.faults.clear(name)
            self.put(to.hold(self.states[key], error, advice))
            return
        self.faults.give_up(name)
        if vital:
            self.halt = self.halt or (error, advice)
        else:
            self.parts.operator.warn(f"Could not {name}: {error}")
