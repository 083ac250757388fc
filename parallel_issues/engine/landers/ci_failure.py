"""Finding out why CI is red on a pull request, and whether its task is to blame."""

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import effects, events
from parallel_issues.lifecycle.title_checks import is_title_check, judges_commits
from parallel_issues.model.forge import CheckState, RerunState
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.structs import replace

MOST_LOGS = 3


def rerun_jobs(ctx: Context, forge: Forge, task: TaskState, effect: effects.RerunJobs) -> None:
    """Each is on record before it is asked for, so that no crash or lost answer earns it a further try."""
    for rerun in effect.reruns:
        ctx.send(task.key, events.RerunChanged(rerun))
        answer = forge.rerun(rerun.run)
        ctx.send(task.key, events.RerunChanged(replace(rerun, state=answer, at=ctx.now())))
        if answer is RerunState.REFUSED:
            return


def read_ci_failure(ctx: Context, forge: Forge, task: TaskState, effect: effects.ReadCiFailure) -> None:
    work = effect.work
    inherited = _failing(forge, work.base)
    own = [check for check in effect.failed if check.name not in inherited or is_title_check(check)]
    logs = {check: forge.log(check) for check in own[:MOST_LOGS] if effect.with_logs}
    output = "\n\n".join(f"== {check.name} ==\n{log}" for check, log in logs.items())
    of_title = tuple(check for check in own if is_title_check(check, logs.get(check, "")))
    is_mended = not own and ctx.base(task) != work.base
    is_mended = is_mended and _failing(forge, ctx.base(task)).isdisjoint(check.name for check in effect.failed)
    failure = events.CiFailureRead(
        failed=tuple(check.name for check in effect.failed),
        own=tuple(check.name for check in own if check not in of_title),
        output=output,
        of_title=of_title,
        of_commits=any(judges_commits(check, logs.get(check, "")) for check in of_title),
        mended_base=works.compare(ctx, task, work) if is_mended else None,
    )
    ctx.send(task.key, failure)


def _failing(forge: Forge, commit: str) -> set[str]:
    """A run on the base is often cancelled by the next commit's, which does not make the base red."""
    return {check.name for check in forge.checks(commit) if check.state is CheckState.FAILED and not check.cancelled}
