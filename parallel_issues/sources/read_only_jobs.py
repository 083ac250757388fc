"""Read-only jobs that run before there is a plan: scouts and planners."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from parallel_issues.model.job import Ending, Job, Outcome
from parallel_issues.ports import Runner

_POLL_SECONDS = 1.0
_STOP_SECONDS = 30.0
# After one of these, every further start would end the same way.
_FATAL = (Ending.NO_LOGIN, Ending.LIMITED)


def run_jobs(
    runner: Runner, jobs: Sequence[Job], panes: int, on_end: Callable[[Job, Outcome], None] | None = None
) -> dict[str, Outcome]:
    """The outcome of every job, by its id. After a failed login or a usage limit, the rest end so without a start.

    No run exists yet through which these jobs could be resumed or cancelled, so Ctrl-C or an error stops them.
    """
    outcomes: dict[str, Outcome] = {}
    queue = deque(jobs)
    live: dict[str, Job] = {}
    try:
        while queue or live:
            while queue and len(live) < panes:
                job = queue.popleft()
                live[job.id] = job
                runner.start(job)
            ended = _ended(runner, list(live))
            for job_id, outcome in ended.items():
                job, outcomes[job_id] = live.pop(job_id), outcome
                if on_end:
                    on_end(job, outcome)
                while queue and outcome.ending in _FATAL:
                    outcomes[queue.popleft().id] = Outcome(outcome.ending, outcome.detail, agent_started=False)
            if not ended:
                runner.wait(_POLL_SECONDS)
    finally:
        _stop(runner, list(live))
    return {job.id: outcomes[job.id] for job in jobs}


def _ended(runner: Runner, job_ids: Sequence[str]) -> dict[str, Outcome]:
    seen = {job_id: runner.observe(job_id) or Outcome(Ending.LOST, "it never started") for job_id in job_ids}
    return {job_id: state for job_id, state in seen.items() if isinstance(state, Outcome)}


def _stop(runner: Runner, job_ids: list[str]) -> None:
    for job_id in job_ids:
        runner.stop(job_id)
    deadline = time.monotonic() + _STOP_SECONDS
    while job_ids and time.monotonic() < deadline:
        ended = _ended(runner, job_ids)
        if job_ids := [job_id for job_id in job_ids if job_id not in ended]:
            runner.wait(_POLL_SECONDS)
