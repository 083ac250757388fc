"""`resume` and `cancel`. Each leaves requests in the store, and carries them out if the run has no orchestrator."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.config.values import parse_choice, parse_money
from parallel_issues.errors import DamagedRun, Unresponsive, UserError
from parallel_issues.model.run import Ask, Request, RunState, Snapshot
from parallel_issues.model.stages import DONE, SETTLED, Phase, Stopped
from parallel_issues.planning.names import key_name
from parallel_issues.ports import Operator
from parallel_issues.render.reasons import advice, reason
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runs import preflight
from parallel_issues.runs.drive import Drive, services_of, wind_down
from parallel_issues.runs.orchestrators import stopped_notice, stopped_notices
from parallel_issues.runs.query import find_task, load
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import counted

# Seconds that an orchestrator has to act on a request: before the user is told of the wait, and in all.
QUIET_SECONDS, ANSWER_SECONDS = 3, 300
REMINDER_SECONDS = 20
_Result = TypeVar("_Result")
Say = Callable[[str], None]


def resume_requests(
    snapshot: Snapshot, retry: Sequence[str], accept: Sequence[str], merge: str | None, budget: str | None
) -> list[Request]:
    requests = [_task_request(snapshot, Ask.RETRY, name) for name in retry]
    requests += [_task_request(snapshot, Ask.ACCEPT, name) for name in accept]
    if merge is not None:
        requests.append(Request(Ask.MERGE, parse_choice(merge, "--merge", MergeMode)))
    if budget is not None:
        requests.append(Request(Ask.BUDGET, str(parse_money(budget, "--budget"))))
    return requests


def resume(git: Git, store: Store, snapshot: Snapshot, requests: list[Request], drive: Drive, warn: Say) -> int | None:
    """What `drive` gives, or None if the run's own orchestrator has taken up the requests."""
    run_id, services = snapshot.run.id, services_of(git, snapshot.run)
    with store.orchestrating(run_id) as ours:
        if ours:
            retries = any(request.ask is Ask.RETRY for request in requests)
            if retries or any(state.phase not in SETTLED for state in snapshot.tasks):
                preflight.require([*preflight.machine(services), *preflight.branch_names(services)])
            store.post(run_id, requests)
            return drive(services)
    if not requests:
        running = f"Run {run_id} is already running. Follow it with `parallel-issues status {run_id} --watch`."
        raise UserError(stopped_notice(store, run_id) or running)
    _post(store, run_id, requests)
    return _await_orchestrator(store, run_id, lambda: True, lambda: drive(services), warn)


def cancel(git: Git, store: Store, run_id: str, tasks: Sequence[str], operator: Operator, say: Say) -> bool:
    """End these tasks, or else the run. False if a job could not be stopped."""
    try:
        before = load(store, run_id)
    except DamagedRun:
        if not tasks:
            _stop_jobs(git, store, run_id, (), say)
        raise
    chosen = [find_task(before, name) for name in tasks]
    if done := [state for state in chosen if state.phase in DONE]:
        raise UserError(f"Task {done[0].key} has already {done[0].phase}, so there is nothing to cancel.")
    all_done = before.run.state is RunState.FINISHED and all(state.phase in DONE for state in before.tasks)
    if not chosen and (all_done or before.run.state is RunState.CANCELLED):
        say(f"Run {run_id} is already {before.run.state}.")
        return True

    _request_cancellation(git, store, before, [state.key for state in chosen], operator, say)

    after, was = load(store, run_id), {state.key: state.phase for state in before.tasks}
    for state in after.tasks:
        if state.phase is Phase.CANCELLED and was.get(state.key) is not Phase.CANCELLED:
            say(f"{key_name(after.plan, state.key)} is cancelled. {advice(after, state)}")
    say(f"Run {run_id} is {after.run.state}.")
    if any(state.cancelling for state in after.tasks):
        operator.warn(f"Not every job could be stopped: {after.run.reason}. Run this again when that has passed.")
        return False
    return True


