"""Any program as an agent: it gets the prompt on stdin, and its exit status and result say how it went."""

from collections import deque
from pathlib import Path

from parallel_issues.agents.base import Agent, EventReader, ExitReport, JobPaths, Launch, exit_detail, with_skill
from parallel_issues.agents.result import split_message
from parallel_issues.model.job import Ending, Job, Role
from parallel_issues.text import printable

_KEPT_LINES = 2000
_LONGEST_LINE = 100_000


class _PlainReader(EventReader):
    def __init__(self, job: Job, worktree: Path) -> None:
        super().__init__(job, worktree)
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)

    def feed(self, line: str) -> list[str]:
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


class CustomAgent(Agent):
    asks_approval = True  # by running $PARALLEL_ISSUES_ASK
    reader_kind = _PlainReader

    def launch(self, job: Job, paths: JobPaths) -> Launch:
        offered = {
            "PARALLEL_ISSUES_MODEL": self.settings.model,
            "PARALLEL_ISSUES_SKILL": job.skill,
            "PARALLEL_ISSUES_BUDGET_USD": None if job.budget_usd is None else f"{job.budget_usd:.4f}",
        }
        env = {name: value for name, value in offered.items() if value}
        return Launch((*self.command, *self.settings.args), env, with_skill(job))
