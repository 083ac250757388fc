"""The reconcile loop. Each tick observes, decides, saves the intent and acts. Resuming is the same loop."""

import time

from parallel_issues.engine import admission, capacity, clearance, ending, gating, observing, publishing, requests
from parallel_issues.engine.consent import Consent
from parallel_issues.engine.context import Context, Parts
from parallel_issues.engine.landing import Landing
from parallel_issues.engine.pulls import Pulls
from parallel_issues.engine.reporting import Reporter
from parallel_issues.engine.starting import start_jobs
from parallel_issues.lifecycle.transitions import RESUME
from parallel_issues.model.run import SETTLED, Phase, Snapshot
from parallel_issues.structs import replace
from parallel_issues.text import one_line

CANCEL_PATIENCE = 15  # somebody is waiting at the terminal
LONGEST_SLEEP = 1  # so that a request from another terminal is seen soon


class Engine:
    """The caller holds the run's lock, from `Store.steering`."""

    def __init__(self, parts: Parts, run_id: str) -> None:
        self.ctx = ctx = Context(parts, run_id)
        self.pulls = Pulls(ctx, parts.forge) if parts.forge and ctx.target.remote else None
        self.consent = Consent(ctx)
        self.landing = Landing(ctx, self.pulls, self.consent)
        self.reporter = Reporter(ctx)

    def drive(self) -> Snapshot:
        """Until nothing more can happen without a person."""
        ctx = self.ctx
        self._wake_up()
        requests.take_requests(ctx)
        if not ctx.run.cancelling:
            requests.look_again(ctx)
        admission.refresh_waits(ctx)
        while True:
            self._tick()
            if not (ctx.changed or ctx.wake_at):
                self.consent.ask(last_call=True)
            if not (ctx.changed or ctx.wake_at) and self._is_complete():
                self.reporter.open_final_pull()
            stopped = ctx.stop_agents and not any(state.job for state in ctx.states.values())
            if stopped or not self._rest():
                return ending.end(ctx, self.reporter, steered=True)

    def break_off(self, error: Exception) -> Snapshot:
        """End as paused, after an error that no one task is to blame for, such as a full disk."""
        self.ctx.halt = one_line(str(error), 600), f"Put that right, then run {RESUME}."
        return ending.end(self.ctx, self.reporter, steered=True)

    def wind_down(self) -> Snapshot:
        """Carry out cancellations for a run that has no orchestrator, and start nothing."""
        ctx = self.ctx
        ctx.faults.patience = min(ctx.faults.patience, CANCEL_PATIENCE)
        self._wake_up()
        while True:
            ctx.begin_tick()
            requests.take_requests(ctx)
            observing.observe_jobs(ctx, only_unwanted=True)
            admission.block_dependants(ctx)
            ctx.announce()
            if self.pulls:
                gating.leave_queue(ctx, self.pulls)
            if not (ctx.changed or ctx.wake_at) and self._is_complete():
                self.reporter.open_final_pull()
            if not self._rest():
                return ending.end(ctx, self.reporter, steered=False)

    def _wake_up(self) -> None:
        """Learn what happened while nobody was steering."""
        ctx = self.ctx
        ctx.store.save_run(ctx.run)
        self.landing.recover()
        if self.pulls:
            self.pulls.poll_if_due()
        for state in ctx.ordered():
            ctx.record(state)

    def _tick(self) -> None:
        ctx = self.ctx
        ctx.begin_tick()
        requests.take_requests(ctx)
        ctx.announce()  # a task that is tried again takes its file back before it starts
        observing.observe_jobs(ctx)
        if ctx.settings.rolling:
            self._start()  # before anything that waits for the network
        if self.pulls:
            self.pulls.poll_if_due()
        clearance.clear_diffs(ctx)
        if self.pulls:
            publishing.publish(ctx, self.pulls)
            gating.follow_pulls(ctx, self.pulls)
            gating.leave_queue(ctx, self.pulls)
        self.consent.ask()
        self.landing.land_next()
        self._start()
        ctx.put_run(replace(ctx.run, reason=self._holdup()))
        ctx.parts.operator.show(ctx.snapshot())
        ctx.announce()
        self.reporter.show_progress()

    def _start(self) -> None:
        admission.block_dependants(self.ctx)
        admission.admit(self.ctx)
        start_jobs(self.ctx)

    def _rest(self) -> bool:
        ctx = self.ctx
        if not ctx.changed and ctx.wake_at:
            ctx.parts.runner.wait(min(max(ctx.wake_at - time.time(), 0.01), LONGEST_SLEEP))
        return bool(ctx.changed or ctx.wake_at)

    def _is_complete(self) -> bool:
        phases = {state.phase for state in self.ctx.states.values()}
        return not self.ctx.run.cancelling and phases <= SETTLED | {Phase.READY}

    def _holdup(self) -> str | None:
        ctx = self.ctx
        if capacity.limited_for(ctx):
            until = time.strftime("%a %H:%M", time.localtime(ctx.run.limited_until))
            return f"a usage limit pauses all starts until {until}"
        if not ctx.parts.runner.panes():
            return "no worker is up that can take its tasks: waiting for one, from `parallel-issues worker`"
        if fault := ctx.faults.latest():
            return f"trying again after a fault: {fault.message}"
        return ctx.halt[0] if ctx.halt else None
