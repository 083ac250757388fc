"""What a running builder has changed so far, read from outside its job and without disturbing it."""

from pathlib import Path

from parallel_issues.lifecycle.diff_guard.generated import is_cache
from parallel_issues.supervisor.records import JobRecord
from parallel_issues.supervisor.setup_files import add_to_index, staged
from parallel_issues.supervisor.worktree_slot import WorktreeSlot
from parallel_issues.system import process
from parallel_issues.system.git import config_variables
from parallel_issues.system.git_config import UserConfig
from parallel_issues.system.sandbox import git_drivers
from parallel_issues.system.worktree import Worktree, tolerating_absent_lfs


def tree_so_far(record: JobRecord, scratch: Path, *, is_confined: bool) -> str | None:
    """None unless the worktree holds unsaved work. New objects go to `scratch/objects`, as they may hold a secret."""
    shared, env = Path(record.common_dir), process.environment()
    config = UserConfig.read(Path(record.checkout), env)
    env = tolerating_absent_lfs(config, env)
    if is_confined:  # a filter may be a file of the worktree
        env |= config_variables(env, git_drivers.turned_off(config))
    tree = Worktree(Path(record.worktree), shared, env)
    kept = WorktreeSlot(tree, Path(record.home)).read_record()
    if not (kept and kept.target and kept.job == record.job.id):
        return None
    setup, status = kept.target.setup, tree.status()
    start = status.head or record.job.start
    new = [path for path in status.untracked if not (setup.covers(path) or is_cache(path) or path.endswith("/"))]

    (scratch / "objects/info").mkdir(parents=True, exist_ok=True)
    (scratch / "objects/info/alternates").write_bytes(bytes(shared / "objects") + b"\n")
    own = {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
    tree.run("read-tree", start, env=own)
    add_to_index(tree, status.changed, new, own)
    if setup.tracked:
        changes = staged(tree, start, own).items()
        undone = (f"{before}\t{path}" for path, (before, now) in changes if setup.tracked.get(path) == now)
        tree.update_index(undone, "--index-info", env=own)
    return tree.run("write-tree", env=own).text.strip()
