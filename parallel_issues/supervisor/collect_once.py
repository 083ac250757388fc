"""Whether a builder's state is still in its private git directory, or has been collected from there."""

from pathlib import Path

from parallel_issues.model.notices import Notice
from parallel_issues.structs import Struct, replace
from parallel_issues.supervisor import records, stray_work
from parallel_issues.supervisor.collecting import Collected, collect
from parallel_issues.supervisor.setup_files import SetupFiles
from parallel_issues.system.private_git import PrivateGit
from parallel_issues.system.worktree import Worktree


class CollectionRecord(Struct, frozen=True):
    """Kept in the worktree's registration, apart from the run's records, so that damage to those loses no commit."""

    branch: str
    start: str
    collected: Collected | None = None  # until it is set, the private git directory has the state that counts
    notices: tuple[Notice, ...] = ()


def begin(tree: Worktree, branch: str, start: str) -> None:
    records.write(_file(tree), CollectionRecord(branch, start), durable=True)


def is_pending(tree: Worktree) -> bool:
    record = records.read(_file(tree), CollectionRecord)
    return record is not None and record.collected is None


def take_over(tree: Worktree, setup: SetupFiles) -> tuple[Collected, tuple[Notice, ...]]:
    """Only once, since the tool or a person may have committed in the registration since."""
    if not (record := records.read(_file(tree), CollectionRecord)):
        return Collected(), ()
    if record.collected:
        return record.collected, record.notices
    private = PrivateGit(tree)
    if not tree.root.is_dir():  # git needs a folder to run in
        tree = replace(tree, root=tree.git_dir, own_dir=tree.git_dir)
    collected = collect(tree, private, record.branch, record.start)
    notices = tuple(stray_work.keep(tree, collected, record.branch, setup))
    records.write(_file(tree), replace(record, collected=collected, notices=notices))
    return collected, notices


def _file(tree: Worktree) -> Path:
    return tree.git_dir / "handout.json"
