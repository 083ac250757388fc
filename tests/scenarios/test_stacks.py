"""`--stack` with real git: a night in which nothing is merged, and what people do with the stacks in the morning."""

import pytest

from tests.support.fake_github import Job

pytestmark = pytest.mark.full
NIGHT = ("--stack", "--merge", "never", "--check", "true")
ONLY_INTO_TRUNK = "on:\n  pull_request:\n    branches: [trunk]\n"


def shown(github, issue):
    """The base of its pull request, and the files of its diff."""
    pull = github.pull_for(issue)
    return pull.base, [path for _, path, _ in github.changes(pull)]


def remote_branches(project):
    return project.git("branch", "--format=%(refname:short)", cwd=project.bare).split()


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_diamond_is_ready_by_morning_and_lands_from_the_bottom_up(project, github, method):
    github.merge_methods, github.deletes_merged_branches = [method], method == "merge"
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `a.py`. Depends on #1", does="sed -i s/1/12/ a.py")
    project.issue(3, "Edit `b.py`. Depends on #1", does="cp a.py b.py")
    project.issue(4, "Edit `c.py`. Depends on #2 and #3", does="cat a.py b.py > c.py")
    before = github.branches["trunk"]

    night = project.run(*NIGHT)

    branch = night.each("branch")
    assert (night.status, set(night.phases.values()), github.branches["trunk"]) == (0, {"ready"}, before)
    assert night.each("stacked_on") == {"1": [], "2": ["1"], "3": ["1"], "4": ["2", "3"]}
    assert [shown(github, 2), shown(github, 3)] == [(branch["1"], ["a.py"]), (branch["1"], ["b.py"])]
    assert shown(github, 4)[1] == ["c.py"]
    assert f"Stands on #{github.pull_for(1).number}" in github.pull_for(2).body
    assert f"#{github.pull_for(4).number}" in github.pull_for(2).body.partition("Built on it")[2]
    assert "Stacks, in the order to review them" in project.cli("status").out

    github.review(github.pull_for(2).number, body="LGTM")
    reviewed = github.pull_for(2).head
    github.merge(github.pull_for(1).number, method)
    if method == "squash":  # as `gh pr merge --delete-branch` does, which closes the pull requests into it
        project.git("push", "-q", "origin", f":{branch['1']}")
    morning = project.resume()

    assert morning.phases == {"1": "landed", "2": "ready", "3": "ready", "4": "ready"}
    assert [shown(github, 2), shown(github, 3)] == [("trunk", ["a.py"]), ("trunk", ["b.py"])]
    assert shown(github, 4)[1] == ["c.py"]
    assert method == "rebase" or reviewed in github.bare.commits(before, github.pull_for(2).head)

    done = project.resume("--merge", "auto")

    assert (done.status, set(done.each("attempts").values())) == (0, {1})
    assert [(pull.base, pull.state) for pull in github.pulls.values()] == [("trunk", "merged")] * 4
    assert project.landed("c.py") == ["a", "12", "a", "1"]
    assert remote_branches(project) == ["trunk"]


@pytest.mark.parametrize("has_more", [False, True])
def test_a_parents_branch_that_has_moved_goes_only_if_all_of_it_has_landed(project, github, has_more):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1", does="echo 2 >> b.py")
    night = project.run(*NIGHT).tasks
    github.merge(night["2"]["pr"])
    github.merge(night["1"]["pr"])
    if has_more:
        github.push(night["1"]["branch"], {"late.py": "by a person\n"})

    assert set(project.resume().phases.values()) == {"landed"}
    assert (night["1"]["branch"] in github.git("branch")) == has_more


def test_a_person_changes_a_parent_and_merges_a_child_into_it_where_ci_runs_only_for_the_target(project, github):
    github.push("trunk", {".github/workflows/ci.yml": ONLY_INTO_TRUNK})
    github.ci = lambda commit: [Job()] if commit.pull is None or commit.pull.base == "trunk" else []
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1", does="echo 2 >> b.py")
    project.issue(3, "Edit `c.py`. Depends on #1", does="echo 3 >> c.py")

    night = project.run(*NIGHT)
    assert set(night.phases.values()) == {"ready"}
    assert "CI does not run for its base branch" in (project.root / night.json["document"]).read_text()

    pulls = night.each("pr")
    github.push(pulls["1"], {"c.py": "c\nby a person\n"})
    github.merge(pulls["2"])
    morning = project.resume()

    assert (morning.status, set(morning.phases.values())) == (0, {"ready"})
    assert morning.each("attempts") == {"1": 1, "2": 1, "3": 2}
    assert "+3" in project.prompt(3, start=2)
    assert github.issues[2].state == "open"

    done = project.resume("--merge", "auto")

    assert set(done.phases.values()) == {"landed"}
    assert {issue.state for issue in github.issues.values()} == {"closed"}
    assert (project.landed("b.py"), project.landed("c.py")) == (["b", "2"], ["c", "by a person", "3"])
    assert github.jobs[github.pulls[pulls["3"]].head]


def test_a_closed_parent_blocks_its_dependant_and_a_native_stack_is_left_to_people(project, github):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py", labels=["priority:must"])
    project.issue(2, "Edit `b.py`. Depends on #1", does="echo 2 >> b.py")
    project.issue(3, "Edit `a.py`.", does="echo 3 >> a.py")
    project.issue(4, "Edit `c.py`.", does="echo 4 >> c.py")
    paused = project.run("--merge", "never")
    assert "2 of 4 tasks would wait" in " ".join(paused.err.split())
    pulls = project.resume("--stack").each("pr")

    github.close(pulls["1"])
    github.pulls[pulls["4"]].stack = 1
    result = project.resume("--merge", "auto")

    assert result.phases == {"1": "held", "2": "blocked", "3": "landed", "4": "ready"}
    assert (project.landed("a.py"), result.each("pr")) == (["a", "3"], pulls)
    assert "native stacks" in result.tasks["4"]["reason"]


@pytest.mark.parametrize("pace", [(), ("--rolling",)], ids=["waves", "rolling"])
def test_locally_a_collision_runs_again_on_the_unmerged_head(project, pace):
    project.issue(1, does="echo 1 >> a.py")
    project.issue(2, does="echo 2 >> a.py")

    night = project.run(*NIGHT, *pace)
    done = project.resume("--merge", "auto")

    assert (night.status, sorted(map(len, night.each("stacked_on").values()))) == (0, [0, 1])
    assert (done.status, done.each("attempts")) == (0, night.each("attempts"))
    assert (sorted(project.landed("a.py")), len(project.log())) == (["1", "2", "a"], 2)


def test_a_fork_cannot_stack(project, github):
    project.issue(1)

    result = project.run("--stack", "--push-to", "origin")

    assert (result.status, "--stack cannot go with --push-to" in result.err) == (2, True)
