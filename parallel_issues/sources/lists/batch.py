"""A pasted list as a batch of tasks, keyed by position."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

import networkx

from parallel_issues.config.settings import Settings
from parallel_issues.config.title import is_title
from parallel_issues.errors import UserError
from parallel_issues.model.issue import IssueState, Ref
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
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention, Reading
from parallel_issues.reading.kinds import classify, risk_of
from parallel_issues.reading.lists.items import Item, ParsedList, parse_list
from parallel_issues.reading.lists.order import orders, without_orders
from parallel_issues.sources.linking import External, link, skip, task_from
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing, one_line

MAX_CHARACTERS = 200_000


def collect_list(text: str, reader: Reader, settings: Settings, earlier: EarlierWork = NO_EARLIER_WORK) -> Batch:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The list is over the limit of {MAX_CHARACTERS:,} characters. Is it the right file?")
    parsed = parse_list(text)
    items = {str(position): item for position, item in enumerate(parsed.items, earlier.last_number + 1)}
    warnings = _size_warnings(parsed.items, settings) + _stray_warnings(text, parsed)
    # People refer to the numbers that they wrote. Where those repeat or are missing, positions count.
    positions = {item.number: int(key) for key, item in items.items() if item.number is not None}
    if len(positions) < len(items):
        positions = {int(key): int(key) for key in items}
    # A number that the list does not have may be that of a task in the run, or one that an item gets there.
    in_run = {int(key): int(key) for key in (*earlier.titles, *items) if key.isdecimal() and earlier.last_number}

    tasks, readings, done, met, routed = [], {}, [], {}, []
    for key, item in items.items():
        if item.ticked:
            done.append(Skipped(key, SkipReason.CLOSED, "It is ticked off.", one_line(item.title)))
            met[key] = External(item.title, IssueState.COMPLETED)
            continue
        own = {number: place for number, place in positions.items() if place != int(key) or number not in in_run}
        readings[key], unknown = _read(item, reader, in_run | own)
        warnings += [f"Item {key} names item {n}, which is not in the list, so it sets no order." for n in unknown]
        found = classify(without_orders(item.text))
        tasks.append(with_kind(task_from(key, item.title, readings[key], found), found.kind))
        if found.route and settings.route:
            command = shlex.join(["parallel-issues", "--describe", one_line(item.text, MAX_CHARACTERS)])
            detail = f"It is too big for a list item: {found.route}. Keep it with --no-route, or run: {command}"
            routed.append(Skipped(key, SkipReason.ROUTED, detail, tasks[-1].title))

    batch = Batch(
        Origin.LIST, tuple(tasks), tuple(done), tuple(warnings), full_power=parsed.full_power, earlier=earlier
    )
    batch = skip(link(batch, readings, met), routed)
    return replace(batch, warnings=(*batch.warnings, *_kind_warnings(batch.tasks, len(routed), len(tasks))))


def first_batch(batch: Batch, size: int) -> Batch:
    """The first `size` tasks that can run without the others. A warning names the rest."""
    waits_for: networkx.DiGraph[str] = networkx.DiGraph({task.key: task.depends_on for task in batch.tasks})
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
        return replace(task, files=(), patterns=(), predicted_files=(), likelihoods={})
    if task.names_files:
        return task
    claims = Claims.of(evidence.subject for evidence in task.file_evidence)
    return replace(task, files=tuple(sorted(claims.files)), patterns=tuple(sorted(claims.patterns)))


def _size_warnings(items: Sequence[Item], settings: Settings) -> list[str]:
    if not items:
        raise UserError("The list has no items. Write one per line, numbered or bulleted.")
    count = sum(not item.ticked for item in items)
    if count > settings.list_max:
        advice = "Split it, or raise `list_max` in .parallel-issues.toml."
        raise UserError(f"The list has {count} items, and the limit is {settings.list_max}. {advice}")
    advice = f"More than {settings.list_warn} are hard to review at once: consider batches."
    return [f"The list has {count} items. {advice}"] if count > settings.list_warn else []


def _stray_warnings(text: str, parsed: ParsedList) -> list[str]:
    """A warning for the text that is in no item. The parser takes any first line for a title, so check that it is."""
    strays = {line.at: line.text for line in parsed.strays}
    for number, line in enumerate(map(str.strip, text.split("\n")[: parsed.items[0].line - 1]), 1):
        is_heading = line.startswith(("#", "```")) or line.endswith(":")
        if not is_heading and not is_title(line.replace("--full-power", "")):
            strays.setdefault(number, line)
    if not strays:
        return []
    lines = listing(f'{number} ("{one_line(line, 40)}")' for number, line in sorted(strays.items()))
    return [f"No item holds line {lines}, so no agent sees it. Indent it under an item, or number it."]


def _read(item: Item, reader: Reader, positions: Mapping[int, int]) -> tuple[Reading, list[int]]:
    """The item's reading, with written numbers turned into positions, and the numbers that are no item."""
    reading = reader.read("", item.text)
    waits, blocks = list(reading.waits_for), list(reading.blocks)
    for order in orders(item.text):
        (waits if order.waits else blocks).append(Mention(Ref(order.number), None, order.quote))
    unknown: dict[int, None] = {}

    def by_position(mentions: Sequence[Mention]) -> Iterator[Mention]:
        for mention in mentions:
            match mention.target:
                case Ref(number, None) if number not in positions:
                    unknown[number] = None
                case Ref(number, None):
                    yield replace(mention, target=Ref(positions[number]), line=item.line)
                case target if isinstance(target, Ref) or not any(orders(f"after {target}")):  # "item 2" is no title
                    yield replace(mention, line=item.line)

    reading = replace(reading, waits_for=tuple(by_position(waits)), blocks=tuple(by_position(blocks)), between=())
    # The reader counts lines from the top of the item, and people from the top of the list.
    evidence = tuple(replace(each, line=item.line) for each in reading.file_evidence)
    return replace(reading, goal=item.title, file_evidence=evidence), list(unknown)


def _kind_warnings(tasks: Sequence[Task], routed: int, total: int) -> Iterator[str]:
    for key in (task.key for task in tasks if task.kind is Kind.COMPLEX):
        yield f"Item {key} is complex, with three or more steps or four or more subsystems. Consider splitting it."
    if routed * 2 > total:
        share = f"{routed} of {counted(total, 'item')}"
        yield f"Over half of the list is routed ({share}). Work of this size is better planned with --describe."
