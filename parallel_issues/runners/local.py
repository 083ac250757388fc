"""Jobs on this machine: each has a supervisor and a tmux pane, and all that we know of it is in its folder."""

import errno
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zlib import crc32

from msgspec import Meta
from platformdirs.unix import Unix

from parallel_issues.agents.registry import with_agent_found
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Job, JobStage, Outcome, Progress, Role
from parallel_issues.model.steering import Handback
from parallel_issues.structs import Struct
from parallel_issues.supervisor import main as supervisor
from parallel_issues.supervisor import records
from parallel_issues.supervisor.records import JobFolder, JobRecord
from parallel_issues.supervisor.recovery import recover
from parallel_issues.supervisor.worktree_slot import WorktreeSlot
from parallel_issues.system import limits, process
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git import Git, config_variables
from parallel_issues.system.git_config import UserConfig
from parallel_issues.system.job_environment import JobEnvironment
from parallel_issues.system.locks import locked
from parallel_issues.system.process_tree import identity_of, send_signal
from parallel_issues.system.sandbox import git_drivers
from parallel_issues.system.tmux import Pane, socket_for
from parallel_issues.system.worktree import Worktree
from parallel_issues.text import slug

if TYPE_CHECKING:
    from parallel_issues.system.tmux_server import TmuxServer

_SHORTEST_POLL, _LONGEST_POLL = 0.005, 0.05
_STOP_LIMIT = 60  # seconds after which a supervisor that has not obeyed `stop` is killed
# Ours are set if this process runs under another run's agent, and a job must not take them for its own.
_NOT_INHERITED = ("TMUX", "TMUX_PANE", *(f"PARALLEL_ISSUES_{name}" for name in ("ASK", "MODEL", "SKILL", "BUDGET_USD")))


class _RunPlaces(Struct, frozen=True):
    """Chosen once for a run, so that a terminal with other variables finds the same."""

    socket: Annotated[str, Meta(pattern="^/")]
    worktrees: Annotated[str, Meta(pattern="^/")]
    # Ends each worktree's name, as Compose and others name a project after its folder. Earlier releases had none.
    suffix: Annotated[str, Meta(pattern="^[-0-9a-f]*$")] = ""


