"""The one function that changes a task. An event that does not fit the task's stage changes nothing."""

from parallel_issues.lifecycle import (
    base_check,
    ci_reruns,
    closing,
    collisions,
    control,
    crews,
    drafts,
    hearing,
    issue_changes,
    job_starts,
    jobs,
    landings,
    merge_gate,
    named_merge,
    new_check,
    proof_gate,
    pull_requests,
    restacking,
    review_rounds,
    staffing,
    steering,
    time_limits,
    wording,
)
from parallel_issues.lifecycle import events as e
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.diff_guard import leave
from parallel_issues.lifecycle.effects import Dequeue, Effect, Publish, StartJob, StopJob
from parallel_issues.model import stages as s
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.model.reasons import Awaited, Overlap, Problem, ProblemKind, Wait
from parallel_issues.model.state import TaskState, Tries
from parallel_issues.structs import replace

Decided = TaskState | Effect | None  # the changed task, or what to do first, or that the event does not apply


def step(task: TaskState, event: e.Event, facts: e.Facts) -> tuple[TaskState, tuple[Effect, ...]]:
    for decide in _DECIDERS:
        decided = decide(task, event, facts)
        if isinstance(decided, TaskState):
            decided = steering.with_messages_first(decided)
            return decided, _follow_up(task, decided, event, facts)
        if decided is not None:
            return task, (decided,)
    return task, ()


def pending_effect(task: TaskState) -> Effect | None:
    """The effect that an `ActionDue` asks for."""
    # Only a task that waits in the merge queue may be merged by it. Any other has let go of its claims or its proof.
    may_be_queued = isinstance(task.stage, pull_requests.OnForge) and not hearing.must_leave_queue(task)
    if task.publication.enqueued and task.pr and not (may_be_queued or isinstance(task.stage, s.Landed)):
        return Dequeue(task.pr)
    return Publish(task.stage.work) if isinstance(task.stage, s.Publishing) and not leave.is_due(task) else None


def _follow_up(before: TaskState, after: TaskState, event: e.Event, facts: e.Facts) -> tuple[Effect, ...]:
    """The effects that follow once the change is saved."""
    if len(after.history) > len(before.history):
        return () if after.history[-1].by_person else (StartJob(),)
    if isinstance(event, e.JobProgressed) and after.job and not jobs.is_wanted(after, facts, event.progress):
        return (StopJob(after.job.id),)
    return steering.messages_to_send(after, event.progress) if isinstance(event, e.JobProgressed) else ()


