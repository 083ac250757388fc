"""The Iron Rule on real diffs: of two changes to one file, one goes on and the other waits for a later wave."""

from collections.abc import Sequence
from functools import partial

from parallel_issues.engine import capacity, neighbours
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.iron_rule import Collision, collisions, on_its_way
from parallel_issues.model.run import Phase, Step, TaskState
from parallel_issues.structs import replace
from parallel_issues.text import label, listing


def clear_diffs(ctx: Context) -> None:
    waiting = [state for state in ctx.ordered() if state.step is Step.TURN and state.admitted]
    if ctx.settings.rolling:
        waiting.sort(key=lambda state: state.history[-1].ended_at or 0)
    for state in waiting:
        if ahead := _undecided_ahead(ctx, state):
            ctx.put(replace(state, reason=f"waiting for {listing(ahead, 3)}, earlier in merge order"))
        else:
            ctx.attempt(f"check the diff of {state.key}", partial(_clear, ctx, state), state.key)


def landed_over(ctx: Context, state: TaskState) -> list[Collision]:
    """The tasks, of any run, that have landed one of its files since its work began."""
    landed = [other for other in ctx.states.values() if other.phase is Phase.LANDED]
    landed += [other for _, other in ctx.store.landed_since(ctx.run.started_at, ctx.run.id)]
    return [
        found
        for found in collisions(state.changed_files, landed)
        if state.base
        and (commit := found.other.commit)
        and not ctx.git.contains(state.base, commit)
        and ctx.git.contains(ctx.target.tip(), commit)
    ]


def explain(ctx: Context, found: Sequence[Collision]) -> str:
    others = [
        ctx.name(other.key) if ctx.states.get(other.key) is other else f"{label(other.key)} of another run"
        for other in (collision.other for collision in found)
    ]
    files = sorted({file for collision in found for file in collision.files})
    return f"{listing(dict.fromkeys(others), 3)} also changed {listing(files, 3)}"


def step_aside(ctx: Context, state: TaskState, found: Sequence[Collision]) -> TaskState:
    wave = max(ctx.run.wave if not ctx.settings.rolling else 0, state.wave) + 1
    return replace(to.defer(state, f"moved to a later wave: {explain(ctx, found)}"), wave=wave, position=-1)


def _undecided_ahead(ctx: Context, state: TaskState) -> list[str]:
    """The first in merge order wins a collision, so a diff is judged only after those before it."""
    if ctx.settings.rolling or state.cleared:
        return []
    return [
        ctx.name(other.key)
        for other in ctx.ordered()
        if other.wave == state.wave
        and other.position < state.position
        and not other.cleared
        and ctx.plan.by_key[other.key].builds
        and capacity.in_flight(ctx, other)
    ]


def _clear(ctx: Context, state: TaskState) -> None:
    landed_over(ctx, state)  # fetches, if it must, before other runs are locked out
    neighbours.check_claims(ctx)
    with ctx.store.transaction():
        others = [*ctx.states.values(), *(other for _, other in neighbours.claimants(ctx))]
        ahead = [other for other in others if other is not ctx.states[state.key] and on_its_way(other)]
        if not ctx.settings.rolling:  # a retry or a repair may have begun after a task of its own wave landed
            ahead += [
                other for other in ctx.states.values() if other.phase is Phase.LANDED and other.wave >= state.wave
            ]
        if found := collisions(state.changed_files, ahead) + landed_over(ctx, state):
            ctx.put(step_aside(ctx, state, found))
            return
        if ctx.settings.rolling:
            state = replace(state, wave=max(state.wave, _wave_after_predecessors(ctx, state)))
        ctx.put(replace(to.advance(state, Step.REVIEW), cleared=True))


def _wave_after_predecessors(ctx: Context, state: TaskState) -> int:
    """Without barriers, a wave is a depth: one more than that of whatever the task builds on."""
    landed = [other for other in ctx.states.values() if other.phase is Phase.LANDED]
    before = [found.other for found in collisions(state.changed_files, landed)]
    before += [ctx.states[key] for key in ctx.plan.by_key[state.key].depends_on]
    return 1 + max((other.wave for other in before), default=0)
