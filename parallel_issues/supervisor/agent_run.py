"""The agent's part of a job: starting it, watching it, and reading how it ended."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from parallel_issues.agents.base import Agent, ExitReport, JobPaths
from parallel_issues.agents.result import OUTBOX, read_handed_in
from parallel_issues.agents.stream import isolated_result_file
from parallel_issues.model.job import Ending, Job, JobStage, Outcome, Role
from parallel_issues.structs import replace
from parallel_issues.supervisor.agent_input import AgentInput
from parallel_issues.supervisor.approval import ApprovalQueue
from parallel_issues.supervisor.console import append_to_log
from parallel_issues.supervisor.steps import ProgramRun, cut_short, extend_tail
from parallel_issues.supervisor.workspace import Workspace
from parallel_issues.supervisor.worktree_slot import WORKTREE_ERRORS
from parallel_issues.system.sandbox.programs import found_in
from parallel_issues.text import duration, one_line

_STATUS_INTERVAL = 1.0  # between looks at the files that the agent has changed
_STATUS_SHARE = 0.02  # of the time, at most, however large the repository
_PROCESS_SCAN_INTERVAL = 5.0
_SCANS_PER_STALL = 10
_FATAL_EVENT = Outcome(Ending.CRASHED)  # the agent's reader says why
_WITHOUT_SUMMARY = {Ending.BLOCKED: "the agent says that it is blocked", Ending.LIMITED: "it says that it is limited"}


class AgentRun(ProgramRun):
    def __init__(self, agent: Agent, job: Job, space: Workspace) -> None:
        super().__init__(space.steps.console, job.timeout)
        self._agent = agent
        self.stop_signal = agent.stop_signal
        self._job = job
        self._space = space
        self._folder = self.console.folder
        self.stdin = self._folder.prompt
        tree = space.tree
        self._reader = agent.reader(job, tree.root)
        self._approvals = None if job.auto_approve else ApprovalQueue(self.console)
        git_dir, folder = space.private.path, self._folder
        watched = (tree.root, git_dir / "index", git_dir / "logs", folder.result, folder.path / OUTBOX)
        self._stall = StallDetector(job.stall, watched)
        self._ticked = self.began
        self._next_status = self.began + _STATUS_INTERVAL / 2
        self._next_scan = self.began + _PROCESS_SCAN_INTERVAL
        self._question = ""
        self._stderr = ""
        self._input: AgentInput | None = None
        self._has_printed = False

    def run(self) -> Outcome:
        job, tree, folder = self._job, self._space.tree, self._folder
        env = dict(tree.env)
        paths = JobPaths(tree.root, self._space.private.path, folder.path, folder.result)
        if confinement := self._space.steps.confinement:
            paths = replace(paths, result_file=isolated_result_file(paths), sandbox_home=confinement.home)
        if self._approvals:
            env["PARALLEL_ISSUES_ASK"] = str(self._approvals.program)
            paths = replace(paths, approval_command=self._approvals.command)
        launch = self._agent.launch(job, paths)
        self.stdin.write_bytes(launch.prompt.encode(errors="replace"))
        if launch.listening:
            self._input = AgentInput(launch.listening, self._reader, launch.prompt, folder.messages)
        self._note_listening()
        self.console.enter(JobStage.WORKING, f"starting {self._agent.name}")
        argv = found_in(self._space.config.checkout, launch.argv, lambda name: (tree.root / name).exists())
        self._space.steps.run(argv, tree.root, {**env, **launch.env}, self)
        if self._input:
            self._input.close()
        self._note_listening()
        if self.interruption and self.interruption.ending is Ending.NO_WORKTREE:
            return Outcome(Ending.NO_WORKTREE, one_line(self.interruption.detail, 400), agent_started=False)
        report = self._reader.finish(self.status, self._stderr.strip())
        if report.session_missing and job.session and not self.interruption:
            self.console.say("The earlier conversation is gone, so the agent starts a new one.")
            return AgentRun(self._agent, replace(job, session=None), self._space).run()
        interruption = None if self.interruption is _FATAL_EVENT else self.interruption
        outcome = replace(conclude(report, folder.result, interruption, job.role), messages=self._reader.messages)
        return outcome if outcome.ending is Ending.DONE else replace(outcome, output=self.tail.strip())

    def open_stdin(self) -> IO[bytes]:
        return self._input.source if self._input else super().open_stdin()

    def _note_listening(self) -> None:
        """While it waits for an approval it takes in nothing."""
        listens = bool(self._input and self._input.is_open and not self._question)
        self.console.progress = replace(self.console.progress, listens=listens, messages=self._reader.messages)

    def on_output(self, lines: Sequence[str], *, stderr: bool) -> None:
        self._stall.note_activity()
        if stderr:
            self._stderr = extend_tail(self._stderr, lines)
        else:
            self._has_printed = True
            append_to_log(self._folder.events, lines)
            lines = [shown for line in lines for shown in self._reader.feed(line)]
        super().on_output(lines, stderr=stderr)
        progress = replace(self.console.progress, active_at=time.time(), cost_usd=self._reader.cost_usd)
        if lines and not self._question:
            progress = replace(progress, activity=one_line(lines[-1][:2000]) or progress.activity)
        self.console.progress = progress

    def tick(self) -> Outcome | None:
        now, console, steps = time.monotonic(), self.console, self._space.steps
        if self._question:  # the wait for a person counts towards no limit
            self.began += now - self._ticked
            self._stall.note_activity()
        self._ticked = now
        if self._approvals and (question := self._approvals.poll()) != self._question:
            self._question = question
            console.enter(JobStage.WAITING if question else JobStage.WORKING, question or "answered")
        if self._input:
            for text in self._input.poll(has_printed=self._has_printed):
                console.say(*(f"< {line}" for line in text.splitlines()))
            self._note_listening()
        if now >= self._next_status and self._space.branch:
            with suppress(*WORKTREE_ERRORS):  # the agent's own git may be half way through something
                console.progress = replace(console.progress, changed_files=self._space.changed_files())
            self._next_status = now + max(_STATUS_INTERVAL, (time.monotonic() - now) / _STATUS_SHARE)
        if now >= self._next_scan:  # if we die, nothing else finds a process that has dropped the mark
            if steps.processes.known != steps.processes.members():
                steps.record_processes()
            self._next_scan = now + _PROCESS_SCAN_INTERVAL
        if self._stall.scan_if_due():
            console.progress = replace(console.progress, active_at=time.time())
        console.write_progress()
        if self._reader.fatal:
            return _FATAL_EVENT
        if self._stall.has_stalled:
            return Outcome(Ending.STALLED, f"no output and no change for {duration(self._job.stall)}")
        return super().tick()


def conclude(report: ExitReport, result_file: Path, interruption: Outcome | None, role: Role | None = None) -> Outcome:
    """Why we ended the agent counts first, then the status in its result, then its events."""
    handed_in = read_handed_in(result_file, report.handed_in or "")
    result = replace(handed_in.result, summary=handed_in.result.summary or report.summary)
    ending, detail = report.ending, report.detail
    if handed_in.status in _WITHOUT_SUMMARY and ending in (Ending.DONE, Ending.CRASHED):
        ending, detail = handed_in.status, result.summary or _WITHOUT_SUMMARY[handed_in.status]
        detail += f" ({result.problem})" if handed_in.hides_status else ""
    elif handed_in.hides_status and ending is Ending.DONE and role in (Role.BUILD, Role.RESEARCH):
        # The other roles must hand in a list, so they fail for the lack of it.
        ending, detail = Ending.CRASHED, f"it is not known to have finished, as {result.problem}"
    outcome = Outcome(
        ending,
        one_line(detail, 400),
        result=result,
        cost_usd=handed_in.cost_usd if report.cost_usd is None else report.cost_usd,
        session=report.session,
        reset_at=report.reset_at or handed_in.reset_at,
    )
    return cut_short(outcome, interruption) if interruption else outcome


class StallDetector:
    """An agent has stalled when it has printed nothing and changed no file for `limit` seconds.

    Walking the files is slow, so it is done only while the agent is silent, ten times in `limit`. Their times are
    compared with those of the previous walk and never with the clock, which may have been set.
    """

    def __init__(self, limit: float, places: Sequence[Path]) -> None:
        self._limit = limit
        self._places = places
        self.note_activity()

    def note_activity(self) -> None:
        self._active_at = self._scanned_at = time.monotonic()
        self._fingerprint: int | None = None

    def scan_if_due(self) -> bool:
        """Whether a file was seen to change."""
        if time.monotonic() - self._scanned_at < self._limit / _SCANS_PER_STALL:
            return False
        before, self._fingerprint = self._fingerprint, _fingerprint(self._places)
        self._scanned_at = time.monotonic()
        if self._fingerprint != before:  # the first walk counts too, as a file may have changed just before it
            self._active_at = self._scanned_at
        return before not in (None, self._fingerprint)

    @property
    def has_stalled(self) -> bool:
        return self._scanned_at - self._active_at >= self._limit


def _fingerprint(places: Sequence[Path]) -> int:
    """A number that changes when anything in these files and folders does."""
    paths = list(places)
    for place in places:
        paths += (Path(parent, name) for parent, folders, files in os.walk(place) for name in (*folders, *files))
    total = 0
    for path in paths:
        with suppress(OSError):
            found = path.lstat()
            total += hash((found.st_ino, found.st_ctime_ns, found.st_size))
    return total
