"""People reword, rebase, drop and revert commits of the target while a run goes on."""

import pytest

pytestmark = pytest.mark.full
AUTO = ("--merge", "auto")
LONG = "".join(f"line {number}\n" for number in range(40))


def force(project, commit, branch="trunk"):
    project.git("update-ref", f"refs/heads/{branch}", commit, cwd=project.bare)


def on_remote(project, commit):
    return project.git("branch", "--format=%(refname:short)", "--contains", commit, cwd=project.bare).split()


def test_a_reworded_commit_still_collides_counts_as_landed_and_costs_its_dependant_no_start(project):
    project.commit({"long.py": LONG})
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py; echo last >> long.py")
    project.issue(2, "Edit `b.py`.", does="await go; sed -i.old 's/line 1$/first/' long.py; rm *.old")
    project.issue(3, "Edit `c.py`. Depends on #1.", does="release begun; await go; echo 3 >> c.py")
    running = project.start("--rolling", "--into", "trunk", *AUTO)
    project.released("begun")
    project.git("commit", "-q", "--amend", "-m", "Better words, and no trailer")
    reworded = project.git("rev-parse", "HEAD")
    project.release("go")

    result = running.wait()

    assert (result.status, result.each("attempts")) == (0, {"1": 1, "2": 2, "3": 1})
    assert result.tasks["1"]["commit"] == reworded
    assert sorted(project.log("trunk")[1:]) == ["Better words, and no trailer", "Issue 2", "Issue 3"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_task_of_a_cleaned_run_is_known_by_its_trailer(project, github, method):
    project.configure(merge_method=method)
    github.push("trunk", {"long.py": LONG})
    project.issue(1, "Edit `a.py`.", does="echo last >> long.py; git commit -qam 'Add a line'; echo 1 >> a.py")
    project.issue(2, "Edit `b.py`.")
    project.script(2, "release begun; await go; sed -i.old 's/line 1$/first/' long.py; rm *.old")
    running = project.start(*AUTO, only=[2])
    project.released("begun")
    first = project.run(*AUTO, only=[1]).json["run"]
    project.cli("clean", "--older-than", "0s")
    assert first not in project.cli("list").out
    project.release("go")

    result = running.wait()

    assert (result.status, result.each("attempts")) == (0, {"2": 2})
    assert "of another run also changed long.py" in project.prompt(2, start=2)


def test_work_that_a_person_merged_by_hand_is_known_by_its_record(project):
    project.commit({"long.py": LONG})
    project.issue(1, "Edit `a.py`.", does="echo last >> long.py")
    project.issue(2, "Edit `b.py`.", does="release begun; await go; sed -i.old 's/line 1$/first/' long.py; rm *.old")
    branch = project.run("--into", "trunk", "--merge", "never", only=[1]).tasks["1"]["branch"]
    running = project.start("--into", "trunk", *AUTO, only=[2])
    project.released("begun")
    project.git("merge", "-q", "--squash", branch)
    project.git("commit", "-qm", "In my own words")
    project.release("go")

    assert running.wait().each("attempts") == {"2": 2}


def test_migrations_with_one_number_collide_and_the_rerun_is_told_why(project):
    def add(number, name):
        return f"mkdir -p migrations; touch migrations/{number}_{name}.up.sql migrations/{number}_{name}.down.sql"

    project.issue(1, does=add("0002", "users"))
    project.issue(
        2, does=[add("0002", "carts"), add("0002", "carts"), "git rm -q migrations/*carts*;" + add(3, "carts")]
    )

    paused = project.run("--merge", "never")
    result = project.resume(*AUTO)

    assert paused.phases == {"1": "ready", "2": "queued"}
    assert (result.status, result.each("attempts")) == (0, {"1": 1, "2": 3})
    assert "same number, migrations/0002_users" in project.prompt(2, start=2)
    assert "next free number" in project.prompt(2, start=2)
    assert "has the number of migrations/0002_users" in project.prompt(2, start=3)


def test_dropped_work_is_not_called_landed_and_a_leak_is_never_pushed_again(project, github):
    clean = github.branches["trunk"]
    leak = github.push("trunk", {"leak.txt": "hunter2\n"})
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1.", does="release begun; await go; echo 2 >> b.py")
    project.issue(3, "Edit `c.py`.", does="await go; echo 3 >> c.py")
    running = project.start("--rolling", *AUTO)
    project.released("begun")
    force(project, clean)
    force(project, clean, github.pull_for(1).branch)
    project.release("go")

    result = running.wait()

    assert (result.status, result.phases) == (1, {"1": "held", "2": "held", "3": "landed"})
    assert "which was then dropped from trunk" in result.tasks["1"]["reason"]
    assert not any(leak in project.git("rev-list", pull.head, cwd=project.bare) for pull in github.merges[1:])
    assert "hunter2" not in project.prompt(3, start=2)

    github.issues[1].state = "open"
    assert set(project.resume("--retry", "1").phases.values()) == {"landed"}
    assert (project.landed("a.py"), on_remote(project, leak)) == (["a", "1"], [])


def test_an_agent_that_keeps_merging_a_dropped_commit_fails_and_lands_nothing(project):
    project.commit({"leak.txt": "hunter2\n"})
    leak = project.git("rev-parse", "HEAD")
    project.issue(1, does=["release begun; await go; echo 1 >> a.py", f"git merge -q {leak}; echo 1 >> a.py"])
    running = project.start("--into", "trunk", *AUTO)
    project.released("begun")
    project.git("reset", "-q", "--hard", "HEAD~1")
    project.release("go")

    result = running.wait()

    assert (result.phases, result.each("attempts"), project.log("trunk")) == ({"1": "failed"}, {"1": 4}, [])
    assert "hunter2" not in project.prompt(1, start=3)


def test_a_revert_stops_dependants_until_it_is_reverted_and_an_edit_does_not(project):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1.", does="release begun; await go; echo 2 >> b.py")
    running = project.start("--into", "trunk", *AUTO)
    project.released("begun")
    project.git("revert", "--no-edit", "HEAD")
    project.release("go")

    held = running.wait()
    project.git("revert", "--no-edit", "HEAD")
    project.commit({"a.py": "rewritten by hand\n"})
    result = project.resume()

    assert (held.status, held.phases) == (1, {"1": "held", "2": "held"})
    assert "reverted by" in held.tasks["1"]["reason"]
    assert (result.status, result.each("attempts")) == (0, {"1": 1, "2": 1})


def test_nothing_is_pushed_on_top_of_a_target_that_has_what_the_base_dropped(project, github):
    clean = github.branches["trunk"]
    leak = github.push("trunk", {"leak.txt": "hunter2\n"})
    project.issue(1, does="release begun; await go; echo 1 >> a.py")
    running = project.start("--into", "release")
    project.released("begun")
    force(project, clean)
    project.release("go")

    held = running.wait()

    assert (held.phases, on_remote(project, leak), github.pulls) == ({"1": "held"}, ["release"], {})
    assert f"git rebase --onto origin/trunk {leak[:10]}" in held.tasks["1"]["reason"]
    force(project, clean, "release")
    assert (project.resume().phases, on_remote(project, leak)) == ({"1": "landed"}, [])
