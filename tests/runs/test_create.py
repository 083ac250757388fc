import pytest

from parallel_issues.errors import UserError
from parallel_issues.runs import create
from tests.support.stored_runs import DAMAGE, add_run, damage


def test_an_approved_plan_becomes_a_run_with_the_merge_mode_that_was_chosen(commands):
    commands.person.answers = ["yes", "never"]

    with commands.propose(1, 2).create() as services:
        assert commands.store.is_live(services.run_id)

    assert commands.store.run(services.run_id).settings.merge == "never"
    assert sorted(task.key for task in commands.store.tasks(services.run_id)) == ["1", "2"]


@pytest.mark.parametrize(("merge", "is_offered"), [("never", True), ("auto", False)])
def test_approval_offers_stacks_where_tasks_would_wait_for_a_merge(commands, project, merge, is_offered):
    project.issue(3, "Depends on #1")
    commands.person.answers = ["yes", merge, "yes"]

    with commands.propose(1, 3).create() as services:
        assert services.settings.stack is is_offered

    assert commands.person.was_told("1 of 2 tasks would wait") is is_offered


@pytest.mark.parametrize("flags", [{}, {"dry_run": True, "yes": True}])
def test_cancel_and_a_dry_run_leave_only_the_plan_document(commands, project, flags):
    proposal = commands.propose(1, **flags)

    assert (proposal.approved, commands.store.ids()) == (False, [])
    assert (project.root / proposal.plan.document).exists()


def test_with_nobody_to_ask_the_plan_is_shown_and_refused(commands, project):
    commands.person.interactive = False

    with pytest.raises(UserError, match="Give --yes"):
        commands.propose(1)
    assert commands.person.was_told("a plan of 1")
    assert not (project.root / "docs").exists()


def test_work_that_an_unfinished_run_has_is_refused(commands):
    first = commands.create(1)

    with pytest.raises(UserError, match=f"Run {first} is unfinished, and already has #1"):
        commands.create(1, 2)


def test_damaged_runs_do_not_stop_a_new_one(commands):
    for number, how in enumerate(DAMAGE):
        add_run(commands.store, f"bad-{number}")
        damage(commands.store, f"bad-{number}", how)

    assert [task.phase for task in commands.run(2).tasks] == ["landed"]


def test_a_second_that_comes_twice_gives_another_id(commands, monkeypatch):
    endings = iter(["aaaa", "aaaa", "bbbb"])
    monkeypatch.setattr("time.strftime", lambda _: "same")
    monkeypatch.setattr("secrets.token_hex", lambda _: next(endings))
    add_run(commands.store, create.new_run_id(commands.store))

    assert create.new_run_id(commands.store) == "same-bbbb"


@pytest.mark.parametrize("name", ["parallel-issues", "Parallel-Issues"])
def test_a_branch_with_the_tools_name_is_refused_until_it_is_renamed(commands, project, name):
    project.git("branch", name)

    with pytest.raises(UserError, match=f"Rename it: git branch -m {name} {name}-old"):
        commands.create(1, into="out")
    assert commands.store.ids() == []

    project.git("branch", "-m", name, f"{name}-old")
    with pytest.raises(UserError, match="Choose another name for --into"):
        commands.create(1, into=name)
    assert commands.store.ids() == [] != [commands.create(1)]


@pytest.mark.parametrize(
    ("branch", "flags", "refusal"),
    [
        ("parallel-issues", {}, "origin has a branch called parallel-issues.*--land local"),
        ("PARALLEL-ISSUES", {}, "origin has a branch called PARALLEL-ISSUES"),
        ("out/old", {"into": "out"}, "cannot have a branch out beside out/old"),
    ],
)
def test_a_branch_in_the_way_on_the_remote_matters_only_for_pull_requests(
    github, commands, project, branch, flags, refusal
):
    project.git("branch", branch, cwd=project.bare)

    with pytest.raises(UserError, match=refusal):
        commands.create(1, land="pr", **flags)
    assert commands.create(1, land="local", **flags) in commands.store.ids()
