"""The questions that the engine puts to git."""

import time

import pytest

from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.git import Git
from parallel_issues.system.process import CommandError
from tests.support.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    with Project(tmp_path) as project:
        monkeypatch.setenv("HOME", project.env["HOME"])
        yield project


@pytest.fixture
def half_made(project):
    """The file that `git worktree add` has opened, and not yet written."""
    project.git("worktree", "add", "-qb", "side", "../side")
    file = project.root / ".git/worktrees/side/commondir"
    file.write_text("")
    return file


def test_a_worktree_that_is_being_made_is_waited_for(project, half_made, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: half_made.write_text("../..\n"))
    assert UserCheckout(project.root).checkouts() == {"trunk": project.root, "side": project.folder / "side"}


def test_a_worktree_that_stays_broken_is_reported_in_gits_words(project, half_made, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(CommandError, match="commondir"):
        UserCheckout(project.root).checkouts()


@pytest.mark.parametrize("commits", [[], [["\nodd é"]], [["a.py", "b.py"]], [["a.py"], ["new"]]])
def test_the_changed_files_are_the_same_in_one_commit_or_several(project, commits):
    base = project.git("rev-parse", "HEAD")
    for names in commits:
        project.commit(dict.fromkeys(names, "changed\n"))
    git, head = Git(project.root), project.git("rev-parse", "HEAD")
    assert git.changed_files(base, head) == tuple(name for names in commits for name in names)
    assert git.tree(head) == project.git("rev-parse", "HEAD^{tree}")
