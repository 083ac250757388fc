"""What lands, or is left ready, has passed on a fresh checkout. The base is checked too."""

import pytest

from tests.support.project import until

pytestmark = pytest.mark.full

AUTO = ("--merge", "auto")
NOT_BOTH = "! test -e left -a -e right || { echo 'left and right clash'; exit 1; }"
RED = "test -e mended || { echo 'the old bug'; exit 1; }"


def counted(project, check="true"):
    """A check that notes each tree that it runs on."""
    return f"git rev-parse HEAD^{{tree}} >> {project.stage}/trees; {check}"


def trees(project):
    return (project.stage / "trees").read_text().split()


def gated(project, check="true"):
    """A check whose proofs wait for `release("proof")`."""
    wait = f"until [ -e {project.stage}/released/proof ]; do sleep 0.05; done"
    return counted(project, f'[ "$PARALLEL_ISSUES_ROLE" != check ] || {wait}; {check}')


def test_twelve_pull_requests_in_three_waves_run_the_check_sixteen_times(project, github):
    for number in range(1, 13):
        project.issue(number, f"Add `file-{number}.txt`.")

    result = project.run(*AUTO, "--check", counted(project))

    assert (result.status, set(result.each("wave").values()), len(trees(project))) == (0, {1, 2, 3}, 16)
    for last in ("4", "8", "12"):
        assert project.git("rev-parse", f"{result.tasks[last]['commit']}^{{tree}}", cwd=project.bare) in trees(project)
    merges = project.git("rev-list", "--all", "--merges", cwd=project.bare)
    assert (len(github.pulls), merges) == (12, "")


def test_a_package_that_is_installed_and_not_declared_goes_back_even_if_nothing_is_merged(project):
    project.commit({".gitignore": "env/\n", "requirements.txt": "", "imports": ""})
    project.configure(
        setup="mkdir env; for name in $(cat requirements.txt); do [ $name != typo ] || exit 1; touch env/$name; done",
        check='for name in $(cat imports); do test -e env/$name || { echo "No module $name"; exit 1; }; done',
    )
    installs = "echo left-pad > imports; touch env/left-pad"
    project.issue(1, does=[installs, f"{installs}; echo typo > requirements.txt", "echo left-pad > requirements.txt"])
    project.issue(2)

    result = project.run("--merge", "never")

    assert (result.status, result.phases, result.each("attempts")) == (
        0,
        {"1": "ready", "2": "ready"},
        {"1": 3, "2": 1},
    )
    assert all(words in project.prompt(1, start=2) for words in ("No module left-pad", "fails on a fresh checkout"))
    assert "`setup` fails on a fresh checkout" in project.prompt(1, start=3)
    assert "fresh checkout of #1 and #2" in project.cli("logs", "2").out


def test_the_innocent_land_and_the_later_of_two_that_clash_goes_back_with_their_work(project):
    project.issue(1, does="touch left")
    project.issue(2, does=["touch right", "test -e left -a -e file-3.txt -a -e file-4.txt && mv right middle"])
    project.issue(3)
    project.issue(4)

    result = project.run(*AUTO, "--check", counted(project, NOT_BOTH))

    assert (result.status, result.each("attempts")) == (0, {"1": 1, "2": 2, "3": 1, "4": 1})
    assert project.log() == ["Issue 1", "Issue 3", "Issue 4", "Issue 2"]
    assert "left and right clash" in project.prompt(2, start=2)
    assert project.git("rev-parse", f"{result.tasks['4']['commit']}^{{tree}}") in trees(project)
    assert len(trees(project)) == 11  # the base, four alone, three to bisect, the innocent, the repair and its proof


