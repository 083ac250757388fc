"""Starting and following the jobs that check a commit on a fresh checkout. Each is on record before it starts."""

from collections.abc import Mapping
from functools import partial

from parallel_issues.engine import rewrites
from parallel_issues.engine.context import Context
from parallel_issues.engine.jobs import LOOK_EVERY
from parallel_issues.lifecycle import base_check, proofs
from parallel_issues.lifecycle.events import Noticed, ProofPassed
from parallel_issues.model.job import Ending, Job, Outcome
from parallel_issues.model.proof import Proof
from parallel_issues.structs import replace
from parallel_issues.text import listing


def start(ctx: Context, base: str, commit: str, heads: Mapping[str, str]) -> None:
    number = ctx.run.dropped_proofs + len(ctx.run.proofs) + 1
    job_id = f"{ctx.run.id}-proof--{number}"  # no task's slug ends in a dash
    proof = Proof(job_id, base, commit, ctx.git.tree(commit), ctx.now(), heads)
    ctx.put_run(replace(ctx.run, proofs=(*ctx.run.proofs, proof)))
    ctx.runner.start(_job_for(ctx, proof))
    ctx.wake_in(LOOK_EVERY)


def observe(ctx: Context, *, only_unwanted: bool = False) -> None:
    for proof in ctx.run.running_proofs:
        is_wanted = _is_wanted(ctx, proof)
        if not (only_unwanted and is_wanted):
            ctx.attempt(f"follow {proof.job}", partial(_observe, ctx, proof, is_wanted=is_wanted))
    ctx.put_run(replace(ctx.run, proofs=proofs.without_outdated(ctx.run.proofs, ctx.tasks)))


def stop_those_of_dropped_commits(ctx: Context) -> None:
    """After a time with no orchestrator, since following a cluster's job may push its commit."""
    for proof in ctx.run.running_proofs:
        if rewrites.must_not_reach_workers(ctx, proof.commit):
            ctx.runner.stop(proof.job)
            _observe(ctx, proof, is_wanted=False)


def is_base_check_wanted(ctx: Context) -> bool:
    return base_check.is_due(ctx.snapshot()) and not ctx.stop_agents


def _is_wanted(ctx: Context, proof: Proof) -> bool:
    if not proof.heads:
        return is_base_check_wanted(ctx)
    return proofs.is_current(proof, ctx.tasks) and not all(ctx.tasks[key].commit for key in proof.heads)


def _observe(ctx: Context, proof: Proof, *, is_wanted: bool) -> None:
    seen = ctx.runner.observe(proof.job)
    if seen is None and (not is_wanted or rewrites.must_not_reach_workers(ctx, proof.commit)):
        seen = Outcome(Ending.STOPPED, agent_started=False)
    if isinstance(seen, Outcome):
        _pass_on_notices(ctx, proof, seen)
        _record(ctx, proofs.ended(proof, seen, ctx.settings))
        return
    if seen is None:
        ctx.runner.start(_job_for(ctx, proof))
    elif not is_wanted:
        ctx.runner.stop(proof.job)
    ctx.wake_in(LOOK_EVERY)


def _pass_on_notices(ctx: Context, proof: Proof, outcome: Outcome) -> None:
    for notice in outcome.notices:
        for key in proof.heads:
            ctx.send(key, Noticed(notice))
        if not proof.heads and notice not in ctx.run.notices:
            ctx.put_run(replace(ctx.run, notices=(*ctx.run.notices, notice)))


def _record(ctx: Context, proof: Proof) -> None:
    with ctx.store.transaction():
        ctx.put_run(replace(ctx.run, proofs=tuple(proof if old.job == proof.job else old for old in ctx.run.proofs)))
        # This makes them ready even if the target has moved meanwhile. To land, they need the exact result proved.
        if proof.passed and proofs.is_current(proof, ctx.tasks):
            for key in proof.heads:
                ctx.send(key, ProofPassed())
    ctx.changed = True


def _job_for(ctx: Context, proof: Proof) -> Job:
    *others, task = [*proof.heads] or ["base"]
    title = f"with {listing(map(ctx.name, others))}" if others else "on a fresh checkout"
    return Job(proof.job, ctx.run.id, task, title, proof.commit, None, base=proof.base, timeout=ctx.settings.timeout)
