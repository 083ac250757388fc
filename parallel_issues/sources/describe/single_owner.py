"""Gives a file that many of a planner's units need to one of them, so that the rest can run side by side."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from parallel_issues.model.task import Evidence, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.graph import blocked_by
from parallel_issues.planning.names import backticked
from parallel_issues.render.markdown import quoted
from parallel_issues.sources.describe.validate import entries_of
from parallel_issues.structs import replace
from parallel_issues.text import listing

_LEAST_SHARERS = 3
# The owner of a manifest, a configuration or shared types goes first, as the others build on it. Any other goes last.
_NEEDED_FIRST = re.compile(
    r"package(-lock)?\.json|.*\.(lock|toml|ya?ml|ini|cfg|gradle|kts|csproj|proto|prisma)|go\.(mod|sum)|pom\.xml|gemfile"
    r"|requirements.*\.txt|setup\.py|.*config.*|(settings|types|constants|schema|models|conftest)\..*",
    re.IGNORECASE,
)


def with_single_owners(tasks: Sequence[Task], owned: Claims) -> tuple[list[Task], list[str]]:
    """The tasks, and a warning for each file that got an owner. `owned` paths have their owner already."""
    current, warnings = {task.key: task for task in tasks}, []
    needed_by: dict[str, list[str]] = defaultdict(list)
    for task in tasks:
        for path in set(entries_of(task)).difference(task.patterns):
            needed_by[path].append(task.key)
    # Files that the same units need go together, or each would get a different owner.
    groups: dict[tuple[tuple[str, ...], bool], list[str]] = defaultdict(list)
    for path, sharers in sorted(needed_by.items()):
        if len(sharers) >= _LEAST_SHARERS and not owned.covers(path):
            groups[tuple(sharers), bool(_NEEDED_FIRST.fullmatch(path.rpartition("/")[2]))].append(path)
    for (keys, needed_first), paths in groups.items():
        choice = _owner([current[key] for key in keys], list(current.values()), paths, needed_first)
        if choice is None:
            continue
        owner, first = choice
        others = [current[key] for key in keys if key != owner.key]
        current |= {task.key: _as_non_owner(task, owner, paths, first) for task in others}
        current[owner.key] = _as_owner(owner, others, paths, first)
        outcome = f"only {owner.key} makes those changes, {'before' if first else 'after'} the others"
        warnings.append(f"{len(keys)} tasks need {listing(paths)}, so {outcome}.")
    return list(current.values()), warnings


def _owner(
    sharers: Sequence[Task], tasks: Sequence[Task], paths: Collection[str], needed_first: bool
) -> tuple[Task, bool] | None:
    """Who owns the paths, and whether it goes first. None if the paths should stay shared."""
    dedicated = [task for task in sharers if not task.patterns and set(task.files) <= set(paths)]
    if len(dedicated) > 1:
        return None
    keys = {task.key for task in sharers}
    after = {key: keys.intersection(blocked_by(tasks, [key])) for key in keys}
    if len({len(later) for later in after.values()}) == len(keys):
        return None  # they form a chain, so there is nothing to gain
    candidates = dedicated or sharers
    starts = [task for task in candidates if not any(task.key in later for later in after.values())]
    ends = [task for task in candidates if not after[task.key]]
    for task in starts:
        if len(after[task.key]) == len(keys) - 1:
            return task, True
    for task in ends:
        if sum(task.key in later for later in after.values()) == len(keys) - 1:
            return task, False
    if starts and (needed_first or not ends):
        return min(starts, key=lambda task: (-len(after[task.key]), len(task.files))), True
    return (ends[-1], False) if ends else None


def _as_non_owner(task: Task, owner: Task, paths: Sequence[str], first: bool) -> Task:
    when = "has made the changes there that you need" if first else "makes the changes there afterwards"
    task = replace(
        task,
        files=tuple(path for path in task.files if path not in paths),
        file_evidence=tuple(evidence for evidence in task.file_evidence if evidence.subject not in paths),
        keep_out=(*task.keep_out, *paths),
        body=f'{task.body}\n\nDo not change {backticked(paths, len(paths))}. Another task, "{owner.title}", {when}.',
    )
    return _with_blockers(task, [owner], paths) if first else task


def _as_owner(owner: Task, others: Sequence[Task], paths: Sequence[str], first: bool) -> Task:
    when = "start after this one" if first else "have been done"
    needs = "\n\n".join(quoted(f"{task.title}\n{task.body}", 2000) for task in others)
    body = (
        f"{owner.body}\n\nOnly this task changes {backticked(paths, len(paths))}. The tasks quoted below {when}. "
        f"Make the changes there that they call for, and leave the rest of their work to them.\n\n{needs}"
    )
    return _with_blockers(replace(owner, body=body), [] if first else others, paths)


def _with_blockers(task: Task, blockers: Sequence[Task], paths: Sequence[str]) -> Task:
    new = [blocker for blocker in blockers if blocker.key not in task.depends_on]
    evidence = (Evidence(blocker.key, f"the single owner of {listing(paths)}", title=blocker.title) for blocker in new)
    task = replace(task, depends_on=(*task.depends_on, *(blocker.key for blocker in new)))
    return replace(task, dependency_evidence=(*task.dependency_evidence, *evidence))
