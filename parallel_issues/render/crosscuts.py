"""What no single pull request shows, as plain sentences."""

from collections import defaultdict

from parallel_issues.lifecycle.ci_files import is_ci_file
from parallel_issues.model.job import Role
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Landed
from parallel_issues.model.state import Cause, TaskState
from parallel_issues.planning.names import key_name, key_names
from parallel_issues.render.names import ticked
from parallel_issues.render.progress import Cost
from parallel_issues.text import counted, duration

_AGAIN = {
    Cause.RERUN: "Reruns after a collision",
    Cause.CONFLICT: "Reruns after a conflict with people's commits",
    Cause.REPAIR: "Repairs",
    Cause.RETRY: "Retries",
    Cause.CONTINUE: "Restarts after an interruption",
}


def crosscuts(snapshot: Snapshot) -> dict[str, list[str]]:
    """Sentences by heading. A heading with none is left out."""
    plan = snapshot.plan
    unproved = [state.key for state in snapshot.tasks if isinstance(state.stage, Landed) and state.stage.untested]
    found = {
        "Edits to CI configuration": [
            f"{key_name(plan, state.key)} changed {ticked(files)}"
            for state in snapshot.tasks
            if (files := list(filter(is_ci_file, state.changed_files)))
        ],
        "Landed with neither CI nor a check": [key_names(plan, unproved, 20)] if unproved else [],
        "The same dependency added twice": _doubled_packages(snapshot),
        "Files changed outside the plan": list(filter(None, (_unplanned(snapshot, state) for state in snapshot.tasks))),
        "Agents that ran again": list(filter(None, (_ran_again(snapshot, cause) for cause in _AGAIN))),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def _doubled_packages(snapshot: Snapshot) -> list[str]:
    adders: defaultdict[str, list[str]] = defaultdict(list)
    for state in snapshot.tasks:
        for package in state.work.added_packages if state.work else ():
            adders[package].append(state.key)
    return [
        f"{ticked([package])} was added by {key_names(snapshot.plan, keys)}"
        for package, keys in adders.items()
        if len(keys) > 1
    ]


def _unplanned(snapshot: Snapshot, state: TaskState) -> str:
    task = snapshot.plan.by_key[state.key]
    files = [file for file in state.changed_files if not task.claims.covers(file)]
    if not files:
        return ""
    return f"{key_name(snapshot.plan, state.key)}{'' if task.claims else ' (files unknown)'} changed {ticked(files)}"


def _ran_again(snapshot: Snapshot, cause: Cause) -> str:
    attempts = [
        (state.key, attempt)
        for state in snapshot.tasks
        for attempt in state.history
        if attempt.cause is cause and attempt.role not in (None, Role.REVIEW)
    ]
    if not attempts:
        return ""
    seconds = sum(max(0, attempt.ended_at - attempt.started_at) for _, attempt in attempts if attempt.ended_at)
    names = key_names(snapshot.plan, dict.fromkeys(key for key, _ in attempts))
    cost = str(Cost.of_attempts(snapshot, attempts)) or "nothing"
    return f"{_AGAIN[cause]}: {counted(len(attempts), 'start')} for {names}, {duration(seconds)}, cost {cost}"
