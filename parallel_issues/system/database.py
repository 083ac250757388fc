"""The SQLite file that holds the runs: its tables and versions, waiting for other processes, and damage."""

import shlex
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from parallel_issues.errors import DamagedStore, UserError
from parallel_issues.system.locks import locked

FORMAT = 2
_FORMAT_1 = """
    CREATE TABLE runs (id TEXT PRIMARY KEY, started_at REAL, state TEXT, run TEXT);
    CREATE TABLE plans (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, plan TEXT);
    CREATE TABLE tasks (run TEXT REFERENCES runs ON DELETE CASCADE, key TEXT, admitted INTEGER, landed_at REAL,
        state TEXT, PRIMARY KEY (run, key));
    CREATE INDEX admitted_tasks ON tasks (run) WHERE admitted;
    CREATE INDEX landed_tasks ON tasks (landed_at);
    CREATE TABLE requests (id INTEGER PRIMARY KEY, run TEXT REFERENCES runs ON DELETE CASCADE, request TEXT);"""
# Tasks of format 1 are converted as they are read, since an earlier release may still be writing some.
_TO_FORMAT_2 = """
    CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY, run TEXT REFERENCES runs ON DELETE CASCADE, entry TEXT);
    CREATE INDEX IF NOT EXISTS log_of_run ON log (run);
    PRAGMA user_version = 2;"""
_TABLE_NAMES = {"runs", "plans", "tasks", "requests"}
BUSY_SECONDS = 120  # how long another process may keep the database locked


class Database:
    """An OSError says that it could not be read or written, as on a full disk."""

    def __init__(self, file: Path, on_wait: Callable[[], None]) -> None:
        self.file, self.home = file, file.parent
        self._on_wait = on_wait
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Excludes every other writer, so that what is read inside still holds when it is acted on."""
        if self._connection is not None and self._connection.in_transaction:
            yield
            return
        self.write("BEGIN IMMEDIATE")
        try:
            yield
            self.write("COMMIT")
        finally:
            if self._connection is not None and self._connection.in_transaction:
                self._connection.rollback()

    def verify(self) -> None:
        """Raises `DamagedStore` unless every page of the database is sound."""
        for (finding,) in self.read("PRAGMA integrity_check(1)"):
            if finding != "ok":
                raise self._damaged(finding.splitlines()[-1])

    def read(self, statement: str, *values: object) -> list[tuple[str, ...]]:
        return self.write(statement, *values) if self._connection or self.file.exists() else []

    def write(self, statement: str, *values: object) -> list[tuple[str, ...]]:
        # SQLite's own wait cannot be interrupted, and is skipped in some cases, so it is short and is repeated here.
        retrying = Retrying(
            retry=retry_if_exception(lambda error: _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)),
            wait=wait_fixed(0.01),
            stop=stop_after_delay(BUSY_SECONDS),
            before_sleep=lambda _: self._on_wait(),
            reraise=True,
        )
        try:
            return retrying(lambda: (self._connection or self._open()).execute(statement, values).fetchall())
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except UnicodeDecodeError as error:  # from a message of SQLite's that quotes a garbled schema
            raise self._damaged("its schema is garbled") from error
        except sqlite3.DatabaseError as error:
            wrong_schema = str(error).startswith(("no such", "unsupported file format"))
            if wrong_schema or _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(str(error)) from error
            raise OSError(f"{self.file}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        if not _size(self.file):
            self._create()
        with ExitStack() as on_error:
            connection = on_error.enter_context(closing(sqlite3.connect(self.file, timeout=1, isolation_level=None)))
            # Text that is not UTF-8 must fail when its record is decoded, and not fail the whole query.
            connection.text_factory = lambda data: data.decode(errors="surrogateescape")
            self._check_format(connection)
            if _pragma(connection, "user_version") < FORMAT:
                connection.executescript(f"BEGIN IMMEDIATE; {_TO_FORMAT_2} COMMIT")
            connection.execute("PRAGMA foreign_keys = ON")
            # A power cut may undo the last writes. That is safe, as every effect is looked for before it is made.
            connection.execute("PRAGMA synchronous = NORMAL")
            on_error.pop_all()
        self._connection = connection
        return connection

    def _create(self) -> None:
        """The file appears whole, so no other process meets it without its tables or while its journal mode is set."""
        self.home.mkdir(parents=True, exist_ok=True)
        with locked(self.home / "state.lock"):
            if _size(self.file):
                return
            if self.file.exists() and any((self.home / "runs").glob("*")):
                raise self._damaged("it is empty")
            # SQLite would apply the log of a store that was set aside to the new one.
            for leftover in (*self.home.glob("state.new*"), Path(f"{self.file}-wal"), Path(f"{self.file}-shm")):
                leftover.unlink(missing_ok=True)
            draft = self.home / "state.new"
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.executescript(f"BEGIN; {_FORMAT_1} {_TO_FORMAT_2} COMMIT")
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(self.file)

    def _check_format(self, connection: sqlite3.Connection) -> None:
        version = _pragma(connection, "user_version")
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        if version > FORMAT:
            raise UserError(
                f"{self.file} has format {version}, and this release reads up to {FORMAT}. Upgrade parallel-issues."
            )
        if version < 1 or not tables >= _TABLE_NAMES:
            raise self._damaged("it lacks its tables")
        # SQLite notices lost pages, but reads the lost end of a page as zeros. The log may still hold that page.
        if _size(self.file) % _pragma(connection, "page_size") and not _size(Path(f"{self.file}-wal")):
            raise self._damaged("it is cut short")

    def _damaged(self, cause: str) -> DamagedStore:
        file = shlex.quote(str(self.file))
        return DamagedStore(
            f"The record of this repository's runs, {self.file}, is damaged: {cause}.\n"
            f"Set it aside to start afresh: mv {file} {file}.damaged\n"
            "Its runs cannot be resumed, but their work is on branches: git branch --list 'parallel-issues/*'"
        )


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _code(error: BaseException) -> int:
    """SQLite's primary result code, or 0."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0
