"""A pasted list as a batch of tasks, keyed by position."""

import re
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
from parallel_issues.reading.markdown import normalized
from parallel_issues.sources.linking import External, link, skip, task_from
from parallel_issues.sources.lists.entries import Entry, entries_of
from parallel_issues.sources.lists.phases import layout_order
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
_ID_AND_TAGS = re.compile(r"\A\**(?:T\d+[a-z]?|(?:Task )?\d+(?:\.\d+)+|Task \d+)[*.:]*\s+(?:\[\w+\]\s*)*")


def collect_list(text: str, reader: Reader, settings: Settings, earlier: EarlierWork = NO_EARLIER_WORK) -> Batch:
    text = normalized(text)
    _refuse_json(text)
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The list is over the limit of {MAX_CHARACTERS:,} characters. Is it the right file?")
    parsed = parse_list(text)
    listed, notes = entries_of(parsed, text)
    if not listed:
        raise UserError("The list has no items. Write one per line, numbered or bulleted.")
    entries = {str(position): entry for position, entry in enumerate(listed, earlier.last_number + 1)}
    if (count := sum(not entry.why_not for entry in listed)) > settings.list_max + _MOST_SKIPPED:
        raise _too_many(count, settings)
    warnings = _stray_warnings(text, parsed, notes)
    positions = _positions(entries)
    # A number that the list does not have may be that of a task in the run, or one that an item gets there.
    in_run = {int(key): int(key) for key in (*earlier.titles, *entries) if key.isdecimal() and earlier.last_number}

    tasks, readings, not_open, externals, routed = [], {}, [], {}, []
    for key, entry in entries.items():
        item = entry.item
        if entry.why_not:
            reason = SkipReason.FILE_CONFLICT if entry.progress in UNDER_WAY else SkipReason.CLOSED
            not_open.append(Skipped(key, reason, f"It {entry.why_not}.", one_line(item.title)))
            state = IssueState.COMPLETED if entry.progress is WorkStatus.DONE else IssueState.OPEN
            externals[key] = External(item.title, state, entry.why_not)
            continue
        own = {number: place for number, place in positions.items() if place != int(key) or number not in in_run}
        text = f"{item.title}\n{item.details}".strip()
        readings[key], unknown = _read(item, text, reader, in_run | own)
        warnings += [f"Item {key} names item {n}, which is not in the list, so it sets no order." for n in unknown]
        found = classify(without_orders(_ID_AND_TAGS.sub("", text)))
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
    cautions = _size_warnings(len(running), settings)
    if criteria := [key for key, entry in entries.items() if entry.is_criterion and key in running]:
        problem = f"Under a heading for criteria, and yet planned as work: item {listing(criteria)}"
        cautions.append(f"{problem}. Tick or remove what no agent should build.")
    for key, mention in layout_order(entries, running):
        readings[key] = replace(readings[key], waits_for=(*readings[key].waits_for, mention))
    batch = skip(link(batch, readings, externals), routed)
    kind_warnings = _kind_warnings(batch.tasks, len(routed), len(tasks))
    return replace(batch, warnings=(*cautions, *batch.warnings, *kind_warnings))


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


def _refuse_json(text: str) -> None:
    if not _JSON.match(text):
        return
    advice = "Use --issues for exported issues or --plan for a saved plan, or write its tasks one a line."
    if re.search(r'"(?:waves|key)"\s*:', text):
        advice = "It looks like a saved plan: give it to --plan."
    elif re.search(r'"number"\s*:', text):
        advice = "It looks like exported issues: give it to --issues."
    raise UserError(f"The list is JSON, which --list does not read. {advice}")


def _positions(entries: Mapping[str, Entry]) -> dict[int, int]:
    """People refer to the numbers that they wrote. Where those repeat or are missing, positions count."""
    outer = {int(key): entry.item.lines[0].number for key, entry in entries.items() if not entry.is_nested}
    written = {number: position for position, number in outer.items() if number is not None}
    return written if len(written) == len(outer) else {int(key): int(key) for key in entries}


def _too_many(count: int, settings: Settings) -> UserError:
    advice = "Split it, or raise `list_max` in .parallel-issues.toml."
    return UserError(f"The list has {count} items, and the limit is {settings.list_max}. {advice}")


def _size_warnings(count: int, settings: Settings) -> list[str]:
    if count > settings.list_max:
        raise _too_many(count, settings)
    advice = f"More than {settings.list_warn} are hard to review at once: consider batches."
    return [f"The list has {count} items. {advice}"] if count > settings.list_warn else []


def _stray_warnings(text: str, parsed: ParsedList, notes: Sequence[Item]) -> list[str]:
    """A warning for the text that is in no item. The parser takes any first line for a title, so check that it is."""
    strays = {line.at: line.text for line in parsed.strays}
    for number, line in enumerate(map(str.strip, text.split("\n")[: parsed.items[0].line - 1]), 1):
        is_heading = line.startswith(("#", "```")) or line.endswith(":")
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


def _read(item: Item, text: str, reader: Reader, positions: Mapping[int, int]) -> tuple[Reading, list[int]]:
    """The item's reading, with written numbers turned into positions, and the numbers that are no item."""
    reading = reader.read("", text)
    waits, blocks = list(reading.waits_for), list(reading.blocks)
    for order in orders(text):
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