class LocalRunner:
    def __init__(
        self, git: Git, settings: Settings, run_id: str, lease: float | None = None, secrets: Sequence[str] = ()
    ) -> None:
        """With `lease`, a job that is not renewed for that many seconds ends as LOST.

        No variable that holds one of `secrets`, or a forge's token, reaches a job.
        """
        self._git = git
        self._settings = settings
        self._run = run_id
        self._lease = lease
        self._secrets = secrets
        self._home = git.run_folder(run_id)
        self._live: dict[str, tuple[JobFolder, JobStage]] = {}  # as last observed
        self._stopping_since: dict[str, float] = {}
        self._unrecorded: dict[str, Outcome] = {}  # the disk was full
        self._poll = _LONGEST_POLL

    def panes(self) -> int:
        return self._settings.panes

    def start(self, job: Job) -> None:
        folder = self._folder(job.id)
        if folder.was_started():
            return
        if limits.too_few_files():  # tmux, the supervisor and git would inherit the limit, and fail the task
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        try:
            self._launch(job, folder)
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                raise
            raise UserError(f"The job {job.id} could not start: {error}. Mend that, then resume the run.") from error
        self._live[job.id] = folder, JobStage.PREPARING

    def observe(self, job_id: str) -> Progress | Outcome | None:
        folder = self._folder(job_id)
        if not folder.was_started():
            return None
        outcome = folder.read_outcome() or self._unrecorded.get(job_id)
        if outcome is None and not folder.is_supervised():
            outcome = self._recover(folder)
        if outcome:
            self._live.pop(job_id, None)
            return outcome
        if folder.stop.exists():
            since = self._stopping_since.setdefault(job_id, time.monotonic())
            if time.monotonic() - since > _STOP_LIMIT and (found := folder.supervisor()):
                send_signal(found.pid, found.identity, signal.SIGKILL)
        progress = self.peek(job_id) or Progress(JobStage.PREPARING)
        _, last_stage = self._live.get(job_id, (folder, None))
        begins_checks = progress.stage is JobStage.CHECKING and last_stage is not JobStage.CHECKING
        if begins_checks and self._settings.check and (found := folder.supervisor()):
            self._tmux.move_to_checks(found.pid)
        self._live[job_id] = folder, progress.stage
        return progress

    def peek(self, job_id: str) -> Progress | None:
        folder = self._folder(job_id)
        if progress := records.read(folder.progress, Progress):
            return progress
        pane = records.read(folder.launched, Pane)
        return Progress(JobStage.PREPARING, pane=pane.id if pane else None) if folder.was_started() else None

    def tell(self, job_id: str, texts: Sequence[str]) -> None:
        with suppress(FileNotFoundError):
            records.write(self._folder(job_id).messages, list(texts))

    @contextmanager
    def reserved(self, job_id: str) -> Iterator[None]:
        """Make this process the supervisor of a job that is still to be described. If it dies, the job is lost."""
        folder = self._folder(job_id)
        folder.path.mkdir(parents=True)
        with locked(folder.lock):
            records.write(folder.launched, Pane(os.getpid(), identity_of(os.getpid()), ""))
            yield

    def run_here(self, job: Job, choose: Callable[[Outcome], Handback]) -> Outcome:
        """A person's job, which this process has reserved."""
        from parallel_issues.supervisor.person_job import PersonsJob

        folder = self._folder(job.id)
        return PersonsJob(folder, self._describe(job, folder)).run_here(choose)

    def stop(self, job_id: str) -> None:
        with suppress(FileNotFoundError):
            self._folder(job_id).stop.touch()

    def renew(self, job_id: str) -> None:
        with suppress(FileNotFoundError):
            self._folder(job_id).lease.touch()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.has_changes():
            if (left := deadline - time.monotonic()) <= 0:
                return
            time.sleep(min(left, self._poll))
            self._poll = min(self._poll * 1.2, _LONGEST_POLL)
        self._poll = _SHORTEST_POLL  # a job's end follows soon after its agent's

    def has_changes(self) -> bool:
        """Whether `wait` would return at once."""
        for folder, stage in list(self._live.values()):
            progress = records.read(folder.progress, Progress)
            if (progress and progress.stage is not stage) or not folder.is_running():
                return True
        return False

    def close(self) -> None:
        if not self._has_places():
            return
        self._tmux.release()
        if not any(JobFolder(path).is_running() for path in (self._home / "jobs").glob("*")):
            self._tmux.end()
            self._remove_empty_folder()

    def attach_command(self, job_id: str | None = None) -> list[str] | None:
        """What shows the run's panes, with that job's selected. None if there is nothing to see."""
        if job_id is None:
            return self._tmux.attach_command() if self._has_places() else None
        progress = self.peek(job_id)
        if not (progress and self._has_places() and self.is_running(job_id)):  # a new server reuses pane ids
            return None
        return self._tmux.attach_command(progress.pane)

    def log_file(self, job_id: str) -> Path:
        return self._folder(job_id).log

    def read_log(self, job_id: str, offset: int = 0, size: int = -1) -> bytes:
        with suppress(FileNotFoundError, IsADirectoryError), self.log_file(job_id).open("rb") as log:
            log.seek(offset)
            return log.read(size)
        return b""

    def is_running(self, job_id: str) -> bool:
        return self._folder(job_id).is_running()

    def leftovers(self) -> list[Path]:
        """This run's worktrees that are still on disk."""
        return sorted(Path(self._places.worktrees).glob("*")) if self._has_places() else []

    def remove_leftovers(self, dry_run: bool = False) -> list[Path]:
        """Remove those that no job is using and whose work is on a branch. Gives the ones that stay."""
        if not self._has_places():
            return []
        recorded = (Path(self._places.worktrees, file.stem) for file in (self._home / "worktrees").glob("*.json"))
        kept, env = [], process.environment()
        homes = records.homes_folder(Path(self._places.worktrees))
        if homes.exists():  # the run was confined, so no filter may run a file of its worktrees
            env |= config_variables(env, git_drivers.turned_off(UserConfig.read(self._git.root, env)))
        for path in sorted({*self.leftovers(), *recorded}):
            slot = WorktreeSlot(Worktree(path, self._git.common_dir, env), self._home)
            with suppress(OSError), slot.lock() as free:
                if free and not slot.holds_work():
                    if not dry_run:
                        slot.remove()
                    continue
            kept.append(path)
        if not dry_run:
            self._remove_empty_folder()
        if not (dry_run or kept):
            remove_tree(homes)
        return kept

    def _folder(self, job_id: str) -> JobFolder:
        return JobFolder(self._home / "jobs" / job_id)

    def _launch(self, job: Job, folder: JobFolder) -> None:
        spec = self._describe(job, folder)
        pane = self._tmux.launch(process.python_command(supervisor.__name__, str(folder.path)), records.encode(spec))
        # If we die before this, the job is started again, and only one of its supervisors takes it.
        records.write(folder.launched, pane)

    def _describe(self, job: Job, folder: JobFolder) -> supervisor.JobSpec:
        folder.path.mkdir(parents=True, exist_ok=True)
        # A builder's conversation is kept by folder, so all of a task's builders get the same one.
        name = f"task-{slug(job.task)}" if job.role is Role.BUILD else f"job-{slug(job.id)}"
        worktree = str(Path(self._places.worktrees, name + self._places.suffix))
        record = JobRecord(job, str(self._home), str(self._git.root), str(self._git.common_dir), worktree, self._lease)
        records.write(folder.job, record)
        folder.log.touch()
        env = self._environment.for_worktree(Path(worktree))
        return supervisor.JobSpec(record, with_agent_found(self._settings, job.agent, env), env)

    def _recover(self, folder: JobFolder) -> Outcome | None:
        """None if somebody else has the job after all."""
        with locked(folder.lock, wait=False) as taken:
            outcome = folder.read_outcome()
            if outcome or not taken:
                return outcome
            record = records.read(folder.job, JobRecord)
            env = self._environment.for_worktree(Path(record.worktree) if record else folder.path)
            outcome = recover(folder, self._settings, env)
            try:
                folder.publish(outcome)
            except OSError:
                self._unrecorded[folder.path.name] = outcome
            return outcome

    @cached_property
    def _environment(self) -> JobEnvironment:
        env = process.without_secrets(process.environment(), [*self._secrets, self._stored_token])
        env = {name: value for name, value in env.items() if name not in _NOT_INHERITED}
        return JobEnvironment(self._git, env, bool(self._settings.setup))

    @cached_property
    def _stored_token(self) -> str:
        """People export what `gh auth token` prints under names of their own."""
        done = process.run(["gh", "auth", "token"], check=False, timeout=10)
        return "" if done.status else done.text.strip()

    @cached_property
    def _tmux(self) -> "TmuxServer":
        from parallel_issues.system.tmux_server import TmuxServer  # `status` does without libtmux

        return TmuxServer(Path(self._places.socket))

    def _has_places(self) -> bool:
        return (self._home / "places.json").exists()

    @cached_property
    def _places(self) -> _RunPlaces:
        file = self._home / "places.json"
        with locked(self._home / "places.lock"):
            if not (places := records.read(file, _RunPlaces)):
                repository = f"{slug(self._git.root.name)}-{_digest(self._git.common_dir)}"
                # On macOS too, whose own place has a space in it, which breaks many build scripts.
                worktrees = Unix("parallel-issues").user_state_path.resolve() / "worktrees" / repository / self._run
                suffix = f"-{_digest(self._home)}"
                places = _RunPlaces(str(socket_for(f"parallel-issues{suffix}")), str(worktrees), suffix)
                records.write(file, places, durable=True)
        return places

    def _remove_empty_folder(self) -> None:
        with suppress(OSError):
            Path(self._places.worktrees).rmdir()


def _digest(path: Path) -> str:
    return f"{crc32(os.fsencode(path)):08x}"
