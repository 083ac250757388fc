"""Agents that are careless with git, in a whole run."""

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
