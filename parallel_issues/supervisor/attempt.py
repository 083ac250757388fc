"""The agent's part of a job: starting it, watching it, and reading how it ended."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.agents.base import Agent, EventReader, Place, Report
from parallel_issues.agents.result import MAX_SIZE, HandedIn, read_result
from parallel_issues.model.job import Ending, Job, JobStage, Outcome
from parallel_issues.structs import replace
from parallel_issues.supervisor.approval import Questions
from parallel_issues.supervisor.console import KEYBOARD, Log
from parallel_issues.supervisor.progress import Changes, Reporter, last_change
from parallel_issues.supervisor.records import JobFolder
from parallel_issues.supervisor.steps import Cut, Listener, Steps, Tail
from parallel_issues.supervisor.workspace import FAULTS, Workspace
from parallel_issues.text import duration, one_line

_LOOK_INTERVAL = 1.0
_LOOK_SHARE = 0.02  # of the time, at most, however large the repository
_WITHOUT_SUMMARY = {Ending.BLOCKED: "the agent says that it is blocked", Ending.LIMITED: "it says that it is limited"}


class Attempt:
    def __init__(self, job: Job, folder: JobFolder, space: Workspace, steps: Steps, reporter: Reporter) -> None:
        self.job = job
        self.folder = folder
        self.space = space
        self.steps = steps
        self.reporter = reporter
        self.questions = None if job.auto_approve else Questions(folder.questions, steps.console)
        self.changes = Changes(space.tree, job.base or job.start, space.residue) if space.branch else None

    def run(self, agent: Agent, env: Mapping[str, str]) -> Outcome:
        tree, folder, job = self.space.tree, self.folder, self.job
        asking = self.questions.command if self.questions else ()
        place = Place(tree.root, tree.admin, tree.shared, folder.path, folder.result, asking)
        if self.questions:
            env = {**env, "PARALLEL_ISSUES_ASK": str(self.questions.program)}
        while True:
            launch = agent.launch(job, place)
            folder.prompt.write_bytes(launch.prompt.encode(errors="replace"))
            self.reporter.enter(JobStage.WORKING, f"starting {agent.name}")
            watch = _Watch(self, agent.reader(job))
            ran = self.steps.run(launch.argv, tree.root, {**env, **launch.env}, watch, stdin=folder.prompt)
            if ran.cut and ran.cut.ending is Ending.NO_WORKTREE:
                return Outcome(Ending.NO_WORKTREE, one_line(ran.cut.detail, 400), agent_started=False)
            report = watch.reader.finish(ran.status, watch.stderr.text())
            if report.session_missing and job.session and not ran.cut:
                self.steps.console.say("The earlier conversation is gone, so the agent starts a new one.")
                job = replace(job, session=None)
                continue
            outcome = conclude(report, folder.result, None if watch.gave_up else ran.cut)
            return outcome if outcome.ending is Ending.DONE else replace(outcome, output=ran.output)


def conclude(report: Report, result_file: Path, cut: Cut | None) -> Outcome:
    """Weigh why we ended the agent, its own account, and what it handed in."""
    handed_in = _handed_in(result_file, report)
    result = replace(handed_in.result, summary=handed_in.result.summary or report.summary)
    ending, detail = report.ending, report.detail
    if cut:
        ending, detail = cut.ending, cut.detail
    elif handed_in.status in _WITHOUT_SUMMARY and ending in (Ending.DONE, Ending.CRASHED):
        ending, detail = handed_in.status, result.summary or _WITHOUT_SUMMARY[handed_in.status]
    return Outcome(
        ending,
        one_line(detail, 400),
        result=result,
        cost_usd=handed_in.cost_usd if report.cost_usd is None else report.cost_usd,
        session=report.session,
        reset_at=report.reset_at or handed_in.reset_at,
        stopped_by=cut.stopped_by if cut else None,
    )


def _handed_in(file: Path, report: Report) -> HandedIn:
    data = b""
    if file.is_file():
        with suppress(OSError), file.open("rb") as opened:
            data = opened.read(MAX_SIZE + 1)
    return read_result(data if data.strip() else report.handed_in or "")


class _Watch(Listener):
    def __init__(self, attempt: Attempt, reader: EventReader) -> None:
        super().__init__(attempt.steps.console, attempt.job.timeout)
        self._attempt = attempt
        self._reporter = attempt.reporter
        self._events = Log(attempt.folder.events)
        self._active = self._ticked = self.began
        self._next_look = self.began + _LOOK_INTERVAL / 2
        self._question = ""
        self.reader = reader
        self.stderr = Tail()
        self.gave_up = False  # the reader knows why it was ended

    def heard(self, lines: Sequence[str], *, stderr: bool) -> None:
        self._active = time.monotonic()
        if stderr:
            self.stderr.add(lines)
        else:
            self._events.write("".join(f"{line}\n" for line in lines).encode())
            lines = [shown for line in lines for shown in self.reader.feed(line)]
        super().heard(lines, stderr=stderr)
        progress = self._reporter.progress
        said = "" if self._question or progress.stage is JobStage.CHECKING or not lines else one_line(lines[-1][:2000])
        self._reporter.progress = replace(
            progress, activity=said or progress.activity, active_at=time.time(), cost_usd=self.reader.cost_usd
        )

    def descriptors(self) -> list[int]:
        return [KEYBOARD] if self._question else []

    def tick(self, ready: Sequence[int]) -> Cut | None:
        now = time.monotonic()
        if self._question:  # a person's time is not the agent's
            self.began += now - self._ticked
            self._active = now
        self._ticked = now
        self._attend(KEYBOARD in ready)
        if now >= self._next_look:
            self._look()
            self._next_look = now + max(_LOOK_INTERVAL, (time.monotonic() - now) / _LOOK_SHARE)
        self._reporter.flush()
        if self.reader.fatal:
            self.gave_up = True
            return Cut(Ending.CRASHED, "")
        if self._stalled(now):
            return Cut(Ending.STALLED, f"no output and no change for {duration(self._attempt.job.stall)}")
        return super().tick(ready)

    def _attend(self, keys_waiting: bool) -> None:
        if questions := self._attempt.questions:
            questions.attend(keys_waiting)
            if questions.text != self._question:
                self._question = questions.text
                self._reporter.enter(
                    JobStage.WAITING if questions.text else JobStage.WORKING, questions.text or "answered"
                )

    def _look(self) -> None:
        if self._attempt.changes:
            with suppress(*FAULTS):  # the agent's own git may be half way through something
                self._reporter.progress = replace(self._reporter.progress, changed_files=self._attempt.changes.files())
        self._attempt.steps.note_processes()

    def _stalled(self, now: float) -> bool:
        attempt = self._attempt
        if now - self._active > attempt.job.stall:
            tree = attempt.space.tree
            changed = last_change(tree.root, tree.admin / "index", tree.admin / "logs", attempt.folder.result)
            self._active = max(self._active, time.monotonic() - max(0, time.time() - changed))
            progress = self._reporter.progress
            self._reporter.progress = replace(progress, active_at=max(progress.active_at, changed))
        return now - self._active > attempt.job.stall
