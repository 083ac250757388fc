"""The path of a worktree, and the record in the run's folder that says which job has it."""

from contextlib import AbstractContextManager
from pathlib import Path

from parallel_issues.structs import Struct, field
from parallel_issues.supervisor import collect_once, records, saving, setup_files
from parallel_issues.supervisor.committing import CommitTarget
from parallel_issues.supervisor.setup_files import SetupFiles
from parallel_issues.system.locks import locked
from parallel_issues.system.private_git import PrivateGit
from parallel_issues.system.process import CommandError
from parallel_issues.system.worktree import Worktree

WORKTREE_ERRORS = (OSError, CommandError)


class WorktreeRecord(Struct, frozen=True):
    job: str  # empty while the worktree is being removed
    # Set for as long as the worktree may hold something that is on no branch.
    target: CommitTarget | None = field(default=None, name="work")


class WorktreeSlot:
    """The path of a worktree, which a task's jobs use one after another."""

    def __init__(self, tree: Worktree, home: Path) -> None:
        self.tree = tree
        self._record_file = home / "worktrees" / f"{tree.root.name}.json"

    @property
    def private(self) -> PrivateGit:
        return PrivateGit(self.tree)

    def lock(self) -> AbstractContextManager[bool]:
        """Does not wait, and gives whether it was free."""
        self._record_file.parent.mkdir(parents=True, exist_ok=True)
        return locked(self._record_file.with_suffix(".lock"), wait=False)

    def read_record(self) -> WorktreeRecord | None:
        return records.read(self._record_file, WorktreeRecord)

    def holds_work(self) -> bool:
        """Whether anything here is on no branch. In doubt it is."""
        record = self.read_record()
        if record and not record.target:
            return False
        setup = record.target.setup if record and record.target else SetupFiles()
        try:
            if collect_once.is_pending(self.tree):
                return True
            status = self.tree.status()
            edited = set(status.changed) - setup_files.untouched(self.tree, setup)
            if edited or not all(map(setup.covers, status.untracked)) or self.tree.submodules():
                return True
            return not (status.head and saving.on_a_branch(self.tree, status.head))
        except WORKTREE_ERRORS:
            return True

    def remove(self) -> None:
        if self._record_file.exists():
            # First, or a removal that is cut short would pass for an agent that deleted files.
            records.write(self._record_file, WorktreeRecord(""))
        self.private.remove()
        self.tree.remove()
        self._record_file.unlink(missing_ok=True)
