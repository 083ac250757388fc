"""A run while it goes on: a table that redraws itself, or a line for each change."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.status import live_table, outcome_of
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.planning.names import key_name
from parallel_issues.render.needs import needs
from parallel_issues.render.reasons import reason
from parallel_issues.render.run_facts import run_seconds
from parallel_issues.structs import replace
from parallel_issues.text import duration, one_line

_NEED_A_COMMAND = (Phase.WAITING, Phase.HELD, Phase.FAILED)  # a line for one of these says what to type


class _Live(Live):
    """Draws only when there is something new, as drawing is most of what an idle run would cost."""

    def __init__(self, console: Console, latest: Callable[[], Snapshot | None]) -> None:
        self._latest = latest
        self._drawn: object = None
        super().__init__(
            console=console, refresh_per_second=2, transient=True, redirect_stdout=False, redirect_stderr=False
        )

    def get_renderable(self) -> RenderableType:
        snapshot = self._latest()
        return live_table(snapshot, self.console.height - 1, self.console.width) if snapshot else ""

    def refresh(self) -> None:
        snapshot = self._latest()
        if snapshot and snapshot.run.is_resting:  # then the clock alone is no reason more than once a minute
            snapshot = replace(snapshot, run=replace(snapshot.run, polled_at=None), now=snapshot.now // 60)
        if (snapshot, self.console.size) != self._drawn or not self.is_started:
            self._drawn = snapshot, self.console.size
            super().refresh()


class LiveView(Terminal):
    """On a terminal, a table that redraws itself until the `with` block ends. Anywhere else, a line per change."""

    _latest: Snapshot | None = None
    _printed: Mapping[str | None, str] = {}  # by task; None is the run

    def __enter__(self) -> Self:
        if self.console.is_terminal and not self.console.is_dumb_terminal:
            # A new one each time, as one that starts again would wipe the lines above it.
            self.live = _Live(self.console, lambda: self._latest)
            self.live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.live.stop()

    def show(self, snapshot: Snapshot) -> None:
        self._latest = snapshot
        if not self.live:
            self._print_changes(snapshot)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Leave the screen to a question."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def _print_changes(self, snapshot: Snapshot) -> None:
        lines: dict[str | None, str] = {}
        for state in snapshot.tasks:
            why = reason(snapshot, state) or (outcome_of(state) if state.phase is Phase.LANDED else "")
            # That a task starts out queued is no news.
            if state.phase is not Phase.QUEUED or why or state.key in self._printed:
                lines[state.key] = f"{key_name(snapshot.plan, state.key)} {state.phase}{why and ': '}{why}"
        for need in needs(snapshot):
            lines[need.task.key] += "".join(
                f" → {step}" for step in need.steps[:1] if need.task.phase in _NEED_A_COMMAND
            )
        run = snapshot.run
        lines[None] = f"run {run.id} {run.state}" + (f": {run.reason}" if run.reason else "")
        keys = list(lines) if self._printed else list(dict.fromkeys([None, *lines]))  # at first the run leads
        if news := [one_line(lines[key], 1000) for key in keys if self._printed.get(key) != lines[key]]:
            self.say("\n".join(f"[{duration(run_seconds(snapshot)):>7}] {line}" for line in news))
        self._printed = lines