def _on_job(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.job, task.stage, event:
        case None, s.AwaitingAgent() as awaiting, e.MayStart() as start:
            return job_starts.start_agent(task, awaiting, start, facts)
        case None, s.Verifying() as verifying, e.MayStart() as start:
            return job_starts.start_verifying(task, verifying, start, facts)
        case None, s.Reviewing() as reviewing, e.MayStart() as start:
            return job_starts.start_review(task, reviewing, start, facts)
        case None, s.AwaitingCi() | s.Ready() as green, e.MessageDue() as due:
            return job_starts.start_message_check(task, green.work, due, facts)
        case job, _, e.JobMissing() if job:
            if jobs.is_wanted(task, facts) and not job.by_person:
                return StartJob()
            return jobs.ended(task, job, e.JobEnded(Outcome(Ending.STOPPED, agent_started=False)), facts)
        case job, _, e.JobProgressed(progress) if job:
            return jobs.progressed(task, job, progress)
        case _, s.Building(), e.OverlapLasted(overlap) if collisions.may_be_stopped(task):
            return replace(task, cut_short=replace(overlap, unfinished=True))
        case _, _, e.ClaimsNarrowed() if isinstance(task.stage, s.Delivering):
            return collisions.narrowed(task)
        case job, _, e.JobEnded() as ended if job:
            return jobs.ended(task, job, ended, facts)
    return None


def _on_schedule(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case s.Publishing(), e.ActionDue() if not task.publication.enqueued:
            return wording.if_commit_refused(task) or pending_effect(task)
        case _, e.ActionDue():
            return pending_effect(task)
        case _, e.BranchNamed(name) if task.job is None:
            return replace(task, branch=name, named_branch=name)
        case _, e.Noticed(notice):
            return to.notice(task, notice)
        case _, e.DependenciesChecked(broken):
            return landings.dependencies_checked(task, broken, facts)
        case s.Queued() | s.Deferred() as stage, e.WaitChecked(wait):
            says_why_queued = isinstance(stage.why, Overlap) or stage.why == Wait(Awaited.NEW_LOOK)
            return task if says_why_queued and not wait else to.enter(task, replace(stage, why=wait))
        case s.Queued() | s.Deferred(), e.Placed(wave, position):
            return replace(task, wave=wave, position=position)
        case s.Queued(work), e.ClaimsTaken(notes, stands_on):
            return to.enter(closing.given(to.stand_on(task, stands_on), notes), s.AwaitingAgent(work))
        case s.Deferred(work), e.ClaimsTaken(_, stands_on):
            return to.enter(to.stand_on(task, stands_on), s.Verifying(work))
        case s.Landed(), e.NotesArrived(branch) if task.job is None:
            return closing.another_round(task, branch, facts)
    return None


def _on_work(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case s.Verifying() | s.OverlapCheck() | s.Publishing() as guarded, e.DiffGuarded() as judged if not task.job:
            return leave.judged(task, guarded, judged, facts)
        case _, e.LeaveGiven(keys):
            return leave.given(task, keys)
        case s.OverlapCheck() as stage, e.WaitChecked(wait):
            return to.enter(task, replace(stage, why=wait))
        case s.OverlapCheck(work), e.OverlapChecked(overlap, wave, duplicated):
            if overlap:
                return to.postpone(task, work, overlap, facts)
            if duplicated and not task.permissions.doubts_overruled:
                return to.repair(task, Problem(ProblemKind.MIGRATION_NUMBER_TAKEN, duplicated), facts)
            task = to.enter(replace(task, wave=wave), s.Reviewing(work))
            return task if crews.next_member(task) else crews.after_review(task, s.Publishing(work), facts)
        case _, e.BaseRewritten(dropped, moved) if task.work and task.holds_claims and task.job is None:
            return landings.base_rewritten(task, task.work, dropped, moved)
        case _, e.WorkSetAside() as set_aside if task.holds_claims and task.job is None:
            return job_starts.start_over(task, set_aside)
        case s.AwaitingCi() | s.Ready() as green, e.ConflictPrepared() as prepared:
            return merge_gate.hand_over_conflict(task, green, prepared, facts)
        case s.Ready(failure=failure) as blamed, e.BaseMergedIn(work) if failure:
            return proof_gate.send_back(task, blamed, work, failure, facts)
        case s.Verifying() | s.AwaitingCi() | s.Ready(), e.BaseMergedIn(work, retest):
            return merge_gate.base_merged_in(task, work, facts, retest=retest)
    return None


def _on_publishing(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case s.Publishing(), e.PullFound(number):
            return replace(task, publication=replace(task.publication, pr=number))
        case s.Publishing() as publishing, e.CommitsRemade(work):
            return to.enter(task, replace(publishing, work=work))
        case s.Publishing(), e.PushHookEnded(outcome):
            return pull_requests.after_push_hook(task, outcome, facts)
        case s.Publishing(), e.Pushed(head):
            return replace(task, publication=replace(task.publication, pushed=head, rebased=None))
        case s.Publishing(), e.TitleSending(title):
            return wording.sending_title(task, title)
        case s.Publishing(), e.DraftedForLeave(is_draft):
            return replace(task, publication=replace(task.publication, drafted_for_leave=is_draft))
        case s.Publishing(), e.PullPrepared(number, draft):
            return replace(task, publication=replace(task.publication, prepared_pr=number, draft=draft))
        case s.Publishing() as publishing, e.Published() as published:
            return leave.hold_for_leave(pull_requests.published(task, publishing, published, facts))
    return None


def _on_pull_request(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case s.Publishing() | s.AwaitingCi() | s.Ready() | s.InMergeQueue() | s.Held(), e.PushAdopted() as adopted:
            return pull_requests.adopted(task, adopted, facts)
        case s.AwaitingCi() | s.Ready() | s.InMergeQueue() as on_forge, e.PullPolled() as polled:
            return pull_requests.polled(task, on_forge, polled, facts)
        case s.AwaitingCi() | s.InMergeQueue() as waiting, e.PullMissing(at) if at > waiting.since:
            return pull_requests.wait(task, waiting, Wait(Awaited.PULL_REQUEST), at, facts)
        case s.AwaitingCi() | s.Ready() as red, e.CiFailureRead() as failure:
            return pull_requests.ci_failed(task, red.work, failure, facts)
        case s.AwaitingCi() as red, e.RerunChanged(rerun):
            return ci_reruns.changed(task, red, rerun, facts)
        case s.AwaitingCi(), e.EmptyCommitAdded(work):
            return to.enter(task, s.Publishing(work))
        case _, e.PullChanged(pull, base_branch):
            task = drafts.seen(wording.title_seen(task, pull, facts), pull, facts)
            return hearing.noted(pull_requests.changed(task, pull, base_branch), pull, facts)
        case _, e.RemarksDue(discussion) if task.work and review_rounds.is_called_for(task):
            return review_rounds.begin(task, task.work, discussion, facts)
        case _, e.RepliesPosted():
            return replace(task, hearing=replace(task.hearing, replies=(), to_ask=()))
        case _, e.Dequeued():
            return replace(task, publication=replace(task.publication, enqueued=False))
    return None


def _on_proof(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case s.AwaitingBase() as awaiting, e.BaseChecked() as checked:
            return base_check.checked(task, awaiting, checked, facts)
        case s.Ready() as ready, e.TargetCompared(comparison):
            return proof_gate.compared(task, ready, comparison, facts)
        case s.Ready() as ready, e.ProofStarted() as started:
            return proof_gate.started(task, ready, started, facts)
        case s.Ready() as ready, e.ProofPassed():
            return proof_gate.passed(task, ready, facts)
        case s.Ready() as ready, e.ProofFailed() as failed:
            return proof_gate.failed(task, ready, failed)
        case s.Ready(), e.ProofBrokeOff(why):
            return proof_gate.broke_off(task, why)
    return None


def _on_landing(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case s.Ready() as ready, e.MayLand() as offer if task.job is None:
            return merge_gate.try_to_land(task, ready, offer, facts)
        case s.Ready() as ready, e.MergeDelayed(wait, refusal):
            return merge_gate.delayed(task, ready, wait, refusal, facts)
        case s.Ready() as ready, e.Enqueued(pr):
            return merge_gate.enqueued(task, ready, pr, facts)
        case _, e.WorkLanded(commit) if task.phase not in s.DONE and not task.undone:
            return landings.enter_landed(task, commit, facts)
        case s.Landed() as landed, e.LandingChecked(Problem() as why):
            return landings.undo(task, landed, why)
        case s.Landed() as landed, e.LandingChecked(str(commit)):
            return to.enter(task, landings.moved(landed, commit))
        case _, e.LandingChecked(str(commit)) if task.undone:
            return landings.restore(task, landings.moved(task.undone, commit))
        case _, e.AcceptAsked() if task.undone:
            return landings.restore(task, replace(task.undone, accepted=True))
        case s.Held() | s.Cancelled() as stopped, e.RetryAsked() | e.FreshAsked() if task.undone and task.job is None:
            return landings.build_again(task, stopped, facts)
    return None


def _on_person(task: TaskState, event: e.Event, facts: e.Facts) -> Decided:
    match task.stage, event:
        case _, e.Resumed():
            return control.resumed(task, facts)
        case _, e.TimeLost(seconds):
            return time_limits.extended(task, seconds, facts)
        case _, e.MergeApproved(head, message) if head == task.head:
            return wording.message_approved(replace(task, permissions=replace(task.permissions, merge=True)), message)
        case s.Ready() as ready, e.MergeAsked(head) if head == task.head:
            return named_merge.asked(task, ready)
        case _, e.CheckReplaced():
            return new_check.replaced(task, facts)
        case _, e.AgentReplaced(old) if task.phase not in s.DONE:
            return staffing.with_agent(task, old, facts.settings.agent)
        case s.Queued() | s.Blocked(), e.Replanned(claims, wave, position) if not task.history:
            return replace(task, claims=claims, wave=wave, position=position)
        case _, e.ApprovalWithdrawn():
            return to.without_approval(task)
        case s.AwaitingAgent() | s.Ready(), e.IssueRead() as issue if task.job is None:
            return issue_changes.read(task, issue, facts)
        case _, e.CancelAsked():
            return control.cancel(task)
        case s.Held() | s.Failed() | s.Cancelled() as stopped, e.RetryAsked(work) if task.job is None:
            return _retry(task, stopped, work, facts)
        case s.Held() | s.Failed() | s.Cancelled() as stopped, e.AcceptAsked(work) if task.job is None:
            return _accept(task, stopped, work, facts)
        case s.AwaitingCi() | s.Ready(), e.AcceptAsked():
            return hearing.accepted(task)
        case _, e.ProblemFound(problem) if task.holds_claims:
            return to.hold(task, problem)
        case s.Queued() | s.Deferred(), e.ProblemFound(Problem(ProblemKind.TASK_FILE_TAKEN) as taken):
            return to.enter(task, s.Cancelled(task.work, to.step_of(task.stage), taken))
    return None


def _retry(task: TaskState, stage: s.Stopped, work: s.Work | None, facts: e.Facts) -> TaskState:
    if stage.why == steering.OPENED:
        task = replace(to.enter(task, replace(stage, work=work)), tries=Tries())
        return steering.handed_back(hearing.retried(task), facts)
    task = wording.taken_up(task, stage, work, is_retry=True)
    return control.retry(hearing.retried(task), stage, work, facts)


def _accept(task: TaskState, stage: s.Stopped, work: s.Work | None, facts: e.Facts) -> TaskState:
    if taken_up := issue_changes.accepted(task, stage, work, facts):
        return taken_up
    task = wording.taken_up(task, stage, work, is_retry=False)
    return control.accept(hearing.accepted(task), stage, work, facts)


# The first that an event applies to decides.
_DECIDERS = (
    _on_job, _on_schedule, _on_work, _on_publishing, _on_pull_request, _on_proof, _on_landing, _on_person,
    restacking.decide, steering.decide,
)  # fmt: skip
