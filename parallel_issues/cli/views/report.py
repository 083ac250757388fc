"""The report at the end of a run. What needs attention comes last, where the eye is."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.layout import (
    Column,
    Grid,
    Hanging,
    bulleted,
    heading,
    labelled,
    more,
    phase_text,
    plain,
    sentence,
)
from parallel_issues.cli.views.status import attention, outcome_of, spent
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import Verdict
from parallel_issues.planning.names import key_name, key_names
from parallel_issues.render.markdown import clipped
from parallel_issues.render.plan_facts import skipped_by_reason
from parallel_issues.render.progress import progress_line, run_seconds
from parallel_issues.render.report_facts import across_tasks, findings_by_agent, merge_order, totals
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
_COLUMNS = (
    Column("Wave", right=True),
    Column("Task", 12),
    Column("Title", 16, spare=3),
    Column("Result"),
    Column("Verdict"),
    Column("Work", spare=4),
    Column("Tries", spare=5, right=True),
    Column("Time", spare=2, right=True),
    Column("Cost", spare=1, right=True),
)


def show_report(terminal: Terminal, snapshot: Snapshot) -> None:
    terminal.console.print(Group(*_parts(snapshot)))
    if snapshot.run.final_pr_url:
        terminal.say(f"\nLeft for you to merge: {snapshot.run.final_pr_url}")
    if snapshot.plan.document:
        terminal.say(f"\nFull report: {terminal.path(snapshot.plan.document)}")


def _parts(snapshot: Snapshot) -> Iterator[RenderableType]:
    plan = snapshot.plan
    yield heading("Results")
    yield _results(snapshot)
    yield from more(len(snapshot.tasks) - _MOST_ROWS)
    if any(entry.job for entry in snapshot.log):
        yield heading("Timeline")
        yield _Timeline(snapshot)
    yield from _findings(snapshot)
    for title, lines in across_tasks(snapshot).items():
        yield heading(title)
        yield from bulleted(lines, 10)
    if groups := skipped_by_reason(plan):
        yield heading("Skipped")
        yield from labelled([(why, key_names(plan, (one.key for one in group), 12)) for why, group in groups.items()])
    yield heading(f"Run {snapshot.run.id} {snapshot.run.state}: {progress_line(snapshot)}")
    order = merge_order(snapshot)
    merged = [("Merge order", " → ".join(order[:_MOST_BARS] + ["…"] * (len(order) > _MOST_BARS)))] if order else []
    yield from labelled(totals(snapshot) + merged)
    yield from attention(snapshot)


def _results(snapshot: Snapshot) -> Grid:
    rows = [
        [
            Text(str(state.wave), "dim"),
            Text(key_name(snapshot.plan, state.key), "bold"),
            plain(snapshot.plan.by_key[state.key].title, limit=70),
            phase_text(state.phase),
            Text(state.verdict or "", "" if state.verdict is Verdict.CONSENSUS else "yellow"),
            Text(outcome_of(state)),
            Text(str(len(state.builds) or "")),
            *spent(snapshot, state),
        ]
        for state in snapshot.tasks[:_MOST_ROWS]
    ]
    return Grid(_COLUMNS, rows)


def _findings(snapshot: Snapshot) -> Iterator[RenderableType]:
    for state in snapshot.tasks:
        if not (theirs := findings_by_agent(state)):
            continue
        title = one_line(snapshot.plan.by_key[state.key].title, 100)
        yield heading(f"Findings of {key_name(snapshot.plan, state.key)}", title)
        yield _side_by_side(theirs)
        yield from more(max(len(lines) - 1 for _, lines in theirs) - _MOST_FINDINGS)


def _side_by_side(theirs: Sequence[tuple[str, Sequence[str]]]) -> RenderableType:
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim", show_header=len(theirs) > 1)
    cells = []
    for who, (summary, *findings) in theirs:
        table.add_column(plain(who), overflow="fold")
        opening = Text(clipped(printable(summary).strip(), 2000) or ("" if findings else "No findings."))
        lines = [opening, *(sentence(f"• {finding}") for finding in findings[:_MOST_FINDINGS])]
        cells.append(Text("\n").join(filter(None, lines)))
    table.add_row(*cells)
    return table


class _Timeline:
    def __init__(self, snapshot: Snapshot) -> None:
        self._rows = [(key_name(snapshot.plan, key), row) for key, row in spans(snapshot).items() if row]
        self._seconds = max(run_seconds(snapshot), *(row[-1].end for _, row in self._rows), 0.001)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        rows = self._rows[:_MOST_BARS]
        margin = min(max(Text(name).cell_len for name, _ in rows), options.max_width // 4) + 4
        width = max(10, min(100, options.max_width - margin))
        for name, row in rows:
            label = Text(name, "bold")
            label.truncate(margin - 4, overflow="ellipsis", pad=True)
            yield Text.assemble("  ", label, "  ", self._bar(row, width))
        end = duration(self._seconds) if self._seconds >= 1 else f"{self._seconds:.1f}s"
        yield Text(f"{'':{margin}}0s {'─' * (width - len(end) - 4)} {end}", "dim")
        used = {span.activity for _, row in rows for span in row}
        legend = [Text.assemble(_BARS[activity], (f" {activity}", "dim")) for activity in Activity if activity in used]
        yield Hanging("  ", Text("  ").join(legend))
        if len(self._rows) > len(rows):
            yield Text(f"  … and {len(self._rows) - len(rows):,} more tasks", "dim")

    def _bar(self, row: list[Span], width: int) -> Text:
        """Waits are painted first, so that even the shortest run of an agent gets a cell."""
        cells = [(" ", "")] * width
        for span in sorted(row, key=lambda span: list(_BARS).index(span.activity)):
            first = min(width - 1, round(span.start / self._seconds * width))
            last = max(first + 1, round(span.end / self._seconds * width))
            cells[first:last] = [_BARS[span.activity]] * (last - first)
        bar = Text.assemble(*((mark * len(list(same)), style) for (mark, style), same in groupby(cells)))
        bar.rstrip()
        return bar
