"""What the supervisor needs from any agent: a command line, and a reader for what it prints."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from parallel_issues.config.settings import AgentSettings
from parallel_issues.model.job import Ending, Job, Session
from parallel_issues.structs import Struct, field
from parallel_issues.text import one_line


class JobPaths(Struct, frozen=True):
    """Where a job runs. All paths are absolute."""

    worktree: Path
    git_dir: Path
    common_dir: Path
    job_dir: Path  # exists, and the agent's adapter may put files in it
    result_file: Path
    approval_command: tuple[str, ...] = ()  # given a question as one more argument: 0 for yes, 1 for no


class Launch(Struct, frozen=True):
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)  # added to the caller's
    prompt: str = ""  # for stdin


class ExitReport(Struct, frozen=True):
    """How the agent's process ended, by its own account. Its result, if it has one, may still say otherwise."""

    ending: Ending
    detail: str = ""  # one line
    summary: str = ""  # its last message, less `handed_in`
    cost_usd: float | None = None  # of this job alone
    session: Session | None = None
    reset_at: float | None = None
    session_missing: bool = False  # it did nothing, because it could not resume: start it again without a session
    handed_in: str | None = None  # a result in its last message, for `read_result` if there is no result file


class EventReader(ABC):
    """Follows the standard output of one start of an agent."""

    def __init__(self, job: Job, worktree: Path) -> None:
        self.job = job
        self.worktree = worktree
        self.cost_usd: float | None = None  # of this job so far
        self.fatal = False  # no use waiting: end the agent now, and `finish` says why

    @abstractmethod
    def feed(self, line: str) -> list[str]:
        """Take one line of output, and give printable lines for the pane. Any text is accepted."""

    @abstractmethod
    def finish(self, status: int, stderr_tail: str) -> ExitReport: ...


class Agent(ABC):
    reader_kind: ClassVar[type[EventReader]]
    default_command: ClassVar[tuple[str, ...]] = ()
    install_command: ClassVar[str | None] = None
    reports_cost: ClassVar[bool] = False
    asks_approval: ClassVar[bool] = False  # whether it can put its questions to a person

    def __init__(self, name: str, settings: AgentSettings) -> None:
        self.name = name
        self.settings = settings
        self.command = settings.command or self.default_command

    @abstractmethod
    def launch(self, job: Job, paths: JobPaths) -> Launch: ...

    def reader(self, job: Job, worktree: Path) -> EventReader:
        return self.reader_kind(job, worktree)

    def option(self, flag: str, value: str | None, *alternatives: str) -> list[str]:
        """The flag and its value, unless the user's `args` already settle it: some agents refuse a flag twice."""
        given = {argument.partition("=")[0] for argument in (*self.command, *self.settings.args)}
        return [flag, value] if value and given.isdisjoint((flag, *alternatives)) else []


def with_skill(job: Job, mention: str = "{}") -> str:
    """The prompt, opened by a request to use the job's skill. `mention` is how the agent expects one to be named."""
    return f"Use the {mention.format(job.skill)} skill for this task.\n\n{job.prompt}" if job.skill else job.prompt


def exit_detail(status: int, output: str) -> str:
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    last = next((line for line in reversed(output.splitlines()) if line.strip()), "")
    return one_line(f"it {how}: {last}" if last else f"it {how}", 300)
