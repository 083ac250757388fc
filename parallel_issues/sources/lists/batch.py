"""A pasted list as a batch of tasks, keyed by position."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import networkx

from parallel_issues.config.settings import Settings
from parallel_issues.config.title import is_title
from parallel_issues.errors import UserError
from parallel_issues.model.issue import IssueState
from parallel_issues.model.task import (
    NO_EARLIER_WORK,
    READ_ONLY,
    Batch,
    EarlierWork,
    Kind,
    Origin,
    Skipped,
    SkipReason,
    Task,
)
from parallel_issues.paths import Claims
from parallel_issues.reading.grammar import opens_with_verb
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.kinds import Classification, classify, classify_build, risk_of
from parallel_issues.reading.lists.items import Item, ParsedList, parse_list
from parallel_issues.reading.lists.order import without_orders
from parallel_issues.reading.markdown import normalized
from parallel_issues.sources.linking import External, link, skip, task_from
from parallel_issues.sources.lists.entries import Entry, entries_of, with_group_labels
from parallel_issues.sources.lists.phases import layout_order
from parallel_issues.sources.lists.references import ID_AND_TAGS, ItemReferences
from parallel_issues.sources.progress import UNDER_WAY, WorkStatus
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing, one_line

MAX_CHARACTERS = 200_000
_MOST_SKIPPED = 500  # so far over `list_max`, the items are not read to see which would run
# By its beginning, so that damaged JSON counts too. "[ ] Add", "[1] Add" and "{name} is empty" do not.
_JSON = re.compile(
    r"""\s*+(?:(?:```|//|\#).*+\s*+)*+
        (?: [\[\s]*+ \{\s*+ "[^"\n]*+"\s*+: | \[\s*+ "(?:[^"\\\n]|\\.)*+"\s*+ (?:,|\]\s*+\Z)
          | (?:\{\s*+\}|\[(?:[\d\s]++,)*+[\d\s]*+\]) \s*+\Z )""",
    re.VERBOSE,
)
_KIRO_MARK = "_Requirements:"
_FRONT_MATTER = re.compile(r"\A---\n[a-z][\w-]*: .*\n(?:(?:[a-z][\w-]*:|[ #]|- [^\[\n]).*\n)*---$", re.MULTILINE)


def collect_list(text: str, reader: Reader, settings: Settings, earlier: EarlierWork = NO_EARLIER_WORK) -> Batch:
    text = normalized(text)
    refuse_json(text)
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The list is over the limit of {MAX_CHARACTERS:,} characters. Is it the right file?")
    parsed = with_group_labels(parse_list(_FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)))
    listed, notes = entries_of(parsed, text)
    if not listed:
        raise UserError("The list has no items. Write one per line, numbered or bulleted.")
    entries = {str(position): entry for position, entry in enumerate(listed, earlier.last_number + 1)}
    if (count := sum(not entry.why_not for entry in listed)) > settings.list_max + _MOST_SKIPPED:
        raise _too_many(count, settings)
    warnings = _stray_warnings(text, parsed, notes)
    references = ItemReferences(entries, reader, earlier)

    tasks, readings, not_open, externals, routed = [], {}, [], {}, []
    for key, entry in entries.items():
        item = entry.item
        if entry.why_not:
            reason = SkipReason.FILE_CONFLICT if entry.progress in UNDER_WAY else SkipReason.CLOSED
            not_open.append(Skipped(key, reason, f"It {entry.why_not}.", one_line(item.title)))
            state = IssueState.COMPLETED if entry.progress is WorkStatus.DONE else IssueState.OPEN
            externals[key] = External(item.title, state, entry.why_not)
            continue
        text = f"{item.title}\n{item.details}".strip()
        readings[key], unknown = references.read(key, item, text)
        warnings += [f"Item {key} names item {n}, which is not in the list, so it sets no order." for n in unknown]
        found = _classified(item, text)
        tasks.append(with_kind(task_from(key, item.title, readings[key], found), found.kind))
        if found.route and settings.route:
            command = shlex.join(["parallel-issues", "--describe", one_line(text, MAX_CHARACTERS)])
            detail = f"It is too big for a list item: {found.route}. Keep it with --no-route, or run: {command}"
            routed.append(Skipped(key, SkipReason.ROUTED, detail, tasks[-1].title))

    batch = Batch(
        Origin.LIST, tuple(tasks), tuple(not_open), tuple(warnings), full_power=parsed.full_power, earlier=earlier
    )
    # The layout's links are inferred and skip nothing, so what runs is known without them.
    running = {task.key for task in skip(link(batch, readings, externals), routed).tasks}
    cautions = [*_size_warnings(len(running), settings), *_layout_warnings(entries, running)]
    for key, mention in layout_order(entries, running):
        readings[key] = replace(readings[key], waits_for=(*readings[key].waits_for, mention))
    batch = skip(link(batch, readings, externals), routed)
    kind_warnings = _kind_warnings(batch.tasks, len(routed), len(tasks))
    return replace(batch, warnings=(*cautions, *batch.warnings, *kind_warnings))


def first_batch(batch: Batch, size: int) -> Batch:
    """The first `size` tasks that can run without the others. A warning names the rest."""
    blockers: dict[str, Iterable[str]] = {task.key: task.depends_on for task in batch.tasks}
    waits_for: networkx.DiGraph[str] = networkx.DiGraph(blockers)
    chosen: set[str] = set()
    for task in batch.tasks:
        with_task = chosen | {task.key} | networkx.descendants(waits_for, task.key)
        if len(with_task) <= size:
            chosen = with_task
    rest = [task.key for task in batch.tasks if task.key not in chosen]
    if not rest:
        return batch
    warning = f"This is a first batch. Left for another run: {listing((f'item {key}' for key in rest), len(rest))}."
    tasks = tuple(task for task in batch.tasks if task.key in chosen)
    return replace(batch, tasks=tasks, warnings=(*batch.warnings, warning))


def with_kind(task: Task, kind: Kind) -> Task:
    """The task as that kind. Its file evidence always stays, so a task that becomes a build gets its claims back."""
    task = replace(task, kind=kind, risk=risk_of(kind, task.body or task.title))
    if kind in READ_ONLY:
        return replace(task, files=(), patterns=(), predicted_files=(), likelihoods={}, keywords={})
    if task.names_files:
        return task
    claims = Claims.of(evidence.subject for evidence in task.file_evidence)
    return replace(task, files=tuple(sorted(claims.files)), patterns=tuple(sorted(claims.patterns)))


def refuse_json(text: str) -> None:
    if not _JSON.match(text):
        return
    advice = "Use --issues for exported issues or --plan for a saved plan, or write its tasks one a line."
    if re.search(r'"(?:waves|key)"\s*:', text):
        advice = "It looks like a saved plan: give it to --plan."
    elif re.search(r'"number"\s*:', text):
        advice = "It looks like exported issues: give it to --issues."
    raise UserError(f"The list is JSON, which --list does not read. {advice}")


def _too_many(count: int, settings: Settings) -> UserError:
    advice = "Split it, or raise `list_max` in .parallel-issues.toml."
    return UserError(f"The list has {count} items, and the limit is {settings.list_max}. {advice}")


def _size_warnings(count: int, settings: Settings) -> list[str]:
    if count > settings.list_max:
        raise _too_many(count, settings)
    advice = f"More than {settings.list_warn} are hard to review at once: consider batches."
    return [f"The list has {count} items. {advice}"] if count > settings.list_warn else []


def _layout_warnings(entries: Mapping[str, Entry], running: Collection[str]) -> Iterator[str]:
    planned = {key: entry for key, entry in entries.items() if key in running}
    if criteria := [key for key, entry in planned.items() if entry.is_criterion]:
        problem = f"Under a heading for criteria, and yet planned as work: item {listing(criteria)}"
        yield f"{problem}. Tick or remove what no agent should build."
    if sum(_KIRO_MARK in entry.item.details and not entry.phase for entry in planned.values()) > 1:
        problem = "Kiro's tasks tend to build on each other, but their numbers set no order here"
        yield f"{problem}. Write `after N` or phases, or give the folder to --tasks to build it as one task."


def _stray_warnings(text: str, parsed: ParsedList, notes: Sequence[Item]) -> list[str]:
    """A warning for the text that is in no item. The parser takes any first line for a title, so check that it is."""
    strays = {line.at: line.text for line in parsed.strays}
    for number, line in enumerate(map(str.strip, text.split("\n")[: parsed.items[0].line - 1]), 1):
        is_heading = line.startswith(("#", "```", "---", "<!--")) or line.endswith(":")
        if not is_heading and not is_title(line.replace("--full-power", "")):
            strays.setdefault(number, line)
    if notes:
        lines = listing(f'{note.line} ("{one_line(note.title, 40)}")' for note in notes)
        problem = f"The checkboxes are the tasks. No agent sees the text around them, or the notes on line {lines}"
        return [f"{problem}. To run a note, give it a box."]
    if not strays:
        return []
    lines = listing(f'{number} ("{one_line(line, 40)}")' for number, line in sorted(strays.items()))
    return [f"No item holds line {lines}, so no agent sees it. Indent it under an item, or number it."]


def _classified(item: Item, text: str) -> Classification:
    """What a spec tool wrote is already cut to size, and there a noun such as `Security headers` is to be built."""
    request = without_orders(ID_AND_TAGS.sub("", text))
    found = classify(request)
    if not item.lines[0].is_checkbox or not (ID_AND_TAGS.match(text) or _KIRO_MARK in text):
        return found
    only_reads = found.kind in READ_ONLY and opens_with_verb(request.partition("\n")[0])
    return replace(found, route=None) if only_reads else classify_build(request)


def _kind_warnings(tasks: Sequence[Task], routed: int, total: int) -> Iterator[str]:
    for key in (task.key for task in tasks if task.kind is Kind.COMPLEX):
        yield f"Item {key} is complex, with three or more steps or four or more subsystems. Consider splitting it."
    if routed * 2 > total:
        share = f"{routed} of {counted(total, 'item')}"
        yield f"Over half of the list is routed ({share}). Work of this size is better planned with --describe."
