"""`merge`: landing chosen tasks."""

from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import ChangesOperator
from parallel_issues.errors import ATTENTION
from parallel_issues.runs import query


def merge(
    tasks: Annotated[list[str], o.argument("TASK", "Issue numbers, or tasks' keys.", o.task_keys)],
    run: o.RunOfTask = None,
    json: o.Json = False,
) -> int:
    """Merge just these ready tasks, through every gate."""
    from parallel_issues.runs.control import RunControl
    from parallel_issues.runs.merge import merge as merge_tasks

    terminal = ChangesOperator(json)
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run_of_task(store, run, tasks[0])
    terminal.follow(query.load(store, run_id), tasks)
    all_landed = merge_tasks(RunControl(git, store, run_id, terminal, terminal.say), tasks)
    terminal.print_json(query.as_json(query.load(store, run_id)))
    return 0 if all_landed else ATTENTION
