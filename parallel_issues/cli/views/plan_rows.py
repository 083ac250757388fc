"""A plan's tasks in two lines each: the title, then why it is in its wave and its surest files."""

import re
from collections.abc import Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from parallel_issues.cli.views.layout import Hanging, plain
from parallel_issues.model.task import Complexity, Plan, Risk, Task
from parallel_issues.planning.names import key_name, key_names, path_text, task_name
from parallel_issues.render import plan_facts as facts
from parallel_issues.structs import Struct

_FORMS = ((3, True), (2, True), (2, False), (1, True), (1, False))  # how many files, and whether by whole paths
_MOST_LINKS = 2
_FOLDER_FILES = ("__init__", "index", "mod", "main", "readme", "skill")  # their names alone say nothing
_LEAST_CHANCE = 0.2  # of a file that is worth naming though it is not claimed
_FIRST_CLAUSE = re.compile(r":|, but|\.$")


class PlanRows(Struct, frozen=True):
    plan: Plan
    tasks: Sequence[Task]  # in the order of the waves

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        last, indent = 0, " " * len(f"Wave {len(self.plan.waves)}  ")
        room = options.max_width - len(indent)
        for task in self.tasks:
            wave = self.plan.wave_of[task.key]
            label = f"Wave {wave}".ljust(len(indent)) if wave != last else indent
            yield Text.assemble((label, "bold"), _title(task, room))
            yield Hanging(indent + "  ", _details(self.plan, task, room - 2))
            last = wave


def _title(task: Task, room: int) -> Text:
    size = "" if task.complexity is Complexity.MEDIUM else task.complexity
    traits = ["high risk" if task.risk is Risk.HIGH else "", task.model or size if task.builds else task.kind]
    note = plain(", ".join(filter(None, traits)), "dim", limit=room - 18)
    outsider = ("outsider: " if task.outsider else "", "yellow")
    line = Text.assemble((task_name(task), "bold"), " ", outsider, plain(task.title))
    line.truncate(max(room - note.cell_len - 2, 16) if note else room, overflow="ellipsis")
    return Text.assemble(line, "  ", note) if note else line


def _details(plan: Plan, task: Task, room: int) -> Text:
    """With as many files as fit on the line, each by its whole path if there is room."""
    why = plain(_why(plan, task), "dim")
    for most, whole in _FORMS:
        line = Text.assemble(why, (" · ", "dim"), _files(task, most, whole=whole))
        if line.cell_len <= room:
            break
    return line


def _why(plan: Plan, task: Task) -> str:
    if task.depends_on:
        evidence = {item.subject: item for item in reversed(task.dependency_evidence)}
        links = [key_name(plan, key) + facts.link_note(plan, evidence.get(key)) for key in task.depends_on]
        return "after " + (", ".join(links) if len(links) <= _MOST_LINKS else _grouped_links(plan, task))
    wave = plan.wave_of[task.key]
    earlier = (plan.by_key[key] for keys in reversed(plan.waves[: wave - 1]) for key in keys)
    other = next((other for other in earlier if task.claims.meets(other.claims)), None)
    if other and task.not_before != wave:
        return f"shares {_short(task.claims.common(other.claims)[0])} with {task_name(other)}"
    clause = _FIRST_CLAUSE.split(plan.placement.get(task.key, "As the saved plan says"))[0]
    return clause[:1].lower() + clause[1:]


def _grouped_links(plan: Plan, task: Task) -> str:
    inferred = list(task.inferred_links)
    return key_names(plan, task.depends_on) + (f" (inferred: {key_names(plan, inferred)})" if inferred else " (stated)")


def _files(task: Task, most: int, *, whole: bool) -> Text:
    def surest(paths: Sequence[str]) -> list[str]:
        return sorted(paths, key=lambda path: (path not in task.requested_files, -task.likelihoods.get(path, 1)))

    def shown(paths: Sequence[str]) -> Text:
        return Text(", ".join(path_text(path) if whole else _short(path) for path in paths), "cyan")

    named = surest(task.patterns + task.files)
    likely = [path for path, chance in task.likelihoods.items() if chance >= _LEAST_CHANCE and not named]
    predicted = surest(list(dict.fromkeys([*task.predicted_files, *likely])))
    if not (named or predicted):
        return Text(facts.FILES_UNKNOWN, "yellow") if task.builds else Text("only reads", "dim")
    parts = [shown(named[:most])] if named else []
    if guesses := predicted[: max(most - len(named), 0)]:
        parts.append(Text.assemble(("predicted ", "yellow"), shown(guesses)))
    rest = len(named) + len(predicted) - most
    return Text.assemble(Text("; ").join(parts), (f" +{rest}" if rest > 0 else "", "dim"))


def _short(path: str) -> str:
    parts = path.split("/")
    kept = 2 if parts[-1].partition(".")[0].lower() in (*_FOLDER_FILES, "", "*", "**") else 1
    return path_text("/".join(["…", *parts[-kept:]]) if len(parts) > kept else path)
