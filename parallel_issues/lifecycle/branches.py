"""The names of a run's branches and refs, and when they may go."""

from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.text import slug


def run_branch(run_id: str) -> str:
    return f"parallel-issues/{run_id}"


def task_branch(run_id: str, key: str) -> str:
    # Not `<run>/<key>`: git cannot have a branch and a folder of branches under one name.
    return f"{run_branch(run_id)}-{slug(key)}"


def target_ref(run_id: str) -> str:
    """A private ref that keeps what was fetched of the target, so that the next fetch brings only what is new."""
    return f"refs/parallel-issues/{run_id}/target"


def has_landed_whole(task: TaskState) -> bool:
    """A person may merge a pull request before a repair has been pushed to it."""
    return task.phase is Phase.LANDED and (task.pr is None or task.publication.pushed == task.head)
