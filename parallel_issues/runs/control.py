"""Driving, resuming and cancelling a stored run. What is asked of a run is left in the store for its orchestrator."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from shlex import quote
from typing import TypeVar

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.config.values import parse_choice, parse_money
from parallel_issues.engine.loop import Engine
from parallel_issues.engine.revisions import RunRevised
from parallel_issues.errors import DamagedRun, Unresponsive, UserError
from parallel_issues.lifecycle.hearing import awaits_word
from parallel_issues.lifecycle.issue_changes import stopping_change
from parallel_issues.lifecycle.steering import guessed_blockers, persons_job
from parallel_issues.model.run import Ask, Request, Revision, Run, RunState, Snapshot
from parallel_issues.model.stages import DONE, SETTLED, Phase, Stopped
from parallel_issues.planning.inferred import without_inferred_on
from parallel_issues.planning.names import key_name
from parallel_issues.ports import Operator
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import reason
from parallel_issues.render.stacks import FORKS_CANNOT_STACK
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runs import preflight, query
from parallel_issues.runs.services import Services
from parallel_issues.structs import Struct, replace
from parallel_issues.system import limits
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import counted

# Seconds that an orchestrator has to act on a request: before the user is told of the wait, and in all.
QUIET_SECONDS, ANSWER_SECONDS = 3, 300
REMINDER_SECONDS = 20
_Result = TypeVar("_Result")
Say = Callable[[str], None]


def drive(
    services: Services, store: Store, operator: Operator, how: Callable[[Engine], Snapshot] = Engine.drive
) -> Snapshot:
    """Until nothing more can happen without a person. The caller holds the run's lock."""
    while True:
        engine = services.engine(store, operator, needs_forge=True)
        try:
            return how(engine)
        except RunRevised:
            engine.close()
            services = replace(services, settings=store.run(services.run_id).settings)
        except (UserError, OSError) as error:
            limit = limits.explain(error)
            return engine.pause_after(UserError(limit) if limit else error)


