"""A run in memory. `send` is the only way to change a task: it calls `step`, saves, and carries out the effects."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from parallel_issues.config.conventions import Conventions
from parallel_issues.config.settings import Settings
from parallel_issues.engine.conventions import read_conventions
from parallel_issues.engine.faults import Faults
from parallel_issues.engine.lander import Lander
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import base_check
from parallel_issues.lifecycle.capacity import Capacity
from parallel_issues.lifecycle.effects import Effect
from parallel_issues.lifecycle.events import Event, Facts, JobEnded, ProblemFound
from parallel_issues.lifecycle.machine import step
from parallel_issues.model.job import Progress
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.run import LogEntry, Run, RunState, Snapshot
from parallel_issues.model.stages import SETTLED, Phase
from parallel_issues.model.state import TaskState, in_order
from parallel_issues.planning.names import key_name
from parallel_issues.ports import (
    Board,
    Clock,
    Diffs,
    Forge,
    Operator,
    PushHook,
    RemoteRepository,
    Runner,
    RunStore,
    VersionControl,
)
from parallel_issues.render import pauses, warnings
from parallel_issues.render.templates import References
from parallel_issues.structs import Struct, replace
from parallel_issues.system.process import CommandError
from parallel_issues.text import one_line


class Ports(Struct, frozen=True):
    git: VersionControl
    store: RunStore
    runner: Runner
    operator: Operator
    clock: Clock
    references: References
    diffs: Diffs
    forge: Forge | None = None
    remote: RemoteRepository | None = None
    board: Board | None = None
    push_hook: PushHook | None = None
    fork: RemoteRepository | None = None

    @property
    def push_remote(self) -> RemoteRepository | None:
        """The one that has the tasks' branches."""
        return self.fork or self.remote

    def close(self) -> None:
        """Let go of what no live job needs."""
        if self.push_hook:
            self.push_hook.close()
        self.runner.close()


