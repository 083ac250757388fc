"""An agent is a command line, and a reader for what it prints. These classes fit any program.

It gets the prompt on stdin, and its exit status and result say how it went. The built-in agents override both.
"""

import re
import signal
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Protocol

from parallel_issues.agents.result import split_message
from parallel_issues.config.settings import AgentSettings
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.structs import Struct, field
from parallel_issues.text import one_line, printable

INBOX = "inbox"  # in the job's folder, for files that an agent in a sandbox has to read
_KEPT_LINES = 2000
_LONGEST_LINE = 100_000


class JobPaths(Struct, frozen=True):
    """Where a job runs. All paths are absolute."""

    worktree: Path
    git_dir: Path  # the job's own
    job_dir: Path  # exists, and the agent's adapter may put files in its INBOX
    result_file: Path
    approval_command: tuple[str, ...] = ()  # given a question as one more argument: 0 for yes, 1 for no
    sandbox_home: Path | None = None  # set if the job is in our sandbox


class Listening(Protocol):
    """The lines by which an agent that keeps reading its input is steered."""

    def message(self, text: str, number: int) -> str: ...
    def interruption(self) -> str: ...


class Launch(Struct, frozen=True):
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)  # added to the caller's
    prompt: str = ""  # for stdin
    listening: Listening | None = None  # if stdin is to stay open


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


class EventReader:
    """Follows the standard output of one start of an agent."""

    def __init__(self, job: Job, worktree: Path) -> None:
        self.job = job
        self.worktree = worktree
        self.cost_usd: float | None = None  # of this job so far
        self.fatal = False  # no use waiting: end the agent now, and `finish` says why
        self.messages = 0  # how many of those sent to a listening agent it has taken in
        self.is_idle = False  # a listening agent has ended its turn
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)

    def feed(self, line: str) -> list[str]:
        """Take one line of output, and give printable lines for the pane. Any text is accepted."""
        text = printable(line[:_LONGEST_LINE]).rstrip()
        self._lines.append(text)
        return [text] if text else []

    def finish(self, status: int, stderr_tail: str) -> ExitReport:
        output = "\n".join(self._lines)
        if status:
            return ExitReport(Ending.CRASHED, exit_detail(status, stderr_tail.strip() or output))
        prose, handed_in = split_message(output)
        if handed_in is not None and handed_in in self.job.prompt:
            handed_in = None  # it echoed the prompt's example
        # A builder's output is a log, not a summary. A researcher's is all that there is to report.
        return ExitReport(Ending.DONE, summary=prose if self.job.role is Role.RESEARCH else "", handed_in=handed_in)


class Agent:
    reader: ClassVar[type[EventReader]] = EventReader
    default_command: ClassVar[tuple[str, ...]] = ()
    install_command: ClassVar[str | None] = None
    reports_cost: ClassVar[bool] = False
    asks_approval: ClassVar[bool] = True  # whether it can put questions to a person, as by $PARALLEL_ISSUES_ASK
    stop_signal: ClassVar[int] = signal.SIGINT  # on which an agent may still report its cost
    guarded: ClassVar[re.Pattern[str] | None] = None  # finds the paths that it will not write unasked

    def __init__(self, name: str, settings: AgentSettings) -> None:
        self.name = name
        self.settings = settings
        self.command = settings.command or self.default_command

    def launch(self, job: Job, paths: JobPaths) -> Launch:
        offered = {
            "PARALLEL_ISSUES_MODEL": self.model(job),
            "PARALLEL_ISSUES_SKILL": job.skill,
            "PARALLEL_ISSUES_BUDGET_USD": None if job.budget_usd is None else f"{job.budget_usd:.4f}",
        }
        env = {name: value for name, value in offered.items() if value}
        return Launch((*self.command, *self.settings.args), env, with_skill(job))

    def model(self, job: Job) -> str | None:
        return job.model or self.settings.model

    def conversation(self, session: Session, paths: JobPaths) -> tuple[str, ...] | None:
        """What opens it for a person. The user's `args` are left out, as they are for the headless program."""
        return None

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