class RunControl(Struct, frozen=True):
    git: Git
    store: Store
    run_id: str
    operator: Operator
    say: Say

    def resume(
        self,
        follow: Callable[[Services], _Result],
        retry: Sequence[str] = (),
        accept: Sequence[str] = (),
        merge: str | None = None,
        budget: str | None = None,
        *,
        watch: bool | None = None,
        stack: bool = False,
        revision: Revision | None = None,
        fresh: bool = False,
    ) -> _Result | None:
        """What `follow` gives, with the run's lock held, or None if its own orchestrator has taken up the requests."""
        store, run_id = self.store, self.run_id
        snapshot = query.load(store, run_id)
        if fresh and not retry:
            raise UserError("--fresh says how to retry a task. Name one, as in `resume --retry TASK --fresh`.")
        requests = [
            _fresh_request(snapshot, name) if fresh else _task_request(snapshot, Ask.RETRY, name) for name in retry
        ]
        requests += [_accept_request(snapshot, name, revision) for name in accept]
        requests += _run_requests(snapshot.run, merge, budget, watch=watch, stack=stack)
        services = self.services(snapshot.run)
        if revision:
            requests.insert(0, Request(Ask.REVISE, revision=revision))
            services = replace(services, settings=revision.settings or services.settings)
        for state in (query.find_task(snapshot, name) for name in (*retry, *accept)):
            if (job_id := persons_job(state)) and services.local_runner.is_running(job_id):
                raise UserError(f"Task {state.key} is open in a terminal. Leave it there, and choose how it goes on.")
        is_revised = any(request.revision for request in requests)
        with store.orchestrating(run_id) as ours:
            if ours:
                if retry or is_revised or any(state.phase not in SETTLED for state in snapshot.tasks):
                    preflight.require([*preflight.machine(services), *preflight.branch_names(services)])
                store.post(run_id, requests)
                return follow(services)
        if (watch or snapshot.run.settings.watch) and any(state.phase is Phase.HELD for state in snapshot.tasks):
            requests.append(Request(Ask.LOOK_AGAIN))  # its orchestrator may never end, so no other ever would
        if not requests:
            running = f"Run {run_id} is already running. Follow it with `parallel-issues status {run_id} --watch`."
            raise UserError(query.stopped_notice(store, run_id) or running)
        return self.ask(requests, lambda: False, partial(follow, services), self.operator.warn)

    def cancel(self, tasks: Sequence[str] = ()) -> bool:
        """End these tasks, or else the run. False if a job could not be stopped."""
        try:
            before = query.load(self.store, self.run_id)
        except DamagedRun:
            if not tasks:
                self._stop_jobs(())
            raise
        chosen = [query.find_task(before, name) for name in tasks]
        if done := [state for state in chosen if state.phase in DONE]:
            raise UserError(f"Task {done[0].key} has already {done[0].phase}, so there is nothing to cancel.")
        all_done = before.run.state is RunState.FINISHED and all(state.phase in DONE for state in before.tasks)
        if not chosen and (all_done or before.run.state is RunState.CANCELLED):
            self.say(f"Run {self.run_id} is already {before.run.state}.")
            return True

        self._ask_to_cancel(before.run, [state.key for state in chosen])

        after, was = query.load(self.store, self.run_id), {state.key: state.phase for state in before.tasks}
        for state in after.tasks:
            if state.phase is Phase.CANCELLED and was.get(state.key) is not Phase.CANCELLED:
                self.say(f"{key_name(after.plan, state.key)} is cancelled. {advice(after, state)}")
        self.say(f"Run {self.run_id} is {after.run.state}.")
        if stuck := any(state.cancelling for state in after.tasks):
            why = after.run.reason
            self.operator.warn(f"Not every job could be stopped: {why}. Run this again when that has passed.")
        return not stuck

    def services(self, run: Run) -> Services:
        """The run's own checkout has its templates and the files to copy, wherever it is resumed from."""
        checkout = Path(run.checkout)
        return Services(Git(checkout) if (checkout / ".git").exists() else self.git, run.settings, run.id)

    def _ask_to_cancel(self, run: Run, keys: Sequence[str]) -> None:
        def under_way() -> bool:
            if keys:
                return any(state.cancelling for state in self.store.tasks(run.id))
            return self.store.run(run.id).state is not RunState.CANCELLED

        def take_over() -> None:
            # This needs no token, though parent issues hear of it only with one.
            self.services(run).engine(self.store, self.operator, needs_forge=False).apply_cancellations()

        def warn_and_stop_jobs(text: str) -> None:
            self.operator.warn(text)
            self._stop_jobs(keys)

        try:
            self.ask([Request(Ask.CANCEL, key) for key in keys or [""]], under_way, take_over, warn_and_stop_jobs)
        except Unresponsive:
            self._stop_jobs(keys)
            raise

    def _stop_jobs(self, keys: Sequence[str]) -> None:
        """Stop this machine's jobs for these tasks, or for the whole run, without the orchestrator's help."""
        runner = LocalRunner(self.git, Settings(), self.run_id)
        if keys:
            jobs = [state.job.id for state in self.store.tasks(self.run_id) if state.key in keys and state.job]
        else:
            jobs = [folder.name for folder in self.store.folder(self.run_id).glob("jobs/*")]
        if running := list(filter(runner.is_running, jobs)):
            for job_id in running:
                runner.stop(job_id)
            number = counted(len(running), "job")
            self.say(f"Stopping {number} on this machine. Whatever agents wrote is saved to a branch.")

    def ask(
        self, requests: list[Request], under_way: Callable[[], bool], take_over: Callable[[], _Result], warn: Say
    ) -> _Result | None:
        """None once the orchestrator has acted. If there is none, what `take_over` gives, with the run's lock held."""
        store, run_id = self.store, self.run_id
        _post(store, run_id, requests)
        began, remind_after = time.monotonic(), QUIET_SECONDS
        while store.requests(run_id) or under_way():
            if not store.is_live(run_id):
                with store.orchestrating(run_id) as ours:
                    if ours and (store.requests(run_id) or under_way()):
                        return take_over()
            # The user may have typed this in the very shell where `fg` is needed, so do not keep it busy.
            if notice := query.stopped_notice(store, run_id):
                raise Unresponsive(f"{notice} It then carries out the request, which is on record.")
            waited = time.monotonic() - began
            if waited > ANSWER_SECONDS:
                hint = "The request stays on record: see `parallel-issues status`."
                raise UserError(f"Run {run_id} has not answered. {hint}")
            if waited > remind_after:
                remind_after += REMINDER_SECONDS
                warn(_waiting_notice(run_id, store.orchestrator_pid(run_id)))
            time.sleep(0.1)
        return None


