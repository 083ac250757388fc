"""The plan, as a document for people and as JSON for `--plan`."""

import json
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Evidence, Plan, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.graph import overlaps
from parallel_issues.planning.names import key_name, key_names, task_name
from parallel_issues.render import markdown as md
from parallel_issues.render import plan_facts as facts
from parallel_issues.render.mermaid import plan_graph
from parallel_issues.text import counted, one_line

_MOST_EXPANDED = 40  # tasks
_MOST_ROWS = 50
_WIDEST_GRID = 12  # tasks
_MOST_CLAIMANTS = 10


def plan_json(plan: Plan) -> bytes:
    # Not msgspec's encoder, which refuses the lone surrogates that stand for undecodable bytes in a file name.
    return json.dumps(msgspec.to_builtins(plan), indent=2).encode() + b"\n"


def plan_document(plan: Plan, settings: Settings) -> str:
    chosen = facts.chosen_line(plan, settings)
    empty = "" if plan.tasks else "No tasks."
    document = md.blocks(
        "# Parallel issues plan",
        f"**{facts.headline(plan, settings)}**" + (f" ({chosen})" if chosen else ""),
        md.bullets(f"{name}: {md.prose(value)}" for name, value in facts.settings_summary(plan, settings)),
        md.prose(facts.conflict_check_result(plan)),
        md.bullets(map(md.prose, facts.reruns_and_hints(plan, settings))),
        md.section("## Warnings", md.bullets(map(md.prose, facts.warnings(plan, settings)))),
        md.section("## Wave Summary", empty or _summary(plan)),
        md.section("## Dependency Graph", plan_graph(plan)),
        md.section("## File Overlap Matrix", _overlap_matrix(plan)),
        md.section("## Wave Details", *(_wave(plan, n) for n in range(1, len(plan.waves) + 1)), empty),
        md.section("## Skipped Issues", *_skipped(plan)),
    )
    return document + "\n"


def added_section(plan: Plan, keys: Sequence[str]) -> str:
    """For the document of a run to which these tasks were added."""
    tasks = (_task(plan, plan.by_key[key]) for key in keys)
    waves = ", ".join(f"{md.inline(key_name(plan, key))} in wave {plan.wave_of[key]}" for key in keys)
    return md.section("## Added Later", f"{waves}.", *tasks)


def _summary(plan: Plan) -> str:
    headers = ["Wave", "Tasks, in merge order", "Files claimed", "Files unknown"]
    rows = []
    for number, wave in enumerate(plan.waves, 1):
        tasks = [plan.by_key[key] for key in wave]
        claimed = sum(len(task.claims.files) + len(task.claims.patterns) for task in tasks)
        unknown = key_names(plan, (task.key for task in tasks if facts.files_unknown(task)), 20)
        rows.append([str(number), md.inline(", ".join(map(task_name, tasks)), 2000), str(claimed), md.inline(unknown)])
    first, rest = rows[:_MOST_ROWS], rows[_MOST_ROWS:]
    more = md.collapsed(counted(len(rest), "more wave"), md.table(headers, rest)) if rest else ""
    return md.blocks(md.table(headers, first), more)


def _overlap_matrix(plan: Plan) -> str:
    """A grid of tasks if it fits on a page, and always a table by file."""
    unknown = [task.key for task in plan.tasks if facts.files_unknown(task)]
    claimants = _shared_files(plan.tasks)
    busiest = sorted(claimants, key=lambda file: (-len(claimants[file]), file))
    rows = []
    for file in busiest[:_MOST_ROWS]:
        keys = sorted(claimants[file], key=lambda key: (plan.wave_of[key], key))
        names = ", ".join(f"{md.inline(key_name(plan, key))} ({plan.wave_of[key]})" for key in keys[:_MOST_CLAIMANTS])
        rows.append([md.code(file), str(len(keys)), names + (", …" if len(keys) > _MOST_CLAIMANTS else "")])
    caveat = f"Overlaps cannot be ruled out for {key_names(plan, unknown, 20)}: {facts.FILES_UNKNOWN}."
    return md.blocks(
        _grid(plan, set(unknown)) if 1 < len(plan.tasks) <= _WIDEST_GRID else "",
        md.table(["Shared file", "Tasks", "Claimed by (wave)"], rows) if rows else "No file is claimed by two tasks.",
        f"… and {len(busiest) - len(rows):,} more shared files." if len(busiest) > len(rows) else "",
        md.inline(caveat, 3000) if unknown else "",
    )


