"""The orchestrator's records of a job that goes to a worker. Each step is recorded before it is taken.

A damaged record reads as a missing one. RemoteJob makes it again from what the Temporal server knows.
"""

from pathlib import Path

from parallel_issues.model.job import Job, Outcome
from parallel_issues.runners.cluster.wire import Key
from parallel_issues.structs import Struct, field, replace
from parallel_issues.supervisor import records
from parallel_issues.system.git import Git


class Placement(Struct, frozen=True):
    """The worker that a job was given to. It never moves to another."""

    queue: str = field(name="desk")
    worker: str
    worker_key: Key | None  # None in a record that was made again, after the job had been sent
    key: Key  # the job's private key


class Ended(Struct, frozen=True):
    outcome: Outcome
    log_offset: int | None = None  # where in the worker's log our copy begins; None if we have none


def cluster_folder(git: Git, run_id: str) -> Path:
    return git.run_folder(run_id) / "cluster"


def unfinished_jobs(root: Path, job_id: str = "*") -> list["RemoteJobFolder"]:
    folders = (RemoteJobFolder(root, path.name) for path in root.glob(job_id))
    return [folder for folder in folders if not folder.ended()]


class RemoteJobFolder:
    def __init__(self, root: Path, job_id: str) -> None:
        self.job_id = job_id
        self.path = root / job_id
        self.sent = self.path / "sent"
        self.stop = self.path / "stop"
        self.log = self.path / "log.txt"

    def job(self) -> Job | None:
        return records.read(self.path / "job.json", Job)

    def placement(self) -> Placement | None:
        return records.read(self.path / "placement.json", Placement)

    def was_placed(self) -> bool:
        """True even if the record of its placement is damaged."""
        return (self.path / "placement.json").exists() or self.sent.exists()

    def ended(self) -> Ended | None:
        ended = records.read(self.path / "ended.json", Ended)
        return ended and replace(ended, outcome=records.upgraded(ended.outcome))

    def save(self, record: Job | Placement | Ended) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = {Job: "job.json", Placement: "placement.json", Ended: "ended.json"}[type(record)]
        records.write(self.path / name, record, durable=True)
