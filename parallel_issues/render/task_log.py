"""For `logs`: the headings of a task's jobs, and the events that brought the task where it is."""

import time

from parallel_issues.lifecycle import events
from parallel_issues.model.proof import Proof
from parallel_issues.model.run import LogEntry, Snapshot
from parallel_issues.model.state import Attempt, Cause, TaskState
from parallel_issues.planning.names import key_name, key_names
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import sentence
from parallel_issues.text import one_line

_CAUSES = {
    Cause.RETRY: "for a retry",
    Cause.CONTINUE: "to continue",
    Cause.RERUN: "for a rerun",
    Cause.REPAIR: "for a repair",
    Cause.REVIEW: "to answer reviewers",
    Cause.TITLE: "for a new title",
    Cause.CONFLICT: "to resolve a conflict",
    Cause.TOLD: "with your message",
    Cause.HANDED_BACK: "to go on from your work",
    Cause.FRESH: "from the base again",
}
# Any other event shows only by the phase or the reason that it changes.
_EVENTS = {
    events.ProofPassed: "the check passed on a fresh checkout",
    events.ProofFailed: "the check failed on a fresh checkout",
    events.Pushed: "its branch was pushed",
    events.PushAdopted: "somebody else pushed to its branch",
    events.BaseMergedIn: "its base was merged in",
    events.BaseRewritten: "its base was rewritten",
    events.Restacked: "it was restacked",
    events.RepliesPosted: "its replies to reviewers were posted",
    events.Enqueued: "it entered the merge queue",
    events.Dequeued: "it left the merge queue",
    events.IssueClosed: "its issue was closed",
    events.Resumed: "the run was resumed",
    events.MergeApproved: "its merge was approved",
    events.MergeAsked: "you asked for its merge",
    events.CheckReplaced: "you replaced the check",
    events.AgentReplaced: "you replaced the agent",
    events.CancelAsked: "you cancelled it",
    events.RetryAsked: "you asked for a retry",
    events.FreshAsked: "you asked for a fresh start",
    events.AcceptAsked: "you asked to accept it",
    events.Told: "you sent it a message",
    events.OpenAsked: "you asked to open it",
}
_BY_NAME = {event.__name__: text for event, text in _EVENTS.items()}


def job_heading(job: Attempt) -> str:
    who = "a person" if job.by_person else job.member or "check"
    cause = f", {_CAUSES[job.cause]}" if job.cause in _CAUSES else ""
    where = f", on {job.host}" if job.host else ""
    return f"== {_moment(job.started_at)}  {who}{cause}{where} =="


def proof_heading(snapshot: Snapshot, proof: Proof) -> str:
    what = key_names(snapshot.plan, proof.heads) or "the base"
    return f"== {_moment(proof.started_at)}  check on a fresh checkout of {what} =="


def task_log(snapshot: Snapshot, task: TaskState) -> str:
    """A line for each change: its time, the phase that it led to, what happened and why. Then the next step."""
    lines = [f"== Events of {key_name(snapshot.plan, task.key)}, now {task.phase} =="]
    before: LogEntry | None = None
    for entry in (entry for entry in snapshot.log if entry.task == task.key):
        news = [_BY_NAME.get(entry.event), _job_change(task, before.job if before else None, entry.job)]
        is_new_state = before is None or (entry.phase, entry.why) != (before.phase, before.why)
        if entry.why and is_new_state:
            news.append(one_line(sentence(snapshot, task, entry.why), 600))
        if is_new_state or any(news):
            lines.append(f"{_moment(entry.at)}  {entry.phase:<9}  {'; '.join(filter(None, news))}".rstrip())
        before = entry
    if next_step := advice(snapshot, task):
        lines.append(f"Next: {one_line(next_step, 1000)}")
    return "\n".join(lines)


def _job_change(task: TaskState, old: str | None, new: str | None) -> str | None:
    job = next((job for job in task.history if job.id == (new or old)), None)
    if old == new or job is None:
        return None
    who = "your session" if job.by_person else f"the {job.member or 'check'}"
    if new:
        return f"{who} started {_CAUSES.get(job.cause, '')}".rstrip()
    return f"{who}'s job ended" if job.member and not job.by_person else f"{who} ended"


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