class Context:
    def __init__(
        self,
        ports: Ports,
        run_id: str,
        make_lander: Callable[["Context"], Lander],
        carry_out: Callable[["Context", TaskState, Effect], None],
    ) -> None:
        self.ports, self.git, self.store, self.runner = ports, ports.git, ports.store, ports.runner
        self.run = replace(
            self.store.run(run_id), state=RunState.RUNNING, reason=None, advice=None, waits_for=(), is_resting=False
        )
        self.plan = self.store.plan(run_id)
        self.tasks = {task.key: task for task in self.store.tasks(run_id)}
        self.progress: dict[str, Progress] = {}
        not_before = max([self.run.started_at, *(entry.at for entry in self.store.log(run_id))])
        self._clock_offset = max(ports.clock.wall(), not_before) - ports.clock.elapsed()
        self.faults = Faults(self.settings.ci_timeout)
        self.halt: pauses.Pause | None = None  # why no agent may start any more
        self.stop_agents = False
        self.only_merging: frozenset[str] | None = None  # for `merge`: no other task lands, and no agent starts
        self.is_outdated = False  # its ports were made for other settings
        self.unannounced: dict[str, None] = {}  # the tasks whose new phase nobody has been told of
        self._ordered: tuple[TaskState, ...] | None = None
        self._repeats: defaultdict[str, set[type]] = defaultdict(set)  # events logged since a task last changed
        self._carry_out = carry_out
        self.lander = make_lander(self)
        self.begin_tick()

    def begin_tick(self) -> None:
        self.changed = False
        self.landing = False  # green work is about to land, so the next wave waits for it
        self.wake_at: float | None = None
        self.tips: dict[str, str] = {}
        self.issues_read: set[str] = set()  # the tasks whose issue has been looked at again in this tick

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @cached_property
    def conventions(self) -> Conventions:
        """From the run's base, which no agent has written."""
        return read_conventions(self.git, self.plan.base, self.settings)

    @property
    def is_idle(self) -> bool:
        """Nothing changed in this tick, and nothing is still to come."""
        return not self.changed and self.wake_at is None

    @property
    def has_jobs(self) -> bool:
        return bool(self.run.running_proofs) or any(task.job for task in self.tasks.values())

    def now(self) -> float:
        """The run's time. It starts at the time of day and then goes by elapsed time alone, so it never jumps."""
        return self.ports.clock.elapsed() + self._clock_offset

    def from_wall_time(self, wall_time: float) -> float:
        """A time of day that another process has given, as the run's time."""
        return self.now() + wall_time - self.ports.clock.wall()

    def wake_in(self, seconds: float) -> None:
        """Say that something is still to come."""
        moment = self.now() + seconds
        self.wake_at = moment if self.wake_at is None else min(moment, self.wake_at)

    def ordered(self) -> tuple[TaskState, ...]:
        if self._ordered is None:
            self._ordered = tuple(in_order(self.tasks.values()))
        return self._ordered

    def snapshot(self) -> Snapshot:
        return Snapshot(self.run, self.plan, self.ordered(), self.now(), dict(self.progress))

    def capacity(self) -> Capacity:
        return Capacity(self.snapshot(), self.runner.panes(), bool(self.halt or self.only_merging))

    def may_move(self, task: TaskState) -> bool:
        return self.only_merging is None or task.key in self.only_merging

    def facts(self) -> Facts:
        return Facts(self.settings, self.now(), self.run.wave, self.stop_agents, base_check.state_of(self.run))

    def name(self, key: str) -> str:
        return key_name(self.plan, key)

    def base_branch(self, task: TaskState) -> str:
        """The branch that the task starts from and is compared with, and that its pull request goes into."""
        return self.tasks[task.key].stack.branch or self.run.target.branch

    def base(self, task: TaskState) -> str:
        """That branch's commit. A stacked task keeps its own until it is restacked."""
        return self.tasks[task.key].stack.base or self.tip(self.run.target.branch)

    def tip(self, branch: str) -> str:
        """Read once a tick."""
        if branch not in self.tips:
            self.tips[branch] = self.lander.read_tip(branch)
        self.note_tip(branch, self.tips[branch])
        return self.tips[branch]

    def note_tip(self, branch: str, tip: str) -> None:
        """Only by remembering where a branch has been can the run tell which commits were dropped from it."""
        seen = self.run.seen_tips.get(branch, ())
        if seen[-1:] != (tip,):
            dropped = [commit for commit in seen if not self.git.contains(tip, commit)]
            self.put_run(replace(self.run, seen_tips={**self.run.seen_tips, branch: (*dropped, tip)}))

    def note_dropped(self, branch: str, commit: str) -> None:
        """The branch had this commit at some time between two looks at it."""
        seen = self.run.seen_tips[branch]
        if not any(self.git.contains(tip, commit) for tip in seen):
            self.put_run(replace(self.run, seen_tips={**self.run.seen_tips, branch: (commit, *seen)}))

    def may_create_target(self) -> bool:
        """Once any work has begun on it, a missing target was deleted by someone, and is not made again."""
        return self.run.target.created and not any(task.history for task in self.tasks.values())

    def send(self, key: str, event: Event) -> TaskState:
        """Gives the task as it stands after the event and its effects.

        A look that changes nothing is not logged, and one that only asks for an effect again is logged once.
        """
        before = self.tasks[key]
        task, effects = step(before, event, self.facts())
        if task != before:
            task = self.ports.diffs.masked(task)  # whatever is stored, shown or sent comes from here
        if task != before:
            ended_at = task.history[-1].ended_at if isinstance(event, JobEnded) else None
            self._save(task, type(event).__name__, ended_at)
        elif effects and type(event) not in self._repeats[key]:
            self._repeats[key].add(type(event))
            self._log(task, type(event).__name__)
        for effect in effects:
            self._carry_out(self, task, effect)
        return self.tasks[key]

    def add(self, task: TaskState) -> None:
        self._save(task, "Added")

    def drop(self, key: str) -> None:
        with self.store.transaction():
            self._log(self.tasks[key], "Dropped")
            self.store.drop_task(self.run.id, key)
        del self.tasks[key]
        self._ordered = None

    def put_run(self, run: Run) -> None:
        if run != self.run:
            self.store.save_run(run)
            self.run = run

    def finish_if_all_settled(self) -> None:
        if all(task.phase in SETTLED | {Phase.READY} for task in self.ordered()):
            self.lander.finish()

    def pause(self, why: pauses.Pause) -> None:
        self.put_run(replace(self.run, state=RunState.PAUSED, reason=why.reason, advice=why.advice))

    def mark_report_stale(self) -> None:
        """The last report is out of date, so the next is a new comment."""
        if self.run.reported:
            self.put_run(replace(self.run, reported=False, reports=self.run.reports + 1, ended_at=None))

    def attempt(self, name: str, action: Callable[[], object], key: str | None = None, *, vital: bool = True) -> bool:
        """Do something that git or the forge may fail at. After a passing fault, a later tick does it again.

        A lasting fault holds the task `key`, or else stops the run. What is not `vital` never keeps the run waiting.
        """
        if self.faults.pause(name, self.now()) == 0:
            try:
                action()
            except Outage as outage:
                self.faults.note(name, outage, self.now(), key, vital=vital)
            except (Refusal, CommandError) as error:
                if "No space left on device" in str(error):
                    raise OSError(str(error)) from error
                self._refused(name, one_line(str(error), 600), key, vital=vital)
                return False
            else:
                self.faults.clear(name)
                return True
        if vital and (pause := self.faults.pause(name, self.now())) is not None:
            self.wake_in(pause)
        return False

    def _refused(self, name: str, error: str, key: str | None, *, vital: bool) -> None:
        self.faults.clear(name)
        if key is not None:
            self.send(key, ProblemFound(Problem(ProblemKind.REFUSED, detail=error)))
            return
        self.faults.refused.add(name)
        if vital:
            self.halt = self.halt or pauses.ERROR.fill(self.run, error=error)
        else:
            self.ports.operator.warn(warnings.ACTION_REFUSED.format(action=name, error=error))

    def _save(self, task: TaskState, event: str, at: float | None = None) -> None:
        before = self.tasks.get(task.key)
        with self.store.transaction():
            if before is None or before.phase is not task.phase:
                self.unannounced[task.key] = None
                self.mark_report_stale()
            self.store.save_task(self.run.id, task)
            self._log(task, event, at)
        if before is None or type(before.stage) is not type(task.stage):
            self.faults.drop_those_of(task.key)
        self.tasks[task.key], self._ordered = task, None
        self.changed = True
        self._repeats.pop(task.key, None)

    def _log(self, task: TaskState, event: str, at: float | None = None) -> None:
        job = task.job.id if task.job else None
        self.store.append(self.run.id, LogEntry(task.key, at or self.now(), event, task.phase, task.stage.why, job))
