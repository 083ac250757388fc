"""The process in a job's pane. It takes the job from an empty folder to its outcome, and needs no orchestrator."""

import os
import time
import traceback
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from parallel_issues.agents.registry import agent_for
from parallel_issues.config.settings import Settings
from parallel_issues.errors import SandboxError, UserError
from parallel_issues.model.job import MODEL_REFUSALS, Ending, GateResult, JobStage, Outcome
from parallel_issues.model.notices import Notice
from parallel_issues.structs import Struct, replace
from parallel_issues.supervisor import records
from parallel_issues.supervisor.agent_run import AgentRun
from parallel_issues.supervisor.confinement import confine
from parallel_issues.supervisor.console import PaneConsole
from parallel_issues.supervisor.pre_push import run_pre_push
from parallel_issues.supervisor.records import JobFolder, JobRecord, Journal
from parallel_issues.supervisor.steps import TICK, ProgramRun, StepRunner, StopWatcher, cut_short
from parallel_issues.supervisor.user_checkout import CheckoutWatch, links_to_checkout
from parallel_issues.supervisor.workspace import Workspace, complaint
from parallel_issues.supervisor.worktree_slot import WORKTREE_ERRORS
from parallel_issues.system import port_blocks
from parallel_issues.system.copied_files import INCLUDE_FILE, copy_in
from parallel_issues.system.locks import locked
from parallel_issues.system.masking import SecretMask
from parallel_issues.system.process_tree import MARK, ProcessTree, identity_of
from parallel_issues.system.secrets import Secrets
from parallel_issues.text import label, one_line

_SPEC_DESCRIPTOR = 3
_RESERVED_BYTES = 256 << 10


class JobSpec(Struct, frozen=True):
    """What a supervisor is sent. It is never stored, as the environment holds secrets."""

    record: JobRecord
    settings: Settings
    env: Mapping[str, str]


def main(job_folder: str) -> None:
    """An orchestrator that was killed while starting a job starts it again, so a job may get several supervisors.

    Only one finds the lock free and no journal. The others exit, as does one whose spec was cut short.
    """
    folder = JobFolder(Path(job_folder))
    try:
        with open(_SPEC_DESCRIPTOR, "rb") as pipe:
            spec = records.decode(pipe.read(), JobSpec, folder.path)
        if spec is None:
            return
        with locked(folder.lock, wait=False) as taken:
            if taken and not folder.journal.exists() and not folder.outcome.exists():
                Supervisor(folder, spec).run()
    except Exception:
        # Whoever observes the job next recovers it.
        PaneConsole(folder).say("The supervisor failed:", *traceback.format_exc().splitlines())


