"""Looking at a run's jobs from outside: their progress, logs and panes."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from parallel_issues.errors import UserError
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import SETTLED
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runs.query import find_task, load
from parallel_issues.structs import replace
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store

if TYPE_CHECKING:  # it needs the extra `cluster`
    from parallel_issues.runners.cluster.inspector import Inspector


def require_cluster_extra() -> None:
    if not find_spec("temporalio"):
        raise UserError(
            "Running on several machines needs the extra `cluster`. Install it: pip install 'parallel-issues[cluster]'"
        )


class RunJobs:
    def __init__(self, git: Git, store: Store, run_id: str) -> None:
        self._git = git
        self._store = store
        self._run = store.run(run_id)
        self._local = LocalRunner(git, self._run.settings, run_id)

    def snapshot(self) -> Snapshot:
        """The run, with the progress of the jobs that are under way."""
        snapshot = load(self._store, self._run.id)
        seen = {state.key: self._reader.peek(state.job.id) for state in snapshot.tasks if state.job}
        return replace(snapshot, progress={key: progress for key, progress in seen.items() if progress})

    def log(self, task: str, note: Callable[[str], None], *, follow: bool) -> Iterator[bytes]:
        """The output of each of the task's jobs, under a heading. `note` is told why any is missing."""
        offsets: dict[str, int] = {}
        complete: set[str] = set()
        while True:
            state = find_task(load(self._store, self._run.id), task)
            # With no orchestrator, the state does not learn that a job has ended.
            moving = self._store.is_live(self._run.id) or bool(state.job and self._reader.is_running(state.job.id))
            for attempt in (each for each in state.history if each.id not in complete):
                if attempt.id not in offsets:
                    where = f" on {attempt.host}" if attempt.host else ""
                    yield f"== {attempt.member or 'check'} ({attempt.cause}), job {attempt.id}{where} ==\n".encode()
                if attempt.ending:
                    complete.add(attempt.id)
                news = self._reader.read_log(attempt.id, offsets.setdefault(attempt.id, 0))
                offsets[attempt.id] += len(news)
                yield news
            if not (follow and moving) or state.phase in SETTLED:
                break
            time.sleep(0.3)
        for name in sorted(self._cluster.unread) if self._run.settings.temporal else ():
            note(f"Part of the log may be missing: it is on the worker {name}, which did not answer.")
        if not state.history:
            note(f"Task {state.key} has not started, so it has no log. It is {state.phase}.")

    def attach_commands(self, task: str | None) -> dict[str | None, list[str]]:
        """What shows the run's panes, or the task's, by the worker that has them. None is this machine."""
        run_id = self._run.id
        snapshot = load(self._store, run_id)
        chosen = find_task(snapshot, task) if task else None
        if not chosen or chosen.job:
            job_id = chosen.job.id if chosen and chosen.job else None
            if self._run.settings.temporal and (commands := self._cluster.ssh_commands(job_id)):
                return dict(commands.items())
            if command := self._local.attach_command(job_id):
                return {None: command}
        if not any(state.history for state in ([chosen] if chosen else snapshot.tasks)):
            what = f"Task {task} has not started" if task else f"Run {run_id} has started nothing"
            raise UserError(f"{what}, so there is no pane. `parallel-issues status {run_id}` says why.")
        what = f"Task {task} has no pane" if task else f"Run {run_id} has no panes"
        raise UserError(f"{what} now. `parallel-issues logs {task or 'TASK'} --run {run_id}` shows what was in them.")

    @property
    def _reader(self) -> "LocalRunner | Inspector":
        return self._cluster if self._run.settings.temporal else self._local

    @cached_property
    def _cluster(self) -> "Inspector":
        require_cluster_extra()
        from parallel_issues.runners.cluster.inspector import Inspector

        return Inspector(self._git, self._run.settings, self._run.id)
