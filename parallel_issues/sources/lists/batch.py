"""A pasted list as a batch of tasks, keyed by position."""

import shlex
from collections.abc import Mapping, Sequence

import networkx

from parallel_issues.config.settings import Settings
from parallel_issues.config.title import is_title
from parallel_issues.errors import UserError
from parallel_issues.model.issue import Ref
from parallel_issues.model.task import READ_ONLY, Batch, Kind, Origin, Skipped, SkipReason, Task
from parallel_issues.paths import Claims
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention, Reading
from parallel_issues.reading.kinds import classify, risk_of
from parallel_issues.reading.lists.items import Item, ParsedList, parse_list
from parallel_issues.reading.lists.order import orders, without_orders
from parallel_issues.sources.linking import External, ExternalState, link, skip, task_from
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing, one_line

MAX_CHARACTERS = 200_000


def collect_list(text: str, reader: Reader, settings: Settings) -> Batch:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The list is over the limit of {MAX_CHARACTERS:,} characters. Is it the right file?")
    parsed = parse_list(text)
    items = {str(position): item for position, item in enumerate(parsed.items, 1)}
    ticked = {key: item for key, item in items.items() if item.ticked}
    warnings = _size_warnings(len(items), len(ticked), settings)
    warnings += _stray_warnings(text, parsed)

    keys = _keys_by_number(items)
    tasks, readings, routed = [], {}, []
    for key, item in items.items():
        if item.ticked:
            continue
        readings[key], unknown = _read(item, reader, keys)
        warnings += [
            f"Item {key} names item {number}, which is not in the list, so it sets no order." for number in unknown
        ]
        found = classify(without_orders(item.text))
        tasks.append(with_kind(task_from(key, item.title, readings[key]), found.kind))
        if found.route and settings.route:
            routed.append(Skipped(key, SkipReason.ROUTED, _routed_detail(item, found.route), tasks[-1].title))

    done = tuple(
        Skipped(key, SkipReason.CLOSED, "It is ticked off.", one_line(item.title)) for key, item in ticked.items()
    )
    batch = Batch(Origin.LIST, tuple(tasks), done, tuple(warnings), full_power=parsed.full_power)
    met = {key: External(item.title, ExternalState.MET) for key, item in ticked.items()}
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


def _size_warnings(total: int, ticked: int, settings: Settings) -> list[str]:
    count = total - ticked
    if not total:
        raise UserError("The list has no items. Write one per line, numbered or bulleted.")
    if count > settings.list_max:
        raise UserError(
            f"The list has {count} items, and the limit is {settings.list_max}. "
            "Split it, or raise `list_max` in .parallel-issues.toml."
        )
    if count > settings.list_warn:
        return [
            f"The list has {count} items. More than {settings.list_warn} are hard to review at once: consider batches."
        ]
    return []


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


def _keys_by_number(items: Mapping[str, Item]) -> dict[int, str]:
    """People refer to the numbers that they wrote. Where those repeat or are missing, positions count."""
    written = {item.number: key for key, item in items.items() if item.number is not None}
    return written if len(written) == len(items) else {int(key): key for key in items}


def _read(item: Item, reader: Reader, keys: Mapping[int, str]) -> tuple[Reading, list[int]]:
    """The item's reading, with numbers turned into keys, and the numbers that are no item."""
    reading = reader.read("", item.text)
    waits, blocks = list(reading.waits_for), list(reading.blocks)
    for order in orders(item.text):
        (waits if order.waits else blocks).append(Mention(Ref(order.number), None, order.quote))
    unknown: dict[int, None] = {}

    def with_keys(mentions: Sequence[Mention]) -> tuple[Mention, ...]:
        found = []
        for mention in mentions:
            target = mention.target
            if isinstance(target, Ref) and not target.repo:
                if target.number not in keys:
                    unknown[target.number] = None
                    continue
                target = Ref(int(keys[target.number]))
            elif isinstance(target, str) and any(orders(f"after {target}")):
                continue  # "item 2" is no title
            found.append(Mention(target, item.line, mention.quote))
        return tuple(found)

    reading = replace(reading, waits_for=with_keys(waits), blocks=with_keys(blocks), between=(), goal=item.title)
    # The reader counts lines from the top of the item, and people from the top of the list.
    evidence = tuple(replace(each, line=item.line) for each in reading.file_evidence)
    return replace(reading, file_evidence=evidence), list(unknown)


def _routed_detail(item: Item, reason: str) -> str:
    command = shlex.join(["parallel-issues", "--describe", one_line(item.text, MAX_CHARACTERS)])
    return f"It is too big for a list item: {reason}. Keep it with --no-route, or run: {command}"


def _kind_warnings(tasks: Sequence[Task], routed: int, total: int) -> list[str]:
    warnings = [
        f"Item {task.key} is complex, with three or more steps or four or more subsystems. Consider splitting it."
        for task in tasks
        if task.kind is Kind.COMPLEX
    ]
    if routed * 2 > total:
        warnings.append(
            f"Over half of the list is routed ({routed} of {counted(total, 'item')}). "
            "Work of this size is better planned with --describe."
        )
    return warnings
