"""Read-only jobs that run before there is a plan: scouts and planners."""

import time
from collections.abc import Callable, Iterable, Sequence

from parallel_issues.config.settings import Settings
from parallel_issues.model.job import MODEL_REFUSALS, Ending, Job, Outcome, Role
from parallel_issues.ports import Runner
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.structs import Struct
from parallel_issues.system.git import Git

_OnEnd = Callable[[Job, Outcome], None]
_POLL_SECONDS = 1.0
_STOP_SECONDS = 30.0


class ReadOnlyJobs(Struct, frozen=True):
    git: Git
    base: str  # the commit that they read
    settings: Settings
    reader: Reader  # of the paths in their answers
    runner: Runner
    run_id: str
    outcomes: list[Outcome]  # `run` adds each one, for its cost and its notices
    base_names: tuple[str, ...] = ()

    def job(self, name: str, role: Role, task: str, title: str, prompt: str, budget_usd: float | None) -> Job:
        return Job(
            id=f"{self.run_id}-{name}",
            run=self.run_id,
            task=task,
            title=title,
            start=self.base,
            role=role,
            agent=self.settings.agent,
            prompt=prompt,
            timeout=self.settings.timeout,
            stall=self.settings.stall,
            budget_usd=budget_usd,
            base_names=self.base_names,
        )

    def run(self, jobs: Sequence[Job], on_end: _OnEnd = lambda *_: None) -> list[Outcome]:
        outcomes = run_jobs(self.runner, jobs, self.settings.panes, on_end)
        self.outcomes.extend(outcomes)
        return outcomes


def run_jobs(runner: Runner, jobs: Sequence[Job], panes: int, on_end: _OnEnd = lambda *_: None) -> list[Outcome]:
    """The outcome of each job. After a failed login or a usage limit, the rest end so without a start.

    No run exists yet through which these jobs could be resumed or cancelled, so Ctrl-C or an error stops them.
    """
    outcomes: dict[str, Outcome] = {}
    queue = list(jobs)
    live: dict[str, Job] = {}
    try:
        while queue or live:
            while queue and len(live) < panes:
                job = queue.pop(0)
                live[job.id] = job
                runner.start(job)
            ended = _ended(runner, live)
            for job_id, outcome in ended.items():
                job, outcomes[job_id] = live.pop(job_id), outcome
                on_end(job, outcome)
                while queue and outcome.ending in MODEL_REFUSALS:
                    outcomes[queue.pop(0).id] = Outcome(outcome.ending, outcome.detail, agent_started=False)
            if not ended:
                runner.wait(_POLL_SECONDS)
    finally:
        for job_id in live:
            runner.stop(job_id)
        deadline = time.monotonic() + _STOP_SECONDS
        while len(_ended(runner, live)) < len(live) and time.monotonic() < deadline:
            runner.wait(_POLL_SECONDS)
    return [outcomes[job.id] for job in jobs]


def _ended(runner: Runner, job_ids: Iterable[str]) -> dict[str, Outcome]:
    seen = {job_id: runner.observe(job_id) or Outcome(Ending.LOST, "it never started") for job_id in job_ids}
    return {job_id: state for job_id, state in seen.items() if isinstance(state, Outcome)}
