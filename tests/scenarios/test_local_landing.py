"""`--land local`: one commit per task, and the user's checkout left alone."""

import json

import pytest

from tests.support.project import until


def test_each_task_is_one_commit_on_a_new_branch_and_the_checkout_is_untouched(project):
    (project.root / "c.py").write_text("stashed\n")
    project.git("stash", "-q")
    (project.root / "a.py").write_text("staged\n")
    project.git("add", "a.py")
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py; git commit -qam first; echo more >> a.py")
    project.issue(2, "Edit `a.py`.", does="echo 2 >> a.py")

    result = project.run()

    assert (result.status, project.log()) == (0, ["Issue 1", "Issue 2"])
    assert project.landed("a.py") == ["a", "1", "more", "2"]
    assert result.tasks["2"]["commit"] == project.git("rev-parse", result.json["target"])
    assert "Agents do not see uncommitted changes" in result.err
    assert (project.git("show", ":a.py"), project.log("trunk")) == ("staged", [])
    assert len(project.git("stash", "list").splitlines()) == 1
    assert project.git("branch", "--format=%(refname:short)").split() == [result.json["target"], "trunk"]
    until(lambda: not project.processes(), "every process to end")


def test_an_existing_branch_gets_nothing_unasked(project):
    project.issue(1)

    asked = project.run("--into", "trunk")
    assert (asked.status, asked.phases, project.log("trunk")) == (0, {"1": "ready"}, [])

    assert project.resume("--merge", "auto").phases == {"1": "landed"}
    assert (project.root / "file-1.txt").read_text() == "1\n"


def test_a_checked_out_target_with_an_uncommitted_change_in_the_way_holds_the_task(project):
    (project.root / "a.py").write_text("mine\n")
    project.issue(1, does="echo 1 >> a.py")
    project.issue(2)

    result = project.run("--into", "trunk", "--merge", "auto")
    assert result.phases == {"1": "held", "2": "landed"}
    assert (project.root / "a.py").read_text() == "mine\n"

    project.git("checkout", "a.py")
    assert project.resume().each("attempts") == {"1": 1, "2": 1}
    assert (project.root / "a.py").read_text() == "a\n1\n"


def test_work_starts_from_the_remote_when_the_local_branch_is_behind(project, github):
    github.push("trunk", {"a.py": "newer\n"})
    project.issue(1, does="cp a.py seen.txt")

    result = project.run("--land", "local", "--into", "trunk", "--merge", "auto")

    assert (result.status, github.pulls) == (0, {})
    assert (project.root / "seen.txt").read_text() == "newer\n"


def test_a_local_run_needs_no_network(project):
    project.git("remote", "add", "origin", str(project.folder / "gone.git"))
    project.issue(1)

    assert project.run().phases == {"1": "landed"}


def test_a_dry_run_writes_the_plan_document_and_nothing_else(project, github):
    github.push("trunk", {"new.py": "x\n"})
    project.issue(1, "Edit `new.py`.")
    project.configure()
    refs = project.git("for-each-ref")

    plans = [project.run("--dry-run").json for _ in range(2)]

    assert (plans[0]["waves"], plans[0]["tasks"][0]["files"]) == ([["1"]], ["new.py"])
    assert plans[0]["base"] == project.git("rev-parse", "trunk", cwd=project.bare)
    written = project.git("ls-files", "--others", "docs").split()
    assert sorted(written) == sorted(plan["document"] for plan in plans)
    assert (project.git("for-each-ref"), github.writes, project.starts(1)) == (refs, [], 0)


def test_with_no_terminal_and_no_yes_nothing_happens(project):
    project.issue(1)

    result = project.cli("--issues", "-", stdin=json.dumps(project.issues))

    assert (result.status, project.starts(1)) == (2, 0)
    assert "--yes" in result.err
    assert not (project.root / "docs").exists()


def test_an_edited_plan_is_followed_and_a_broken_one_is_refused(project):
    project.issue(1, "Edit `a.py`.")
    project.issue(2, "Edit `a.py`.")
    project.issue(3, "Edit `b.py`.")
    plan = project.run("--dry-run").json

    broken = project.cli("--plan", "-", "--yes", stdin=json.dumps(plan | {"waves": [["1", "2", "3"]]}))
    assert (broken.status, project.starts(1)) == (2, 0)
    assert "a.py" in broken.err

    edited = project.cli("--plan", "-", "--yes", "--json", stdin=json.dumps(plan | {"waves": [["2"], ["1"], ["3"]]}))
    assert edited.each("wave") == {"2": 1, "1": 2, "3": 3}


