"""The File Overlap Matrix: a grid while it fits on a page, and a table by file at any size."""

from collections import defaultdict
from collections.abc import Sequence

from parallel_issues.model.task import Plan, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.graph import overlaps
from parallel_issues.planning.names import key_name, key_names, task_name
from parallel_issues.render import markdown as md
from parallel_issues.render.plan_facts import FILES_UNKNOWN, files_unknown

_WIDEST_GRID = 12  # tasks
_MOST_FILES = 50
_MOST_HOLDERS = 10


def overlap_matrix(plan: Plan) -> str:
    unknown = [task.key for task in plan.tasks if files_unknown(task)]
    holders = _shared_files(plan.tasks)
    busiest = sorted(holders, key=lambda file: (-len(holders[file]), file))
    rows = [[md.code(file), str(len(holders[file])), _names(plan, holders[file])] for file in busiest[:_MOST_FILES]]
    caveat = f"Overlaps cannot be ruled out for {key_names(plan, unknown, 20)}: {FILES_UNKNOWN}."
    return md.blocks(
        _grid(plan, set(unknown)) if 1 < len(plan.tasks) <= _WIDEST_GRID else "",
        md.table(["Shared file", "Tasks", "Claimed by (wave)"], rows) if rows else "No file is claimed by two tasks.",
        f"… and {len(busiest) - len(rows):,} more shared files." if len(busiest) > len(rows) else "",
        md.inline(caveat, 3000) if unknown else "",
    )


def _shared_files(tasks: Sequence[Task]) -> dict[str, set[str]]:
    """For each file that several tasks claim, their keys.

    One file that a thousand tasks claim makes half a million pairs. So claims that have the same holders are
    bundled, and only the bundles are compared, for the collisions by case, folder or glob.
    """
    holders: defaultdict[str, set[str]] = defaultdict(set)
    for task in tasks:
        for entry in task.claims.files | task.claims.patterns:
            holders[entry].add(task.key)
    bundles: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for entry, keys in holders.items():
        bundles[frozenset(keys)].append(entry)
    owners = list(bundles)
    bundle_tasks = [
        Task(str(index), "", files=tuple(claims.files), patterns=tuple(claims.patterns))
        for index, claims in enumerate(map(Claims.of, bundles.values()))
    ]
    for (one, other), files in overlaps(bundle_tasks).items():
        for file in files:
            holders[file] |= owners[int(one)] | owners[int(other)]
    return {file: keys for file, keys in holders.items() if len(keys) > 1}


def _names(plan: Plan, keys: set[str]) -> str:
    ordered = sorted(keys, key=lambda key: (plan.wave_of[key], key))
    names = ", ".join(f"{md.inline(key_name(plan, key))} ({plan.wave_of[key]})" for key in ordered[:_MOST_HOLDERS])
    return names + (", …" if len(ordered) > _MOST_HOLDERS else "")


def _grid(plan: Plan, unknown: set[str]) -> str:
    shared = overlaps(plan.tasks)

    def cell(row: str, column: str) -> str:
        if row == column:
            return "—"
        if files := shared.get((row, column)) or shared.get((column, row)):
            return f"**{len(files)}**"
        return "?" if row in unknown or column in unknown else "·"

    names = {task.key: md.inline(task_name(task)) for task in plan.tasks}
    rows = [[f"**{name}**", *(cell(row, column) for column in names)] for row, name in names.items()]
    legend = "A number counts the files that two tasks share, `·` is none, and `?` is not known."
    return md.blocks(md.table(["", *names.values()], rows), legend)
