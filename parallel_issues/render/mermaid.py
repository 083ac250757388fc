"""The plan as a graph, and the run as a Gantt chart."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import groupby, islice

from parallel_issues.model.run import Snapshot
from parallel_issues.model.task import Plan, Task
from parallel_issues.planning.graph import overlaps
from parallel_issues.planning.names import task_name
from parallel_issues.render.markdown import blocks, fenced
from parallel_issues.render.timeline import Activity, Span, spans
from parallel_issues.text import escape_for_github, one_line

# Mermaid refuses more than 500 edges or 50,000 characters, and a reader gives up long before.
_MOST_TASKS = 60
_MOST_EDGES = 150
_MOST_BARS = 120

_SYNTAX = re.compile(r"""[#"`<>&;:%$@\\*~|\[\]{}]|(?<![^\W_])_|_(?![^\W_])|(?<=direction) """, re.IGNORECASE)
_NAMED = {"#": "num", '"': "quot", "<": "lt", ">": "gt", "&": "amp"}  # Mermaid knows few other entities by name
_AXES = ((3600, "%M:%S"), (86400, "%H:%M"), (math.inf, "day %-j %H:%M"))  # by the seconds that each can show
_TAGS = {Activity.WORK: "", Activity.AGAIN: "crit, ", Activity.CHECK: "active, ", Activity.WAIT: "done, "}


def plan_graph(plan: Plan) -> str:
    keys = islice((key for wave in plan.waves for key in wave), _MOST_TASKS)
    nodes = {key: f"t{number}" for number, key in enumerate(keys)}
    if not nodes:
        return ""
    lines = ["flowchart LR"]
    for number, wave in enumerate(plan.waves, 1):
        if shown := [f'    {nodes[key]}["{_label(plan.by_key[key])}"]' for key in wave if key in nodes]:
            lines += [f'  subgraph w{number}["Wave {number}"]', *shown, "  end"]
    edges = _edges(plan, nodes)
    lines += edges[:_MOST_EDGES]
    arrows = "A solid arrow leads to a task that depends on another, a dotted one to a task that shares a file with it."
    caption = arrows if edges else "No task drawn here waits for another."
    if len(nodes) < len(plan.tasks):
        caption += f" Only the first {len(nodes)} of {len(plan.tasks):,} tasks are drawn."
    if len(edges) > _MOST_EDGES:
        caption += f" Only {_MOST_EDGES} of their {len(edges):,} arrows are drawn."
    return blocks(fenced("\n".join(lines), "mermaid"), caption)


def gantt_chart(snapshot: Snapshot) -> str:
    lines: list[str] = []
    started = drawn = 0
    longest, by_task = 0.0, spans(snapshot)
    for wave, states in groupby(snapshot.tasks, lambda state: state.wave):
        bars: list[str] = []
        for state in states:
            # A wait of under a second gets no row.
            shown = [s for s in by_task[state.key] if s.activity is not Activity.WAIT or s.end - s.start >= 1]
            started += bool(shown)
            if shown and len(lines) + len(bars) < _MOST_BARS:
                task = snapshot.plan.by_key[state.key]
                bars += [_bar(task, span, first=span is shown[0]) for span in shown[:_MOST_BARS]]
                drawn += 1
                longest = max(longest, shown[-1].end)
        lines += [f"  section Wave {wave}", *bars] if bars else []
    if not lines:
        return ""
    axis = next(axis for below, axis in _AXES if longest < below)
    head = ["gantt", "  dateFormat YYYY-MM-DD HH:mm:ss.SSS", f"  axisFormat {axis}", "  todayMarker off"]
    caption = f"{'Minutes' if longest < 3600 else 'Hours'} since the run began. Red bars ran again, grey ones waited."
    if drawn < started:
        caption += f" Only the first {drawn} of {started:,} tasks are drawn."
    return blocks(fenced("\n".join(head + lines), "mermaid"), caption)


def _edges(plan: Plan, nodes: Mapping[str, str]) -> list[str]:
    needs = [(on, key) for key in nodes for on in plan.by_key[key].depends_on if on in nodes]
    # Of all the earlier tasks that share a file with one, the latest is what it waits for.
    latest = {later: earlier for earlier, later in overlaps([plan.by_key[key] for key in nodes])}
    return [f"  {nodes[on]} --> {nodes[key]}" for on, key in needs] + [
        f"  {nodes[other]} -.-> {nodes[key]}" for key, other in latest.items() if (other, key) not in needs
    ]


def _bar(task: Task, span: Span, *, first: bool) -> str:
    text = _label(task) if first else _escape(f"{one_line(task_name(task), 30)} {span.label}")
    # A line that starts with a key such as `title`, `click` or a date would be read as a statement.
    return f"  {'' if text.startswith('#') else '· '}{text} :{_TAGS[span.activity]}{_at(span.start)}, {_at(span.end)}"


def _at(seconds: float) -> str:
    """A date without a zone, so that the axis starts at zero wherever the reader is."""
    return (datetime(2000, 1, 1) + timedelta(seconds=seconds)).isoformat(" ", "milliseconds")


def _label(task: Task) -> str:
    return _escape(f"{one_line(task_name(task), 30)} {one_line(task.title, 36)}".strip())


def _escape(text: str) -> str:
    # Escaped for GitHub last, because `fix:` becomes `fix#58;`.
    return escape_for_github(_SYNTAX.sub(lambda match: f"#{_NAMED.get(match[0], ord(match[0]))};", text))