class Supervisor:
    def __init__(self, folder: JobFolder, spec: JobSpec) -> None:
        self._folder = folder
        self._spec = spec
        self._job = spec.record.job
        self._settings = spec.settings
        self._checkout = Path(spec.record.checkout)
        self._notices: list[Notice] = []
        self._stops = StopWatcher(folder, spec.record.lease)
        self._console = PaneConsole(folder, spec.record.worktree)
        self._journal = Journal(os.getpid(), identity_of(os.getpid()), f"{self._job.id}.{os.urandom(6).hex()}")
        self._processes = ProcessTree(self._journal.mark)
        self._steps = StepRunner(self._console, self._processes, self._stops.check, self._write_journal)

    def run(self) -> None:
        job = self._job
        self._take_job()
        self._console.take_pane(f"{label(job.task)} {job.title}" + ("" if job.branch else f" ({job.role or 'check'})"))
        outcome = self._do_job()
        self._console.say(f"Ended: {outcome.ending}" + (f" ({outcome.detail})" if outcome.detail else ""))
        self._publish(outcome)

    def _take_job(self) -> None:
        self._stops.handle_signals()
        self._processes.adopt_orphans()
        records.write(self._folder.journal, self._journal)

    def _do_job(self) -> Outcome:
        job = self._job
        self._console.enter(JobStage.PREPARING, "making the worktree")
        with suppress(OSError):
            self._folder.reserve.write_bytes(bytes(_RESERVED_BYTES))
        with ExitStack() as held:
            try:
                port = held.enter_context(port_blocks.reserved())
            except OSError as error:
                outcome = Outcome(Ending.NO_WORKTREE, str(error), agent_started=False, ended_at=time.time())
            else:
                outcome = self._use(Workspace(self._spec.record, self._environment(port), self._steps, job.timeout))
        return outcome

    def _publish(self, outcome: Outcome) -> None:
        self._folder.publish(SecretMask(Secrets(self._checkout, self._settings.copy).values).record(outcome))

    def _environment(self, port: int) -> dict[str, str]:
        return {
            **self._spec.env,
            MARK: self._journal.mark,
            "PARALLEL_ISSUES_TASK": self._job.task,
            "PARALLEL_ISSUES_ATTEMPT": str(self._job.attempt),
            "PARALLEL_ISSUES_ROLE": self._job.role or "check",
            "PARALLEL_ISSUES_PORT": str(port),
            "PARALLEL_ISSUES_RESULT": str(self._folder.result),
            "PWD": self._spec.record.worktree,
        }

    def _write_journal(self, journal: Journal | None = None) -> None:
        self._journal = replace(journal or self._journal, processes=self._processes.known)
        with suppress(OSError):
            records.write(self._folder.journal, self._journal)

    def _use(self, space: Workspace) -> Outcome:
        while True:
            with space.lock() as free:  # an earlier job of the task may still have it
                if free or self._stops.check():
                    outcome = self._stops.check() or self._prepare(space) or self._work(space)
                    outcome = replace(outcome, notices=(*self._notices, *outcome.notices))
                    self._processes.end()
                    if self._steps.confinement:
                        outcome = self._steps.confinement.finish(outcome)
                    self._processes.reap()
                    self._write_journal(replace(self._journal, so_far=outcome, final=True))
                    return space.finish(outcome)
            time.sleep(TICK)

    def _prepare(self, space: Workspace) -> Outcome | None:
        """An outcome if the job cannot go on."""
        try:
            confinement = confine(space, self._spec.record, self._settings)
            space.create()
            if confinement:  # now, or its failure would pass for a failed check
                confinement.open()
            failed = self._set_up(space)
            if outcome := self._stops.check() or failed:
                return outcome
            space.begin_work()
        except SandboxError as error:
            space.target = None
            return Outcome(Ending.NO_WORKTREE, one_line(str(error), 600), agent_started=False)
        except (*WORKTREE_ERRORS, ValueError) as error:
            space.target = None
            detail = one_line(f"the worktree could not be made: {complaint(error)}", 400)
            failed = Outcome(Ending.NO_WORKTREE, detail, complaint(error), agent_started=False)
            if not space.is_ours and space.tree.root.exists():  # an earlier job's work is still in the way
                failed = replace(failed, ending=Ending.UNSAVED, kept_worktree=str(space.tree.root))
            return self._stops.check() or failed
        return None

    def _set_up(self, space: Workspace) -> Outcome | None:
        """The post-checkout hook, `copy` and `setup`. An outcome if `setup` fails."""
        settings = self._settings
        hook_ran = space.run_post_checkout()
        for pattern in copy_in(self._checkout, space.tree.root, settings.copy):
            self._console.say(f"`copy` found nothing for {pattern}.")
        if settings.setup and not self._stops.check():
            self._console.enter(JobStage.PREPARING, f"setup: {settings.setup}")
            run = self._shell(settings.setup, space, linger=True)
            if run.status or run.interruption:
                why = run.interruption.detail if run.interruption else f"status {run.status}"
                failed = Outcome(Ending.NO_WORKTREE, f"`setup` failed: {why}", run.tail.strip(), agent_started=False)
                if not self._job.mends_setup:
                    return replace(failed, setup_failed=True)
                self._settings = replace(settings, check=())  # it could not pass here, so a fresh checkout gets it
        if hook_ran or settings.copy or settings.setup or (self._checkout / INCLUDE_FILE).exists():
            space.adopt_setup()
            self._notices += links_to_checkout(self._checkout, space.tree.root, space.setup.untracked)
        return None

    def _work(self, space: Workspace) -> Outcome:
        job = self._job
        if job.push:
            self._console.enter(JobStage.CHECKING, "the pre-push hook")
            gate = run_pre_push(space, job.push, self._steps.with_limits(job.timeout))
            return self._stops.check() or Outcome(Ending.DONE, gates=(gate,), agent_started=False)
        if job.message_check:
            self._console.enter(JobStage.CHECKING, "the commit-msg hook")
            judged = Outcome(Ending.DONE, agent_started=False, message=space.check_messages(job.message_check))
            return self._stops.check() or judged
        watch = CheckoutWatch(self._checkout, job.claims) if job.branch else None
        outcome = self._run_agent(space) if job.role else Outcome(Ending.DONE, agent_started=False)
        # After a limit or a failed login the pane stays taken until the outcome says so, or more agents would start.
        if outcome.ending not in MODEL_REFUSALS:
            self._console.progress = replace(self._console.progress, cost_usd=outcome.cost_usd)
            self._console.enter(JobStage.CHECKING, "committing" if job.branch else "finishing")
        self._write_journal(replace(self._journal, so_far=outcome))
        outcome = space.save(outcome)
        changed = outcome.head is not None and outcome.head != (job.base or job.start)
        if watch:
            self._notices += watch.changes(job.base or job.start, outcome.head)
        if outcome.ending is not Ending.DONE or not self._settings.check or (job.role and not changed):
            return outcome
        self._write_journal(replace(self._journal, so_far=outcome))
        if job.role:
            with suppress(*WORKTREE_ERRORS):
                space.drop_ignored()
        return self._check(space, outcome)

    def _run_agent(self, space: Workspace) -> Outcome:
        try:
            run = AgentRun(agent_for(self._job.agent, self._settings.agents), self._job, space)
            self._write_journal(replace(self._journal, agent_started=True))
            return run.run()
        except (UserError, OSError) as error:
            self._processes.end()
            return Outcome(Ending.NO_WORKTREE, one_line(f"the agent could not be run: {error}"), agent_started=False)

    def _check(self, space: Workspace, outcome: Outcome) -> Outcome:
        gates = []
        for gate in self._settings.check:
            if stop := self._stops.check():
                return cut_short(outcome, stop)
            self._console.enter(JobStage.CHECKING, f"{gate.name}: {gate.command}")
            run = self._shell(gate.command, space)
            if run.interruption and (stop := self._stops.check()):
                return cut_short(outcome, stop)
            status, output = run.result()
            self._console.say(f"{gate.name} {'failed' if status else 'passed'}")
            gates.append(GateResult(gate.name, not status, output))
        return replace(outcome, gates=tuple(gates))

    def _shell(self, command: str, space: Workspace, *, linger: bool = False) -> ProgramRun:
        self._console.say(f"$ {command}")
        run = ProgramRun(self._console, self._job.timeout, linger=linger)
        return self._steps.run(["/bin/sh", "-c", command], space.tree.root, space.tree.env, run)