def test_work_that_clashes_with_unmerged_work_is_not_called_ready_and_waits_for_it(project):
    project.issue(1, does="touch left")
    project.issue(2, does=["touch right", "test -e left && mv right middle"])

    result = project.run("--merge", "never", "--check", NOT_BOTH)

    assert (result.status, result.phases, project.starts(2)) == (1, {"1": "ready", "2": "queued"}, 1)
    assert "waiting for #1 to land" in result.tasks["2"]["reason"]
    assert (project.resume(*AUTO).status, project.starts(2)) == (0, 2)


def test_a_proof_outlives_its_orchestrator_and_is_done_again_when_its_batch_or_the_target_changes(project):
    project.configure(check=gated(project), check_base=False)
    for number in (1, 2, 3):
        project.issue(number)
    running = project.start("--into", "trunk", *AUTO)
    until(lambda: (project.stage / "trees").exists() and len(trees(project)) == 4, "the proof")
    running.kill()
    assert project.status().tasks["1"]["reason"] == "proving it on a fresh checkout of trunk, together with #2 and #3"

    running = project.spawn("resume", "--json")
    running.said("#1 checking")
    assert (project.cli("cancel", "--task", "2").status, until(lambda: len(trees(project)) == 5)) == (0, True)
    project.commit({"c.py": "theirs\n"})
    project.release("proof")

    assert running.wait().phases == {"1": "landed", "2": "cancelled", "3": "landed"}
    assert trees(project)[5:] == [project.git("rev-parse", "trunk^{tree}")]
    assert ([project.starts(key) for key in (1, 2, 3)], project.worktrees()) == ([1, 1, 1], 0)


def test_an_uncommitted_change_holds_only_the_task_that_it_is_in_the_way_of(project):
    project.issue(1)
    project.issue(2, does="echo 2 >> a.py")
    (project.root / "a.py").write_text("mine\n")

    assert project.run("--into", "trunk", *AUTO, "--check", "true").phases == {"1": "landed", "2": "held"}


def test_a_red_base_is_said_at_once_costs_no_repair_and_yields_to_a_plain_resume(project):
    project.issue(1, "Edit `a.py`.", does=["echo 1 >> a.py", "touch mended"])
    project.issue(2, "Edit `b.py`.", does="await go; echo 2 >> b.py")
    project.issue(3, "After #1")
    running = project.start(*AUTO, "--check", RED)
    running.said("the old bug")
    project.release("go")
    result = running.wait()

    assert (result.status, result.json["state"], [project.starts(key) for key in (1, 2, 3)]) == (1, "paused", [1, 1, 0])
    assert all(words in result.json["advice"] for words in ("parallel-issues resume", "check_base = false"))
    assert "the old bug" in result.json["base_output"] and "the old bug" in project.cli("status").out

    project.script(2, ["true", "touch mended", "echo 2 >> b.py"])
    assert (project.resume().status, project.starts(3)) == (0, 1)


def test_work_goes_on_with_no_agent_once_a_person_has_mended_the_base(project):
    project.issue(1)
    assert "Mend trunk" in project.run(*AUTO, "--check", RED).tasks["1"]["advice"]

    project.commit({"mended": ""})

    assert (project.resume().phases, project.starts(1)) == ({"1": "landed"}, 1)


def test_a_task_that_turns_the_base_green_frees_the_rest(project):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Add `mended`.", does="await go; touch mended")
    project.issue(3, "After #1")
    running = project.start(*AUTO, "--check", RED)
    running.said("#1 held")
    project.release("go")
    result = running.wait()

    assert (result.status, set(result.each("attempts").values()), result.json["base_output"]) == (0, {1}, None)


def test_with_one_pane_no_agent_starts_on_a_base_whose_setup_fails(project):
    project.configure(check="true", setup=f"echo try >> {project.stage}/tries; echo 'no such package'; exit 1")
    project.issue(1)

    result = project.run("--panes", "1")

    assert (result.status, project.starts(1), (project.stage / "tries").read_text().split()) == (1, 0, ["try"] * 2)
    assert "`setup` fails on the base" in result.json["reason"] and "no such package" in result.err
