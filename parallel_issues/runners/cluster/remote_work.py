"""Moves one job's commits between the orchestrator's clone and the job's ref on the remote."""

from parallel_issues.errors import Refusal
from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.runners.cluster.refs import attempt_ref
from parallel_issues.structs import replace
from parallel_issues.supervisor import saving
from parallel_issues.system.remote import Remote


def push_start(remote: Remote, job: Job) -> None:
    if not remote.push(job.start, attempt_ref(job), expect=None):
        raise Refusal(f"{attempt_ref(job)} is already on {remote.name}, with another commit")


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


def remove_ref(remote: Remote, job: Job, head: str | None) -> None:
    ref = attempt_ref(job)
    remote.delete({ref: head} if head else remote.refs(ref))
