"""The names of a run's branches and refs, and when they may go."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, count

from parallel_issues.config.settings import Settings
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import Cause, TaskState
from parallel_issues.model.task import Task
from parallel_issues.text import slug

_LONGEST_SLUG = 40


def run_branch(run_id: str) -> str:
    return f"parallel-issues/{run_id}"


def task_branch(run_id: str, key: str) -> str:
    # Not `<run>/<key>`: git cannot have a branch and a folder of branches under one name.
    return f"{run_branch(run_id)}-{slug(key)}"


def wanted_branch(settings: Settings, run_id: str, task: Task) -> str:
    if settings.branch_name is None:
        return task_branch(run_id, task.key)
    plain = unicodedata.normalize("NFKD", task.title.casefold()).encode("ascii", "ignore").decode().replace("'", "")
    words = "-".join(re.findall(r"[a-z0-9]+", plain))
    if len(words) > _LONGEST_SLUG:
        words = words[: _LONGEST_SLUG + 1].rpartition("-")[0] or words[:_LONGEST_SLUG]
    key = "-".join(re.findall(r"[A-Za-z0-9_]+", task.key))[:60].rstrip("-")
    return settings.branch_name.format(run=run_id, key=key or slug(task.key), slug=words or "task")


def base_branch_name(branch: str, commit: str) -> str:
    """For the merge of a task's several parents. Each merge has its own, so that none is ever force-pushed."""
    return f"{branch}-base-{commit[:8]}"


def is_base_branch(name: str, branch: str) -> bool:
    return re.fullmatch(rf"{re.escape(branch)}-base-[0-9a-f]{{7,8}}", name) is not None


def is_kept_for(name: str, branch: str) -> bool:
    """Whether it is one of the branches that keep a task's earlier or stray work."""
    return name.startswith((f"{branch}-attempt-", f"{branch}-saved-", f"{branch}-submodule-"))


def folder_obstacle(name: str, existing: Iterable[str]) -> str | None:
    """git cannot have both a branch and a folder of branches by one name, and some disks ignore letter case."""
    return next((other for other in existing if name.lower().startswith(f"{other.lower()}/")), None)


def free_names(wanted: str, existing: Iterable[str]) -> Iterator[str]:
    """`wanted`, `wanted-2` and so on, without those that a branch is in the way of."""
    taken = {name.lower() for name in existing}
    for name in chain([wanted], (f"{wanted}-{number}" for number in count(2))):
        low = name.lower()
        if not any(other == low or other.startswith(f"{low}/") or is_kept_for(other, low) for other in taken):
            yield name


def attempt_branch(task: TaskState, number: int) -> str:
    return f"{task.branch}-attempt-{number}"


def replaced_attempts(task: TaskState) -> list[str]:
    """The branches with work that the agent has done again, with that patch at hand."""
    numbers = [number for number, build in enumerate(task.builds) if build.cause in (Cause.RERUN, Cause.CONFLICT)]
    return [attempt_branch(task, number) for number in numbers]


def private_refs(run_id: str) -> str:
    """The folder of the run's refs that are no branches."""
    return f"refs/parallel-issues/{run_id}"


def replaced_ref(run_id: str, branch: str) -> str:
    return f"{private_refs(run_id)}/replaced/{branch}"


def target_ref(run_id: str) -> str:
    """A private ref that keeps what was fetched of the target, so that the next fetch brings only what is new."""
    return f"{private_refs(run_id)}/target"


def has_landed_whole(task: TaskState) -> bool:
    """A person may merge a pull request before a repair has been pushed to it."""
    return task.phase is Phase.LANDED and (task.pr is None or task.publication.pushed == task.head)
