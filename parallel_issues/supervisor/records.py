"""The files through which a job's supervisor and everybody else talk. Each has one writer, and is replaced whole."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import STOP_DETAILS, Ending, Job, Outcome, StoppedBy
from parallel_issues.structs import Struct, asdict, field, replace

FORMAT = 1
_T = TypeVar("_T")


class Order(Struct, frozen=True):
    """A job, and where it is to run."""

    job: Job
    home: str  # the run's folder
    checkout: str
    common_dir: str
    worktree: str
    lease: float | None = None


class Parcel(Struct, frozen=True):
    """What a supervisor is started with. It is never written down, as the environment holds secrets."""

    order: Order
    settings: Settings
    env: Mapping[str, str]


class Launched(Struct, frozen=True):
    """The job's pane and its process. If no supervisor takes the pane, it closes after a while."""

    pid: int
    born: str | None
    pane: str


class Journal(Struct, frozen=True):
    """What is needed to wind the job up if its supervisor dies. Once there is one, the job has been taken up."""

    pid: int
    born: str | None
    mark: str
    processes: Mapping[int, str] = field(default_factory=dict)
    agent_started: bool = False
    so_far: Outcome | None = None  # from the agent's exit on
    final: bool = False  # all that is left is to remove the worktree


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.order = path / "job.json"
        self.launched = path / "launched.json"
        self.journal = path / "journal.json"
        self.progress = path / "progress.json"
        self.outcome = path / "outcome.json"
        self.prompt = path / "prompt.md"
        self.events = path / "events.log"  # the agent's standard output as it came
        self.log = path / "log.txt"
        self.result = path / "result.json"
        self.lock = path / "lock"  # held by the supervisor for as long as it lives, or by whoever winds the job up
        self.stop = path / "stop"
        self.lease = path / "lease"
        self.questions = path / "questions"
        self.reserve = path / "reserve"  # disk space, given back to record the outcome when there is none left

    def why_stop(self) -> StoppedBy | None:
        """None unless the job has been told to."""
        if not self.stop.exists():
            return None
        return StoppedBy.CTRL_C if self.stop.with_suffix(".typed").exists() else StoppedBy.REQUEST

    def read_outcome(self) -> Outcome | None:
        outcome = read(self.outcome, Outcome)
        return outcome and upgraded(outcome)

    def publish(self, outcome: Outcome) -> None:
        self.reserve.unlink(missing_ok=True)
        write(self.outcome, outcome, durable=True)


def upgraded(outcome: Outcome) -> Outcome:
    """The first release had no `stopped_by`, only its sentence, and began some details with "the agent"."""
    if outcome.ending in (Ending.CRASHED, Ending.LIMITED) and outcome.detail.startswith("the agent "):
        return replace(outcome, detail="it " + outcome.detail.removeprefix("the agent "))
    if outcome.ending in (Ending.STOPPED, Ending.LOST) and outcome.stopped_by is None:
        for cause, detail in STOP_DETAILS.items():
            if outcome.detail.startswith(detail):
                return replace(outcome, stopped_by=cause)
    return outcome


def write(path: Path, value: object, *, durable: bool = False) -> None:
    # The json module, as msgspec refuses the names of files that are not UTF-8.
    text = json.dumps({"format": FORMAT, "data": value}, default=_plain)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("w") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise


def read(path: Path, kind: type[_T]) -> _T | None:
    """None if it is missing, or was cut short by a power failure."""
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if document["format"] != FORMAT:
        raise UserError(f"{path} was written by another version of parallel-issues. Finish the run with that version.")
    return msgspec.convert(document["data"], kind, str_keys=True)


def _plain(value: Struct | frozenset[str] | Mapping[object, object]) -> object:
    if isinstance(value, frozenset):
        return sorted(value)
    return asdict(value) if isinstance(value, Struct) else dict(value)
