"""What people do at just the wrong moment, on the simulation's ports, where its promises are asserted too."""

from contextlib import suppress

import pytest

from parallel_issues.config.settings import Land, MergeMethod, MergeMode
from parallel_issues.model.job import Ending
from parallel_issues.model.reasons import ProblemKind
from parallel_issues.model.remarks import RemarkKind
from parallel_issues.model.run import Ask, Request
from parallel_issues.model.stages import Phase
from tests.support.simulation.house_rules import BAD
from tests.support.simulation.stacks import StackedRun
from tests.support.simulation.world import Crash


def once(run, condition, action):
    def act():
        if condition():
            run.world.as_time_passes.remove(act)
            action()

    run.world.as_time_passes.append(act)


def take_up(run, ask, key):
    run.promises.taken_up(run.tasks[key], ask)
    run.store.post(Request(ask, key))


def rewrite(run, deed):
    """The target's newest commit."""
    branches = run.target_branches()
    before, branches["main"] = branches["main"], deed([branches["main"]], 0)
    run.rewriter.dropped |= run.git.ancestors[before] - run.git.ancestors[branches["main"]]


@pytest.mark.parametrize("has_moved", [True, False])
def test_a_local_commit_that_was_dropped_before_it_was_on_record_does_not_land_again(has_moved):
    run = StackedRun("fan", land=Land.LOCAL, stack=False, merge=MergeMode.AUTO)
    move = run.git.fast_forward

    def die(*arguments):
        if has_moved:
            move(*arguments)
        raise Crash

    run.git.fast_forward = die
    with suppress(Crash):
        run._engine().drive()
    run.git.fast_forward = move
    if has_moved:
        rewrite(run, run.rewriter.drop)
    run.orchestrate()

    assert ("1" in run.on_target()) != has_moved
    assert not has_moved or run.tasks["1"].stage.why.kind is ProblemKind.LANDING_DROPPED


def test_a_parents_merge_that_is_flattened_before_it_was_seen_is_not_brought_back_by_its_children():
    run = StackedRun("fan", MergeMethod.MERGE)
    run.night()
    parent = run.tasks["1"].head
    run.forge.reviewers.write(run.pull("2"), RemarkKind.APPROVAL)  # or it would be rebased anyway

    run.forge.squash(run.pull("1"), by_tool=False)
    rewrite(run, run.rewriter.reword)
    run.all_lands()

    assert not run.git.contains(run.remote.branches["main"], parent)


def test_a_retry_with_no_work_waits_for_a_parent_that_is_being_rebuilt():
    run = StackedRun("chain", rolling=True)

    def job_of(key):
        return next((started for started in run.runner.live() if started.job.task == key and started.job.role), None)

    def review_the_parent():
        job_of("2").ends_at += 1000
        run.forge.reviewers.write(run.pull("1"), RemarkKind.CHANGE_REQUEST, asks=True)
        once(run, lambda: job_of("1"), lambda: run.runner.end(job_of("2"), Ending.NO_WORKTREE))

    once(run, lambda: job_of("2"), review_the_parent)
    run.orchestrate()

    assert [build.start for build in run.tasks["2"].builds] == [run.tasks["1"].head]


def test_a_refused_title_does_not_stay_in_a_commit_that_a_rebase_merge_lands():
    run = StackedRun("fan", MergeMethod.REBASE)
    run.house_rules.has_hook = True
    run.night()
    run.pull("2").title = BAD
    run.orchestrate()
    assert run.tasks["2"].stage.why.kind is ProblemKind.MESSAGE_REFUSED
    git, branches, branch = run.git, run.remote.branches, run.tasks["2"].branch
    git.message_of[branches[branch]] = f"{BAD} (#{run.tasks['2'].pr})\n"  # as a squash would have left it

    take_up(run, Ask.RETRY, "2")
    run.all_lands()

    assert not any(BAD in git.message_of[commit] for commit in git.ancestors[branches["main"]])


def test_an_agent_is_not_sent_to_the_branch_that_a_fresh_start_took_away():
    run = StackedRun("fan", stack=False)
    run.orchestrate()
    run.store.post(Request(Ask.CANCEL, "1"))
    take_up(run, Ask.FRESH, "1")
    run._engine().apply_requests()

    run.forge.squash(run.pull("1"), by_tool=False)
    rewrite(run, run.rewriter.drop)
    run.orchestrate()
    take_up(run, Ask.RETRY, "1")
    run.land()

    assert (run.tasks["1"].phase, run.rebuilt()) == (Phase.LANDED, {"1"})
