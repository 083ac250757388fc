"""A run as it goes: a table that redraws itself on a terminal, and plain lines anywhere else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Self

from rich.console import RenderableType
from rich.live import Live

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.status import live_table, outcome_of
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.planning.names import key_name
from parallel_issues.render.progress import run_seconds
from parallel_issues.render.reasons import reason
from parallel_issues.text import duration, one_line

_Live = partial(Live, refresh_per_second=2, transient=True, redirect_stdout=False, redirect_stderr=False)


class LiveView(Terminal):
    """Inside its `with` block there is a table, which is wiped at the end to make way for what follows."""

    _latest: Snapshot | None = None
    _told: Mapping[str | None, str] = {}  # by task; None is the run

    def __enter__(self) -> Self:
        if self.console.is_terminal and not self.console.is_dumb_terminal:
            # A new one each time, as one that starts again would wipe the lines above it.
            self.live = _Live(console=self.console, get_renderable=self._table)
            self.live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.live.stop()

    def show(self, snapshot: Snapshot) -> None:
        self._latest = snapshot
        if not self.live:
            self._tell(snapshot)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Leave the screen to a question."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def _table(self) -> RenderableType:
        return live_table(self._latest, self.console.height - 1) if self._latest else ""

    def _tell(self, snapshot: Snapshot) -> None:
        lines: dict[str | None, str] = {}
        for state in snapshot.tasks:
            why = reason(snapshot, state) or (outcome_of(state) if state.phase is Phase.LANDED else "")
            # That a task starts out queued is no news.
            if state.phase is not Phase.QUEUED or why or state.key in self._told:
                lines[state.key] = f"{key_name(snapshot.plan, state.key)} {state.phase}{why and ': '}{why}"
        run = snapshot.run
        lines[None] = f"run {run.id} {run.state}" + (f": {run.reason}" if run.reason else "")
        keys = sorted(lines, key=lambda key: (key is None) == bool(self._told))
        if news := [one_line(lines[key], 1000) for key in keys if self._told.get(key) != lines[key]]:
            self.say("\n".join(f"[{duration(run_seconds(snapshot)):>7}] {line}" for line in news))
        self._told = lines
