"""Single steps, above all those that the simulation's forge and people never bring about."""

import pytest

from parallel_issues.config.settings import Gate, MergeMode, Settings
from parallel_issues.lifecycle import effects, events
from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.machine import step
from parallel_issues.model import stages
from parallel_issues.model.forge import MergeRefusal, Pull, PullState
from parallel_issues.model.job import Ending, Outcome, Role
from parallel_issues.model.reasons import Awaited, Overlap, Problem, ProblemKind, StoredText, TimedOut, Wait
from parallel_issues.model.stack import Layer, Stack
from parallel_issues.model.stages import Step, Work
from parallel_issues.model.state import Attempt, BaseChange, Brief, Cause, Member, Publication, TaskState
from parallel_issues.structs import replace

WORK = Work("base", "head", "tree", ("a.py",))
FACTS = Facts(Settings(merge=MergeMode.AUTO, check=(Gate("check", "true"),), ci_timeout=60), now=100)
READY = TaskState("1", 1, stage=stages.Ready(WORK, 0), publication=Publication("head", pr=7))
IN_CI = replace(READY, stage=stages.AwaitingCi(WORK, 7, 100, Wait(Awaited.CI)))
REFUSED = events.ProblemFound(Problem(ProblemKind.REFUSED, detail="No"))
MOVED = events.Comparison("tip", "merged", is_behind=True)


def after(task, *happenings, facts=FACTS):
    for event in happenings:
        task, _ = step(task, event, facts)
    return task


def held(why, during=Step.DELIVER):
    return replace(READY, stage=stages.Held(WORK, during, why))


@pytest.mark.parametrize(
    ("comparison", "effect"),
    [
        (events.Comparison("base", "tree"), effects.LandWork),
        (MOVED, effects.LandWork),
        (replace(MOVED, rewritten=True), effects.SetWorkAside),
        (replace(MOVED, conflicts=("a.py",)), effects.PrepareConflict),
        (replace(MOVED, adds_nothing=True), effects.ConfirmLanded),
    ],
)
def test_what_a_turn_to_land_asks_for(comparison, effect):
    task, (asked,) = step(READY, events.MayLand(comparison), FACTS)

    assert (task, type(asked)) == (READY, effect)


def test_a_collision_is_never_merged_over_and_claims_exactly_the_real_files():
    task, asked = step(READY, events.MayLand(replace(MOVED, overlap=Overlap(("2",), (), ("a.py",)))), FACTS)

    assert (type(task.stage), task.wave, task.claims.files, asked) == (stages.Deferred, 2, {"a.py"}, ())


def test_approval_holds_only_for_the_head_that_was_shown():
    asking = replace(FACTS, settings=Settings(merge=MergeMode.ASK))
    turn = events.MayLand(events.Comparison("base", "tree"))

    assert step(after(READY, events.MergeApproved("older")), turn, asking)[1] == ()
    assert step(after(READY, events.MergeApproved("head")), turn, asking)[1] == (effects.LandWork(WORK, "tree"),)


def test_only_refusals_that_will_not_pass_hold_a_task():
    allowed = Wait(Awaited.MERGE_ALLOWED, detail="No")
    passing, lasting = (events.MergeDelayed(allowed, kind) for kind in (MergeRefusal.MOVED, MergeRefusal.OTHER))

    assert after(READY, *[passing] * 5, lasting, lasting).phase == "ready"
    assert after(READY, *[lasting] * 3).stage.why == Problem(ProblemKind.MERGE_REFUSED, detail="No")


def test_a_wait_ends_by_what_the_forge_last_said_and_starts_anew_on_resume():
    late = replace(FACTS, now=1000)

    assert after(IN_CI, events.PullMissing(at=150), facts=late).phase == "checking"
    assert after(IN_CI, events.PullMissing(at=160), facts=late).stage.why == TimedOut(Wait(Awaited.PULL_REQUEST))
    assert after(IN_CI, events.Resumed(), events.PullMissing(at=1010), facts=late).phase == "checking"


