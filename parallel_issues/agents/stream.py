"""What the built-in agents share: they print one JSON event a line, and are judged by those events."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from parallel_issues.agents.base import Agent, EventReader, Launch, Place, Report, exit_detail
from parallel_issues.agents.result import amount, split_message
from parallel_issues.config.settings import AgentSettings
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.structs import Struct
from parallel_issues.text import listing, one_line, printable

_MESSAGE_LINES = 40  # shown in the pane for one message


class Event(Struct, frozen=True):
    """Part of an event. Formats change between versions, so whatever is missing or odd reads as empty."""

    value: object

    def __getitem__(self, key: str) -> "Event":
        return Event(self.value.get(key) if isinstance(self.value, dict) else None)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> float | None:
        return amount(self.value)

    @property
    def items(self) -> list["Event"]:
        return [Event(item) for item in self.value] if isinstance(self.value, list) else []

    def first_text(self, *keys: str) -> str:
        return next(filter(None, (self[key].text for key in keys)), "")


class Failure(Struct, frozen=True):
    ending: Ending
    message: str
    reset_at: float | None = None


class StreamReader(EventReader):
    login_advice: ClassVar[str]

    def __init__(self, job: Job, places: Mapping[str, Place]) -> None:
        super().__init__(job)
        self._places = places
        self.session: Session | None = None
        self.message = ""  # the last one
        self.completed = False
        self.failure: Failure | None = None
        self.refused: dict[str, None] = {}  # paths that it was not allowed to write, and has not written since

    @abstractmethod
    def read(self, event: Event) -> Iterable[str]: ...

    @abstractmethod
    def lost_session(self, stderr: str) -> bool: ...

    def diagnose(self, status: int, stderr: str) -> Failure | None:
        """Why it failed, if it did."""
        if self.failure or self.completed:
            return self.failure
        detail = exit_detail(status, stderr) if status else "it exited without finishing its turn"
        return Failure(Ending.CRASHED, detail)

    def feed(self, line: str) -> list[str]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        shown = self.read(Event(event)) if isinstance(event, dict) else [one_line(line, 1000)]
        return [text for text in (printable(text).rstrip() for text in shown) if text]

    def finish(self, status: int, stderr_tail: str) -> Report:
        failure = self.diagnose(status, stderr_tail)
        if failure and self.job.session and self.lost_session(stderr_tail):
            return Report(Ending.CRASHED, "the conversation to resume is gone", session_missing=True)
        session = self.session or self.job.session
        if failure:
            advice = f" ({self.login_advice})" if failure.ending is Ending.NO_LOGIN else ""
            detail = one_line(failure.message, 300) + advice
            return Report(failure.ending, detail, "", self.cost_usd, session, failure.reset_at)
        summary, handed_in = split_message(self.message)
        refused = list(self.refused) if self.job.role is Role.BUILD else []
        detail = one_line(f"the agent was refused permission to write {listing(refused)}", 300) if refused else ""
        ending = Ending.BLOCKED if refused else Ending.DONE
        return Report(ending, detail, summary, self.cost_usd, session, handed_in=handed_in)

    def say(self, text: str) -> list[str]:
        self.message = text
        lines = [line[:1000] for line in text.splitlines()]
        return lines if len(lines) <= _MESSAGE_LINES else [*lines[:_MESSAGE_LINES], "…"]

    def action(self, name: str, subject: str) -> str:
        return one_line(f"> {name} {self.inside(subject) or subject}", 300)

    def inside(self, path: str) -> str | None:
        """The path from the worktree's root, or None if it lies elsewhere."""
        place = self._places.get(self.job.id)
        if not Path(path).is_absolute():
            return None if path.partition("/")[0] == ".." else path.removeprefix("./")
        roots = (place.worktree, place.worktree.resolve()) if place else ()
        return next((str(Path(path).relative_to(root)) for root in roots if Path(path).is_relative_to(root)), None)

    def note_write(self, path: str, *, refused: bool) -> None:
        # Only a write in the worktree would have been part of the change.
        if not (name := self.inside(path)):
            return
        if refused:
            self.refused[name] = None
        else:
            self.refused.pop(name, None)


class StreamAgent(Agent):
    reader_kind: ClassVar[type[StreamReader]]

    def __init__(self, name: str, settings: AgentSettings) -> None:
        super().__init__(name, settings)
        self._places: dict[str, Place] = {}  # by job, for its reader

    def launch(self, job: Job, place: Place) -> Launch:
        self._places[job.id] = place
        return self.command_line(job, place)

    def reader(self, job: Job) -> EventReader:
        return self.reader_kind(job, self._places)

    @abstractmethod
    def command_line(self, job: Job, place: Place) -> Launch: ...

    def option(self, flag: str, value: str | None, *rivals: str) -> list[str]:
        """The flag and its value, unless the user's `args` already settle it: some agents refuse a flag twice."""
        given = {argument.partition("=")[0] for argument in (*self.command, *self.settings.args)}
        return [flag, value] if value and given.isdisjoint((flag, *rivals)) else []


def outbox(place: Place) -> Path:
    """The result file, alone in a folder, for a sandbox that opens only folders. The job's own holds our records."""
    file = place.job_dir / "outbox" / place.result_file.name
    file.parent.mkdir(exist_ok=True)
    if not place.result_file.is_symlink():
        place.result_file.symlink_to(file)
    return file


def relocated(job: Job, place: Place, prompt: str) -> str:
    """A resumed conversation is full of paths from an earlier job."""
    if not job.session:
        return prompt
    return f"{prompt}\n\nYou now work in {place.worktree}, a fresh checkout. Your result file is a new one too.\n"
