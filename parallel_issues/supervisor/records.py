"""The files through which a job's supervisor and everybody else talk. Each is replaced whole."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from parallel_issues.errors import UserError
from parallel_issues.model.job import STOP_DETAILS, Ending, Job, Outcome, StoppedBy
from parallel_issues.structs import Struct, field, replace
from parallel_issues.system.files import remove_tree, write_atomically
from parallel_issues.system.locks import locked
from parallel_issues.system.process_tree import is_alive
from parallel_issues.system.tmux import Pane

FORMAT = 1
_T = TypeVar("_T")


class JobRecord(Struct, frozen=True):
    """A job, and where it is to run."""

    job: Job
    home: str  # the run's folder
    checkout: str
    common_dir: str
    worktree: str
    lease: float | None = None


class Journal(Struct, frozen=True):
    """The supervisor's record of itself and of how far it has come, for recovering the job if it dies."""

    pid: int
    identity: str | None = field(name="born")
    mark: str
    processes: Mapping[int, str] = field(default_factory=dict)
    agent_started: bool = False
    so_far: Outcome | None = None  # from the agent's exit on
    final: bool = False  # all that is left is to remove the worktree


class JobFolder:
    """That a record exists says how far the job came, even when it is too damaged to read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.job = path / "job.json"
        self.launched = path / "launched.json"
        self.journal = path / "journal.json"
        self.progress = path / "progress.json"
        self.outcome = path / "outcome.json"
        self.prompt = path / "prompt.md"
        self.events = path / "events.log"  # the agent's standard output as it came
        self.log = path / "log.txt"
        self.result = path / "result.json"
        self.lock = path / "lock"  # held by the supervisor for as long as it lives, or by whoever recovers the job
        self.stop = path / "stop"
        self.ctrl_c = path / "stop.typed"  # made before `stop`, when that comes from the pane
        self.lease = path / "lease"  # touched at each renewal
        self.messages = path / "messages.json"  # for an agent that listens
        self.questions = path / "questions"
        self.refused = path / "refused.json"  # the hosts that its sandbox did not allow
        self.reserve = path / "reserve"  # disk space, given back to record the outcome when there is none left

    def was_started(self) -> bool:
        return self.launched.exists() or self.journal.exists() or self.outcome.exists()

    def supervisor(self) -> Journal | Pane | None:
        return read(self.journal, Journal) or read(self.launched, Pane)

    def is_supervised(self) -> bool:
        """Whether a supervisor has the job, or another process is recovering it."""
        if self.journal.exists() and self._is_locked():  # the usual case, and the cheapest to see
            return True
        if (found := self.supervisor()) and is_alive(found.pid, found.identity):
            return True
        return self.was_started() and self._is_locked()  # a supervisor that is just starting must find the lock free

    def is_running(self) -> bool:
        return self.read_outcome() is None and self.is_supervised()

    def stopped_by(self) -> StoppedBy | None:
        if not self.stop.exists():
            return None
        return StoppedBy.CTRL_C if self.ctrl_c.exists() else StoppedBy.REQUEST

    def read_outcome(self) -> Outcome | None:
        outcome = read(self.outcome, Outcome)
        return upgraded(outcome) if outcome else None

    def publish(self, outcome: Outcome) -> None:
        with suppress(OSError):
            self.reserve.unlink()
        write(self.outcome, outcome, durable=True)

    def _is_locked(self) -> bool:
        with locked(self.lock, wait=False, shared=True) as free:
            return not free


def homes_folder(worktrees: Path) -> Path:
    """Where the sandboxes of a run have their homes, given the folder of its worktrees."""
    return worktrees.with_name(f"{worktrees.name}.homes")


def stopped(cause: StoppedBy) -> Outcome:
    """Of a job that is ended from outside before its agent starts."""
    ending = Ending.LOST if cause is StoppedBy.LEASE else Ending.STOPPED
    return Outcome(ending, STOP_DETAILS[cause], agent_started=False, stopped_by=cause)


def upgraded(outcome: Outcome) -> Outcome:
    """The first release had no `stopped_by`, only its sentence, and began some details with "the agent"."""
    if outcome.ending in (Ending.CRASHED, Ending.LIMITED) and outcome.detail.startswith("the agent "):
        return replace(outcome, detail="it " + outcome.detail.removeprefix("the agent "))
    if outcome.ending in (Ending.STOPPED, Ending.LOST) and outcome.stopped_by is None:
        for cause, detail in STOP_DETAILS.items():
            if outcome.detail.startswith(detail):
                return replace(outcome, stopped_by=cause)
    return outcome


def encode(value: object) -> bytes:
    # The json module, as msgspec's own refuses the names of files that are not UTF-8.
    return json.dumps({"format": FORMAT, "data": msgspec.to_builtins(value, enc_hook=dict)}).encode()


def decode(data: bytes, kind: type[_T], source: Path) -> _T | None:
    """None if it is damaged in any way."""
    try:
        document = json.loads(data)
        if document["format"] > FORMAT:
            advice = "Finish the run with that version."
            raise UserError(f"{source} was written by another version of parallel-issues. {advice}")
        return msgspec.convert(document["data"], kind, str_keys=True)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError):
        return None


def read(path: Path, kind: type[_T]) -> _T | None:
    """None if it is missing or damaged."""
    try:
        return decode(path.read_bytes(), kind, path)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write(path: Path, value: object, *, durable: bool = False) -> None:
    path.parent.stat()  # raises if the folder has been removed, which must not come back
    if path.is_dir():  # a damaged record, which a rename cannot replace
        remove_tree(path)
    write_atomically(path, encode(value), durable=durable)
