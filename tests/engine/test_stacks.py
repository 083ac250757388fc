"""Stacks in the simulation: each shape through what people do to it."""

from itertools import product

import pytest

from parallel_issues.config.settings import Land, MergeMethod, MergeMode
from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model.forge import MergeRule, PullState, Rules
from parallel_issues.model.remarks import RemarkKind
from parallel_issues.model.stages import Phase
from parallel_issues.render.run_facts import across_tasks
from parallel_issues.render.stacks import stack_lines
from tests.support.simulation.stacks import DEEDS, SHAPES, StackedRun, play


@pytest.mark.parametrize("deed", DEEDS)
def test_a_diamond_stays_right_with_each_merge_method(deed):
    for method in MergeMethod:
        play("diamond", deed, method)


@pytest.mark.full
@pytest.mark.parametrize(("shape", "deed"), [*product(SHAPES, DEEDS)])
def test_a_stack_stays_right_with_each_merge_method_and_a_kill_after_every_effect(shape, deed):
    for method in MergeMethod:
        assert play(shape, deed, method, is_killed=True) > 10


@pytest.mark.parametrize(("shape", "land", "rolling"), [*product(SHAPES, Land, [False, True])])
def test_all_is_ready_by_morning_and_lands_with_no_further_agent(shape, land, rolling):
    run = StackedRun(shape, land=land, rolling=rolling)
    run.night()
    run.all_lands()


def test_work_that_waits_all_night_for_a_required_review_is_built_on_even_once_it_is_held():
    run = StackedRun("chain", merge=MergeMode.AUTO, ci_timeout=15)
    run.forge.needs_review = True

    run.orchestrate()
    assert run.phases() == {"1": Phase.HELD, "2": Phase.READY, "3": Phase.READY}

    run.forge.needs_review = False
    run.all_lands()


def test_a_stack_that_a_person_merges_from_its_top_has_landed_whole():
    run = StackedRun("chain")
    run.night()

    run.pull("3").target = "main"
    run.forge.squash(run.pull("3"), by_tool=False)

    run.all_lands()
    assert run.forge.closed_issues == {1, 2}


@pytest.mark.parametrize(("shape", "key"), [("chain", "2"), ("diamond", "4")])
def test_what_is_merged_into_a_branch_that_will_not_land_gets_a_new_pull_request(shape, key):
    run = StackedRun(shape)
    run.night()
    first = run.pull(key)

    run.forge.squash(run.pull("1"), by_tool=False)
    run.forge.squash(first, by_tool=False)
    run.land()

    assert (run.on_target(), run.rebuilt()) == (set(run.tasks), set())
    assert run.pull(key) is not first


def test_a_persons_commits_are_not_rewritten_to_shed_a_closed_parent():
    run = StackedRun("fan")
    run.night()
    run.push("3", "f.py")

    run.forge.delete_branch(run.tasks["1"].branch)
    run.land()

    assert (run.phases()["3"], run.on_target()) == (Phase.HELD, set())


@pytest.mark.parametrize("updated", ["1", "12"])
def test_a_parent_that_only_takes_in_the_target_changes_nothing_above_it(updated):
    run = StackedRun("fan")
    run.night()
    git, branches, head = run.git, run.remote.branches, run.tasks["3"].head
    branches["main"] = git.edit(branches["main"], [("f.py", "by a person")])

    for pull in map(run.pull, updated):  # the button "Update branch"
        parents = [branches[pull.branch], branches[pull.target]]
        branches[pull.branch] = git.commit(git.merge(*parents).tree, parents, "Merge")
    run.orchestrate()

    assert (run.tasks["3"].head, run.tasks["2"].changed_files) == (head, ("a.py", "c.py"))
    run.all_lands()


