"""A job's commits travel on one ref on the remote. The worker also has them on a branch of its own."""

from collections.abc import Collection

from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.structs import replace
from parallel_issues.supervisor import saving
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


def fetch_work(remote: Remote, job: Job, outcome: Outcome) -> Outcome:
    """Put a builder's work on the task's branch. The outcome becomes LOST if that work cannot be had."""
    git, head = remote.git, outcome.head
    if not (head and job.branch and job.role is Role.BUILD):
        return replace(outcome, head=None)
    tip = git.tip(job.branch)
    if head not in (job.start, tip) and remote.fetch_ref(attempt_ref(job)) != head:
        return replace(outcome, ending=Ending.LOST, detail="its work is not on the remote", head=None, gates=())
    if tip and not git.contains(head, tip) and not saving.on_a_branch(git, tip, job.branch):
        saving.keep(git, tip, job.branch)
    git.set_branch(job.branch, head)
    return outcome


def keep_unclaimed_work(remote: Remote, job: Job) -> str | None:
    """Save what is on the ref of a job that gave no outcome, and return the branch. The ref may be the only copy."""
    pushed = remote.fetch_ref(attempt_ref(job))
    if job.branch and pushed and pushed != job.start:
        return saving.keep(remote.git, pushed, job.branch)
    return None


def remove(remote: Remote, job: Job, head: str | None) -> None:
    ref = attempt_ref(job)
    remote.delete({ref: head} if head else remote.refs(ref))
