"""The agent's part of a job: starting it, watching it, and reading how it ended."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.agents.base import Agent, EventReader, ExitReport, JobPaths
from parallel_issues.agents.result import MAX_SIZE, HandedIn, read_result
from parallel_issues.model.job import Ending, Job, JobStage, Outcome
from parallel_issues.structs import replace
from parallel_issues.supervisor.approval import Questions
from parallel_issues.supervisor.console import LogFile
from parallel_issues.supervisor.interruptions import Interruption
from parallel_issues.supervisor.progress import ProgressFile, StallDetector
from parallel_issues.supervisor.records import JobFolder
from parallel_issues.supervisor.steps import OutputMonitor, OutputTail, StepRunner
from parallel_issues.supervisor.workspace import WORKTREE_ERRORS, Workspace
from parallel_issues.text import duration, one_line

_STATUS_INTERVAL = 1.0  # between looks at the files that the agent has changed
_STATUS_SHARE = 0.02  # of the time, at most, however large the repository
_FATAL_EVENT = Interruption(Ending.CRASHED, "")  # the agent's reader says why
_WITHOUT_SUMMARY = {Ending.BLOCKED: "the agent says that it is blocked", Ending.LIMITED: "it says that it is limited"}


class AgentRun:
    def __init__(self, job: Job, folder: JobFolder, space: Workspace, steps: StepRunner, progress: ProgressFile):
        self.job = job
        self.folder = folder
        self.space = space
        self.steps = steps
        self.progress = progress
        self.questions = None if job.auto_approve else Questions(folder.questions, steps.console)

    def run(self, agent: Agent) -> Outcome:
        job, tree, folder = self.job, self.space.tree, self.folder
        env = dict(tree.env)
        paths = JobPaths(tree.root, tree.git_dir, tree.shared, folder.path, folder.result)
        if self.questions:
            env["PARALLEL_ISSUES_ASK"] = str(self.questions.program)
            paths = replace(paths, approval_command=self.questions.command)
        launch = agent.launch(job, paths)
        folder.prompt.write_bytes(launch.prompt.encode(errors="replace"))
        self.progress.enter(JobStage.WORKING, f"starting {agent.name}")
        reader = agent.reader(job, tree.root)
        monitor = _AgentMonitor(self, reader)
        result = self.steps.run(launch.argv, tree.root, {**env, **launch.env}, monitor, stdin=folder.prompt)
        interruption = result.interruption
        if interruption and interruption.ending is Ending.NO_WORKTREE:
            return Outcome(Ending.NO_WORKTREE, one_line(interruption.detail, 400), agent_started=False)
        report = reader.finish(result.status, monitor.stderr.text())
        if report.session_missing and job.session and not interruption:
            self.steps.console.say("The earlier conversation is gone, so the agent starts a new one.")
            self.job = replace(job, session=None)
            return self.run(agent)
        outcome = conclude(report, folder.result, None if interruption is _FATAL_EVENT else interruption)
        return outcome if outcome.ending is Ending.DONE else replace(outcome, output=result.output)


def conclude(report: ExitReport, result_file: Path, interruption: Interruption | None) -> Outcome:
    """Why we ended the agent counts first, then the status in its result, then its events."""
    handed_in = _handed_in(result_file, report)
    result = replace(handed_in.result, summary=handed_in.result.summary or report.summary)
    ending, detail = report.ending, report.detail
    if handed_in.status in _WITHOUT_SUMMARY and ending in (Ending.DONE, Ending.CRASHED):
        ending, detail = handed_in.status, result.summary or _WITHOUT_SUMMARY[handed_in.status]
    outcome = Outcome(
        ending,
        one_line(detail, 400),
        result=result,
        cost_usd=handed_in.cost_usd if report.cost_usd is None else report.cost_usd,
        session=report.session,
        reset_at=report.reset_at or handed_in.reset_at,
    )
    return interruption.applied_to(outcome) if interruption else outcome


def _handed_in(file: Path, report: ExitReport) -> HandedIn:
    data = b""
    if file.is_file():
        with suppress(OSError), file.open("rb") as opened:
            data = opened.read(MAX_SIZE + 1)
    return read_result(data if data.strip() else report.handed_in or "")


class _AgentMonitor(OutputMonitor):
    def __init__(self, run: AgentRun, reader: EventReader) -> None:
        super().__init__(run.steps.console, run.job.timeout)
        self._run = run
        self._reader = reader
        self._progress = run.progress
        self._events = LogFile(run.folder.events)
        tree = run.space.tree
        watched = (tree.root, tree.git_dir / "index", tree.git_dir / "logs", run.folder.result)
        self._stall = StallDetector(run.job.stall, watched)
        self._ticked = self.began
        self._next_status = self.began + _STATUS_INTERVAL / 2
        self._question = ""
        self.stderr = OutputTail()

    def on_output(self, lines: Sequence[str], *, stderr: bool) -> None:
        self._stall.note_activity()
        if stderr:
            self.stderr.add(lines)
        else:
            self._events.write("".join(f"{line}\n" for line in lines).encode())
            lines = [shown for line in lines for shown in self._reader.feed(line)]
        super().on_output(lines, stderr=stderr)
        progress = replace(self._progress.current, active_at=time.time(), cost_usd=self._reader.cost_usd)
        if lines and not self._question:
            progress = replace(progress, activity=one_line(lines[-1][:2000]) or progress.activity)
        self._progress.current = progress

    def tick(self) -> Interruption | None:
        now = time.monotonic()
        if self._question:  # the wait for a person counts towards no limit
            self.began += now - self._ticked
            self._stall.note_activity()
        self._ticked = now
        self._show_question()
        if now >= self._next_status:
            self._update_changed_files()
            self._run.steps.scan_processes()
            self._next_status = now + max(_STATUS_INTERVAL, (time.monotonic() - now) / _STATUS_SHARE)
        if self._stall.scan_if_due():
            self._progress.current = replace(self._progress.current, active_at=time.time())
        self._progress.flush()
        if self._reader.fatal:
            return _FATAL_EVENT
        if self._stall.has_stalled:
            return Interruption(Ending.STALLED, f"no output and no change for {duration(self._run.job.stall)}")
        return super().tick()

    def _show_question(self) -> None:
        question = self._run.questions.poll() if self._run.questions else ""
        if question != self._question:
            self._question = question
            self._progress.enter(JobStage.WAITING if question else JobStage.WORKING, question or "answered")

    def _update_changed_files(self) -> None:
        if self._run.space.branch:
            with suppress(*WORKTREE_ERRORS):  # the agent's own git may be half way through something
                self._progress.current = replace(self._progress.current, changed_files=self._run.space.changed_files())
