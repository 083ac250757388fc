"""What a person can do next about a task."""

from parallel_issues.lifecycle import hearing, steering
from parallel_issues.lifecycle.diff_guard.leave import objections_in
from parallel_issues.model import reasons
from parallel_issues.model.diff import GuardRule
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, Wait
from parallel_issues.model.run import Run, RunState, Snapshot
from parallel_issues.model.stages import Blocked, Cancelled, Failed, Held, InMergeQueue, Phase, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.render.placeholders import fill
from parallel_issues.render.reason_texts import PROBLEMS

_AWAITS_WORD = "See {url}. Once they have had their say, run {resume}. To go on without that: {accept}."
_HAS_HOLD_LABEL = "Take the label off {url}, then run {resume}."


def advice(snapshot: Snapshot, task: TaskState) -> str | None:
    """None for a task that needs nobody."""
    if isinstance(task.stage.why, reasons.StoredText):
        return task.stage.why.advice
    template = _template(snapshot, task)
    return fill(template, snapshot, task) if template else None


def _template(snapshot: Snapshot, task: TaskState) -> str | None:
    run = snapshot.run
    match task.stage:
        case Held(why=why):
            return _for_held(task, why)
        case Ready() as ready:
            return _for_ready(run, task, ready)
        case Failed():
            return "Read {logs}, then try again with {retry}."
        case Blocked() if steering.guessed_blockers(snapshot.plan, task):
            return "It runs once that has landed; then {resume}. To start it without that: {accept}."
        case Blocked():
            return "It runs once that has landed; then {resume}."
        case Cancelled(why=Problem(ProblemKind.CANCELLED | ProblemKind.ISSUE_CLOSED as kind)):
            kept = "Its work is on the branch {branch}. " if task.changed_files else ""
            still_open = "Its pull request is still open: {url}. " if task.pr_url else ""
            if kind is ProblemKind.ISSUE_CLOSED:
                return kept + still_open + "To go on all the same, run {accept}."
            return kept + still_open + "Take it up again with {retry}."
        case InMergeQueue() if run.state is not RunState.RUNNING:
            return "It is in the merge queue. Follow it with {resume}."
    return "Answer in its pane: {attach}." if task.phase is Phase.WAITING else None


def _for_held(task: TaskState, why: reasons.Hold) -> str:
    if steering.is_taken_over(task):
        return "Leave its session to go on. If that has been killed, {resume} saves what was written there."
    if isinstance(why, Problem):
        return PROBLEMS[why.kind][1]
    if isinstance(why, reasons.TimedOut):
        return _after_timeout(task, why.wait)
    if hearing.awaits_word(task):
        return "Read {url}. Give the agent more rounds with {retry}, or go on regardless with {accept}."
    objections = objections_in(why)
    if any(each.rule is GuardRule.SECRET for each in objections):
        return "Give the agent more rounds with {retry}, or take the secret out on {branch} and run {accept}."
    if objections:
        return "Give the agent more rounds with {retry}, or let it go on as it is with {accept}."
    if task.pr:
        return "Give the agent more rounds with {retry}, or push a fix to its pull request and run {resume}."
    return "Give the agent more rounds with {retry}, or commit a fix to the branch {branch} and run {accept}."


def _after_timeout(task: TaskState, wait: Wait) -> str:
    if wait.on is Awaited.IGNORED_REMARK:
        return PROBLEMS[ProblemKind.REMARK_IGNORED][1]
    if hearing.awaits_word(task):
        return _AWAITS_WORD
    if wait.on is Awaited.NO_HOLD_LABEL and task.hearing.hold_labels:
        return _HAS_HOLD_LABEL
    if task.lacks_ci:
        return "See to {url}, then run {resume}. If no CI runs for this change, go on without it: {accept}."
    return "See to {url}, then run {resume}."


def _for_ready(run: Run, task: TaskState, stage: Ready) -> str | None:
    is_running = run.state is RunState.RUNNING
    if is_running and hearing.merge_wait(task):
        return "See {url}. To go on without their word: {accept}." if hearing.awaits_word(task) else None
    if hearing.awaits_word(task):
        return _AWAITS_WORD
    if task.hearing.hold_labels:
        return _HAS_HOLD_LABEL
    if run.target.read_only and not is_running:
        return "A maintainer has to merge {url}. {resume} takes up what they say."
    if task.publication.in_native_stack:
        return "Merge the stack of {url} on {forge}, then run {resume}."
    if is_running or stage.proving:
        return None
    if task.stack.layers:
        how = "Review {url} after what it stands on. " if task.pr_url else ""
        return how + "{merge_all} lands the stack from the bottom up."
    if stage.why and stage.why.on is Awaited.END_OF_DRAFT:
        return "Mark {url} ready for review, then run {resume}."
    if task.hearing.lacks_approval:
        return "Have {url} approved. Then merge it, or run {merge_all}."
    how = "Merge {url}, or" if task.pr_url else "To land it,"
    return how + " run {merge_all}. For it alone: {merge}."
