"""What messages, questions, `open` and `--fresh` do to a task."""

import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import events as e
from parallel_issues.lifecycle import steering
from parallel_issues.lifecycle.effects import SendMessages, SetWorkAside, StopJob
from parallel_issues.lifecycle.machine import step
from parallel_issues.model import stages as s
from parallel_issues.model.job import AgentResult, Ending, JobStage, Outcome, Progress, Role, Session, StoppedBy
from parallel_issues.model.remarks import Hearing, Remark, RemarkKind, ReviewRound
from parallel_issues.model.stack import Stack
from parallel_issues.model.state import Cause, Member, Permissions, TaskState, Tries
from parallel_issues.model.steering import Handback
from parallel_issues.structs import replace

FACTS = e.Facts(Settings(repairs=0), now=1, wave=1)
WORK = s.Work("base", "head", "tree", ("a.py",))
STOPPED = Outcome(Ending.STOPPED, stopped_by=StoppedBy.REQUEST, session=Session("talk"))
ASKS = Outcome(Ending.BLOCKED, result=AgentResult(question="Which?"))
TELL = e.Told("Use v2.", WORK)


def after(task, *events):
    for event in events:
        task, _ = step(task, event, FACTS)
    return task


def running(role=Role.BUILD):
    task = TaskState("1", 1, stage=s.AwaitingAgent(), branch="b", crew=(Member("one", role, "claude"),))
    return after(task, e.MayStart("job-1", "base", None))


def test_an_agent_that_does_not_listen_is_stopped_and_goes_on_at_no_cost_to_its_tries():
    told = after(running(), TELL)
    assert step(told, e.JobProgressed(Progress(JobStage.WORKING)), FACTS)[1] == (StopJob("job-1"),)

    task = after(told, e.JobEnded(STOPPED, WORK), e.MayStart("job-2", "base", None))

    assert (task.job.cause, task.job.start, task.tries, task.session.id) == (Cause.TOLD, "head", Tries(), "talk")
    assert step(task, e.JobProgressed(Progress(JobStage.WORKING)), FACTS)[1] == ()


@pytest.mark.parametrize(("taken_in", "stage"), [(1, s.OverlapCheck), (0, s.AwaitingAgent)])
def test_an_agent_that_listens_starts_again_only_if_it_missed_the_message(taken_in, stage):
    told = after(running(), TELL)
    _, effects = step(told, e.JobProgressed(Progress(JobStage.WORKING, listens=True)), FACTS)
    assert effects == (SendMessages("job-1", ("Use v2.",)),)

    assert isinstance(after(told, e.JobEnded(Outcome(Ending.DONE, messages=taken_in), WORK)).stage, stage)


def test_a_ready_task_goes_back_first_in_line_and_without_its_consent():
    built = after(running(), e.JobEnded(Outcome(Ending.DONE), WORK))
    task = after(replace(built, stage=s.Ready(WORK, 0), permissions=Permissions(merge=True)), TELL, TELL)

    assert (task.stage.goes_first, task.permissions.merge, len(task.steering.messages)) == (True, False, 1)


def test_a_task_that_cannot_start_is_not_sent_back_for_ever():
    task = after(running(), e.JobEnded(ASKS, WORK), TELL, e.ClaimsTaken())
    for number in 2, 3:
        failed = e.JobEnded(Outcome(Ending.NO_WORKTREE, agent_started=False))
        task = after(task, e.MayStart(f"job-{number}", "base", None), failed)

    assert (task.phase, len(steering.unheard(task))) == (s.Phase.FAILED, 1)


@pytest.mark.parametrize("role", [Role.BUILD, Role.RESEARCH])
def test_a_question_holds_the_task_and_stays_with_its_answer(role):
    held = after(running(role), e.JobEnded(ASKS))
    assert (held.phase, steering.question(held)) == (s.Phase.HELD, "Which?")

    task = after(held, e.Told("The first.", None))

    assert (task.phase, task.steering.messages[0].question) == (s.Phase.QUEUED, "Which?")


