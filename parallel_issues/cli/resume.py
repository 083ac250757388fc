"""`parallel-issues resume`."""

from typing import TYPE_CHECKING, Annotated

from parallel_issues.cli import options as o

if TYPE_CHECKING:
    from parallel_issues.model.run import Ask, Request, Snapshot

Tasks = list[str] | None


def resume(
    run: o.RunName = None,
    retry: Annotated[Tasks, o.option("--retry", "TASK", "Give a failed, held or cancelled task a new try.")] = None,
    accept: Annotated[
        Tasks, o.option("--accept", "TASK", "Go on with a held task's branch as it is. The check and CI still apply.")
    ] = None,
    merge: o.Merge = None,
    budget: o.Budget = None,
    json: o.Json = False,
) -> None:
    """Go on with a run, with the options that it had."""
    from parallel_issues.cli import preflight
    from parallel_issues.cli.output import print_json
    from parallel_issues.cli.session import steer, wiring_of
    from parallel_issues.cli.terminal import Terminal
    from parallel_issues.cli.wiring import here
    from parallel_issues.config.settings import MergeMode
    from parallel_issues.config.values import parse_choice, parse_money
    from parallel_issues.errors import UserError
    from parallel_issues.model.run import Ask, Request
    from parallel_issues.model.stages import SETTLED
    from parallel_issues.render.run_json import run_json
    from parallel_issues.runs.query import find_run, load

    git, store = here()
    snapshot = load(store, run_id := find_run(store, run))
    wiring = wiring_of(git, snapshot.run)
    terminal = Terminal(json, wiring.git.root)
    requests = [_revival(snapshot, Ask.RETRY, name) for name in retry or ()]
    requests += [_revival(snapshot, Ask.ACCEPT, name) for name in accept or ()]
    if merge is not None:
        requests.append(Request(Ask.MERGE, parse_choice(merge, "--merge", MergeMode)))
    if budget is not None:
        requests.append(Request(Ask.BUDGET, str(parse_money(budget, "--budget"))))
    with store.steering(run_id) as ours:
        if ours and (retry or any(state.phase not in SETTLED for state in snapshot.tasks)):
            preflight.require(list(preflight.machine(wiring)))
        store.post(run_id, requests)
        if ours:
            raise SystemExit(steer(wiring, store, terminal))
    if not requests:
        raise UserError(f"Run {run_id} is already running. Follow it with `parallel-issues status {run_id} --watch`.")
    from parallel_issues.cli.handover import hand_over

    if (status := hand_over(store, run_id, lambda: steer(wiring, store, terminal))) is not None:
        raise SystemExit(status)
    terminal.say(f"Run {run_id} has taken that up. Follow it with `parallel-issues status {run_id} --watch`.")
    if json:
        print_json(run_json(load(store, run_id)))


def _revival(snapshot: "Snapshot", ask: "Ask", name: str) -> "Request":
    from parallel_issues.errors import UserError
    from parallel_issues.model.run import Ask, Request
    from parallel_issues.model.stages import Phase, Stopped
    from parallel_issues.render.reasons import reason
    from parallel_issues.runs.query import find_task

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
