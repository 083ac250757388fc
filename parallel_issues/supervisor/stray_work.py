"""Branches for the work that an agent left in its stash, or on a branch that it walked away from."""

from collections.abc import Iterator

from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.supervisor import saving
from parallel_issues.supervisor.collecting import Collected
from parallel_issues.supervisor.setup_files import SetupFiles, stash_as_commit
from parallel_issues.system.worktree import Worktree


def keep(tree: Worktree, collected: Collected, branch: str, setup: SetupFiles) -> Iterator[Notice]:
    """The names follow from the commits, so doing it again adds nothing."""
    if names := tuple(_keep_stashes(tree, collected, branch, setup)):
        yield Notice(NoticeKind.STASH_SAVED, names)
    if not collected.branches:
        return
    elsewhere = ["--ignore-missing", "HEAD", *collected.fetched, f"--exclude={branch}-saved-*", "--branches"]
    own = tree.line("rev-list", *collected.branches, "--not", *elsewhere, "--remotes", "--tags").split()
    if tips := [commit for commit in collected.branches if commit in own]:
        tips = tree.line("merge-base", "--independent", *tips).split()
        yield Notice(NoticeKind.STRAY_BRANCH_SAVED, tuple(saving.keep(tree, commit, branch) for commit in tips))


def _keep_stashes(tree: Worktree, collected: Collected, branch: str, setup: SetupFiles) -> Iterator[str]:
    for stash in collected.stashes:
        if commit := stash_as_commit(tree, stash, setup):
            name = f"{branch}-saved-{stash[:8]}"
            tree.set_branch(name, commit)
            yield name
