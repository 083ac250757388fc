"""`parallel-issues cancel`."""

from typing import Annotated

from parallel_issues.cli import options as o


def cancel(
    run: o.RunName = None,
    task: Annotated[list[str] | None, o.option("--task", "TASK", "Only this task; the others go on.")] = None,
) -> None:
    """End a run or a task. Its work is kept on a branch."""
    from parallel_issues.cli.handover import hand_over
    from parallel_issues.cli.session import wind_down, wiring_of
    from parallel_issues.cli.terminal import Terminal
    from parallel_issues.cli.wiring import here
    from parallel_issues.errors import UserError
    from parallel_issues.model.run import Ask, Request, RunState
    from parallel_issues.model.stages import DONE, Phase
    from parallel_issues.planning.names import key_name
    from parallel_issues.render.reasons import advice
    from parallel_issues.runs.query import find_run, find_task, load

    git, store = here()
    terminal = Terminal()
    before = load(store, run_id := find_run(store, run))
    chosen = [find_task(before, name) for name in task or ()]
    if done := [state for state in chosen if state.phase in DONE]:
        raise UserError(f"Task {done[0].key} has already {done[0].phase}, so there is nothing to cancel.")
    all_done = before.run.state is RunState.FINISHED and all(state.phase in DONE for state in before.tasks)
    if not chosen and (all_done or before.run.state is RunState.CANCELLED):
        terminal.say(f"Run {run_id} is already {before.run.state}.")
        return

    def is_over() -> bool:
        if chosen:
            return not any(state.cancelling for state in store.tasks(run_id))
        return store.run(run_id).state is RunState.CANCELLED

    store.post(run_id, [Request(Ask.CANCEL, state.key) for state in chosen] or [Request(Ask.CANCEL)])
    hand_over(store, run_id, lambda: wind_down(wiring_of(git, before.run), store, terminal), is_over)
    after, was = load(store, run_id), {state.key: state.phase for state in before.tasks}
    for state in after.tasks:
        if state.phase is Phase.CANCELLED and was.get(state.key) is not Phase.CANCELLED:
            terminal.say(f"{key_name(after.plan, state.key)} is cancelled. {advice(after, state)}")
    terminal.say(f"Run {run_id} is {after.run.state}.")
    if any(state.cancelling for state in after.tasks):
        terminal.warn(f"Not every job could be stopped: {after.run.reason}. Run this again when that has passed.")
        raise SystemExit(1)
