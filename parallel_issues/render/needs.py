"""What tasks need from a person while the run goes on, each with the commands to type."""

import re
from shlex import quote

from parallel_issues.lifecycle.steering import is_taken_over
from parallel_issues.lifecycle.waits_for import FromPerson, waits_for
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import reason
from parallel_issues.structs import Struct

_COMMAND = re.compile(r"`(parallel-issues [^`]+)`")
_URGENCY = (Phase.WAITING, Phase.HELD, Phase.FAILED)


class Need(Struct, frozen=True):
    task: TaskState
    what: str
    steps: tuple[str, ...]  # commands, or else the advice in words


def needs(snapshot: Snapshot) -> list[Need]:
    """The most urgent first."""
    found = []
    for task in snapshot.tasks:
        waits = waits_for(task, snapshot.run.settings)
        if (waits or task.phase in _URGENCY) and not is_taken_over(task):
            what = reason(snapshot, task) or "it is green, and waits for your word"
            found.append(Need(task, what, _steps(snapshot, task, waits)))
    return sorted(found, key=lambda need: _URGENCY.index(need.task.phase) if need.task.phase in _URGENCY else 3)


def _steps(snapshot: Snapshot, task: TaskState, waits: FromPerson | None) -> tuple[str, ...]:
    if waits is FromPerson.MERGE and task.phase is Phase.READY and not snapshot.run.target.read_only:
        return (f"parallel-issues merge {quote(task.key)} --run {snapshot.run.id}",)
    next_step = advice(snapshot, task) or task.pr_url or ""
    return tuple(_COMMAND.findall(next_step) or filter(None, [next_step]))
