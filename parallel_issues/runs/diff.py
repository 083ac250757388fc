"""`diff`: a task's own change, without that of the tasks which it is built on."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from parallel_issues.errors import UserError
from parallel_issues.model.job import JobStage, Progress, Role
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import TaskState
from parallel_issues.supervisor import records
from parallel_issues.supervisor.preview import tree_so_far
from parallel_issues.supervisor.records import JobFolder, JobRecord
from parallel_issues.system import process
from parallel_issues.system.git import Git
from parallel_issues.system.process import CommandError


def show_diff(git: Git, snapshot: Snapshot, task: TaskState, *, stat: bool = False, to_stderr: bool = False) -> bool:
    """Through git, and so with the user's pager and colours. False if there is no change to show."""
    with TemporaryDirectory(prefix="parallel-issues-diff-") as folder:
        scratch = Path(folder)
        (scratch / "objects").mkdir()
        ends = _under_way(git, snapshot, task, scratch) or _saved(git, task)
        if ends is None or git.tree(ends[0]) == (git.resolve(ends[1], "tree") or ends[1]):
            return False
        env = process.environment() | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(scratch / "objects")}
        command = ["git", "diff", *(["--stat"] if stat else []), *ends, "--"]
        process.run_on_terminal(command, cwd=git.root, env=env, to_stderr=to_stderr)
    return True


def _under_way(git: Git, snapshot: Snapshot, task: TaskState, scratch: Path) -> tuple[str, str] | None:
    """Of a builder whose end is not on record, though with no orchestrator it may have ended long ago."""
    job, settings = task.job, snapshot.run.settings
    if job is None or job.role is not Role.BUILD:
        return None
    if settings.temporal:
        raise UserError(f"Task {task.key} is being built on a worker, and its diff can be shown only once that ends.")
    folder = JobFolder(git.run_folder(snapshot.run.id) / "jobs" / job.id)
    base = task.work.base if task.work else job.start
    record, progress = records.read(folder.job, JobRecord), records.read(folder.progress, Progress)
    is_saved = progress and progress.stage is JobStage.CHECKING
    if record and not is_saved and folder.read_outcome() is None:
        # The agent may be moving files, or the job may be taking the worktree away.
        for _ in range(3):
            with suppress(CommandError, OSError):
                if tree := tree_so_far(record, scratch, is_confined=settings.sandbox):
                    return base, tree
    if outcome := folder.read_outcome():
        head = outcome.head
    else:
        head = git.tip(task.branch) if task.branch and is_saved else None
    return (base, head) if head else None


def _saved(git: Git, task: TaskState) -> tuple[str, str] | None:
    """The branch of landed work is deleted, after which git may prune its commits."""
    if task.work and git.resolve(task.work.head):
        return task.work.base, task.work.head
    if task.commit and git.resolve(f"{task.commit}^"):
        return f"{task.commit}^", task.commit
    if task.changed_files or task.commit:
        raise UserError(f"This clone no longer has the commits of task {task.key}. See {task.pr_url or 'the target'}.")
    return None
