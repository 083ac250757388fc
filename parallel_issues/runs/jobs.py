"""Looking at a run's jobs from outside: their progress, logs and panes."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from parallel_issues.errors import UserError
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import SETTLED
from parallel_issues.model.state import TaskState
from parallel_issues.render.task_log import job_heading, proof_heading
from parallel_issues.runners.cluster.extra import require_cluster_extra
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runs.query import find_task, load
from parallel_issues.structs import replace
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store

if TYPE_CHECKING:  # it needs the extra `cluster`
    from parallel_issues.runners.cluster.inspector import Inspector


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
            snapshot = load(self._store, self._run.id)
            state = find_task(snapshot, task)
            # With no orchestrator, the state does not learn that a job has ended.
            current = _current_job(snapshot, state)
            moving = self._store.is_live(self._run.id) or bool(current and self._reader.is_running(current))
            for _, job_id, heading, has_ended in sorted(_jobs_of(snapshot, state)):
                if job_id in complete:
                    continue
                if job_id not in offsets:
                    yield f"{heading}\n".encode()
                if has_ended:
                    complete.add(job_id)
                news = self._reader.read_log(job_id, offsets.setdefault(job_id, 0))
                offsets[job_id] += len(news)
                yield news
            if not (follow and moving) or state.phase in SETTLED:
                break
            time.sleep(0.3)
        for name in sorted(self._cluster.unread) if self._run.settings.temporal else ():
            note(f"Part of the log may be missing: it is on the worker {name}, which did not answer.")
        if not offsets:
            note(f"Task {state.key} has not started, so it has no log. It is {state.phase}.")

    def attach_commands(self, task: str | None) -> dict[str | None, list[str]]:
        """What shows the run's panes, or the task's, by the worker that has them. None is this machine."""
        run_id = self._run.id
        snapshot = load(self._store, run_id)
        chosen = find_task(snapshot, task) if task else None
        job_id = _current_job(snapshot, chosen) if chosen else None
        if job_id or not chosen:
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


def _current_job(snapshot: Snapshot, state: TaskState) -> str | None:
    proofs = (proof.job for proof in snapshot.run.running_proofs if state.key in proof.heads)
    return state.job.id if state.job else next(proofs, None)


def _jobs_of(snapshot: Snapshot, state: TaskState) -> Iterator[tuple[float, str, str, bool]]:
    """The start, id and heading of each, and whether it has ended. A failure of the base concerns every task."""
    for job in state.history:
        yield job.started_at, job.id, job_heading(job), job.ending is not None
    for proof in snapshot.run.proofs:
        if state.key in proof.heads or (proof.failure and not proof.heads):
            yield proof.started_at, proof.job, proof_heading(snapshot, proof), not proof.is_running