def _shared_files(tasks: Sequence[Task]) -> dict[str, set[str]]:
    """For each file that several tasks claim, their keys.

    One file that a thousand tasks claim makes half a million pairs. So claims that have the same claimants are
    grouped, and only the groups are compared, for the collisions by case, folder or glob.
    """
    claimants: defaultdict[str, set[str]] = defaultdict(set)
    for task in tasks:
        for entry in task.claims.files | task.claims.patterns:
            claimants[entry].add(task.key)
    groups: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for entry, keys in claimants.items():
        groups[frozenset(keys)].append(entry)
    group_keys = list(groups)
    group_tasks = [
        Task(str(index), "", files=tuple(claims.files), patterns=tuple(claims.patterns))
        for index, claims in enumerate(map(Claims.of, groups.values()))
    ]
    for (one, other), files in overlaps(group_tasks).items():
        for file in files:
            claimants[file] |= group_keys[int(one)] | group_keys[int(other)]
    return {file: keys for file, keys in claimants.items() if len(keys) > 1}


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


def _wave(plan: Plan, number: int) -> str:
    tasks = [plan.by_key[key] for key in plan.waves[number - 1]]
    details = md.blocks(*(_task(plan, task) for task in tasks))
    if len(plan.tasks) > _MOST_EXPANDED:
        return md.collapsed(f"Wave {number}: {counted(len(tasks), 'task')}", details)
    return md.blocks(f"### Wave {number}", details)


def _task(plan: Plan, task: Task) -> str:
    placement = plan.placement.get(task.key)
    files = md.prose(facts.files_phrase(task, 20), 10_000)
    files = f"**Caution:** {files}" if facts.files_unknown(task) else f"Files: {files}"
    evidence = [f"{md.code(item.subject)}{_source(plan, item)}" for item in task.file_evidence]
    lines = [
        f"**Outsider:** {md.inline(task.outsider)} has no write access" if task.outsider else "",
        f"Complexity: {md.inline('; '.join(facts.traits(task)))}",
        f"Why this wave: {md.prose(placement)}" if placement else "",
        *(
            f"Depends on {md.inline(name)}{f' “{md.inline(title, 100)}”' if title else ''}"
            + (f" ({facts.link_basis(item)}){_source(plan, item)}" if item else "")
            for name, title, item in facts.dependencies(plan, task)[:_MOST_ROWS]
        ),
        f"{files}\n{md.bullets(evidence, 20)}".rstrip(),
        f"Must not touch: {md.codes(task.keep_out)}" if task.keep_out else "",
        *(f"**Ambiguous:** {md.prose(doubt)}" for doubt in task.doubts),
    ]
    return md.blocks(f"#### {md.inline(f'{task_name(task)} · {task.title}')}", md.bullets(filter(None, lines)))


def _source(plan: Plan, evidence: Evidence | None) -> str:
    if evidence is None or not evidence.quote.strip():
        return ""
    if where := facts.location(plan, evidence):
        return f", from {md.inline(where)}: {md.code(one_line(evidence.quote))}"
    return f", from: {md.prose(evidence.quote, 200)}"


def _skipped(plan: Plan) -> list[str]:
    parts = []
    for reason, group in facts.skipped_by_reason(plan).items():
        rows = [[md.inline(key_name(plan, one.key)), md.inline(one.title), md.prose(one.detail)] for one in group]
        table = md.table(["Task", "Title", "Detail"], rows)
        parts.append(f"### {reason}: {facts.SKIP_MEANINGS[reason]}")
        parts.append(md.collapsed(counted(len(rows), "task"), table) if len(rows) > _MOST_ROWS else table)
    return parts
