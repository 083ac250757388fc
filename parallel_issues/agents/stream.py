"""What the built-in agents share: they print one JSON event a line, and are judged by those events."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from parallel_issues.agents.base import EventReader, ExitReport, JobPaths, exit_detail
from parallel_issues.agents.result import OUTBOX, amount, split_message
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.structs import Struct, replace
from parallel_issues.text import listing, one_line, printable

_MESSAGE_LINES = 40  # shown in the pane for one message
# As the three vendors word them. A cap may come with the status of a rate limit, or of a bad request.
_CAPPED = re.compile(
    r"spend(?:ing)?[ _](?:cap|limit)|(?:specified|workspace|your) API usage limits|billing[ _]hard[ _]limit",
    re.IGNORECASE,
)
_OVERLOADED = re.compile(
    r"overloaded|\bat capacity|no capacity|capacity (?:is )?unavailable|high (?:demand|load)|service unavailable"
    r"|(?:status|code|API Error)\W{0,4}(?:50[234]|529)\b",
    re.IGNORECASE,
)


class EventPart(Struct, frozen=True):
    """Part of an event. Formats change between versions, so whatever is missing or odd reads as empty."""

    value: object

    def __getitem__(self, key: str) -> "EventPart":
        return EventPart(self.value.get(key) if isinstance(self.value, dict) else None)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> float | None:
        return amount(self.value)

    @property
    def items(self) -> list["EventPart"]:
        return [EventPart(item) for item in self.value] if isinstance(self.value, list) else []

    def first_text(self, *keys: str) -> str:
        return next(filter(None, (self[key].text for key in keys)), "")


class StreamReader(EventReader, ABC):
    login_advice: ClassVar[str]
    cannot_resume: ClassVar[str]  # a pattern for what it says when the conversation is gone

    def __init__(self, job: Job, worktree: Path) -> None:
        super().__init__(job, worktree)
        self.session: Session | None = None
        self.message = ""  # the last one
        self.completed = False
        self.failure: ExitReport | None = None
        self.refused: dict[str, bool] = {}  # by path, whether its latest write was refused
        self.edits: dict[str, str] = {}  # tool call to path, until its outcome is known

    @abstractmethod
    def read(self, event: EventPart) -> Iterable[str]: ...

    def lost_session(self, stderr: str) -> bool:
        return self.session is None and re.search(self.cannot_resume, stderr) is not None

    def diagnose(self, status: int, stderr: str) -> ExitReport | None:
        """Why it failed, if it did."""
        if self.failure or self.completed:
            return self.failure
        detail = exit_detail(status, stderr) if status else "it exited without finishing its turn"
        return ExitReport(Ending.CRASHED, detail)

    def feed(self, line: str) -> list[str]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        shown = self.read(EventPart(event)) if isinstance(event, dict) else [one_line(line, 1000)]
        return [text for text in (printable(text).rstrip() for text in shown) if text]

    def finish(self, status: int, stderr_tail: str) -> ExitReport:
        failure = self.diagnose(status, stderr_tail)
        if failure and self.job.session and self.lost_session(stderr_tail):
            return ExitReport(Ending.CRASHED, "the conversation to resume is gone", session_missing=True)
        session = self.session or self.job.session
        if failure:
            advice = f" ({self.login_advice})" if failure.ending is Ending.NO_LOGIN else ""
            detail = one_line(failure.detail, 300) + advice
            return replace(failure, detail=detail, cost_usd=self.cost_usd, session=session)
        summary, handed_in = split_message(self.message)
        refused = [path for path in self.refused if self.refused[path]] if self.job.role is Role.BUILD else []
        detail = one_line(f"the agent was refused permission to write {listing(refused)}", 300) if refused else ""
        ending = Ending.BLOCKED if refused else Ending.DONE
        return ExitReport(ending, detail, summary, self.cost_usd, session, handed_in=handed_in)

    def say(self, text: str) -> list[str]:
        self.message = text
        lines = [line[:1000] for line in text.splitlines()]
        return lines if len(lines) <= _MESSAGE_LINES else [*lines[:_MESSAGE_LINES], "…"]

    def action(self, name: str, subject: str) -> str:
        return one_line(f"> {name} {self.relative_path(subject) or subject}", 300)

    def relative_path(self, path: str) -> str | None:
        """The path from the worktree's root, or None if it lies elsewhere."""
        if not Path(path).is_absolute():
            return None if path.partition("/")[0] == ".." else path.removeprefix("./")
        roots = (self.worktree, self.worktree.resolve())
        return next((str(Path(path).relative_to(root)) for root in roots if Path(path).is_relative_to(root)), None)

    def note_write(self, path: str, *, refused: bool) -> None:
        # Only a write in the worktree would have been part of the change.
        if name := self.relative_path(path):
            self.refused[name] = refused


def model_fault(message: str) -> Ending | None:
    """For an error from the model's API, never for what the agent wrote or a command printed."""
    if _CAPPED.search(message):
        return Ending.CAPPED
    return Ending.OVERLOADED if _OVERLOADED.search(message) else None


def isolated_result_file(paths: JobPaths) -> Path:
    """The result file in a folder of its own, as sandboxes allow whole folders and the job's holds our records."""
    file = paths.job_dir / OUTBOX / paths.result_file.name
    file.parent.mkdir(exist_ok=True)
    if file != paths.result_file and not paths.result_file.is_symlink():
        paths.result_file.symlink_to(file)
    return file


def with_new_paths(job: Job, paths: JobPaths, prompt: str) -> str:
    """Tells a resumed conversation that the paths which it remembers are from an earlier job."""
    if not job.session:
        return prompt
    return f"{prompt}\n\nYou now work in {paths.worktree}, a fresh checkout. Your result file is a new one too.\n"
