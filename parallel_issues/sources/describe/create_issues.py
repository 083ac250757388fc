"""Files a plan's tasks as sub-issues of a new parent."""

from parallel_issues.model.task import Plan, Task
from parallel_issues.planning.graph import topological_order
from parallel_issues.planning.planner import arranged
from parallel_issues.ports import Tracker
from parallel_issues.render.markdown import blocks, bullets, code, inline, quoted, section
from parallel_issues.sources.describe.validate import entries_of
from parallel_issues.structs import replace
from parallel_issues.text import escape_for_github, one_line, printable


def file_issues(tracker: Tracker, plan: Plan, description: str, run_id: str) -> Plan:
    """The plan keyed by the new issues' numbers. Calling it again for the same run files nothing twice."""
    units = topological_order([task for task in plan.tasks if not task.closing])
    if not units:
        return plan
    overview = blocks(quoted(description, 20_000), section("## Parts", bullets(inline(task.title) for task in units)))
    parent = tracker.create_issue(f"{run_id}:parent", escape_for_github(one_line(description, 120)), overview)
    numbers: dict[str, int] = {}
    native = True
    for task in units:
        blockers = [numbers[key] for key in task.depends_on if key in numbers]
        body = _body(task, parent, blockers)
        numbers[task.key] = tracker.create_issue(f"{run_id}:unit:{task.key}", escape_for_github(task.title), body)
        native &= tracker.link_issue(numbers[task.key], parent, blockers)

    keys = {task.key: str(numbers.get(task.key, task.key)) for task in plan.tasks}
    tasks = []
    for task in plan.tasks:
        depends_on = tuple(keys.get(key, key) for key in task.depends_on)
        evidence = [replace(each, subject=keys.get(each.subject, each.subject)) for each in task.dependency_evidence]
        renamed = replace(task, key=keys[task.key], depends_on=depends_on, dependency_evidence=tuple(evidence))
        tasks.append(
            renamed if task.closing else replace(renamed, issue=numbers[task.key], parent=parent, assignees=())
        )
    unlinked = f"This server lacks some native links, so the issues under #{parent} state their order in their text."
    plan = replace(plan, repo=tracker.repository().name, warnings=(*plan.warnings, *([] if native else [unlinked])))
    return arranged(plan, tasks, tuple(tuple(keys[key] for key in wave) for wave in plan.waves))


def _body(task: Task, parent: int, blockers: list[int]) -> str:
    """Our own lines come first, so that a code fence which the agent left open cannot hide them."""
    return blocks(
        f"Parent: #{parent}",
        "\n".join(f"Depends on #{number}" for number in blockers),
        section("## Files to change", bullets(map(code, entries_of(task)))),
        section("## Task", escape_for_github(printable(task.body))),
    )
