"""Runs at a glance: for `status` and `list`, and while a run goes on."""

import textwrap
import time
from collections.abc import Callable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from parallel_issues.cli.views.layout import Column, Grid, Hanging, bulleted, heading, phase_text, plain, sentence
from parallel_issues.lifecycle.diff_guard.leave import objections_in
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import ACTIVE, DONE, GIVEN_UP, Phase
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name
from parallel_issues.render import run_facts
from parallel_issues.render.base_check import red_base_output
from parallel_issues.render.needs import needs
from parallel_issues.render.notices import notice_lines
from parallel_issues.render.objections import diff_lines
from parallel_issues.render.reasons import full_reason, reason
from parallel_issues.render.run_facts import Cost, progress_line, run_seconds
from parallel_issues.render.stacks import STACKS, stack_lines
from parallel_issues.runs.query import Unreadable
from parallel_issues.text import duration, one_line

_QUIET = 60  # seconds without a sign of life that are worth showing
_MOST_NOTICES = 30
_NEED_LINES = 3
_STYLES = {RunState.RUNNING: "cyan", RunState.PAUSED: "yellow", RunState.FINISHED: "", RunState.CANCELLED: "dim"}


def runs_table(runs: Sequence[Snapshot]) -> RenderableType:
    def cells(cell: Callable[[Snapshot], Text | str], damaged: Text | str = "") -> list[Text | str]:
        return [damaged if isinstance(found, Unreadable) else cell(found) for found in runs]

    starts = cells(lambda found: time.strftime("%Y-%m-%d %H:%M", time.localtime(found.run.started_at)))
    columns = [
        Column("Run", [found.run.id for found in runs], "bold"),
        Column("State", cells(_run_state, damaged=Text("damaged", "bold red"))),
        Column("Started", starts, spare=3),
        Column("Progress", cells(progress_line), least=20),
        Column("Target", cells(lambda found: plain(found.run.target.branch)), least=16, spare=4),
        Column("Time", cells(lambda found: duration(run_seconds(found))), spare=2, right=True),
        Column("Cost", cells(lambda found: str(Cost.of_run(found))), spare=1, right=True),
    ]
    notes = [status_table(found) for found in runs if isinstance(found, Unreadable)]
    return Group(Grid(columns), *notes) if runs else Text("No runs yet in this repository.")


def status_table(snapshot: Snapshot) -> RenderableType:
    if isinstance(snapshot, Unreadable):
        return Hanging("", sentence(str(snapshot.error)))
    summary = Text(progress_line(snapshot), "bold")
    age = [sentence(text, "yellow")] if (text := run_facts.age_of_news(snapshot)) else []
    return Group(_title(snapshot), _grid(snapshot, snapshot.tasks), summary, *age, *attention(snapshot))


