"""Read-only jobs that run before there is a plan: scouts and planners."""

import time
from collections.abc import Callable, Iterable, Sequence

from parallel_issues.model.job import Ending, Job, Outcome
from parallel_issues.ports import Runner

_OnEnd = Callable[[Job, Outcome], None]
_POLL_SECONDS = 1.0
_STOP_SECONDS = 30.0
# After one of these, every further start would end the same way.
_FATAL = (Ending.NO_LOGIN, Ending.LIMITED)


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
                while queue and outcome.ending in _FATAL:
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
