"""`merge TASK...`: consent for just those tasks, and how long it is worth waiting for them."""

from collections.abc import Collection

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.capacity import wants_agent
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import DONE, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace


def asked(task: TaskState, stage: Ready) -> TaskState:
    """Whatever stood in its way is looked at again."""
    permissions = replace(task.permissions, merge=True, out_of_turn=True)
    return to.enter(replace(task, permissions=permissions), replace(stage, obstacle=None))


def unmerged_below(snapshot: Snapshot, task: TaskState) -> list[str]:
    """The tasks that it is stacked on, and that have to be merged first."""
    phases = {other.key: other.phase for other in snapshot.tasks}
    return [key for key in task.stack.keys if key in phases and phases[key] not in DONE]


def on_their_way(snapshot: Snapshot, keys: Collection[str]) -> list[str]:
    """Those that will land or be turned down with no agent's or person's help."""
    named = [task for task in snapshot.tasks if task.key in keys]
    moving = {task.key for task in named if _is_moving(task)}
    return [task.key for task in named if moving.issuperset([task.key, *unmerged_below(snapshot, task)])]


def _is_moving(task: TaskState) -> bool:
    if not (task.permissions.merge and task.holds_claims) or wants_agent(task) or (task.job and task.job.role):
        return False
    if not isinstance(task.stage, Ready):
        return True
    return not task.publication.in_native_stack and (task.stage.obstacle is None or task.stage.obstacle.passing)
