"""The process behind a job's pane. It takes the job from an empty folder to its outcome, and needs no orchestrator."""

import os
import pickle
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from parallel_issues.agents.registry import agent_for
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, GateResult, JobStage, Outcome, StoppedBy
from parallel_issues.structs import replace
from parallel_issues.supervisor import records, residue
from parallel_issues.supervisor.attempt import Attempt
from parallel_issues.supervisor.console import Console
from parallel_issues.supervisor.ending import complaint, with_work_saved, with_worktree_gone
from parallel_issues.supervisor.progress import Reporter
from parallel_issues.supervisor.records import JobFolder, Journal, Parcel
from parallel_issues.supervisor.steps import TICK, Cut, Listener, Ran, Steps
from parallel_issues.supervisor.workspace import FAULTS, Workspace
from parallel_issues.system import port_blocks
from parallel_issues.system.children import MARK, Family, birth
from parallel_issues.system.locks import locked
from parallel_issues.system.tmux import Seat, Tmux
from parallel_issues.text import label, one_line

_RESERVE = 256 << 10
_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


def supervise(tmux: Tmux, seat: Seat, packed: bytes) -> None:
    """An orchestrator that was killed while starting a job starts it again, so a job may get several supervisors.

    Only one finds the lock free and no journal. The others leave.
    """
    with tmux.take(seat):
        parcel: Parcel = pickle.loads(packed)
        folder = JobFolder(Path(parcel.order.home, "jobs", parcel.order.job.id))
        try:
            with locked(folder.lock, wait=False) as taken:
                if taken and not folder.journal.exists() and not folder.outcome.exists():
                    _Supervisor(folder, tmux, seat, parcel).run()
        except Exception:
            import traceback

            # Whoever observes the job next winds it up.
            Console(folder.log, in_pane=False).say("The supervisor failed:", *traceback.format_exc().splitlines())


