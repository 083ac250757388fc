"""A run at a glance, for `status` and the live view."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from parallel_issues.cli.views.layout import STATE_STYLES, Column, Grid, Hanging, heading, phase_text, plain, sentence
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import ACTIVE, DONE, GIVEN_UP, Phase
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name
from parallel_issues.render.progress import (
    Cost,
    needs_attention,
    next_step,
    progress_line,
    run_seconds,
    task_host,
    task_seconds,
)
from parallel_issues.render.reasons import reason
from parallel_issues.text import duration

_QUIET = 60  # seconds without a sign of life that are worth showing
_COLUMNS = (
    Column("Wave", spare=5, right=True),
    Column("Task", 12),
    Column("Title", 14, spare=4),
    Column("Pane", 8, spare=3),
    Column("Phase"),
    Column("Activity", 20),
    Column("Time", spare=2, right=True),
    Column("Cost", spare=1, right=True),
)


def status_table(snapshot: Snapshot) -> RenderableType:
    return Group(_title(snapshot), _grid(snapshot, list(snapshot.tasks)), _summary(snapshot), *attention(snapshot))


def live_table(snapshot: Snapshot, height: int) -> RenderableType:
    """At most `height` lines. Where not every task fits, those under way or in trouble are shown."""
    below = [_summary(snapshot), *([sentence(snapshot.run.reason, "yellow")] if snapshot.run.reason else [])]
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


def attention(snapshot: Snapshot) -> Iterator[RenderableType]:
    """In full, whatever a line of the table had to cut short."""
    run, states = snapshot.run, needs_attention(snapshot)
    if states or run.advice:
        yield heading("Needs attention")
    if run.reason or run.advice:
        yield Text("  The run", "bold") if states or run.advice else Text()
        yield from _explanation(run.reason, run.advice)
    for state in states:
        task = snapshot.plan.by_key[state.key]
        name = (key_name(snapshot.plan, state.key), "bold")
        yield Hanging("  ", Text.assemble(phase_text(state.phase), " ", name, " ", plain(task.title, limit=100)))
        yield from _explanation(reason(snapshot, state), next_step(snapshot, state))


def outcome_of(state: TaskState) -> str:
    return f"PR #{state.pr}" if state.pr else (state.commit or "")[:10]


def spent(snapshot: Snapshot, state: TaskState) -> list[Text]:
    """Its time and its cost."""
    seconds, cost = task_seconds(snapshot, state), Cost.of(snapshot, [state])
    money = str(cost).replace(" + unknown", "+?")
    return [Text("" if seconds is None else duration(seconds)), Text(money, "dim" if cost.known is None else "")]


def _explanation(reason: str | None, advice: str | None) -> Iterator[Hanging]:
    if reason:
        yield Hanging("    ", sentence(reason))
    if advice:
        yield Hanging(Text("    → ", "bold"), sentence(advice))


def _title(snapshot: Snapshot) -> Text:
    run, cost = snapshot.run, str(Cost.of_run(snapshot))
    facts = f"  {duration(run_seconds(snapshot))}" + (f"  cost {cost}" if cost else "")
    return Text.assemble((f"Run {run.id} ", "bold"), (run.state.value, STATE_STYLES[run.state]), (facts, "dim"))


def _summary(snapshot: Snapshot) -> Text:
    return Text(progress_line(snapshot), "bold")


def _grid(snapshot: Snapshot, states: list[TaskState]) -> Grid:
    columns = list(_COLUMNS)
    if any(task_host(snapshot, state) for state in states):
        columns[3] = Column("Host", 12, spare=3)
    if Cost.of_run(snapshot).known is None:
        columns[-1] = Column("Cost", spare=6, right=True)
    return Grid(columns, [_row(snapshot, state) for state in states])


def _row(snapshot: Snapshot, state: TaskState) -> list[Text]:
    live = snapshot.progress.get(state.key)
    activity = (live.activity if live else "") or reason(snapshot, state) or outcome_of(state)
    if live and state.phase is Phase.RUNNING and live.active_at and snapshot.now - live.active_at >= _QUIET:
        activity = f"({duration(snapshot.now - live.active_at)} ago) {activity}"
    return [
        Text(str(state.wave), "dim"),
        Text(key_name(snapshot.plan, state.key), "bold"),
        plain(snapshot.plan.by_key[state.key].title, limit=60),
        plain(task_host(snapshot, state) or (live.pane if live else None) or "", "dim"),
        phase_text(state.phase),
        plain(activity, "dim" if state.phase in DONE or state.phase is Phase.QUEUED else ""),
        *spent(snapshot, state),
    ]


def _urgency(state: TaskState) -> int:
    groups = ({Phase.WAITING}, ACTIVE, {Phase.HELD, Phase.FAILED}, {Phase.READY}, {Phase.QUEUED}, GIVEN_UP, DONE)
    return next(rank for rank, phases in enumerate(groups) if state.phase in phases)
