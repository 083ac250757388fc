"""The plan, as a document for people and as JSON for `--plan`."""

import json

import msgspec

from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Evidence, Plan, Task
from parallel_issues.planning.names import key_name, key_names, task_name
from parallel_issues.render import markdown as md
from parallel_issues.render import plan_facts as facts
from parallel_issues.render.matrix import overlap_matrix
from parallel_issues.render.mermaid import plan_graph
from parallel_issues.text import counted, one_line

_MOST_UNFOLDED = 40  # tasks
_MOST_ROWS = 50


def plan_json(plan: Plan) -> bytes:
    # Not msgspec's encoder, which refuses the lone surrogates that stand for undecodable bytes in a file name.
    return json.dumps(msgspec.to_builtins(plan), indent=2).encode() + b"\n"


def plan_document(plan: Plan, settings: Settings) -> str:
    chosen = facts.chosen_line(plan, settings)
    document = md.blocks(
        "# Parallel issues plan",
        f"**{facts.headline(plan, settings)}**" + (f" ({chosen})" if chosen else ""),
        md.bullets(f"{name}: {md.prose(value)}" for name, value in facts.circumstances(plan, settings)),
        md.prose(facts.conflict_verdict(plan)),
        md.bullets(map(md.prose, facts.outlook(plan, settings))),
        md.section("## Warnings", md.bullets(map(md.prose, facts.cautions(plan, settings)))),
        md.section("## Wave Summary", _summary(plan)),
        md.section("## Dependency Graph", plan_graph(plan)),
        md.section("## File Overlap Matrix", overlap_matrix(plan)),
        md.section("## Wave Details", *(_wave(plan, n) for n in range(1, len(plan.waves) + 1)), _if_empty(plan)),
        md.section("## Skipped Issues", *_skipped(plan)),
    )
    return document + "\n"


def _if_empty(plan: Plan) -> str:
    return "" if plan.tasks else "No tasks."


def _summary(plan: Plan) -> str:
    headers = ["Wave", "Tasks, in merge order", "Files claimed", "Files unknown"]
    rows = []
    for number, wave in enumerate(plan.waves, 1):
        tasks = [plan.by_key[key] for key in wave]
        claimed = sum(len(task.claims.files) + len(task.claims.patterns) for task in tasks)
        unknown = key_names(plan, (task.key for task in tasks if facts.files_unknown(task)), 20)
        rows.append([str(number), md.inline(", ".join(map(task_name, tasks)), 2000), str(claimed), md.inline(unknown)])
    first, rest = rows[:_MOST_ROWS], rows[_MOST_ROWS:]
    more = md.folded(f"{counted(len(rest), 'more wave')}", md.table(headers, rest)) if rest else ""
    return _if_empty(plan) or md.blocks(md.table(headers, first), more)


def _wave(plan: Plan, number: int) -> str:
    tasks = [plan.by_key[key] for key in plan.waves[number - 1]]
    details = md.blocks(*(_task(plan, task) for task in tasks))
    if len(plan.tasks) > _MOST_UNFOLDED:
        return md.folded(f"Wave {number}: {counted(len(tasks), 'task')}", details)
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
            f"Depends on {md.inline(name)}{f' “{md.inline(title, 100)}”' if title else ''}{_source(plan, item)}"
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
    if where := facts.whereabouts(plan, evidence):
        return f", from {md.inline(where)}: {md.code(one_line(evidence.quote))}"
    return f", from: {md.prose(evidence.quote, 200)}"


def _skipped(plan: Plan) -> list[str]:
    parts = []
    for reason, group in facts.skipped_by_reason(plan).items():
        rows = [[md.inline(key_name(plan, one.key)), md.inline(one.title), md.prose(one.detail)] for one in group]
        table = md.table(["Task", "Title", "Detail"], rows)
        parts.append(f"### {reason}: {facts.SKIP_MEANINGS[reason]}")
        parts.append(md.folded(counted(len(rows), "task"), table) if len(rows) > _MOST_ROWS else table)
    return parts
