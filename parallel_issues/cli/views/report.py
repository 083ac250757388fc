"""The report at the end of a run. What needs attention comes last, where the eye is."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views import layout
from parallel_issues.cli.views.layout import Column, heading, more, plain
from parallel_issues.cli.views.status import attention, outcome_of, time_and_cost_columns
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import Verdict
from parallel_issues.planning.names import key_name, key_names
from parallel_issues.render import markdown, plan_facts, run_facts
from parallel_issues.render.timeline import Activity, Span, spans
from parallel_issues.text import duration, one_line, printable

_MOST_ROWS = 100
_MOST_BARS = 40
_MOST_FINDINGS = 20
_BARS = {
    Activity.WAIT: ("·", "dim"),
    Activity.CHECK: ("░", "blue"),
    Activity.WORK: ("█", "cyan"),
    Activity.AGAIN: ("▒", "yellow"),
}


def show_report(terminal: Terminal, snapshot: Snapshot) -> None:
    terminal.console.print(Group(*_parts(snapshot, terminal.console.width)))
    if snapshot.run.final_pr_url:
        terminal.say(f"\nLeft for you to merge: {snapshot.run.final_pr_url}")
    if snapshot.plan.document:
        terminal.say(f"\nFull report: {terminal.path(snapshot.plan.document)}")


def _parts(snapshot: Snapshot, width: int) -> Iterator[RenderableType]:
    plan = snapshot.plan
    yield heading("Results")
    yield _results(snapshot)
    yield from more(len(snapshot.tasks) - _MOST_ROWS)
    if any(entry.job for entry in snapshot.log):
        yield heading("Timeline")
        yield from _timeline(snapshot, width)
    yield from _findings(snapshot)
    for title, lines in run_facts.across_tasks(snapshot).items():
        yield heading(title)
        yield from layout.bulleted(lines, 10)
    if groups := plan_facts.skipped_by_reason(plan):
        yield heading("Skipped")
        keys = [(why, key_names(plan, (one.key for one in group), 12)) for why, group in groups.items()]
        yield from layout.labelled(keys)
    yield heading(f"Run {snapshot.run.id} {snapshot.run.state}: {run_facts.progress_line(snapshot)}")
    order = run_facts.merge_order(snapshot)
    shown = [*order[:_MOST_BARS], "…"] if len(order) > _MOST_BARS else order
    merged = [("Merge order", " → ".join(shown))] if order else []
    yield from layout.labelled(run_facts.totals(snapshot) + merged)
    yield from attention(snapshot)


def _results(snapshot: Snapshot) -> layout.Grid:
    plan, states = snapshot.plan, snapshot.tasks[:_MOST_ROWS]
    verdicts = [Text(state.verdict or "", "" if state.verdict is Verdict.CONSENSUS else "yellow") for state in states]
    columns = [
        Column("Wave", [str(state.wave) for state in states], "dim", right=True),
        Column("Task", [key_name(plan, state.key) for state in states], "bold", least=12),
        Column("Title", [plain(plan.by_key[state.key].title, limit=70) for state in states], least=16, spare=3),
        Column("Result", [layout.phase_text(state.phase) for state in states]),
        Column("Verdict", verdicts),
        Column("Work", [outcome_of(state) for state in states], spare=4),
        Column("Tries", [str(len(state.builds) or "") for state in states], spare=5, right=True),
    ]
    return layout.Grid([*columns, *time_and_cost_columns(snapshot, states)])


def _findings(snapshot: Snapshot) -> Iterator[RenderableType]:
    """What each member of a task's crew thought, side by side."""
    for state in snapshot.tasks:
        if not (theirs := run_facts.findings_by_agent(state)):
            continue
        title = one_line(snapshot.plan.by_key[state.key].title, 100)
        yield heading(f"Findings of {key_name(snapshot.plan, state.key)}", title)
        table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim", show_header=len(theirs) > 1)
        for who, _ in theirs:
            table.add_column(plain(who), overflow="fold")
        table.add_row(*(_opinion(*lines) for _, lines in theirs))
        yield table
        yield from more(max(len(lines) - 1 for _, lines in theirs) - _MOST_FINDINGS)


def _opinion(summary: str, *findings: str) -> Text:
    opening = Text(markdown.clipped(printable(summary).strip(), 2000) or ("" if findings else "No findings."))
    bullets = (layout.sentence(f"• {finding}") for finding in findings[:_MOST_FINDINGS])
    return Text("\n").join(filter(None, [opening, *bullets]))


def _timeline(snapshot: Snapshot, room: int) -> Iterator[RenderableType]:
    every = [(key_name(snapshot.plan, key), row) for key, row in spans(snapshot).items() if row]
    seconds = max(run_facts.run_seconds(snapshot), *(row[-1].end for _, row in every), 0.001)
    rows = every[:_MOST_BARS]
    margin = min(max(cell_len(name) for name, _ in rows), room // 4) + 4
    width = max(10, min(100, room - margin))
    for name, row in rows:
        label = Text(name, "bold")
        label.truncate(margin - 4, overflow="ellipsis", pad=True)
        yield Text.assemble("  ", label, "  ", *_bar(row, width, seconds))
    end = duration(seconds) if seconds >= 1 else f"{seconds:.1f}s"
    yield Text(f"{'':{margin}}0s {'─' * (width - len(end) - 4)} {end}", "dim")
    used = {span.activity for _, row in rows for span in row}
    legend = [Text.assemble(_BARS[activity], (f" {activity}", "dim")) for activity in Activity if activity in used]
    yield layout.Hanging("  ", Text("  ").join(legend))
    if len(every) > len(rows):
        yield Text(f"  … and {len(every) - len(rows):,} more tasks", "dim")


def _bar(row: list[Span], width: int, seconds: float) -> list[tuple[str, str]]:
    """A mark and a style for each cell. Waits are painted first, so that even the shortest job gets a cell."""
    cells: dict[int, tuple[str, str]] = {}
    for span in sorted(row, key=lambda span: list(_BARS).index(span.activity)):
        first = min(width - 1, round(span.start / seconds * width))
        last = max(first + 1, round(span.end / seconds * width))
        cells |= dict.fromkeys(range(first, last), _BARS[span.activity])
    return [cells.get(index, (" ", "")) for index in range(max(cells) + 1)]