def _post(store: Store, run_id: str, requests: list[Request]) -> None:
    """Gives up at once if the database is locked and an orchestrator is stopped."""

    def give_up() -> None:
        if notices := query.stopped_notices(store):
            again = "Then run this again: the store is locked, so the request could not be recorded."
            raise Unresponsive(" ".join([*notices, again]))

    Store(store.home, give_up).post(run_id, requests)


def _waiting_notice(run_id: str, pid: int | None) -> str:
    waiting = f"Waiting for the orchestrator of run {run_id}"
    if pid is None:
        return f"{waiting}. If Ctrl-Z has stopped it, let it go on with `fg` in its terminal."
    return f"{waiting}, process {pid}. If it hangs, end it with `kill -9 {pid}`, and this command takes over."


def _run_requests(run: Run, merge: str | None, budget: str | None, *, watch: bool | None, stack: bool) -> list[Request]:
    requests = []
    if merge is not None:
        requests.append(Request(Ask.MERGE_MODE, parse_choice(merge, "--merge", MergeMode)))
    if budget is not None:
        requests.append(Request(Ask.BUDGET, str(parse_money(budget, "--budget"))))
    if watch is not None:
        requests.append(Request(Ask.WATCH if watch else Ask.STOP_WATCHING))
    if stack and run.settings.push_to:
        raise UserError(f"{FORKS_CANNOT_STACK} This run pushes to {run.settings.push_to}, so leave out --stack.")
    if stack:
        requests.append(Request(Ask.STACK))
    return requests


def _fresh_request(snapshot: Snapshot, name: str) -> Request:
    state = query.find_task(snapshot, name)
    if not isinstance(state.stage, Stopped):
        first = f" Stop it first: `parallel-issues cancel {snapshot.run.id} --task {quote(state.key)}`."
        problem = f"Task {state.key} is {state.phase}, and --retry is for one that is held, failed or cancelled."
        raise UserError(problem + ("" if state.phase in DONE else first))
    if state.publication.has_human_commits:
        raise UserError(f"People have pushed to {state.branch}, and --fresh would drop their commits. Leave it out.")
    return replace(_task_request(snapshot, Ask.RETRY, name), ask=Ask.FRESH)


def _accept_request(snapshot: Snapshot, name: str, revision: Revision | None) -> Request:
    """A task that only inferred links block loses those. It keeps what `revision` changes in it."""
    plan, state = snapshot.plan, query.find_task(snapshot, name)
    if not (blockers := guessed_blockers(plan, state)):
        return _task_request(snapshot, Ask.ACCEPT, name)
    revised = {task.key: task for task in (*plan.tasks, *(revision.tasks if revision else ()))}
    tasks, _ = without_inferred_on([revised[state.key]], blockers, plan.tasks)
    return Request(Ask.REVISE, revision=Revision(tasks))


def _task_request(snapshot: Snapshot, ask: Ask, name: str) -> Request:
    state = query.find_task(snapshot, name)
    lifts_limit = ask is Ask.RETRY and state.phase is Phase.QUEUED and snapshot.run.limited_until
    overrules_reviewers = ask is Ask.ACCEPT and awaits_word(state)
    if not isinstance(state.stage, Stopped) and not (lifts_limit or overrules_reviewers):
        problem = f"Task {state.key} is {state.phase}, and --{ask} is for one that is held or has failed."
        if state.phase is Phase.BLOCKED:
            raise UserError(f"{problem} Retry what blocks it: {reason(snapshot, state)}.")
        raise UserError(f"{problem} Land it with --merge auto." if state.phase is Phase.READY else problem)
    if ask is Ask.ACCEPT and not (state.head or stopping_change(state)):
        raise UserError(f"Task {state.key} has no change to accept. Use --retry {state.key}.")
    return Request(ask, state.key)
