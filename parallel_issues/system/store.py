"""The state of every run in a repository: one SQLite file, beside a folder per run."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec

from parallel_issues.errors import UserError
from parallel_issues.model.run import Request, Run, RunState, TaskState
from parallel_issues.model.task import Plan
from parallel_issues.structs import replace
from parallel_issues.system.locks import locked

FORMAT = 1
_TABLES = (
    "CREATE TABLE runs (id TEXT PRIMARY KEY, started_at REAL, state TEXT, run TEXT)",
    "CREATE TABLE plans (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, plan TEXT)",
    "CREATE TABLE tasks (run TEXT REFERENCES runs ON DELETE CASCADE, key TEXT, admitted INTEGER, landed_at REAL,"
    " state TEXT, PRIMARY KEY (run, key))",
    "CREATE INDEX admitted_tasks ON tasks (run) WHERE admitted",
    "CREATE INDEX landed_tasks ON tasks (landed_at)",
    "CREATE TABLE requests (id INTEGER PRIMARY KEY, run TEXT REFERENCES runs ON DELETE CASCADE, request TEXT)",
)


class StoreError(OSError):
    """The state could not be read or written, as on a full disk."""


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.file = home / "state.db"
        self._connection: sqlite3.Connection | None = None

    def folder(self, run_id: str) -> Path:
        return self.home / "runs" / run_id

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Excludes every other writer, so that what is read inside still holds when it is acted on."""
        if self._connection is not None and self._connection.in_transaction:
            yield
            return
        self._write("BEGIN IMMEDIATE")
        try:
            yield
            self._write("COMMIT")
        finally:
            if self._connection is not None and self._connection.in_transaction:
                self._connection.rollback()

    def create(self, run: Run, plan: Plan, tasks: Iterable[TaskState]) -> None:
        with self.transaction():
            self._write("INSERT INTO runs VALUES (?, ?, ?, ?)", run.id, run.started_at, run.state, encode(run))
            self._write("INSERT INTO plans VALUES (?, ?)", run.id, encode(plan))
            for task in tasks:
                self.save_task(run.id, task)

    def save_run(self, run: Run) -> None:
        self._write("UPDATE runs SET state = ?, run = ? WHERE id = ?", run.state, encode(run), run.id)

    def save_task(self, run_id: str, task: TaskState) -> None:
        values = run_id, task.key, task.admitted, task.landed_at, encode(task)
        self._write("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?)", *values)

    def drop_task(self, run_id: str, key: str) -> None:
        self._write("DELETE FROM tasks WHERE run = ? AND key = ?", run_id, key)

    def drop_run(self, run_id: str) -> None:
        self._write("DELETE FROM runs WHERE id = ?", run_id)

    def ids(self, *, unfinished: bool = False) -> list[str]:
        """The newest first."""
        where = "WHERE state IN ('running', 'paused')" if unfinished else ""
        return [run_id for (run_id,) in self._read(f"SELECT id FROM runs {where} ORDER BY started_at DESC")]

    def run(self, run_id: str) -> Run:
        """A run that has lost its orchestrator is paused, whatever that last wrote."""
        live = self.is_live(run_id)
        rows = self._read("SELECT run FROM runs WHERE id = ?", run_id)
        if not rows:
            raise UserError(f"There is no run {run_id}. `parallel-issues list` shows the runs of this repository.")
        run = msgspec.json.decode(rows[0][0], type=Run)
        if run.state is not RunState.RUNNING or live or self.is_live(run_id):
            return run
        advice = f"Go on with `parallel-issues resume {run_id}`, or end it with `parallel-issues cancel {run_id}`."
        return replace(run, state=RunState.PAUSED, reason="nothing is steering it", advice=advice)

    def plan(self, run_id: str) -> Plan:
        return msgspec.json.decode(self._read("SELECT plan FROM plans WHERE run = ?", run_id)[0][0], type=Plan)

    def tasks(self, run_id: str) -> list[TaskState]:
        return [task for _, task in self._tasks("run = ?", run_id)]

    def claimants(self, other_than: str) -> list[tuple[str, TaskState]]:
        """The tasks of other runs that hold claims, each with its run."""
        return self._tasks("admitted AND run != ?", other_than)

    def landed_since(self, moment: float, other_than: str) -> list[tuple[str, TaskState]]:
        return self._tasks("landed_at >= ? AND run != ?", moment, other_than)

    def post(self, run_id: str, requests: Iterable[Request]) -> None:
        with self.transaction():
            for request in requests:
                self._write("INSERT INTO requests (run, request) VALUES (?, ?)", run_id, encode(request))

    def requests(self, run_id: str) -> list[tuple[str, Request]]:
        rows = self._read("SELECT id, request FROM requests WHERE run = ? ORDER BY id", run_id)
        return [(number, msgspec.json.decode(request, type=Request)) for number, request in rows]

    def drop_request(self, number: str) -> None:
        self._write("DELETE FROM requests WHERE id = ?", number)

    @contextmanager
    def steering(self, run_id: str) -> Iterator[bool]:
        """Try to be the run's one orchestrator. The system lets go of the lock when the process dies."""
        self.folder(run_id).mkdir(parents=True, exist_ok=True)
        # `is_live` holds the lock for an instant, which must not pass for an orchestrator.
        for _ in range(10):
            with locked(self.folder(run_id) / "lock", wait=False) as held:
                if held:
                    yield True
                    return
            time.sleep(0.02)
        yield False

    def landing(self) -> AbstractContextManager[bool]:
        """Keeps another run from moving the target between our last look at it and our merge."""
        return locked(self.home / "landing.lock")

    def is_live(self, run_id: str) -> bool:
        lock = self.folder(run_id) / "lock"
        with suppress(FileNotFoundError):
            lock.stat()  # looking must not create it
            with locked(lock, wait=False, shared=True) as taken:
                return not taken
        return False

    def keep(self, run_id: str, name: str, content: str) -> None:
        """Write a file in the run's folder, whole or not at all."""
        file = self.folder(run_id) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{name}.{os.getpid()}")
        draft.write_text(content, encoding="utf-8", errors="replace")
        draft.replace(file)

    def _tasks(self, where: str, *values: object) -> list[tuple[str, TaskState]]:
        rows = self._read(f"SELECT run, state FROM tasks WHERE {where}", *values)
        return [(run_id, msgspec.json.decode(state, type=TaskState)) for run_id, state in rows]

    def _read(self, statement: str, *values: object) -> list[tuple[str, ...]]:
        return self._write(statement, *values) if self._connection or self.file.exists() else []

    def _write(self, statement: str, *values: object) -> list[tuple[str, ...]]:
        try:
            return (self._connection or self._open()).execute(statement, values).fetchall()
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self.file}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self.home.mkdir(parents=True, exist_ok=True)
        with locked(self.home / "state.lock"):  # SQLite does not wait for its turn to set a journal mode
            connection = sqlite3.connect(self.file, timeout=120, isolation_level=None)
            if (version := _version(connection)) == 0:
                connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(f"BEGIN; {'; '.join(_TABLES)}; PRAGMA user_version = {FORMAT}; COMMIT")
        if version > FORMAT:
            raise UserError(
                f"{self.file} has format {version}, and this release reads up to {FORMAT}. Upgrade parallel-issues."
            )
        connection.execute("PRAGMA foreign_keys = ON")
        # A power cut may undo the last writes. That is safe, as every effect is looked for before it is made.
        connection.execute("PRAGMA synchronous = NORMAL")
        self._connection = connection
        return connection


def encode(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        # A file name that is not UTF-8. Its escaped spelling still tells it apart from other names.
        return msgspec.json.encode(_escaped(msgspec.to_builtins(value))).decode()


def _escaped(value: object) -> object:
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    return [_escaped(item) for item in value] if isinstance(value, list | tuple) else value


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
