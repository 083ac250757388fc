"""The plan, for the person who is to approve it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.text import Text

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.layout import Column, Grid, Hanging, Pairs, bulleted, heading, more, plain, sentence
from parallel_issues.cli.views.plan_rows import PlanRows
from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Evidence, Plan, SkipReason, Task
from parallel_issues.planning.names import key_name, key_names, path_text, task_name
from parallel_issues.render import plan_facts as facts
from parallel_issues.render.grouping import grouped
from parallel_issues.text import counted, one_line

_MOST_IN_FULL, _MOST_IN_TWO_LINES = 4, 24  # tasks; a larger plan gets a line for each
_MOST_LINES = 100
_COMMAND = ", or run: "  # in the detail of a routed item
_MOST_SKIPPED = 20  # for each reason


def show_plan(terminal: Terminal, plan: Plan, settings: Settings, earlier: Collection[str] = ()) -> None:
    """`earlier` are the tasks of a run to which the others are added."""
    terminal.console.print(Group(*_parts(plan, settings, earlier)))
    if routed := [one for one in plan.skipped if one.reason is SkipReason.ROUTED]:
        commands = (f"  {one.detail.partition(_COMMAND)[2]}" for one in routed)  # unbroken, so that they paste
        terminal.say("\n".join(["To plan the routed items:", *commands, ""]))
    if plan.document:
        terminal.say(f"Plan document: {terminal.path(plan.document)}\n")


def _parts(plan: Plan, settings: Settings, earlier: Collection[str]) -> Iterator[RenderableType]:
    added = f"adds {counted(len(plan.tasks) - len(earlier), 'task')}" if earlier else ""
    yield heading(f"Plan: {facts.headline(plan, settings)}", added or facts.chosen_line(plan, settings))
    tasks = [plan.by_key[key] for wave in plan.waves for key in wave if key not in earlier]
    in_full = len(tasks) <= _MOST_IN_FULL or settings.take is not None
    # The tool's own come last, and must not be the ones that are cut.
    cautions = facts.warnings(plan, settings)
    yield from bulleted(grouped(cautions[: len(plan.warnings)]), 20, "!", "bold yellow")
    doubts = [] if in_full else _doubts(plan, tasks)
    yield from bulleted(cautions[len(plan.warnings) :] + doubts, 20, "!", "bold yellow")
    summary = facts.settings_summary(plan, settings)
    yield Pairs(summary)
    if in_full:
        for number, wave in groupby(tasks, lambda task: plan.wave_of[task.key]):
            members = list(wave)
            yield heading(f"Wave {number}", counted(len(members), "task"))
            for task in members:
                yield from _task(plan, task)
    elif len(tasks) <= _MOST_IN_TWO_LINES:
        yield Group(Text(), PlanRows(plan, tasks))
    else:
        yield from _overview(plan, tasks)
    for reason, group in facts.skipped_by_reason(plan).items():
        yield heading(f"Skipped as {reason}", facts.SKIP_MEANINGS[reason])
        for one in group[:_MOST_SKIPPED]:
            detail = one.detail.partition(_COMMAND)[0]
            words = Text(": ").join(part for part in (plain(one.title, limit=80), sentence(detail, "dim")) if part)
            yield Hanging("  ", Text.assemble((key_name(plan, one.key), "bold"), " ", words))
        yield from more(len(group) - _MOST_SKIPPED)
    yield Text()
    certain = not any(facts.files_unknown(task) for task in plan.tasks)
    yield from bulleted([facts.conflict_check_result(plan)], 1, *(("✓", "green") if certain else ("?", "yellow")))
    yield from bulleted(facts.reruns_and_hints(plan, settings), 10)
    yield Text()


def _doubts(plan: Plan, tasks: Sequence[Task]) -> list[str]:
    said = "\n".join(plan.warnings)
    if unsure := [task.key for task in tasks if any(doubt not in said for doubt in task.doubts)]:
        return [f"Unsure how to read {key_names(plan, unsure, 12)}: see the plan document."]
    return []


def _task(plan: Plan, task: Task) -> Iterator[RenderableType]:
    def detail(name: str, text: Text, style: str = "dim") -> Hanging:
        return Hanging(Text(f"    {name:<6} ", style), text)

    traits = plain(", ".join(facts.traits(task)), "dim")
    yield Hanging("  ", Text.assemble((task_name(task), "bold"), " ", plain(task.title), "  ", traits))
    if task.outsider:
        yield detail("by", plain(f"{task.outsider}, an outsider without write access", "yellow"), "yellow")
    files = _files(task, 6)
    yield Hanging("    ", files) if facts.files_unknown(task) else detail("files", files)
    for quote in list(dict.fromkeys(_quote(plan, item) for item in task.file_evidence))[:2]:
        yield detail("", Text(quote, "dim"))
    for name, title, item in facts.dependencies(plan, task)[:6]:
        yield detail("after", plain(f"{name} {one_line(title, 80)}" + (f" ({facts.link_basis(item)})" if item else "")))
        if item:
            yield detail("", Text(_quote(plan, item), "dim"))
    if task.key in plan.placement:
        yield detail("why", sentence(plan.placement[task.key]))
    for doubt in task.doubts[:5]:
        yield detail("unsure", sentence(doubt), "yellow")


def _overview(plan: Plan, everything: Sequence[Task]) -> Iterator[RenderableType]:
    tasks = everything[:_MOST_LINES]
    titles = [Text.assemble(("outsider: " if task.outsider else "", "yellow"), plain(task.title)) for task in tasks]
    blockers = [_blockers(plan, task) for task in tasks]
    columns = [
        Column("Wave", [str(plan.wave_of[task.key]) for task in tasks], right=True),
        Column("Task", [task_name(task) for task in tasks], "bold", least=12),
        Column("Title", titles, least=16),
        Column("Files", [_files(task, 2) for task in tasks], least=14),
        Column("After", blockers, least=10, spare=1),
    ]
    yield Group(Text(), Grid(columns), *more(len(everything) - _MOST_LINES))


def _blockers(plan: Plan, task: Task) -> str:
    inferred = {item.subject for item in task.dependency_evidence if item.inferred}
    return ", ".join(key_name(plan, key) + " (inferred)" * (key in inferred) for key in task.depends_on[:5])


def _files(task: Task, most: int) -> Text:
    text = sentence(facts.files_phrase(task, most))
    if facts.files_unknown(task):
        text.stylize("yellow", 0, len(facts.FILES_UNKNOWN))
    return text


def _quote(plan: Plan, evidence: Evidence) -> str:
    where, quote = facts.location(plan, evidence), one_line(evidence.quote, 100) or path_text(evidence.subject)
    return f"{where}: “{quote}”" if where else quote
