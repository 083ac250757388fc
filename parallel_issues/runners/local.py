"""Jobs on this machine: each has a supervisor and a tmux pane, and all that we know of it is in its folder."""

import os
import pickle
import select
import shutil
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from zlib import crc32

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Job, JobStage, Outcome, Progress, Role
from parallel_issues.structs import Struct, replace
from parallel_issues.supervisor import entry, records
from parallel_issues.supervisor.records import JobFolder, Journal, Launched, Order, Parcel
from parallel_issues.system import children, process
from parallel_issues.system.git import Git
from parallel_issues.system.locks import locked
from parallel_issues.system.tmux import Tmux, close_pane, socket_for
from parallel_issues.text import slug

_POLL = 0.125  # seconds for each live job, for what sends no word: a death, or a word that another waiter took
_STOP_LIMIT = 60  # seconds after which a supervisor that has not obeyed `stop` is killed


class _Places(Struct, frozen=True):
    """Chosen once for a run, so that a terminal with other variables finds the same."""

    socket: str
    worktrees: str


class LocalRunner:
    def __init__(
        self, git: Git, settings: Settings, run_id: str, lease: float | None = None, secrets: Sequence[str] = ()
    ) -> None:
        """With `lease`, a job that is not renewed for that many seconds ends as LOST.

        No variable that holds one of `secrets`, or the GitHub token, reaches a job.
        """
        self._git = git
        self._settings = settings
        self._run = run_id
        self._lease = lease
        self._secrets = secrets
        self._home = git.home / "runs" / run_id
        self._seen: dict[str, JobStage] = {}  # live jobs, as last observed
        self._unrecorded: dict[str, Outcome] = {}  # the disk was full
        self._wake: int | None = None

    def panes(self) -> int:
        return self._settings.panes

    def warm_up(self) -> None:
        """Have tmux and the supervisor load while the caller still does."""
        self._home.mkdir(parents=True, exist_ok=True)
        self._tmux.warm_up(self._nursery)

    def take_over(self, other: "LocalRunner") -> None:
        """Go on with the server that another runner of this run has warmed up."""
        self._tmux = other._tmux

    def start(self, job: Job) -> None:
        folder = self._folder(job.id)
        if _was_started(folder):
            return
        try:
            self._launch(job, folder)
        except OSError as error:
            raise UserError(f"The job {job.id} could not start: {error}. Mend that, then resume the run.") from error
        self._seen[job.id] = JobStage.PREPARING

    def _launch(self, job: Job, folder: JobFolder) -> None:
        folder.path.mkdir(parents=True, exist_ok=True)
        # A builder's conversation is kept by folder, so all of a task's builders get the same one.
        name = f"task-{slug(job.task)}" if job.role is Role.BUILD else f"job-{slug(job.id)}"
        worktree = Path(self._places.worktrees, name)
        order = Order(job, str(self._home), str(self._git.root), str(self._git.common_dir), str(worktree), self._lease)
        records.write(folder.order, order)
        folder.log.touch()
        self.renew(job.id)
        self._listen()
        settings = replace(self._settings, agents=dict(self._settings.agents), vocabulary={})
        seat = self._tmux.launch(self._nursery, pickle.dumps(Parcel(order, settings, self._environment())), folder.stop)
        # If we die before this, the job is started again, and the supervisors settle which of them has it.
        records.write(folder.launched, Launched(seat.pid, seat.born, seat.pane))

    def observe(self, job_id: str) -> Progress | Outcome | None:
        folder = self._folder(job_id)
        if not _was_started(folder):
            return None
        outcome = folder.read_outcome() or self._unrecorded.get(job_id)
        if outcome is None and not _is_supervised(folder):
            outcome = self._wind_up(folder)
        if outcome:
            self._seen.pop(job_id, None)
            return outcome
        _enforce_stop(folder)
        progress = self.peek(job_id) or Progress(JobStage.PREPARING)
        self._seen[job_id] = progress.stage
        return progress

    def peek(self, job_id: str) -> Progress | None:
        folder = self._folder(job_id)
        if progress := records.read(folder.progress, Progress):
            return progress
        if launched := records.read(folder.launched, Launched):
            return Progress(JobStage.PREPARING, active_at=folder.launched.stat().st_mtime, pane=launched.pane)
        return None

    def stop(self, job_id: str) -> None:
        with suppress(FileExistsError, FileNotFoundError):
            self._folder(job_id).stop.touch(exist_ok=False)  # its time is that of the first request

    def renew(self, job_id: str) -> None:
        if self._lease is not None:
            with suppress(FileNotFoundError):
                self._folder(job_id).lease.touch()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        wake = [self._listen()] if self._seen else []
        while not self.has_news():
            if (left := deadline - time.monotonic()) <= 0:
                return
            for descriptor in select.select(wake, [], [], min(left, _POLL * max(2, len(self._seen))))[0]:
                with suppress(BlockingIOError):
                    os.read(descriptor, 4096)

    def has_news(self) -> bool:
        """Whether `wait` would return at once."""
        return any(self._has_news(*seen) for seen in tuple(self._seen.items()))

    def close(self) -> None:
        if self._wake is not None:
            os.close(self._wake)
            self._wake = None
        if not self._has_places():
            return
        self._tmux.release()
        folders = map(JobFolder, (self._home / "jobs").glob("*"))
        if not any(not folder.outcome.exists() and _is_supervised(folder) for folder in folders):
            self._tmux.end()
            self._remove_empty_folders()

    def attach_command(self, job_id: str | None = None) -> list[str] | None:
        """What shows the run's panes, with that job's selected. None if there is nothing to see."""
        if not self._has_places():
            return None
        if job_id is None:
            return self._tmux.attach_command()
        folder, progress = self._folder(job_id), self.peek(job_id)
        if not progress or folder.outcome.exists() or not _is_supervised(folder):  # a new server reuses pane ids
            return None
        return self._tmux.attach_command(progress.pane)

    def log_file(self, job_id: str) -> Path:
        return self._folder(job_id).log

    def read_log(self, job_id: str, offset: int = 0) -> bytes:
        with suppress(FileNotFoundError), self.log_file(job_id).open("rb") as log:
            log.seek(offset)
            return log.read()
        return b""

    def is_running(self, job_id: str) -> bool:
        return not self._folder(job_id).outcome.exists() and _is_supervised(self._folder(job_id))

    def leftovers(self) -> list[Path]:
        """This run's worktrees that are still on disk."""
        return sorted(Path(self._places.worktrees).glob("*")) if self._has_places() else []

    def remove_leftovers(self, dry_run: bool = False) -> list[Path]:
        """Remove those that no job is using and whose work is on a branch. Gives the ones that stay."""
        from parallel_issues.supervisor.workspace import Site
        from parallel_issues.system.worktree import Worktree

        if not self._has_places():
            return []
        recorded = (Path(self._places.worktrees, file.stem) for file in (self._home / "worktrees").glob("*.json"))
        kept = []
        for path in sorted({*self.leftovers(), *recorded}):
            site = Site(Worktree(path, self._git.common_dir, process.environment()), self._home)
            with site.lock(wait=False) as free:
                if not free or site.holds_work():
                    kept.append(path)
                elif not dry_run:
                    try:
                        site.remove()
                    except OSError:
                        kept.append(path)
        if not dry_run:
            self._remove_empty_folders()
        return kept

    def _folder(self, job_id: str) -> JobFolder:
        return _job_folder(self._home, job_id)

    def _has_news(self, job_id: str, stage: JobStage) -> bool:
        folder = self._folder(job_id)
        if folder.outcome.exists():
            return True
        if not _is_supervised(folder):
            with locked(folder.lock, wait=False) as free:  # or else another process is winding it up
                return free
        progress = records.read(folder.progress, Progress)
        return progress is not None and progress.stage is not stage

    def _wind_up(self, folder: JobFolder) -> Outcome | None:
        """None if somebody else has the job after all."""
        from parallel_issues.supervisor.recovery import wind_up

        with locked(folder.lock, wait=False) as taken:
            outcome = folder.read_outcome()
            if outcome or not taken:
                return outcome
            if order := records.read(folder.order, Order):
                outcome = wind_up(folder, order, self._settings, self._environment())
            else:
                outcome = Outcome(Ending.LOST, "its records were lost", ended_at=time.time())
            if launched := records.read(folder.launched, Launched):
                close_pane(launched.pid, launched.born)
            try:
                folder.publish(outcome)
            except OSError:
                self._unrecorded[folder.path.name] = outcome
            return outcome

    def _listen(self) -> int:
        if self._wake is None:
            self._wake = self._tmux.open_pipe("wake")
        return self._wake

    def _environment(self) -> dict[str, str]:
        env = process.without_secrets(process.environment(), [*self._secrets, self._stored_token])
        # Ours too, should we be running under another run's agent.
        inherited = ("TMUX", "TMUX_PANE", "PARALLEL_ISSUES_ASK")
        return {name: value for name, value in env.items() if name not in inherited}

    @cached_property
    def _stored_token(self) -> str:
        """People export what `gh auth token` prints under names of their own."""
        done = process.run(["gh", "auth", "token"], check=False, timeout=10) if shutil.which("gh") else None
        return done.text.strip() if done and not done.status else ""

    @cached_property
    def _nursery(self) -> list[str]:
        return entry.command("nursery", self._tmux.program, str(self._tmux.socket))

    @cached_property
    def _tmux(self) -> Tmux:
        return Tmux(Path(self._places.socket))

    def _has_places(self) -> bool:
        return (self._home / "places.json").exists()

    @cached_property
    def _places(self) -> _Places:
        file = self._home / "places.json"
        with locked(self._home / "places.lock"):
            if not (places := records.read(file, _Places)):
                from platformdirs import user_state_path

                repository = f"{slug(self._git.root.name)}-{_digest(self._git.common_dir)}"
                worktrees = user_state_path("parallel-issues").resolve() / "worktrees" / repository / self._run
                places = _Places(str(socket_for(f"parallel-issues-{_digest(self._home)}")), str(worktrees))
                records.write(file, places, durable=True)
        return places

    def _remove_empty_folders(self) -> None:
        with suppress(OSError):
            Path(self._places.worktrees).rmdir()


@lru_cache(maxsize=256)  # each look at a live job would otherwise join all of its paths again
def _job_folder(home: Path, job_id: str) -> JobFolder:
    return JobFolder(home / "jobs" / job_id)


def _digest(path: Path) -> str:
    return f"{crc32(os.fsencode(path)):08x}"


def _was_started(folder: JobFolder) -> bool:
    return folder.launched.exists() or folder.journal.exists() or folder.outcome.exists()


def _supervisor(folder: JobFolder) -> Journal | Launched | None:
    return records.read(folder.journal, Journal) or records.read(folder.launched, Launched)


def _is_supervised(folder: JobFolder) -> bool:
    found = _supervisor(folder)
    return found is not None and found.born is not None and children.birth(found.pid) == found.born


def _enforce_stop(folder: JobFolder) -> None:
    with suppress(FileNotFoundError):
        if time.time() - folder.stop.stat().st_mtime > _STOP_LIMIT and (found := _supervisor(folder)) and found.born:
            children.send(found.pid, found.born, signal.SIGKILL)