@pytest.mark.parametrize("stack", [Stack(), Stack(wanted=("0",))])
def test_a_builder_that_was_stopped_along_with_its_dependency_is_told_that_it_was_interrupted(stack):
    stopped = after(replace(running(), stack=stack), e.DependenciesChecked({"0": "held"}), e.JobEnded(STOPPED, WORK))

    task = after(stopped, e.DependenciesChecked({}), e.ClaimsTaken(), e.MayStart("job-2", "base", None))

    assert (task.job.cause, task.job.start) == (Cause.CONTINUE, "head")


def test_remarks_that_the_agent_had_not_got_to_are_heard_anew_after_a_person_sends_the_work_to_the_gates():
    remark = Remark("remark", "ann", RemarkKind.COMMENT, "Wait, please.")
    hearing = Hearing(round=ReviewRound((remark,), WORK.head, WORK.tree), handled=frozenset([remark.key]))
    called = replace(after(running(), e.JobEnded(Outcome(Ending.DONE), WORK)), hearing=hearing)
    left = Outcome(Ending.DONE, agent_started=False, handback=Handback.GATES)

    task = after(
        replace(called, stage=s.AwaitingAgent(WORK)), e.OpenAsked("open", "base", WORK), e.JobEnded(left, WORK)
    )

    assert (type(task.stage), task.hearing) == (s.Deferred, Hearing())


@pytest.mark.parametrize(
    ("choice", "stage"),
    [(Handback.AGENT, s.Queued), (Handback.GATES, s.Deferred), (Handback.HOLD, s.Held), (None, s.Held)],
)
def test_a_persons_job_follows_the_agents_and_counts_as_no_attempt(choice, stage):
    stopping = after(running(), e.OpenAsked("open", "base", None))
    assert stopping.job.id == "job-1"
    opened, effects = step(stopping, e.JobEnded(STOPPED, WORK), FACTS)
    assert (opened.job.id, opened.job.start, opened.session.id, effects) == ("open", "head", "talk", ())
    assert after(opened, e.RetryAsked(WORK), e.FreshAsked(WORK), e.OpenAsked("again", "base", WORK)) == opened

    task = after(opened, e.JobEnded(Outcome(Ending.DONE, handback=choice), replace(WORK, head="theirs")))

    assert (type(task.stage), task.head, len(task.builds)) == (stage, "theirs", 1)


def test_fresh_keeps_the_work_aside_and_only_the_messages():
    held = after(running(), TELL, e.JobEnded(replace(ASKS, session=Session("talk"), messages=1), WORK))
    (effect,) = step(held, e.FreshAsked(WORK), FACTS)[1]
    assert isinstance(effect, SetWorkAside)

    task = after(held, e.WorkSetAside(effect.why, "", "kept"), e.ClaimsTaken(), e.MayStart("job-2", "newer", None))

    assert (task.job.start, task.job.cause, task.session, task.brief.patch_branch) == ("newer", Cause.FRESH, None, None)
    assert (task.notices[0].names, task.steering.messages) == (("kept",), held.steering.messages)


def test_fresh_after_a_failure_is_a_retry_and_so_moves_to_a_larger_model():
    failed = after(running(), e.JobEnded(Outcome(Ending.DONE)))
    asking = after(running(), e.JobEnded(ASKS))

    assert [after(task, e.FreshAsked(None)).model_steps for task in (failed, asking)] == [1, 0]


def test_a_text_may_be_repeated_once_the_running_agent_has_read_it():
    told = after(running(), TELL)

    assert [len(after(told, replace(TELL, taken_in=read)).steering.messages) for read in (0, 1)] == [1, 2]


def test_a_retry_hands_green_work_that_was_opened_to_its_agent():
    ready = replace(after(running(), e.JobEnded(Outcome(Ending.DONE), WORK)), stage=s.Ready(WORK, 0))
    held = after(ready, e.OpenAsked("open", "base", WORK), e.JobEnded(Outcome(Ending.DONE, handback=Handback.HOLD)))

    task = after(held, e.RetryAsked(WORK))

    assert (task.stage, task.brief.cause) == (s.Queued(WORK), Cause.HANDED_BACK)


def test_work_that_was_merged_into_its_parent_is_neither_told_nor_opened():
    task = replace(after(running(), e.JobEnded(Outcome(Ending.DONE), WORK)), stage=s.InParent(WORK, "2", "merge"))

    assert after(task, TELL, e.OpenAsked("open", "base", WORK)) == task
