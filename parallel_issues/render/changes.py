"""What `resume --reload` has found, as headings with the lines of a diff."""

import json
from collections.abc import Iterator
from difflib import unified_diff

import msgspec

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.replanning import is_unstarted
from parallel_issues.model.run import Revision, Snapshot
from parallel_issues.model.task import Plan, Task
from parallel_issues.planning.names import key_names, task_name
from parallel_issues.text import duration

_DURATIONS = ("timeout", "stall", "ci_timeout", "ci_settle", "ci_grace", "lease")
Section = tuple[str, list[str]]


def settings_changes(old: Settings, revision: Revision) -> Iterator[Section]:
    if revision.settings and revision.changed:
        sides = ("-", old), ("+", revision.settings)
        yield "Settings", [f"{mark} {name} = {_value(each, name)}" for name in revision.changed for mark, each in sides]


def task_changes(snapshot: Snapshot, revision: Revision) -> Iterator[Section]:
    """Every changed line is shown, since an agent will act on it."""
    plan, states = snapshot.plan, {state.key: state for state in snapshot.tasks}
    for task in revision.tasks:
        state = states[task.key]
        note = "" if is_unstarted(state) else f" ({state.phase}: its agent sees this if it starts again)"
        by = f", by the outsider {task.outsider}" if task.outsider else ""
        diff = unified_diff(_lines(plan, plan.by_key[task.key]), _lines(plan, task), n=1, lineterm="")
        lines = ["…" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in list(diff)[3:]]
        yield f"{task_name(task)}{by}{note}", lines


def _lines(plan: Plan, task: Task) -> list[str]:
    lines = [f"Title: {task.title}", f"Complexity: {task.complexity}"]
    lines += [f"File: {path}" for path in (*task.patterns, *task.files)]
    lines += [f"After: {key_names(plan, [key])}" for key in task.depends_on]
    lines += task.body.splitlines()
    return lines + [f"{comment.author}: {line}" for comment in task.comments for line in comment.body.splitlines()]


def _value(settings: Settings, name: str) -> str:
    value = getattr(settings, name)
    if name == "check":
        gates = {gate.name: gate.command for gate in settings.check}
        value = gates["check"] if list(gates) == ["check"] else gates or None
    if name in _DURATIONS:
        return duration(value)
    return "none" if value is None else json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
