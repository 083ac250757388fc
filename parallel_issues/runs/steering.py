"""`tell` and `open`. Each leaves a request, and carries it out itself if the run has no orchestrator."""

import os
import time
from collections.abc import Callable
from shlex import quote

from parallel_issues.engine import lone_steering
from parallel_issues.engine.job_request import job_for
from parallel_issues.errors import UserError
from parallel_issues.lifecycle import steering
from parallel_issues.lifecycle.capacity import Capacity
from parallel_issues.model.job import Outcome
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.run import Ask, Request, Snapshot
from parallel_issues.model.stages import DONE, AwaitingAgent, Building, InParent, Phase, Stopped
from parallel_issues.model.state import TaskState
from parallel_issues.model.steering import Handback
from parallel_issues.planning.names import key_name, key_names
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import reason
from parallel_issues.runs import query
from parallel_issues.runs.control import RunControl
from parallel_issues.runs.jobs import RunJobs
from parallel_issues.structs import replace
from parallel_issues.text import printable, slug

LONGEST_MESSAGE = 50_000  # characters


def tell(control: RunControl, name: str, text: str) -> bool:
    """False if the task ended before the message was taken up."""
    text = printable(text).strip()
    if not text:
        raise UserError("The message is empty. Give it in quotes after the task, or `-` to read it from stdin.")
    if len(text) > LONGEST_MESSAGE:
        raise UserError(f"The message has over {LONGEST_MESSAGE:,} characters. Commit it as a file, and name that.")
    close_killed_open(control, name)
    before = _with_progress(control)
    task = query.find_task(before, name)
    if not steering.can_be_told(task):
        raise UserError(_has_ended(before, task, "no agent can be told"))
    progress, job = before.progress.get(task.key), task.job
    listens = bool(progress and progress.listens)

    def has_got_it(now: TaskState) -> bool:
        """All that needs an orchestrator has been done: the job has taken the message in, or has made way."""
        if not (job and now.job and now.job.id == job.id) or steering.is_open(now):
            return True
        seen = _with_progress(control).progress.get(now.key)
        return len(now.steering.messages) <= job.messages + (seen.messages if seen else 0)

    _ask(control, [Request(Ask.TELL, task.key, text)], task.key, has_got_it, waits_if_live=False)

    after = query.load(control.store, control.run_id)
    task = query.find_task(after, task.key)
    if not steering.can_be_told(task):
        control.say(_has_ended(after, task, "the message came too late"))
        return False
    if len(task.steering.messages) == len(query.find_task(before, task.key).steering.messages):
        control.say("It has just been sent that message, which is not sent twice.")
    if job and task.holds_claims and (task.job or control.store.is_live(control.run_id)):
        how = _how_it_gets_the_message(is_same_job=bool(task.job and task.job.id == job.id), listens=listens)
        control.say(f"{key_name(after.plan, task.key)} {how}.")
    else:
        control.say(_what_follows(control, after, task, " with the message in its prompt"))
    return True


def open_task(control: RunControl, name: str, choose: Callable[[Outcome], Handback]) -> Outcome:
    """Stop the task's job, and give its worktree to the person at this terminal."""
    store, run_id = control.store, control.run_id
    close_killed_open(control, name)
    before = query.load(store, run_id)
    task = query.find_task(before, name)
    if before.run.settings.temporal:
        raise UserError(f"A task of a cluster's run cannot be opened yet, so steer it with {_tell(before, task)}.")
    services, key = control.services(before.run), task.key
    runner = services.local_runner
    _require_openable(before, task)

    job_id = f"{run_id}-{slug(key)}-open-{os.urandom(3).hex()}"
    with runner.reserved(job_id):
        if task.job:
            control.say(f"Stopping the job of {key_name(before.plan, key)}, and saving its work.")
        _ask(control, [Request(Ask.OPEN, key, job_id)], key, lambda now: not now.steering.opening)
        ctx = services.engine(store, control.operator, needs_forge=False).ctx
        task = ctx.tasks[key]
        if not (task.job and task.job.id == job_id):
            raise UserError(f"Task {key} could not be opened, as it has just become {task.phase}.")
        job = replace(job_for(ctx, task), prompt="", mends_setup=True)
        outcome = runner.run_here(job, choose)
    _ask(control, [], key, lambda now: not (now.job and now.job.id == job_id))

    after = query.load(store, run_id)
    task = query.find_task(after, key)
    if steering.is_out_of_reach(task):
        kept = f" What you wrote is not part of that: it is on {job.branch}." if outcome.head != job.start else ""
        control.say(f"{key_name(after.plan, key)} was merged while you had it open.{kept}")
    else:
        control.say(_what_follows(control, after, task, "", outcome.handback))
    return outcome


def close_killed_open(control: RunControl, name: str) -> None:
    """Until its jobs have been seen to end, the task counts as open, and so takes no other command."""
    snapshot = query.load(control.store, control.run_id)
    task = query.find_task(snapshot, name)
    job_id = steering.persons_job(task)
    if job_id and not control.services(snapshot.run).local_runner.is_running(job_id):
        _ask(control, [], task.key, lambda now: steering.persons_job(now) != job_id)