def test_a_retargeted_pull_request_is_held_until_a_resume():
    task = after(IN_CI, events.PullChanged(Pull(7, "url", PullState.OPEN, "head", "elsewhere"), "main"))

    assert (task.stage.why.kind, task.holds_claims) == (ProblemKind.RETARGETED, False)
    assert isinstance(after(task, events.Resumed()).stage, stages.Deferred)


@pytest.mark.parametrize(
    ("why", "phase"),
    [
        (Problem(ProblemKind.REFUSED, detail="Use --retry"), "queued"),
        (Problem(ProblemKind.AGENT_BLOCKED, detail="Run `parallel-issues resume {run}`"), "held"),
        (StoredText("Waited", recheck_on_resume=True), "queued"),
        (StoredText("Waited", "Run `parallel-issues resume`."), "held"),
    ],
)
def test_resume_goes_by_the_kind_of_a_hold_and_never_by_its_words(why, phase):
    assert after(held(why), events.Resumed()).phase == phase


def test_accept_is_refused_while_the_part_that_conflicted_is_missing():
    task = replace(held(Problem(ProblemKind.AGENT_BLOCKED), Step.BUILD), brief=Brief(Cause.CONFLICT, unresolved="head"))

    assert after(task, events.AcceptAsked(WORK)).stage.why.kind is ProblemKind.CONFLICT_UNRESOLVED
    assert after(task, events.AcceptAsked(replace(WORK, head="mended"))).phase == "queued"


def test_a_cancellation_outlasts_a_closed_pull_request_and_a_refusal():
    task = replace(READY, stage=stages.Building(WORK), history=(Attempt("job", Role.BUILD, Cause.REPAIR, "head", 0),))
    closed = events.PullChanged(Pull(7, "url", PullState.CLOSED, "head", "main"), "main")

    task = after(task, events.CancelAsked(), closed, REFUSED)

    assert after(task, events.JobEnded(Outcome(Ending.STOPPED))).phase == "cancelled"


def test_accept_waives_ci_that_was_lacking_also_after_a_cancellation():
    unproved = after(replace(READY, lacks_ci=True), events.MayLand(MOVED))
    assert unproved.stage.why == Problem(ProblemKind.NOTHING_PROVES_IT)

    assert after(unproved, events.CancelAsked(), events.AcceptAsked(WORK)).permissions.ci_waived


@pytest.mark.parametrize(
    "event",
    [events.CancelAsked(), events.RetryAsked(WORK), events.WorkLanded("other"), REFUSED, events.ActionDue()],
)
def test_nothing_undoes_a_landing(event):
    landed = after(READY, events.WorkLanded("commit"))

    assert step(landed, event, FACTS) == (landed, ())


def test_the_closing_task_keeps_what_it_landed_in_earlier_rounds():
    rounds = [
        events.WorkLanded("first"),
        events.NotesArrived("b2"),
        events.WorkLanded("second"),
        events.NotesArrived("b3"),
    ]

    task = after(READY, *rounds)

    assert [(each.commit, each.changed_files) for each in task.earlier_rounds] == [("first", ("a.py",)), ("second", ())]


@pytest.mark.parametrize(
    ("why", "change"),
    [
        (Overlap(("2",), (), ("a.py",)), BaseChange.PARENT),
        (Overlap(("3",), (), ("a.py",)), None),
        (Problem(ProblemKind.PARENT_GONE, ("2",)), BaseChange.PARENT),
        (Problem(ProblemKind.BASE_REWRITTEN), BaseChange.COMMITS_REMOVED),
    ],
)
def test_a_rerun_is_on_record_as_a_collision_only_if_it_was_one(why, change):
    stack = Stack((Layer("2", "branch", "base", "head", ("a.py",)),))
    task = replace(READY, stack=stack, crew=(Member("builder", Role.BUILD, "agent"),))

    task = after(task, events.WorkSetAside(why, "patch", "kept"), events.MayStart("job", "tip", None))

    assert (task.job.cause, task.job.base_change) == (Cause.RERUN, change)
