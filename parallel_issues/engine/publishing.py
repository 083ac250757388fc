"""Pushing a task's work and opening its pull request. A person's commits on the branch are never overwritten."""

from functools import partial

from parallel_issues.engine import work
from parallel_issues.engine.context import Context
from parallel_issues.engine.pulls import Pulls
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.run import Step, TaskState
from parallel_issues.render.pull import commit_title, pull_body
from parallel_issues.structs import replace


def publish(ctx: Context, pulls: Pulls) -> None:
    for state in ctx.ordered():
        if state.admitted and state.step is Step.PUBLISH:
            ctx.attempt(f"publish {state.key}", partial(_publish, ctx, pulls, state.key), state.key)


def adopt(ctx: Context, state: TaskState, theirs: str) -> None:
    """Take in what a person pushed. It passes the check, the Iron Rule and CI like any other change."""
    assert state.head
    git, head = ctx.git, theirs
    if state.head != state.pushed and not git.contains(theirs, state.head):
        follows = state.pushed and git.contains(state.head, state.pushed)
        merge = git.merge(state.head, theirs) if follows else None
        if merge is None or merge.conflicts:
            _hold_diverged(ctx, state)
            return
        head = git.commit(merge.tree, [state.head, theirs], f"Merge what was pushed to {state.branch}")
    state = work.move(git, state, head, ctx.target.tip())
    state = replace(state, pushed=theirs, shared=True, merging=False, approved=False)
    if state.changed_files:
        ctx.put(to.advance(state, Step.VERIFY))
    else:
        ctx.put(to.hold(state, "a person's push took back all of its changes", f"Start it again with {to.RETRY}."))


def _publish(ctx: Context, pulls: Pulls, key: str) -> None:
    state, remote, forge = ctx.states[key], ctx.target.remote, pulls.forge
    branch, head = state.branch, state.head
    assert remote and branch and head
    if state.pr is None and (found := forge.find_pull(branch)) not in (None, state.closed_pr):
        ctx.put(state := replace(state, pr=found))
    if state.pr is not None and not pulls.refresh(state).admitted:
        return
    there = remote.fetch(branch)
    if there and not ctx.git.contains(head, there):
        if there != state.pushed:
            adopt(ctx, state, there)
            return
        if state.shared:
            _hold_diverged(ctx, state)
            return
    if there != head and not remote.push(head, f"refs/heads/{branch}", expect=there):
        ctx.wake_in(1)
        return
    ctx.put(state := replace(state, pushed=head))
    task = ctx.plan.by_key[key]
    number = forge.open_pull(branch, ctx.target.name, commit_title(task), pull_body(task, state, ctx.run.id))
    pulls.pushed(number)
    ctx.put(replace(to.advance(state, Step.CI, "waiting for CI"), pr=number))


def _hold_diverged(ctx: Context, state: TaskState) -> None:
    reason = f"a person pushed to {state.branch}, and the agent's newer work does not merge with their commits"
    advice = f"Merge the remote's {state.branch} into the local branch of that name, then run {to.ACCEPT}."
    ctx.put(to.hold(state, reason, advice))