def _ask(
    control: RunControl,
    requests: list[Request],
    key: str,
    is_done: Callable[[TaskState], bool],
    *,
    waits_if_live: bool = True,
) -> None:
    store, run_id = control.store, control.run_id
    before = store.run(run_id)

    def under_way() -> bool:
        if store.is_live(run_id) and store.orchestrator_pid(run_id) != os.getpid() and not waits_if_live:
            return False
        return not is_done(next(task for task in store.tasks(run_id) if task.key == key))

    def take_over() -> None:
        engine = control.services(before).engine(store, control.operator, needs_forge=False)
        lone_steering.steer(engine, before, key, is_done)

    control.ask(requests, under_way, take_over, control.operator.warn)


def _with_progress(control: RunControl) -> Snapshot:
    """Nothing listens on a cluster, whose workers need not be asked."""
    if control.store.run(control.run_id).settings.temporal:
        return query.load(control.store, control.run_id)
    return RunJobs(control.git, control.store, control.run_id).snapshot()


def _require_openable(snapshot: Snapshot, task: TaskState) -> None:
    if steering.is_out_of_reach(task) or task.cancelling:
        raise UserError(_has_ended(snapshot, task, "there is nothing to open"))
    if not task.builder:
        raise UserError(f"Task {task.key} changes no code, so it has no worktree. Use {_tell(snapshot, task)}.")
    if not steering.can_be_opened(task):
        raise UserError(f"Task {task.key} is already open in another terminal. Leave it there first.")
    needed = snapshot.plan.by_key[task.key].depends_on
    missing = [other.key for other in snapshot.tasks if other.key in needed and other.phase not in DONE]
    if missing and not (task.work or task.job):
        names = key_names(snapshot.plan, missing)
        raise UserError(f"Task {task.key} has nothing to start from until {names} has landed. Open it then.")


def _tell(snapshot: Snapshot, task: TaskState) -> str:
    return f"`parallel-issues tell {quote(task.key)} --run {snapshot.run.id} TEXT`"


def _has_ended(snapshot: Snapshot, task: TaskState, consequence: str) -> str:
    if isinstance(task.stage, InParent):
        parent = key_name(snapshot.plan, task.stage.parent)
        return f"Task {task.key} has been merged into {parent}, so {consequence}. Its work goes on with that task's."
    state = "off the target again" if task.undone else task.phase
    if task.cancelling:
        state = "being cancelled"
    return f"Task {task.key} is {state}, so {consequence}. {advice(snapshot, task) or ''}".rstrip()


def _how_it_gets_the_message(*, is_same_job: bool, listens: bool) -> str:
    if is_same_job and listens:
        return "gets the message within seconds, and its agent goes on working"
    stopped = "is stopped now" if is_same_job else "was stopped"
    return f"{stopped}, and its agent goes on with the work so far, and with the message in its prompt"


def _what_follows(
    control: RunControl, snapshot: Snapshot, task: TaskState, carrying: str, handback: Handback | None = None
) -> str:
    name, run = key_name(snapshot.plan, task.key), snapshot.run
    if steering.is_taken_over(task):
        return f"{name} is open in a terminal. Its agent gets the message once it is sent on from there."
    if isinstance(task.stage, Stopped) and handback is Handback.GATES and not task.changed_files:
        return f"{name} has no change to send to the gates, so it stays held. {advice(snapshot, task) or ''}".rstrip()
    if isinstance(task.stage, Stopped):
        return f"{name} is {task.phase}: {reason(snapshot, task)}. {advice(snapshot, task) or ''}".rstrip()
    if handback is Handback.GATES and not steering.unheard(task):
        what = "goes to the gates"
    else:
        what = f"{'goes back to its agent' if task.history[:1] or handback else 'starts'}{carrying}"
    capacity = Capacity(snapshot, run.settings.panes, halted=False)
    if isinstance(task.stage, Building):
        when = "now"
    elif task.phase is Phase.BLOCKED:
        when = f"once it is no longer blocked: {reason(snapshot, task)}"
    elif capacity.out_of_budget():
        when = f"once the budget is raised: `parallel-issues resume {run.id} --budget USD`"
    elif not control.store.is_live(run.id):
        when = f"at the next `parallel-issues resume {run.id}`"
    elif run.base_check is BaseCheck.RED and not task.holds_claims:
        when = "once the base passes its check, or at the next `resume`"
    elif capacity.limited_for():
        when = f"once the usage limit ends, at {time.strftime('%H:%M', time.localtime(run.limited_until))}"
    elif isinstance(task.stage, AwaitingAgent) or task.steering.rejoins or task.holds_claims:
        when = "as soon as a pane and its files are free"
    else:
        when = "when its turn comes"
    return f"{name} {what}, {when}."
