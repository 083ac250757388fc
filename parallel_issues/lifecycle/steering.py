"""What `tell`, `open` and `--fresh` do to a task. A message counts as heard once a builder has started with it."""

from collections.abc import Collection

from parallel_issues.lifecycle import control, review_rounds, wording
from parallel_issues.lifecycle import events as e
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.effects import SendMessages, SetWorkAside
from parallel_issues.model import stages as s
from parallel_issues.model.job import Outcome, Progress, Role
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.reasons import BrokenDependencies, Problem, ProblemKind
from parallel_issues.model.state import Attempt, Brief, Cause, Permissions, TaskState, Tries
from parallel_issues.model.steering import Handback, Instruction, Opening
from parallel_issues.model.task import Plan
from parallel_issues.structs import replace

TOLD, OPENED, FRESH = Problem(ProblemKind.TOLD), Problem(ProblemKind.OPENED), Problem(ProblemKind.STARTED_FRESH)
_PAST_THE_BUILDER = s.Verifying | s.AwaitingBase | s.OverlapCheck | s.Reviewing | s.Delivering
_STILL_NEEDED = (Cause.REPAIR, Cause.REVIEW, Cause.RERUN, Cause.CONFLICT)


def decide(task: TaskState, event: e.Event, facts: e.Facts) -> TaskState | SetWorkAside | None:
    match task.stage, event:
        case _, e.Told() as told if can_be_told(task):
            return _told(task, told, facts)
        case _, e.OpenAsked(job, base, work) if can_be_opened(task):
            return _open(task, Opening(job, base), work, facts)
        case s.Held() | s.Failed() | s.Cancelled(), e.FreshAsked(work) if _can_start_fresh(task):
            return SetWorkAside(work, FRESH) if work and work.files else _start_fresh(task, None, facts)
        case s.Held() | s.Failed() | s.Cancelled(), e.WorkSetAside(why, _, branch) if why == FRESH:
            return _start_fresh(task, branch, facts)
    return None


def question(task: TaskState) -> str | None:
    match task.stage:
        case s.Held(why=Problem(ProblemKind.QUESTION, detail=text)):
            return text
    return None


def is_out_of_reach(task: TaskState) -> bool:
    """It is finished or has been merged, if only into its parent, so nothing more can be added to its work."""
    return task.phase in s.DONE or task.undone is not None or isinstance(task.stage, s.InParent)


def can_be_told(task: TaskState) -> bool:
    return not (is_out_of_reach(task) or isinstance(task.stage, s.Cancelling | s.Cancelled))


def can_be_opened(task: TaskState) -> bool:
    return bool(task.builder) and not (is_out_of_reach(task) or task.cancelling or persons_job(task))


def persons_job(task: TaskState) -> str | None:
    """The id of the job of `open`, also while that waits for another to stop."""
    if task.steering.opening:
        return task.steering.opening.job
    return task.job.id if task.job and task.job.by_person else None


def _can_start_fresh(task: TaskState) -> bool:
    return task.job is None and not task.publication.has_human_commits


def is_open(task: TaskState) -> bool:
    """A person has its worktree, and so its job is theirs."""
    return bool(task.job and task.job.by_person and isinstance(task.stage, s.Held))


def is_taken_over(task: TaskState) -> bool:
    """It is open, or will be once its job has stopped."""
    return is_open(task) or bool(task.steering.opening and isinstance(task.stage, s.Held))


def unheard(task: TaskState) -> tuple[Instruction, ...]:
    """The messages that no builder has got yet."""
    return task.steering.messages[max((build.messages for build in task.builds), default=0) :]


def must_stop_for_message(task: TaskState, progress: Progress | None) -> bool:
    """Whether its job lacks a message, and cannot be given it as it runs."""
    if task.job is None or (progress and progress.listens):
        return False
    return len(task.steering.messages) > task.job.messages + (progress.messages if progress else 0)


def messages_to_send(task: TaskState, progress: Progress) -> tuple[SendMessages, ...]:
    news = task.steering.messages[task.job.messages :] if task.job else ()
    if not (task.job and progress.listens and len(news) > progress.messages):
        return ()
    return (SendMessages(task.job.id, tuple(message.text for message in news)),)


def with_messages_first(task: TaskState) -> TaskState:
    """Whatever has happened to it, work goes no further while its builder has a message to hear."""
    if task.job or not task.steering.messages or not unheard(task):
        return task
    if isinstance(task.stage, s.Deferred):
        return to.enter(_briefed(task, Cause.TOLD), s.Queued(task.work, TOLD))
    if isinstance(task.stage, _PAST_THE_BUILDER):
        task = to.without_approval(_briefed(task, Cause.TOLD))
        return to.enter(task, s.AwaitingAgent(task.work, to.goes_first(task), TOLD))
    return task


