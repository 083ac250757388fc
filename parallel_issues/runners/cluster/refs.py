"""Where an attempt's code is: one ref on the remote, and a branch in the worker's clone."""

from collections.abc import Collection

from parallel_issues.model.job import Job
from parallel_issues.system.remote import Remote

PREFIX = "refs/parallel-issues/attempts"  # outside refs/heads, so that no CI starts and no clone fetches it


def attempt_ref(job: Job) -> str:
    return f"{PREFIX}/{job.run}/{job.id}"


def worker_branch(worker: str, job: Job) -> str:
    """Not the task's own branch, as the worker may share its clone with the orchestrator or another worker."""
    return f"parallel-issues-worker/{worker}/{job.id}"


def sweep(remote: Remote, run_id: str, live: Collection[str] = ()) -> None:
    """Remove the run's refs, but for those of the `live` jobs."""
    found = remote.refs(f"{PREFIX}/{run_id}/*")
    remote.delete({ref: commit for ref, commit in found.items() if ref.rpartition("/")[2] not in live})
