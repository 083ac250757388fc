"""The job of `open`: a builder's worktree, with a person at this process's terminal in place of the agent."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from parallel_issues.agents.base import Agent, JobPaths
from parallel_issues.agents.registry import agent_for
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, JobStage, Outcome
from parallel_issues.model.steering import Handback
from parallel_issues.structs import replace
from parallel_issues.supervisor.main import Supervisor
from parallel_issues.supervisor.steps import cut_short
from parallel_issues.supervisor.terminal_run import TerminalRun
from parallel_issues.supervisor.workspace import Workspace

_FAILED_TO_OPEN = 15  # seconds within which an agent that fails is taken not to have opened
_HANDLED = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT, signal.SIGTSTP)


class PersonsJob(Supervisor):
    def run_here(self, choose: Callable[[Outcome], Handback]) -> Outcome:
        """The caller holds the job's lock. `choose` is asked once the work is on its branch."""
        handlers = {number: signal.getsignal(number) for number in _HANDLED}
        self._take_job()
        self._console.take_terminal()
        outcome = self._do_job()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        try:
            if outcome.ending in (Ending.DONE, Ending.HOOK_REFUSED):
                outcome = replace(outcome, handback=choose(outcome))
        finally:
            self._publish(outcome)
        return outcome

    def _work(self, space: Workspace) -> Outcome:
        self._console.enter(JobStage.WORKING, "open in a person's terminal")
        self._console.say(f"This is {space.tree.root}. What you leave in it is committed to {self._job.branch}.")
        if not self._converse(space):
            self._console.say("Leave the shell with `exit`.")
            self._in_terminal(space, (space.tree.env.get("SHELL") or "/bin/sh",))
        outcome = Outcome(Ending.DONE, agent_started=False)
        if stop := self._stops.check():
            outcome = cut_short(outcome, stop)
        self._write_journal(replace(self._journal, so_far=outcome))
        return space.save(outcome)

    def _converse(self, space: Workspace) -> bool:
        """False if the agent has no conversation to open."""
        confinement, folder = self._steps.confinement, self._folder
        home = confinement.home if confinement else None
        paths = JobPaths(space.tree.root, space.private.path, folder.path, folder.result, sandbox_home=home)
        agent: Agent | None = None
        with suppress(UserError):
            agent = agent_for(self._job.agent, self._settings.agents)
        argv = agent.conversation(self._job.session, paths) if agent and self._job.session else None
        if not (argv and os.isatty(0)):
            return False
        began = time.monotonic()
        failed = self._in_terminal(space, argv) and time.monotonic() - began < _FAILED_TO_OPEN
        if failed and not self._stops.check():
            self._console.say("The agent could not open its conversation, so here is a shell.")
            return False
        return True

    def _in_terminal(self, space: Workspace, argv: tuple[str, ...]) -> int:
        run = TerminalRun(self._steps)
        run.run(argv, space.tree.root, space.tree.env)
        if run.interruption:
            self._console.say("", f"The session was ended: {run.interruption.detail}.")
        return run.status
