"""Finding out why CI is red on a pull request, and whether its task is to blame."""

from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import effects, events
from parallel_issues.model.forge import CheckState
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge

MOST_LOGS = 3


def read_ci_failure(ctx: Context, forge: Forge, task: TaskState, effect: effects.ReadCiFailure) -> None:
    work = effect.work
    inherited = _failing(forge, work.base)
    own = [check for check in effect.failed if check.name not in inherited]
    logs = own[:MOST_LOGS] if effect.with_logs else []
    output = "\n\n".join(f"== {check.name} ==\n{forge.log(check)}" for check in logs)
    is_mended = not own and ctx.base(task) != work.base and not _failing(forge, ctx.base(task))
    failure = events.CiFailureRead(
        failed=tuple(check.name for check in effect.failed),
        own=tuple(check.name for check in own),
        output=output,
        mended_base=works.compare(ctx, task, work) if is_mended else None,
    )
    ctx.send(task.key, failure)


def _failing(forge: Forge, commit: str) -> set[str]:
    return {check.name for check in forge.checks(commit) if check.state is CheckState.FAILED}
