"""What the orchestrator has on disk of a job that goes to a worker. Each step is noted before it is taken."""

from pathlib import Path

from parallel_issues.model.job import Job, Outcome
from parallel_issues.structs import Struct
from parallel_issues.supervisor import records
from parallel_issues.system.git import Git


class Placement(Struct, frozen=True):
    """A job goes to one worker, for good."""

    desk: str
    worker: str
    worker_key: str
    key: str  # the attempt's own, and private


class Ended(Struct, frozen=True):
    outcome: Outcome
    log_offset: int | None = None  # where in the worker's log our copy begins; None if we have none


def cluster_folder(git: Git, run_id: str) -> Path:
    return git.home / "runs" / run_id / "cluster"


class RemoteJobFolder:
    def __init__(self, ledger: Path, job_id: str) -> None:
        self.path = ledger / job_id
        self.sent = self.path / "sent"
        self.stop = self.path / "stop"
        self.log = self.path / "log.txt"

    def job(self) -> Job | None:
        return records.read(self.path / "job.json", Job)

    def placement(self) -> Placement | None:
        return records.read(self.path / "placement.json", Placement)

    def ended(self) -> Ended | None:
        return records.read(self.path / "ended.json", Ended)

    def note(self, value: Job | Placement | Ended) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        records.write(self.path / f"{type(value).__name__.lower()}.json", value, durable=True)
