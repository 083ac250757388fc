"""Branches for the work that an agent left in its stash, or on a branch that it walked away from."""

from collections.abc import Iterator

from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.supervisor import saving
from parallel_issues.supervisor.collecting import Collected
from parallel_issues.supervisor.setup_files import SetupFiles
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
    """Each as one ordinary commit, with the untracked files that `git stash -u` keeps in a third parent."""
    index = tree.git_dir / "scratch-index"
    env = {"GIT_INDEX_FILE": str(index)}
    for stash in collected.stashes:
        if not (parent := tree.resolve(f"{stash}^")):
            continue
        index.unlink(missing_ok=True)
        tree.run("read-tree", stash, env=env)
        if untracked := tree.resolve(f"{stash}^3"):
            tree.update_index(tree.names("ls-tree", "-rz", untracked), "--index-info", env=env)
        added = tree.run("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", parent, env=env)
        tree.update_index(filter(setup.covers, added.text.split("\0")[:-1]), "--force-remove", "--stdin", env=env)
        files = tree.run("write-tree", env=env).text.strip()
        if files != tree.tree(parent):
            name = f"{branch}-saved-{stash[:8]}"
            commit = ["commit-tree", "-p", parent, "-m", "Save what the agent left in its stash", files]
            tree.set_branch(name, tree.run(*commit, env=tree.fallback_identity).text.strip())
            yield name
