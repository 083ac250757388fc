"""A task's state when its run begins, and the branches that it uses."""

from parallel_issues.config.settings import Settings
from parallel_issues.model.job import Role
from parallel_issues.model.run import Member, Phase, TaskState
from parallel_issues.model.task import Kind, Task
from parallel_issues.text import slug

BUILDER = "builder"


def run_branch(run_id: str) -> str:
    return f"parallel-issues/{run_id}"


def has_landed_whole(state: TaskState) -> bool:
    """A person may merge a pull request before a repair has been pushed to it."""
    return state.phase is Phase.LANDED and (state.pr is None or state.pushed == state.head)


def first_state(run_id: str, task: Task, wave: int, position: int, settings: Settings) -> TaskState:
    # Not `<run>/<key>`: git cannot have a branch and a folder of branches under one name.
    branch = f"{run_branch(run_id)}-{slug(task.key)}" if task.builds else None
    role = Role.BUILD if task.builds else Role.RESEARCH if task.kind is Kind.RESEARCH else Role.REVIEW
    member = Member(BUILDER if task.builds else task.kind.value, role, settings.agent)
    return TaskState(task.key, wave, position, claims=task.claims, branch=branch, crew=(member,))
