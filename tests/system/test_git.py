"""The questions that the engine puts to git."""

import time
import tracemalloc

import pytest

from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.git import FILE_LIMIT, PATCH_LIMIT, Git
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


def test_a_branch_is_known_to_have_been_at_a_commit_that_was_taken_off_again(project):
    git = UserCheckout(project.root)
    old = git.tip("trunk")
    git.set_branch("side", old)
    new, never = (git.commit(git.tree(old), [old], message) for message in ("Landed", "Never landed"))

    for branch in "trunk", "side":  # one is checked out
        assert git.fast_forward(branch, old, new)
        git.run("update-ref", f"refs/heads/{branch}", old)
        assert (git.has_been_at(branch, new), git.has_been_at(branch, never)) == (True, False)


def test_only_the_start_of_a_large_patch_or_file_is_held_in_memory(project):
    project.commit({"one-line.txt": "x" * 7_000_000, "huge.txt": "y\n" * 5_000_000})
    git = Git(project.root)

    tracemalloc.start()
    patch, text = git.patch("HEAD~", "HEAD"), git.read("HEAD", "huge.txt")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (len(patch), len(text)) == (PATCH_LIMIT, FILE_LIMIT)
    assert "b/huge.txt differ" in patch and "+xxx" in patch
    assert peak < 3 * FILE_LIMIT


def test_a_missing_file_reads_as_none_and_a_missing_commit_gives_no_empty_patch(project):
    assert Git(project.root).read("HEAD", "missing.py") is None
    with pytest.raises(CommandError, match="bad object"):
        Git(project.root).patch("HEAD", "1" * 40)


@pytest.mark.parametrize("commits", [[], [["\nodd é"]], [["a.py", "b.py"]], [["a.py"], ["new"]]])
def test_the_changed_files_are_the_same_in_one_commit_or_several(project, commits):
    base = project.git("rev-parse", "HEAD")
    for names in commits:
        project.commit(dict.fromkeys(names, "changed\n"))
    git, head = Git(project.root), project.git("rev-parse", "HEAD")
    assert git.changed_files(base, head) == tuple(name for names in commits for name in names)
    assert git.tree(head) == project.git("rev-parse", "HEAD^{tree}")


def test_what_is_remembered_of_ancestry_never_hides_a_moved_branch_or_a_fetched_commit(project):
    git, first = Git(project.root), project.git("rev-parse", "HEAD")
    project.git("clone", "-q", ".", "../other")
    project.git("-C", "../other", "-c", "user.name=A", "-c", "user.email=a@b.c", "commit", "-qm", "X", "--allow-empty")
    second = project.git("-C", "../other", "rev-parse", "HEAD")
    assert not git.contains(second, first)
    project.git("fetch", "-q", "../other", "trunk:side")
    assert git.contains(second, first) and git.contains("side", second)
    project.git("branch", "-f", "side", first)
    assert not git.contains("side", second)
