"""The branch that receives the work: here under `--land local`, on the remote under `--land pr`."""

from contextlib import suppress
from glob import glob

from parallel_issues.config.settings import Land
from parallel_issues.errors import Refusal
from parallel_issues.model.run import Run
from parallel_issues.system.git import Git
from parallel_issues.system.remote import Remote
from parallel_issues.text import one_line

TRAILER = "Parallel-Issues-Task"


class TargetBranch:
    def __init__(self, git: Git, remote: Remote | None, run: Run, first_base: str, *, untouched: bool) -> None:
        """Once any work has begun on it, a missing target was deleted by someone, and is not made again."""
        self.git, self.name, self.first_base = git, run.target.branch, first_base
        self.remote = remote if run.settings.land is Land.PR else None
        self.behind = run.target.behind
        self.may_create = run.target.created and untouched
        self.pin = pin(run.id)
        self._tip: str | None = None
        self._branch_at = ""  # where a local target stood when its tip was read
        self._pinned: str | None = None

    def tip(self) -> str:
        """Read afresh once per tick. If a local one moves meanwhile, `land` notices."""
        if self._tip is None:
            self._tip = self._remote_tip(self.remote) if self.remote else self._local_tip()
            self.may_create = False
        return self._tip

    def forget(self) -> None:
        self._tip = None

    def land(self, tree: str, message: str, branch: str) -> str | None:
        """Add one commit to a local target. None if the target moved meanwhile."""
        tip = self.tip()
        commit = self.git.commit(tree, [tip], f"{message.rstrip()}\n\n{TRAILER}: {branch}\n")
        self.forget()
        current = self._branch_at
        if folder := self.git.checkouts().get(self.name):
            if self.git.tip(self.name) != current:  # a fast-forward would undo a reset made this moment
                return None
            flags = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet")
            done = Git(folder).run("merge", *flags, commit, check=False)
        else:
            self._refuse_mid_rebase()
            done = self.git.run("update-ref", f"refs/heads/{self.name}", commit, current, check=False)
        if not done.status:
            self._tip = self._branch_at = commit
            return commit
        if self.git.tip(self.name) != current:
            return None
        where = f", which is checked out in {folder}," if folder else ""
        raise Refusal(f"{self.name}{where} could not be fast-forwarded: {one_line(done.complaint, 400)}")

    def landed(self) -> dict[str, str]:
        """The commits that we added to a local target, by task branch."""
        if self.remote or self.git.tip(self.name) is None:
            return {}
        layout = f"--format=%H %(trailers:key={TRAILER},valueonly,separator=%x20)"
        lines = self.git.names("log", "-z", "--no-show-signature", layout, f"{self.first_base}..refs/heads/{self.name}")
        return {words[-1]: words[0] for words in map(str.split, lines) if len(words) > 1}

    def _local_tip(self) -> str:
        tip = self.git.tip(self.name)
        self._branch_at = tip or self.first_base
        if tip is None and self.may_create:
            self.git.set_branch(self.name, self.first_base, expect="")
        elif tip is None:
            raise Refusal(f"the target branch {self.name} has been deleted")
        # The user's own copy of the base branch may be behind the remote's, and work never starts on old code.
        elif not (self.behind and self.git.contains(tip, self.behind) and self.git.contains(self.first_base, tip)):
            return tip
        return self.first_base

    def _remote_tip(self, remote: Remote) -> str:
        tip = remote.fetch(self.name)
        if tip is None and self.may_create:
            remote.push(self.first_base, f"refs/heads/{self.name}", expect=None)
            tip = remote.fetch(self.name)
        if tip is None:
            raise Refusal(f"the target branch {self.name} is gone from {remote.name}")
        if tip != self._pinned:
            self.git.run("update-ref", self.pin, tip)
            self._pinned = tip
        return tip

    def _refuse_mid_rebase(self) -> None:
        """A branch that is being rebased counts as not checked out, and the rebase would then undo our commit."""
        common = self.git.common_dir
        # Worktrees come and go meanwhile, which `Path.glob` does not survive.
        for folder in (common, *(common / name for name in glob("worktrees/*", root_dir=common))):  # noqa: PTH207
            for note in (folder / "rebase-merge/head-name", folder / "rebase-apply/head-name"):
                with suppress(FileNotFoundError, NotADirectoryError):
                    if note.read_text(errors="replace").strip() == f"refs/heads/{self.name}":
                        raise Refusal(f"{self.name} is being rebased")


def pin(run_id: str) -> str:
    """A private ref that keeps what was fetched, so that the next fetch brings only what is new."""
    return f"refs/parallel-issues/{run_id}/target"