class _Supervisor:
    def __init__(self, folder: JobFolder, tmux: Tmux, seat: Seat, parcel: Parcel) -> None:
        self._folder = folder
        self._tmux = tmux
        self._order, self._job, self._settings = parcel.order, parcel.order.job, parcel.settings
        self._seat = seat
        self._cut: Cut | None = None
        self._console = Console(folder.log, in_pane=True)
        self._reporter = Reporter(folder.progress, tmux.pipe("wake"), seat.pane)
        self._journal = Journal(os.getpid(), birth(os.getpid()), f"{self._job.id}.{os.urandom(6).hex()}")
        self._family = Family(self._journal.mark)
        self._steps = Steps(self._console, self._family, self._interruption, self._note)
        self._env = {**parcel.env, MARK: self._journal.mark}

    def run(self) -> None:
        job = self._job
        self._listen()
        records.write(self._folder.journal, self._journal)
        self._console.title(f"{label(job.task)} {job.title}" + ("" if job.branch else f" ({job.role or 'check'})"))
        self._reporter.enter(JobStage.PREPARING, "making the worktree")
        with suppress(OSError):
            self._folder.reserve.write_bytes(bytes(_RESERVE))
        with ExitStack() as held:
            try:
                port = held.enter_context(port_blocks.reserved())
            except OSError as error:
                outcome = Outcome(Ending.NO_WORKTREE, str(error), agent_started=False, ended_at=time.time())
            else:
                space = Workspace(self._order, self._variables(port), self._steps, job.timeout)
                outcome = self._wait_for(space, held) or self._prepare(space) or self._work(space)
                self._steps.finish()
                self._note(replace(self._journal, so_far=outcome, final=True))
                outcome = with_worktree_gone(space, outcome)
        self._console.say(f"Ended: {outcome.ending}" + (f" ({outcome.detail})" if outcome.detail else ""))
        self._folder.publish(outcome)
        self._reporter.wake()

    def _listen(self) -> None:
        def heard(*_: object) -> None:
            self._cut = self._cut or Cut(Ending.LOST, "its supervisor was told to end")

        for number in _SIGNALS:
            signal.signal(number, heard)
        for number in (signal.SIGQUIT, signal.SIGTSTP):  # the nursery ignores them, which the agent would inherit
            signal.signal(number, signal.SIG_DFL)
        self._steps.wake_on_signals()
        self._family.adopt_orphans()

    def _variables(self, port: int) -> dict[str, str]:
        job = self._job
        ours = {"TASK": job.task, "ATTEMPT": job.attempt, "ROLE": job.role or "check", "PORT": port}
        ours["RESULT"] = str(self._folder.result)
        named = {f"PARALLEL_ISSUES_{name}": str(value) for name, value in ours.items()}
        return {**self._env, **named, "PWD": self._order.worktree}

    def _interruption(self) -> Cut | None:
        lease = self._order.lease
        if not self._cut and (why := self._folder.why_stop()):
            self._cut = Cut.by(why)
        if not self._cut and not self._seat.is_there():
            self._cut = Cut(Ending.LOST, "its pane or tmux server went away")
        if not self._cut and lease is not None and time.time() - self._folder.lease.stat().st_mtime > lease:
            self._cut = Cut.by(StoppedBy.LEASE)
        return self._cut

    def _note(self, journal: Journal | None = None) -> None:
        self._journal = replace(journal or self._journal, processes=self._family.known)
        with suppress(OSError):
            records.write(self._folder.journal, self._journal)

    def _unstarted(self) -> Outcome | None:
        cut = self._interruption()
        return cut.before_agent() if cut else None

    def _wait_for(self, space: Workspace, held: ExitStack) -> Outcome | None:
        """An earlier job of the task may not have left the worktree yet."""
        while not (outcome := self._unstarted()):
            with ExitStack() as attempt:
                if attempt.enter_context(space.lock(wait=False)):
                    held.push(attempt.pop_all())
                    break
            time.sleep(TICK)
        return outcome

    def _prepare(self, space: Workspace) -> Outcome | None:
        """An outcome if the job cannot go on."""
        settings = self._settings
        try:
            space.create()
            hooked = space.after_checkout()
            for pattern in residue.copy_in(Path(self._order.checkout), space.tree, settings.copy):
                self._console.say(f"`copy` found nothing for {pattern}.")
            if settings.setup and not self._interruption():
                self._reporter.enter(JobStage.PREPARING, f"setup: {settings.setup}")
                ran = self._shell(settings.setup, space, linger=True)
                if ran.status or ran.cut:
                    detail = f"`setup` failed: {ran.cut.detail if ran.cut else f'status {ran.status}'}"
                    return self._unstarted() or Outcome(Ending.NO_WORKTREE, detail, ran.output, agent_started=False)
            if hooked or settings.copy or settings.setup:
                space.residue = residue.survey(space.tree, space.start)
            if stopped := self._unstarted():
                return stopped
            space.hand_over()
        except (*FAULTS, ValueError) as error:
            space.work = None
            detail = one_line(f"the worktree could not be made: {complaint(error)}", 400)
            failed = Outcome(Ending.NO_WORKTREE, detail, complaint(error), agent_started=False)
            if not space.is_ours and space.tree.root.exists():  # an earlier job's work is still in the way
                failed = replace(failed, ending=Ending.UNSAVED, kept_worktree=str(space.tree.root))
            return self._unstarted() or failed
        return None

    def _work(self, space: Workspace) -> Outcome:
        job = self._job
        outcome = self._run_agent(space) if job.role else Outcome(Ending.DONE, agent_started=False)
        # After a limit or a failed login the pane stays taken until the outcome says so, or more agents would start.
        if outcome.ending not in (Ending.LIMITED, Ending.NO_LOGIN):
            self._leave_agents(outcome.cost_usd)
        self._note(replace(self._journal, so_far=outcome))
        outcome = with_work_saved(space, outcome)
        changed = outcome.head is not None and outcome.head != (job.base or job.start)
        if outcome.ending is not Ending.DONE or not self._settings.check or (job.role and not changed):
            return outcome
        self._note(replace(self._journal, so_far=outcome))
        if job.role:
            with suppress(*FAULTS):
                space.drop_ignored()
        return self._check(space, outcome)

    def _run_agent(self, space: Workspace) -> Outcome:
        try:
            agent = agent_for(self._job.agent, self._settings.agents)
            attempt = Attempt(self._job, self._folder, space, self._steps, self._reporter)
            self._note(replace(self._journal, agent_started=True))
            return attempt.run(agent, space.tree.env)
        except (UserError, OSError) as error:
            self._steps.finish()
            return Outcome(Ending.NO_WORKTREE, one_line(f"the agent could not be run: {error}"), agent_started=False)

    def _leave_agents(self, cost_usd: float | None) -> None:
        if self._settings.check and self._seat.is_there():  # a new server would reuse the pane's id
            self._tmux.set_aside(self._seat.pane)
        self._reporter.progress = replace(self._reporter.progress, cost_usd=cost_usd)
        self._reporter.enter(JobStage.CHECKING, "committing" if self._job.branch else "finishing")

    def _check(self, space: Workspace, outcome: Outcome) -> Outcome:
        for gate in self._settings.check:
            ran = None
            if not self._interruption():
                self._reporter.enter(JobStage.CHECKING, f"{gate.name}: {gate.command}")
                ran = self._shell(gate.command, space)
            if self._cut and (ran is None or ran.cut is self._cut):
                return self._cut.applied_to(replace(outcome, gates=()))
            assert ran
            passed = not ran.status and not ran.cut
            output = f"{ran.output}\n{ran.cut.detail}".strip() if ran.cut else ran.output
            self._console.say(f"{gate.name} {'passed' if passed else 'failed'}")
            outcome = replace(outcome, gates=(*outcome.gates, GateResult(gate.name, passed, output)))
        return outcome

    def _shell(self, command: str, space: Workspace, *, linger: bool = False) -> Ran:
        self._console.say(f"$ {command}")
        listener = Listener(self._console, self._job.timeout)
        return self._steps.run(["/bin/sh", "-c", command], space.tree.root, space.tree.env, listener, linger=linger)
