"""Agents that are careless with git, in a whole run."""

import sys

import pytest

pytestmark = pytest.mark.full
COMMIT = "git add -A; git commit -qm"


def test_agents_that_stash_push_and_commit_on_the_base_land_only_what_passes(project, github):
    project.configure(check="test ! -e broken")
    (project.root / "a.py").write_text("the user's\n")
    project.git("stash", "-q")
    project.commit({"unpushed": ""})
    pushes = f"git stash; git stash pop; echo 1 >> b.py; {COMMIT} b; git push origin @:trunk; git checkout -q trunk"
    project.issue(1, "Edit `b.py`.", does=pushes)
    project.issue(2, "Edit `c.py`.", does="touch forgotten; git stash -qu; echo 2 >> c.py")
    project.issue(3, does=f"git checkout -q trunk; touch broken; {COMMIT} broken; git push -f origin trunk; true")
    trunk = project.git("rev-parse", "trunk")

    result = project.run("--merge", "auto")

    assert result.phases["1"] == result.phases["2"] == "landed" != project.resume().phases["3"]
    assert project.git("diff", "--name-only", "trunk~2", "trunk", cwd=project.bare).split() == ["b.py", "c.py"]
    assert project.git("rev-parse", "trunk") == trunk and "the user's" in project.git("stash", "show", "-p")
    [saved] = project.git("branch", "--list", "*-saved-*", "--format=%(refname:short)").split()
    assert "forgotten" in project.git("ls-tree", saved) and saved in project.cli("status").out.replace("\n", "")
    assert project.worktrees() == 0


OWN_TESTS = """set -e; cd "$(mktemp -d)"; export HOME=$PWD
if git config user.name; then exit 9; fi
git config --global user.name Suite; git config --global user.email suite@example.invalid; grep Suite .gitconfig
git init -q --bare up; git clone -q up down; cd down; git commit -qm x --allow-empty; git push -q origin HEAD; git pull
"""


@pytest.mark.parametrize("sandbox", [False, True] if sys.platform == "linux" else [False])
def test_an_uncommitted_agent_and_tests_that_use_git_work_and_only_landing_runs_the_users_hooks(project, sandbox):
    project.commit({"tests.sh": OWN_TESTS})
    (project.root / "agent.sh").write_text("git config --global user.name Agent; echo 1 >> a.py\n")
    seen, settings = project.stage / "seen", (project.folder / "home/.gitconfig").read_text()
    hook = project.root / ".git/hooks/reference-transaction"
    hook.write_text(f"#!/bin/sh\n[ ! -e .parallel-issues.toml ] || cat >> {seen}\n")
    hook.chmod(0o755)
    seen.touch()
    project.configure(check="sh tests.sh", sandbox=sandbox)
    project.issue(1, "Edit `a.py`.")

    result = project.run("--agent-command", "sh agent.sh", "--into", "trunk", "--merge", "auto")

    assert (result.phases, project.landed("a.py")) == ({"1": "landed"}, ["a", "1"])
    assert (project.folder / "home/.gitconfig").read_text() == settings
    branches = {word for word in seen.read_text().split() if word.startswith("refs/")}
    assert branches == (set() if sandbox else {"refs/heads/trunk"})
