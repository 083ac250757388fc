"""Stacks in words: for pull requests, for `status` and the report, and for the plan."""

from parallel_issues.lifecycle.stacks import Stacks, waiting_for_merges
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import DONE, GIVEN_UP, InParent
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan
from parallel_issues.planning.names import key_name, key_names
from parallel_issues.render import markdown as md
from parallel_issues.text import counted, listing

FORKS_CANNOT_STACK = "--stack cannot go with --push-to, since a fork's branch cannot be the base of a pull request."
STACKS = "Stacks, in the order to review them"


def stacked_on(snapshot: Snapshot, task: TaskState) -> list[str]:
    """The unmerged tasks that it is built directly on."""
    if isinstance(task.stage, InParent):
        return [task.stage.parent]
    if task.phase in DONE or not task.stack.layers:
        return []
    unmerged = {other.key for other in snapshot.tasks if other.phase not in DONE}
    return [key for key in task.stack.parents if key in unmerged]


def stack_reason(snapshot: Snapshot, task: TaskState) -> str | None:
    """For a task that is ready."""
    parts = []
    if parents := stacked_on(snapshot, task):
        parts.append(f"stacked on {listing(key_name(snapshot.plan, key) for key in parents)}")
    if task.publication.in_native_stack:
        parts.append("a person has put it into one of GitHub's native stacks, so the merging is left to them")
    if task.publication.ci_is_deferred:
        meanwhile = "the check on a fresh checkout stands in" if snapshot.run.settings.check else "it is untested"
        parts.append(f"CI does not run for its base branch as for the target, so {meanwhile} until it is retargeted")
    return "; ".join(parts) or None


def stack_lines(snapshot: Snapshot) -> list[str]:
    """A line for each stack, with its tasks in the order to review and merge them."""
    tasks = {task.key: task for task in snapshot.tasks}
    parents = {key: found for key, task in tasks.items() if (found := stacked_on(snapshot, task))}
    stacks: list[dict[str, None]] = []

    def with_those_below(key: str, seen: frozenset[str] = frozenset()) -> list[str]:
        below = [each for each in parents.get(key, ()) if each not in seen and not any(each in one for one in stacks)]
        return [*(lower for each in below for lower in with_those_below(each, seen | {key})), key]

    for key in parents:
        new = with_those_below(key)
        touching = {*new, *(lower for each in new for lower in parents.get(each, ()))}
        joined = [stack for stack in stacks if not touching.isdisjoint(stack)]
        stacks = [stack for stack in stacks if stack not in joined]
        stacks.append(dict.fromkeys([*(each for stack in joined for each in stack), *new]))

    def entry(key: str, previous: str | None) -> str:
        facts = [f"PR #{tasks[key].pr}"] if tasks[key].pr else []
        if tasks[key].phase in GIVEN_UP:
            facts.append(tasks[key].phase.value)
        if isinstance(tasks[key].stage, InParent):
            facts.append(f"already merged into {key_name(snapshot.plan, parents[key][0])}")
        elif parents.get(key, [previous]) != [previous]:
            facts.append(f"on {listing(key_name(snapshot.plan, each) for each in parents[key])}")
        elif key not in parents and previous:
            facts.append(f"on {snapshot.run.target.branch}")
        return key_name(snapshot.plan, key) + (f" ({', '.join(facts)})" if facts else "")

    return [" → ".join(map(entry, stack, [None, *stack])) for stack in stacks]


def stack_note(snapshot: Snapshot, task: TaskState) -> str:
    """For its pull request. Empty if it is in no stack."""
    if not snapshot.run.settings.stack:
        return ""
    stacks, target = Stacks(snapshot), md.code(snapshot.run.target.branch)
    below = [stacks.tasks[key] for key in stacked_on(snapshot, task)]
    others = [each for each in snapshot.tasks if each.pr and each.key != task.key]
    inside = [each for each in others if isinstance(each.stage, InParent) and stacks.carrier(each.key).key == task.key]
    above = [each for each in others if task.key in stacked_on(snapshot, each) and each not in inside]
    lines = []
    if below:
        lines.append(f"Stands on {_pulls(below)}, to be merged first. This one is then retargeted to {target}.")
    if above:
        lines.append(f"Built on it: {_pulls(above)}.")
    for each in inside:
        issue = snapshot.plan.by_key[each.key].issue
        is_in = isinstance(each.stage, InParent) and each.stage.found_in
        lines.append(f"#{each.pr} was merged into it." + (f" Closes #{issue}" if issue and is_in else ""))
    return md.section("**Stack**", md.bullets(lines))


def _pulls(tasks: list[TaskState]) -> str:
    return ", ".join(f"#{task.pr}" if task.pr else md.code(str(task.branch)) for task in tasks)


def waiting_warning(plan: Plan) -> str | None:
    """For a plan whose work will not be merged at once."""
    waiting = waiting_for_merges(plan)
    if not waiting:
        return None
    return (
        f"Without `--stack`, {len(waiting)} of {counted(len(plan.tasks), 'task')} would wait until other work is "
        f"merged: {key_names(plan, waiting)}. With it, each is built on the unmerged work that it needs."
    )
