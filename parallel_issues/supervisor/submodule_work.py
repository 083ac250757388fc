"""A submodule's clone goes with the worktree, so work in it gets branches in the main repository."""

from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.supervisor.committing import CommitTarget
from parallel_issues.supervisor.setup_files import SetupFiles, snapshot, stash_as_commit
from parallel_issues.system.submodules import cloned_submodules
from parallel_issues.system.worktree import Worktree
from parallel_issues.text import slug

_TO_FETCH = "refs/parallel-issues/saved"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_PUBLISHED = ("--remotes", "--tags")


class SubmoduleWork:
    def __init__(self, tree: Worktree, target: CommitTarget) -> None:
        self._tree = tree
        self._target = target
        self.mistakes: list[str] = []  # each a phrase with no subject
        self.notices: list[Notice] = []

    def save(self) -> None:
        self._save_within(self._tree, self._target.start, self._target.branch)

    def _save_within(self, parent: Worktree, given: str, branch: str) -> None:
        for path, inner in cloned_submodules(parent).items():
            stem = f"{branch}-submodule-{slug(path)}"
            self._save_within(inner, "HEAD", stem)
            setup = self._target.setup.submodules.get(str(inner.root.relative_to(self._tree.root)), SetupFiles())
            commit = snapshot(inner, setup, self._target.message)
            recorded = parent.run("rev-parse", f"{given}:{path}", check=False).text.strip()
            if commit and commit != recorded and inner.line("rev-list", "-1", commit, "--not", *_PUBLISHED):
                name = self._keep(inner, commit, f"{stem}-{commit[:8]}")
                self.mistakes.append(f"changed the submodule {path}, and that work is on the branch {name}")
            self._save_stashes(inner, setup, stem)
            self._save_branches(inner, [recorded, commit or recorded], stem)

    def _save_stashes(self, inner: Worktree, setup: SetupFiles, stem: str) -> None:
        for stash in inner.run("rev-list", "--walk-reflogs", "refs/stash", "--", check=False).text.split():
            if commit := stash_as_commit(inner, stash, setup):
                name = self._keep(inner, commit, f"{stem}-saved-{stash[:8]}")
                self.notices.append(Notice(NoticeKind.STASH_SAVED, (name,)))

    def _save_branches(self, inner: Worktree, safe: list[str], stem: str) -> None:
        own = inner.run("rev-list", "--ignore-missing", "--branches", "--not", *safe, *_PUBLISHED, check=False).text
        for tip in sorted(set(own.split()).intersection(inner.branches().values()) if own else ()):
            name = self._keep(inner, tip, f"{stem}-saved-{tip[:8]}")
            self.notices.append(Notice(NoticeKind.STRAY_BRANCH_SAVED, (name,)))

    def _keep(self, inner: Worktree, commit: str, name: str) -> str:
        inner.run("update-ref", _TO_FETCH, commit)
        self._tree.run(*_FETCH, str(inner.git_dir), f"+{_TO_FETCH}:refs/heads/{name}")
        return name