def live_table(snapshot: Snapshot, height: int, width: int = 80) -> RenderableType:
    """At most `height` lines. Where not every task fits, those under way or in trouble are shown."""
    why = [sentence(snapshot.run.reason, "yellow")] if snapshot.run.reason else []
    below = [Text(progress_line(snapshot), "bold"), *why]
    below += _needs(snapshot, max(height - len(below) - 2 - len(snapshot.tasks), height // 2), width)
    room = max(1, height - len(below) - 2)
    states = list(snapshot.tasks)
    if len(states) > room:
        shown = {state.key for state in sorted(states, key=_urgency)[: max(1, room - 1)]}
        below.insert(0, Text(f"… and {len(states) - len(shown)} more", "dim"))
        states = [state for state in states if state.key in shown]
    title = _title(snapshot)
    for line in (title, *below):
        line.no_wrap, line.overflow = True, "ellipsis"
    return Group(title, _grid(snapshot, states), *below)


def _needs(snapshot: Snapshot, room: int, width: int) -> list[Text]:
    """In at most `room` lines."""
    found, lines = needs(snapshot), [Text("Needs you", "bold yellow")]
    for shown, need in enumerate(found):
        said = one_line(f"{key_name(snapshot.plan, need.task.key)} {need.what}", 600)
        rows = textwrap.wrap(said, max(width, 20), initial_indent="  ", subsequent_indent="    ", max_lines=_NEED_LINES)
        own = list(map(Text, rows))
        own += (Text.assemble(("    → ", "bold"), plain(step, "cyan", limit=600)) for step in need.steps[:2])
        if len(lines) + len(own) + (shown + 1 < len(found)) > room:
            rest = Text(f"  … and {len(found) - shown} more: parallel-issues status {snapshot.run.id}", "dim")
            return [*lines, rest] if len(lines) < room else []
        lines += own
    return lines if found else []


def attention(snapshot: Snapshot) -> Iterator[RenderableType]:
    """In full, whatever a line of the table had to cut short."""
    run, states = snapshot.run, run_facts.needs_attention(snapshot)
    if stacks := stack_lines(snapshot):
        yield heading(STACKS)
        yield from bulleted(stacks, _MOST_NOTICES)
    if notices := notice_lines(snapshot):
        yield heading("Notices")
        yield from bulleted(notices, _MOST_NOTICES)
    if states or run.advice:
        yield heading("Needs attention")
    if run.reason or run.advice:
        yield Text("  The run", "bold") if states or run.advice else Text()
        yield from _explanation(run.reason, None)
        yield from (Hanging("      ", plain(line, "dim")) for line in (red_base_output(run) or "").splitlines())
        yield from _explanation(None, run.advice)
    for state in states:
        task = snapshot.plan.by_key[state.key]
        name = (key_name(snapshot.plan, state.key), "bold")
        yield Hanging("  ", Text.assemble(phase_text(state.phase), " ", name, " ", plain(task.title, limit=100)))
        lines = diff_lines(objections_in(state.stage.why))
        yield from _explanation(full_reason(snapshot, state), run_facts.next_step(snapshot, state), lines)


def outcome_of(state: TaskState) -> str:
    return f"PR #{state.pr}" if state.pr else (state.commit or "")[:10]


def time_and_cost_columns(snapshot: Snapshot, states: Sequence[TaskState]) -> tuple[Column, Column]:
    seconds = [run_facts.task_seconds(snapshot, state) for state in states]
    costs = [Cost.of(snapshot, [state]) for state in states]
    money = [Text(str(cost).replace(" + unknown", "+?"), "dim" if cost.known is None else "") for cost in costs]
    times = ["" if each is None else duration(each) for each in seconds]
    return Column("Time", times, spare=2, right=True), Column("Cost", money, spare=1, right=True)


def _explanation(reason: str | None, advice: str | None, diff: Sequence[str] = ()) -> Iterator[Hanging]:
    if reason:
        yield Hanging("    ", sentence(reason))
    for line in diff:
        yield Hanging("      ", Text(line.expandtabs(4), {"+": "green", "-": "red"}.get(line[:1], "dim")))
    if advice:
        yield Hanging(Text("    → ", "bold"), sentence(advice))


def _title(snapshot: Snapshot) -> Text:
    run, cost = snapshot.run, str(Cost.of_run(snapshot))
    facts = f"  {duration(run_seconds(snapshot))}" + (f"  cost {cost}" if cost else "")
    return Text.assemble((f"Run {run.id} ", "bold"), _run_state(snapshot), (facts, "dim"))


def _run_state(snapshot: Snapshot) -> Text:
    return Text(snapshot.run.state.value, _STYLES[snapshot.run.state])


def _grid(snapshot: Snapshot, states: Sequence[TaskState]) -> Grid:
    hosts = [run_facts.task_host(snapshot, state) for state in states]
    panes = [live.pane if (live := snapshot.progress.get(state.key)) else None for state in states]
    places = [plain(host or pane or "", "dim") for host, pane in zip(hosts, panes, strict=True)]
    times, costs = time_and_cost_columns(snapshot, states)
    if Cost.of_run(snapshot).known is None:
        costs.spare = 6
    columns = [
        Column("Wave", [str(state.wave) for state in states], "dim", spare=5, right=True),
        Column("Task", [key_name(snapshot.plan, state.key) for state in states], "bold", least=12),
        Column("Title", [plain(snapshot.plan.by_key[s.key].title, limit=60) for s in states], least=14, spare=4),
        Column("Host", places, least=12, spare=3) if any(hosts) else Column("Pane", places, least=8, spare=3),
        Column("Phase", [phase_text(state.phase) for state in states]),
        Column("Activity", [_activity(snapshot, state) for state in states], least=20),
    ]
    return Grid([*columns, times, costs])


def _activity(snapshot: Snapshot, state: TaskState) -> Text:
    live = snapshot.progress.get(state.key)
    activity = (live.activity if live else "") or reason(snapshot, state) or outcome_of(state)
    if live and state.phase is Phase.RUNNING and live.active_at and snapshot.now - live.active_at >= _QUIET:
        activity = f"({duration(snapshot.now - live.active_at)} ago) {activity}"
    return plain(activity, "dim" if state.phase in DONE or state.phase is Phase.QUEUED else "")


def _urgency(state: TaskState) -> int:
    groups = ({Phase.WAITING}, ACTIVE, {Phase.HELD, Phase.FAILED}, {Phase.READY}, {Phase.QUEUED}, GIVEN_UP, DONE)
    return next(rank for rank, phases in enumerate(groups) if state.phase in phases)