def _request_cancellation(
    git: Git, store: Store, before: Snapshot, keys: Sequence[str], operator: Operator, say: Say
) -> None:
    run_id = before.run.id

    def is_over() -> bool:
        if keys:
            return not any(state.cancelling for state in store.tasks(run_id))
        return store.run(run_id).state is RunState.CANCELLED

    def warn_and_stop_jobs(text: str) -> None:
        operator.warn(text)
        _stop_jobs(git, store, run_id, keys, say)

    try:
        _post(store, run_id, [Request(Ask.CANCEL, key) for key in keys] or [Request(Ask.CANCEL)])
        services = services_of(git, before.run)
        _await_orchestrator(store, run_id, is_over, lambda: wind_down(services, store, operator), warn_and_stop_jobs)
    except Unresponsive:
        _stop_jobs(git, store, run_id, keys, say)
        raise


def _stop_jobs(git: Git, store: Store, run_id: str, keys: Sequence[str], say: Say) -> None:
    """Stop this machine's jobs for these tasks, or for the whole run, without the orchestrator's help."""
    runner = LocalRunner(git, Settings(), run_id)
    if keys:
        jobs = [state.job.id for state in store.tasks(run_id) if state.key in keys and state.job]
    else:
        jobs = [folder.name for folder in (store.folder(run_id) / "jobs").glob("*")]
    running = list(filter(runner.is_running, jobs))
    for job_id in running:
        runner.stop(job_id)
    if running:
        say(f"Stopping {counted(len(running), 'job')} on this machine. Whatever agents wrote is saved to a branch.")


def _post(store: Store, run_id: str, requests: list[Request]) -> None:
    """Gives up at once if the database is locked and an orchestrator is stopped."""

    def give_up() -> None:
        if notices := stopped_notices(store):
            again = "Then run this again: the store is locked, so the request could not be recorded."
            raise Unresponsive(" ".join([*notices, again]))

    usual, store.on_wait = store.on_wait, give_up
    try:
        store.post(run_id, requests)
    finally:
        store.on_wait = usual


def _await_orchestrator(
    store: Store, run_id: str, is_done: Callable[[], bool], take_over: Callable[[], _Result], warn: Say
) -> _Result | None:
    """None once it has carried out the requests. If there is none, what `take_over` gives, with the run's lock held."""
    began = time.monotonic()
    remind_after = QUIET_SECONDS
    while store.requests(run_id) or not is_done():
        if not store.is_live(run_id):
            with store.orchestrating(run_id) as ours:
                if ours and (store.requests(run_id) or not is_done()):
                    return take_over()
        # The user may have typed this in the very shell where `fg` is needed, so do not keep it busy.
        if notice := stopped_notice(store, run_id):
            raise Unresponsive(f"{notice} It then carries out the request, which is on record.")
        waited = time.monotonic() - began
        if waited > ANSWER_SECONDS:
            raise UserError(
                f"Run {run_id} has not answered. The request stays on record: see `parallel-issues status`."
            )
        if waited > remind_after:
            remind_after += REMINDER_SECONDS
            warn(_waiting_notice(store, run_id))
        time.sleep(0.1)
    return None


def _waiting_notice(store: Store, run_id: str) -> str:
    pid = store.orchestrator_pid(run_id)
    waiting = f"Waiting for the orchestrator of run {run_id}"
    if pid is None:
        return f"{waiting}. If Ctrl-Z has stopped it, let it go on with `fg` in its terminal."
    return f"{waiting}, process {pid}. If it hangs, end it with `kill -9 {pid}`, and this command takes over."


def _task_request(snapshot: Snapshot, ask: Ask, name: str) -> Request:
    state = find_task(snapshot, name)
    lifts_limit = ask is Ask.RETRY and state.phase is Phase.QUEUED and snapshot.run.limited_until
    if not isinstance(state.stage, Stopped) and not lifts_limit:
        hints = {
            Phase.BLOCKED: f" Retry what blocks it: {reason(snapshot, state)}.",
            Phase.READY: " Land it with --merge auto.",
        }
        hint = hints.get(state.phase, "")
        raise UserError(f"Task {state.key} is {state.phase}, and --{ask} is for one that is held or has failed.{hint}")
    if ask is Ask.ACCEPT and not state.head:
        raise UserError(f"Task {state.key} has no change to accept. Use --retry {state.key}.")
    return Request(ask, state.key)
