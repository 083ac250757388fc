"""The tasks of a run as their issues and files read now, whatever has become of those. Each gives them by key."""

from collections.abc import Collection, Mapping
from pathlib import Path

from parallel_issues.config.forges import ForgeKind
from parallel_issues.model.task import Batch, Plan, Task
from parallel_issues.ports import Tracker
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Reading
from parallel_issues.sources.issues.batch import issue_task
from parallel_issues.sources.issues.export import export_cache
from parallel_issues.sources.issues.issue_cache import IssueCache
from parallel_issues.sources.linking import link
from parallel_issues.sources.task_files.batch import read_again
from parallel_issues.structs import replace


def from_tracker(tracker: Tracker, reader: Reader, plan: Plan, forge: ForgeKind) -> dict[str, Task]:
    return _issues(IssueCache(tracker, reader, plan.repo, None, forge=forge), plan)


def from_export(text: str, reader: Reader, plan: Plan, bots: Collection[str]) -> dict[str, Task]:
    return _issues(export_cache(text, reader, bots), plan)


def from_task_files(folder: Path, reader: Reader, plan: Plan) -> dict[str, Task]:
    return _linked(plan, read_again(folder, [task.key for task in plan.tasks if task.source_file], reader))


def _issues(cache: IssueCache, plan: Plan) -> dict[str, Task]:
    keys = {task.issue: task.key for task in plan.tasks if task.issue}
    cache.fetch(keys)
    found = {keys[issue.number]: (issue_task(cache, issue, None), cache.reading(issue)) for issue in cache.issues(keys)}
    return _linked(plan, found)


def _linked(plan: Plan, found: Mapping[str, tuple[Task, Reading]]) -> dict[str, Task]:
    """With their dependencies on the run's tasks. Any other counts as unknown, and so sets no order."""
    tasks = tuple(replace(found[task.key][0], key=task.key) if task.key in found else task for task in plan.tasks)
    batch = link(Batch(plan.origin, tasks, repo=plan.repo), {key: reading for key, (_, reading) in found.items()}, {})
    return {task.key: task for task in batch.tasks if task.key in found}