def test_a_cycle_is_an_error_that_names_its_issues_and_lines(project):
    project.issue(734, "Text.\n\nDepends on #736")
    project.issue(736, "Blocked by #734")

    result = project.run()

    assert result.status == 2
    assert "#734 line 3, #736 line 1" in result.err


def test_the_preflight_stops_before_any_change(project, github):
    github.add_person("maintainer", "read")
    project.issue(1)

    result = project.run("--agent", "claude")

    assert (result.status, github.writes) == (2, [])
    assert "claude" in result.err
    assert not (project.root / "docs").exists()
    doctor = project.cli("doctor", "--json")
    assert doctor.status == 2
    assert [check["subject"] for check in doctor.json["checks"] if check["level"] == "problem"] == ["push"]


def test_owned_files_are_left_to_one_closing_task_with_the_notes_of_what_landed(project):
    project.commit({"CHANGES": "log\n"})
    for number, ending in ((1, ""), (2, ""), (3, "; exit 1")):
        note = f"""echo x >> f{number}; result '{{"notes": {{"CHANGES": "Entry {number}"}}}}'{ending}"""
        project.issue(number, f"Create `f{number}.txt` and update `CHANGES`.", does=note)
    project.script("owned-files", "echo applied >> CHANGES")

    result = project.run("--owned", "CHANGES")

    assert result.each("wave") == {"1": 1, "2": 1, "3": 1, "owned-files": 2}
    assert [f"Entry {number}" in project.prompt("owned-files") for number in (1, 2, 3)] == [True, True, False]

    project.script(3, ["", "", """result '{"notes": {"CHANGES": "Entry 3"}}'"""])
    assert project.resume("--retry", "3").status == 0
    assert [f"Entry {number}" in project.prompt("owned-files", start=2) for number in (1, 3)] == [False, True]
    assert project.landed("CHANGES") == ["log", "applied", "applied"]


def test_with_no_notes_the_closing_task_is_left_out(project):
    project.issue(1)

    result = project.run("--owned", "README.md")

    assert (result.status, result.phases) == (0, {"1": "landed"})


def test_scouts_tell_the_plan_which_files_will_change(project):
    for number in (1, 2):
        project.issue(number)
        project.script(number, """result '{"files": ["a.py"]}'""", role="scout")

    plan = project.run("--dry-run", "--unknown", "scout").json

    assert plan["waves"] == [["1"], ["2"]]
    assert project.run("--dry-run", "--unknown", "scout").json["waves"] == plan["waves"]
    assert (project.starts(1, "scout"), project.starts(1)) == (1, 0)


def test_a_dry_run_makes_do_with_what_was_last_fetched(project, github):
    project.git("remote", "set-url", "origin", str(project.folder / "gone.git"))
    project.issue(1)

    planned = project.run("--dry-run")

    assert (planned.status, project.run().status) == (0, 2)
    assert "last fetched" in planned.err


@pytest.mark.parametrize(("state", "status"), [("OPEN", 2), ("CLOSED", 0)], ids=["a cycle", "nothing to do"])
def test_a_plan_that_comes_to_no_run_leaves_no_server_and_no_folder(project, state, status):
    project.issue(1, "Depends on #2", state=state)
    project.issue(2, "Depends on #1", state=state)
    assert project.run().status == status
    until(lambda: not project.processes())
    assert not list(project.root.glob(".git/parallel-issues/runs/*"))
    assert not [path for path in project.folder.glob("*-*/*") if not path.is_dir()]  # sockets and pipes


@pytest.mark.parametrize("linked", [False, True], ids=["in the checkout", "in a linked worktree"])
def test_nothing_lands_on_a_branch_that_a_person_is_rebasing(project, linked):
    project.commit({"b.py": "mine\n"})
    place = project.folder / "linked" if linked else project.root
    project.git(*(("worktree", "add", "-qb", "work", str(place)) if linked else ("switch", "-qc", "work")))
    project.git("-c", "sequence.editor=echo break >>", "rebase", "-qi", "HEAD^", cwd=place)
    project.issue(1, does="echo 1 >> a.py")

    result = project.run("--base", "work", "--into", "work", "--merge", "auto")
    assert (result.phases, result.tasks["1"]["reason"]) == ({"1": "held"}, "work is being rebased")

    project.git("rebase", "--continue", cwd=place)
    assert project.resume().phases == {"1": "landed"}
    assert (place / "a.py").read_text() == "a\n1\n"