def test_a_push_to_a_child_while_it_is_being_rebased_is_kept():
    run = StackedRun("fan")
    run.night()
    run.remote.branches["main"] = run.git.edit(run.remote.branches["main"], [("g.py", "by a person")])
    run.forge.squash(run.pull("1"), by_tool=False)

    def push_once():
        if run.tasks["2"].publication.rebased:
            run.world.as_time_passes.remove(push_once)
            run.push("2", "f.py")

    run.world.as_time_passes.append(push_once)
    run.all_lands()

    assert ("f.py", "by a person") in run.git.lines(run.remote.branches["main"])


@pytest.mark.parametrize("method", [MergeMethod.SQUASH, MergeMethod.MERGE])
def test_a_child_that_is_taken_out_of_its_parent_again_does_not_count_as_landed_with_it(method):
    run = StackedRun("fan", method)
    run.night()
    run.forge.squash(run.pull("4"), by_tool=False)
    run.orchestrate()

    branch, written = (
        run.tasks["1"].branch,
        run.git.lines(run.tasks["4"].head) - run.git.lines(run.tasks["4"].work.base),
    )
    run.remote.branches[branch] = run.git.edit(run.remote.branches[branch], remove=written)
    run.land()

    assert (set(run.phases().values()), run.on_target()) == ({Phase.LANDED}, set(run.tasks))
    assert run.tasks["4"].commit != run.tasks["1"].commit


@pytest.mark.parametrize("method", MergeMethod)
def test_a_child_in_a_parent_that_is_closed_and_reopened_blocks_its_dependant_and_then_lands_once(method, monkeypatch):
    monkeypatch.setitem(SHAPES, "chain", {"1": ("", "ab"), "2": ("1", "ac"), "3": ("2", "d")})
    run = StackedRun("chain", method)
    run.night()
    child = run.pull("2")
    run.forge.squash(child, by_tool=False)
    run.orchestrate()
    snapshot = run._engine().ctx.snapshot()
    assert "already merged into #1" in stack_lines(snapshot)[0]
    assert "Files changed outside the plan" not in across_tasks(snapshot)

    run.forge.end(run.pull("1"), PullState.CLOSED)
    run.orchestrate()
    assert run.phases() == {"1": Phase.HELD, "2": Phase.BLOCKED, "3": Phase.BLOCKED}

    run.pull("1").state = PullState.OPEN
    run.land()

    assert (set(run.phases().values()), run.on_target()) == ({Phase.LANDED}, set(run.tasks))
    assert (run.pull("2"), run.tasks["2"].commit) == (child, run.tasks["1"].commit)
    assert not (run.tasks["2"].notices or run.rebuilt())


def test_each_stacked_pull_request_waits_for_the_review_that_the_target_will_ask_for():
    run = StackedRun("chain", merge=MergeMode.AUTO, ci_timeout=15)
    run.forge.needs_review = True
    run.forge.rules = lambda branch: Rules(demands=(MergeRule.REVIEWS,))
    run.orchestrate()

    run.forge.reviewers.write(run.pull("2"), RemarkKind.APPROVAL)
    run.orchestrate()

    assert [waits_for(run.tasks[key], run.store.current.settings) for key in "123"] == ["review", None, "review"]


def test_a_native_stack_is_left_to_people():
    run = StackedRun("chain")
    run.night()

    run.forge.native_stacks |= set(run.forge.opened)
    run.land()

    assert (set(run.phases().values()), run.on_target()) == ({Phase.READY}, set())


@pytest.mark.parametrize("is_reviewed", [False, True])
def test_the_report_tells_a_rerun_for_a_changed_parent_from_one_after_a_collision(is_reviewed):
    run = StackedRun("fan")
    run.night()
    if is_reviewed:  # then its branch only moves forward
        run.forge.reviewers.write(run.pull("3"), RemarkKind.APPROVAL)

    run.push("1", "d.py")
    run.orchestrate()

    (line,) = across_tasks(run._engine().ctx.snapshot())["Agents that ran again"]
    assert line.startswith("Reruns after a change to the work that they were stacked on: 1 start for #3")
