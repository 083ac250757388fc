"""Why a whole run waits or has paused, and what to do about it."""

import time
from collections.abc import Sequence

from parallel_issues.config.settings import Land
from parallel_issues.model.job import Outcome
from parallel_issues.model.reasons import JobFault
from parallel_issues.model.run import Run, Snapshot
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name
from parallel_issues.render.reasons import job_fault
from parallel_issues.structs import Struct
from parallel_issues.text import counted, listing, one_line

NO_WORKER = "no worker is up that can take its tasks: waiting for one, from `parallel-issues worker`"


class Pause(Struct, frozen=True):
    reason: str
    advice: str


def usage_limit(until: float) -> str:
    return f"a usage limit pauses all starts until {time.strftime('%a %H:%M', time.localtime(until))}"


def trying_again(fault: str) -> str:
    return f"trying again after a fault: {fault}"


def error(run: Run, message: str) -> Pause:
    return Pause(one_line(message, 600), f"Put that right, then run {_resume(run)}.")


def no_login(run: Run, outcome: Outcome, agent: str) -> Pause:
    return Pause(_ending(outcome), f"Log in to {agent}, or add credit, then run {_resume(run)}.")


def unsaved(run: Run, outcome: Outcome, task_name: str) -> Pause:
    where = f"The work is still in {outcome.kept_worktree}. " if outcome.kept_worktree else ""
    return Pause(f"{task_name}: {_ending(outcome)}", f"{where}Put that right, then {_resume(run)}.")


def lasting_limit(run: Run, outcome: Outcome) -> Pause:
    return Pause(_ending(outcome), f"Run {_resume(run)} once the limit is lifted.")


def lasting_fault(run: Run, fault: str) -> Pause:
    return Pause(f"a fault did not pass in time: {fault}", f"Run {_resume(run)} once that works again.")


def no_orchestrator(run: Run) -> Pause:
    return Pause("nothing is steering it", f"Go on with {_resume(run)}.")


def out_of_budget(run: Run, spent: float) -> Pause:
    reason = f"the budget of ${run.settings.budget:.2f} is used up (${spent:.2f} spent)"
    return Pause(reason, f"Raise it with `parallel-issues resume {run.id} --budget USD`.")


def other_runs(run: Run, queued: int) -> Pause:
    return Pause(
        f"{counted(queued, 'task')} cannot start: run {listing(run.waits_for)} holds files and is not moving",
        f"Land its work (`parallel-issues resume {run.waits_for[0]}`) or cancel it, then run {_resume(run)}.",
    )


def unmerged(snapshot: Snapshot, queued: int, ready: Sequence[TaskState]) -> Pause:
    run = snapshot.run
    names = listing((task.pr_url or key_name(snapshot.plan, task.key) for task in ready), 10)
    by_hand = f"To land {names} and go on,"
    if run.settings.land is Land.PR:
        by_hand = f"Merge {names}, then run {_resume(run)}. Or"
    return Pause(
        f"{counted(queued, 'task')} cannot start until green work is merged",
        f"{by_hand} run `parallel-issues resume {run.id} --merge auto`.",
    )


def report_not_posted(run: Run) -> Pause:
    return Pause("GitHub could not be reached to post the report", f"Post it with {_resume(run)}.")


def _resume(run: Run) -> str:
    return f"`parallel-issues resume {run.id}`"


def _ending(outcome: Outcome) -> str:
    return job_fault(JobFault(outcome.ending, outcome.detail))
