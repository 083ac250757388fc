"""The runs of a repository: their records in the database, and a folder and a lock for each."""

import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_fixed

from parallel_issues.errors import DamagedRun, UserError
from parallel_issues.model.run import LogEntry, Request, Run, RunState
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan
from parallel_issues.render import pauses
from parallel_issues.structs import replace
from parallel_issues.system import old_tasks
from parallel_issues.system.database import Database
from parallel_issues.system.files import write_atomically
from parallel_issues.system.locks import locked

_Record = TypeVar("_Record")


class Store:
    def __init__(self, home: Path, on_wait: Callable[[], None] = lambda: None) -> None:
        """`on_wait` is called while another process keeps this one waiting. It may raise, to give up."""
        self.home = home
        self.on_wait = on_wait
        self.file = home / "state.db"
        self._database = Database(self.file, on_wait)
        self.transaction = self._database.transaction
        self.verify_file = self._database.verify

    def folder(self, run_id: str) -> Path:
        return self.home / "runs" / run_id

    def create(self, run: Run, plan: Plan, tasks: Iterable[TaskState]) -> None:
        with self.transaction():
            self._database.write("INSERT INTO runs VALUES (?, ?, ?, ?)", run.id, run.started_at, run.state, encode(run))
            self._database.write("INSERT INTO plans VALUES (?, ?)", run.id, encode(plan))
            for task in tasks:
                self.save_task(run.id, task)

    def save_run(self, run: Run) -> None:
        self._database.write("UPDATE runs SET state = ?, run = ? WHERE id = ?", run.state, encode(run), run.id)

    def save_plan(self, run_id: str, plan: Plan) -> None:
        self._database.write("UPDATE plans SET plan = ? WHERE run = ?", encode(plan), run_id)

    def save_task(self, run_id: str, task: TaskState) -> None:
        # The json module keeps file names that are not UTF-8, which the Iron Rule has to compare.
        values = run_id, task.key, task.holds_claims, task.landed_at, json.dumps(msgspec.to_builtins(task))
        self._database.write("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?)", *values)

    def append(self, run_id: str, entry: LogEntry) -> None:
        self._database.write("INSERT INTO log (run, entry) VALUES (?, ?)", run_id, encode(entry))

    def log(self, run_id: str) -> list[LogEntry]:
        """The oldest first. Nothing is decided from it, so a damaged entry is only left out."""
        entries = []
        for (text,) in self._database.read("SELECT entry FROM log WHERE run = ? ORDER BY id", run_id):
            with suppress(DamagedRun):
                entries.append(_decode(run_id, "its log", LogEntry, text))
        began = {entry.task: entry.at for entry in reversed(entries)}
        from_jobs = (entry for task in self.tasks(run_id) if task.predates_log for entry in old_tasks.log_of(task))
        return [entry for entry in from_jobs if entry.at < began.get(entry.task, math.inf)] + entries

    def drop_task(self, run_id: str, key: str) -> None:
        self._database.write("DELETE FROM tasks WHERE run = ? AND key = ?", run_id, key)

    def drop_run(self, run_id: str) -> None:
        with self.transaction():
            # A damaged run may have lost its row, and the rest goes only with one.
            self._database.write("INSERT OR IGNORE INTO runs (id) VALUES (?)", run_id)
            self._database.write("DELETE FROM runs WHERE id = ?", run_id)

    def ids(self, *, unfinished: bool = False) -> list[str]:
        """The last created first, whatever the clock said. Damaged runs are among them."""
        if unfinished:
            rows = self._database.read("SELECT id FROM runs WHERE state IN ('running', 'paused') ORDER BY rowid DESC")
        else:
            rows = self._database.read(
                "SELECT id FROM (SELECT id, rowid AS place FROM runs UNION ALL"
                " SELECT run, 0 FROM plans WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = plans.run))"
                " ORDER BY place DESC"
            )
        return [run_id for (run_id,) in rows if isinstance(run_id, str) and run_id.isprintable()]

    def run(self, run_id: str) -> Run:
        """A run that has lost its orchestrator is paused, whatever that last wrote."""
        live = self.is_live(run_id)
        run = self._record(run_id, "its record", Run, "SELECT run FROM runs WHERE id = ?")
        if run.id != run_id:
            raise DamagedRun(run_id, "its record is that of another run")
        if run.state is not RunState.RUNNING or live or self.is_live(run_id):
            return run
        pause = pauses.NO_ORCHESTRATOR.fill(run)
        return replace(run, state=RunState.PAUSED, reason=pause.reason, advice=pause.advice)

    def plan(self, run_id: str) -> Plan:
        return self._record(run_id, "its plan", Plan, "SELECT plan FROM plans WHERE run = ?")

    def tasks(self, run_id: str) -> list[TaskState]:
        read = partial(self._database.read, "SELECT key, state FROM tasks WHERE run = ?", run_id)
        rows, planned = read(), self.plan(run_id).by_key
        if len(rows) < len(planned):  # `add` may have come between the two
            rows, planned = read(), self.plan(run_id).by_key
        tasks = [_decode(run_id, f"task {key!a}", TaskState, state) for key, state in rows]
        keys = {task.key for task in tasks}
        if unplanned := keys - planned.keys():
            raise DamagedRun(run_id, f"task {min(unplanned)} is not in its plan")
        # A closing task is dropped when it has nothing to do.
        if missing := [key for key, task in planned.items() if key not in keys and not task.closing]:
            raise DamagedRun(run_id, f"task {missing[0]} is missing")
        return tasks

    def verify(self, run_id: str) -> list[TaskState]:
        """Gives its tasks. Raises `DamagedRun` unless all of the run can be read."""
        self.run(run_id)
        self.requests(run_id)
        return self.tasks(run_id)

    def claimants(self, other_than: str) -> list[tuple[str, TaskState]]:
        """The tasks of other runs that hold claims, each with its run."""
        found = self._of_runs_with("admitted AND run != ?", other_than)
        return [(run_id, task) for run_id, task in found if task.holds_claims]

    def landed(self, commits: Collection[str], other_than: str) -> list[tuple[str, TaskState]]:
        """The tasks of other runs that landed as one of these commits, each with its run."""
        return [(run_id, task) for run_id, task in self._mentioning(commits, other_than) if task.commit in commits]

    def changing(self, paths: Collection[str], other_than: str) -> list[TaskState]:
        """The tasks of other runs whose work, landed or not, changes one of these files."""
        found = self._mentioning(paths, other_than)
        return [task for _, task in found if not set(task.changed_files).isdisjoint(paths)]

    def named_branches(self) -> list[str]:
        rows = self._database.read("SELECT json_extract(state, '$.named_branch') FROM tasks WHERE json_valid(state)")
        return [name for (name,) in rows if isinstance(name, str)]

    def post(self, run_id: str, requests: Iterable[Request]) -> None:
        with self.transaction():
            for request in requests:
                self._database.write("INSERT INTO requests (run, request) VALUES (?, ?)", run_id, encode(request))

    def requests(self, run_id: str) -> list[tuple[str, Request]]:
        rows = self._database.read("SELECT id, request FROM requests WHERE run = ? ORDER BY id", run_id)
        return [(number, _decode(run_id, "a request", Request, request)) for number, request in rows]

    def drop_request(self, number: str) -> None:
        self._database.write("DELETE FROM requests WHERE id = ?", number)

    @contextmanager
    def orchestrating(self, run_id: str) -> Iterator[bool]:
        """Try to be the run's one orchestrator. The system lets go of the lock when the process dies."""
        lock = self.folder(run_id) / "lock"
        lock.parent.mkdir(parents=True, exist_ok=True)
        # `is_live` in another process holds the lock for an instant, which must not pass for an orchestrator.
        retrying = Retrying(
            retry=retry_if_result(lambda taken: not taken and not self.is_live(run_id)),
            wait=wait_fixed(0.05),
            stop=stop_after_attempt(100),
            retry_error_callback=lambda _: False,
        )
        with ExitStack() as held:
            if taken := retrying(lambda: held.enter_context(locked(lock, wait=False))):
                lock.write_text(str(os.getpid()))
            yield taken

    def orchestrator_pid(self, run_id: str) -> int | None:
        """None if the run has no orchestrator, or one of a release that did not record its process."""
        if not self.is_live(run_id):
            return None
        recorded = (self.folder(run_id) / "lock").read_bytes()
        return int(recorded) if recorded.isdigit() else None

    @contextmanager
    def landing(self) -> Iterator[None]:
        """Keeps another run from moving the target between our last look at it and our merge."""
        with locked(self.home / "landing.lock", wait=False) as taken:
            if not taken:
                self.on_wait()
        with locked(self.home / "landing.lock"):
            yield

    def is_live(self, run_id: str) -> bool:
        lock = self.folder(run_id) / "lock"
        with suppress(FileNotFoundError):
            lock.stat()  # looking must not create it
            with locked(lock, wait=False, shared=True) as taken:
                return not taken
        return False

    def keep(self, run_id: str, name: str, content: str) -> Path:
        """Write a file in the run's folder, whole or not at all."""
        file = self.folder(run_id) / name
        write_atomically(file, content.encode(errors="replace"), durable=False)
        return file

    def _record(self, run_id: str, what: str, kind: type[_Record], statement: str) -> _Record:
        if rows := self._database.read(statement, run_id):
            return _decode(run_id, what, kind, rows[0][0])
        if run_id in self.ids():
            raise DamagedRun(run_id, f"{what} is missing")
        raise UserError(f"There is no run {run_id}. `parallel-issues list` shows the runs of this repository.")

    def _mentioning(self, texts: Collection[str], other_than: str) -> list[tuple[str, TaskState]]:
        """Spares decoding the runs in which no task's record holds one of the texts."""
        stored = {form for text in texts for form in (json.dumps(text), encode(text))}
        names_one = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(state, value))"
        return self._of_runs_with(f"run != ? AND {names_one}", other_than, encode(list(stored)))

    def _of_runs_with(self, where: str, *values: object) -> list[tuple[str, TaskState]]:
        """All tasks of the runs that have such a task, but for runs that are damaged or that `clean` just removed."""
        owners = {run_id for (run_id,) in self._database.read(f"SELECT run FROM tasks WHERE {where}", *values)}
        found = []
        for run_id in self.ids() if owners else ():
            if run_id in owners:
                with suppress(UserError):
                    found += [(run_id, task) for task in self.verify(run_id)]
        return found


def _decode(run_id: str, what: str, kind: type[_Record], text: str) -> _Record:
    try:
        fields = json.loads(text.encode())
        if kind is TaskState:
            fields = old_tasks.upgrade_stage(fields) if "stage" in fields else old_tasks.upgrade_task(fields)
        return msgspec.convert(fields, kind)
    except (msgspec.ValidationError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise DamagedRun(run_id, f"{what} cannot be read") from error


def encode(value: object) -> str:
    """Text that is not UTF-8 is spelled out with escapes."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
        return re.sub(r"[\ud800-\udfff]", lambda found: f"\\\\u{ord(found[0]):04x}", text)