def job_ended(before: TaskState, task: TaskState, outcome: Outcome, facts: e.Facts) -> TaskState:
    """`task` is what the end of its job makes of `before` otherwise."""
    job = task.history[-1]
    if job.by_person:
        return _after_person_left(task, outcome, facts)
    if opening := task.steering.opening:
        session = outcome.session if job.role is Role.BUILD else None
        task = replace(task, session=session or task.session, steering=replace(task.steering, opening=None))
        return _begin(task, opening, facts) if isinstance(task.stage, s.Held) else task
    if len(task.steering.messages) <= job.messages:
        return task
    if isinstance(task.stage, s.AwaitingAgent):
        return to.enter(_briefed(task, Cause.TOLD), replace(task.stage, why=TOLD))
    # It ended by itself just as the message came.
    is_unasked = isinstance(before.stage, s.RunningJob) and task.stage.why != Problem(ProblemKind.CTRL_C)
    return _take_up(task, Cause.TOLD, facts) if is_unasked and isinstance(task.stage, s.Held | s.Failed) else task


def handed_back(task: TaskState, facts: e.Facts) -> TaskState:
    return _take_up(task, Cause.HANDED_BACK, facts)


def _told(task: TaskState, told: e.Told, facts: e.Facts) -> TaskState:
    """A command that was killed may well be typed again, so a message that is still on its way is not doubled."""
    heard = max((job.messages for job in task.history if job.role and job.agent_started), default=0)
    if told.text not in [message.text for message in task.steering.messages[heard + told.taken_in :][-1:]]:
        messages = (*task.steering.messages, Instruction(told.text, question(task) or ""))
        task = replace(task, steering=replace(task.steering, messages=messages))
    if isinstance(task.stage, s.Held | s.Failed) and task.job is None:
        return _take_up(to.enter(task, replace(task.stage, work=told.work)), Cause.TOLD, facts)
    return _briefed(task, Cause.TOLD) if task.job is None or not task.builder else task


def _briefed(task: TaskState, cause: Cause) -> TaskState:
    if not task.builder:  # its whole crew reports anew
        return replace(task, opinions=())
    has_begun = task.work or cause is not Cause.TOLD or (task.builds and task.brief.cause is not Cause.FRESH)
    return replace(task, brief=Brief(cause)) if has_begun and task.brief.cause not in _STILL_NEEDED else task


def _take_up(task: TaskState, cause: Cause | None, facts: e.Facts) -> TaskState:
    """Send a task that had stopped to its agent, or with no `cause` to the gates. Its tries stay as they are."""
    task = replace(control.without_closed_pull(task), retests=None, verdict=None)
    task = _briefed(task, cause) if cause else replace(task, brief=Brief())
    task = replace(task, steering=replace(task.steering, rejoins=True))
    return to.requeue(task, task.work, facts, needs_agent=cause is not None)


def _open(task: TaskState, opening: Opening, work: s.Work | None, facts: e.Facts) -> TaskState:
    why = task.stage.why if isinstance(task.stage, s.Held) else OPENED
    task = to.enter(to.without_approval(task), s.Held(work, to.step_of(task.stage), why))
    if task.job:
        return replace(task, steering=replace(task.steering, opening=opening))
    return _begin(task, opening, facts)


def _begin(task: TaskState, opening: Opening, facts: e.Facts) -> TaskState:
    member = task.builder
    start, name = task.head or opening.base, member.name if member else ""
    job = Attempt(opening.job, Role.BUILD, Cause.FIRST, start, facts.now, member=name, agent_started=False)
    return replace(task, history=(*task.history, replace(job, by_person=True)), cut_short=None)


def _after_person_left(task: TaskState, outcome: Outcome, facts: e.Facts) -> TaskState:
    """The person has left the worktree, and what they wrote is on the branch."""
    if not isinstance(task.stage, s.Held):
        return task
    if task.head != task.history[-1].start:
        before_builds = tuple(each for each in task.opinions if each.round == 0 and task.builds)
        task = replace(wording.after_build(task, outcome), opinions=before_builds, permissions=Permissions())
    if outcome.handback is Handback.AGENT:
        return handed_back(task, facts)
    if outcome.handback is not Handback.GATES or not task.changed_files:
        return task
    if task.head == task.brief.unresolved:
        return to.hold_unresolved(task)
    if task.hearing.round and task.hearing.round.is_untouched:
        task = review_rounds.abandon(task)  # the agent has not got to those remarks, and is still to hear them
    return _take_up(task, None, facts)


def _start_fresh(task: TaskState, kept_on: str | None, facts: e.Facts) -> TaskState:
    """Only what people have said stays: messages, and the remarks on its pull request."""
    task = control.with_model_for_retry(task)
    task = review_rounds.abandon(to.notice(task, Notice(NoticeKind.STARTED_FRESH, (kept_on,))) if kept_on else task)
    task = replace(
        to.enter(task, s.Queued()),
        brief=Brief(),
        session=None,
        tries=Tries(),
        permissions=Permissions(),
        opinions=(),
        summary="",
        notes={},
        findings=(),
        gates=(),
        wording=replace(task.wording, title="", description="", commit_body="", asked_again=False),
    )
    return _take_up(task, Cause.FRESH, facts)


def guessed_blockers(plan: Plan, task: TaskState) -> Collection[str]:
    """What blocks a task that has not started, if all its links to those are inferred. `--accept` drops them."""
    if task.history or not isinstance(task.stage.why, BrokenDependencies):
        return ()
    blockers = task.stage.why.phases.keys()
    return blockers if blockers <= plan.by_key[task.key].inferred_links.keys() else ()
