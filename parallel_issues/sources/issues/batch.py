"""Turns the chosen issues into a batch of tasks, for GitHub and for an export alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from parallel_issues.model.issue import Absence, Issue, IssueState, Link, NoIssue, Ref
from parallel_issues.model.task import Batch, Origin, Skipped, SkipReason, Task
from parallel_issues.paths import Claims
from parallel_issues.reading.issues.result import Edge, Mention, Reading
from parallel_issues.reading.kinds import classify_build
from parallel_issues.sources.issues.choose import choose
from parallel_issues.sources.issues.issue_cache import IssueCache, trusted_comments
from parallel_issues.sources.issues.query import MAX_NUMBER, IssueQuery
from parallel_issues.sources.linking import External, ExternalState, edges, key_of, link, not_ready, skip, task_from
from parallel_issues.structs import Struct, replace
from parallel_issues.text import listing, one_line

NATIVE_LINK = "GitHub's blocked-by link"
_ONE_REQUEST = 100
_MAX_LOOKUPS = 1000  # so that "depends on #1-#99999" in a stranger's issue cannot use up the rate limit


class SourceDetails(Struct, frozen=True):
    """What differs between GitHub and an export."""

    origin: Origin
    absent: str  # completes "#7 ..." for a number that the source does not have
    links: Mapping[int, Sequence[Edge]]  # native links that an Issue has no place for, by the issue that gave them
    complete: Sequence[int] = ()  # every issue there is, where fetching costs nothing


def build_batch(cache: IssueCache, query: IssueQuery, details: SourceDetails, owned: Sequence[str] = ()) -> Batch:
    chosen, warnings = choose(cache, query)
    skipped = {number: entry for number in chosen if (entry := _skip_entry(cache, number, details.absent))}
    issues = [issue for number in chosen if number not in skipped and (issue := cache.issue(number))]
    issues, label_warnings = _suited_to_agents(cache, query, issues)

    cache.fetch(details.complete)
    links = _fetch_related(cache, chosen, issues, details)
    ordering = _ordering_issues(cache, chosen, issues)
    readings = {str(issue.number): _with_links(cache, issue, details) for issue in ordering}
    groups = _groups(cache, map(int, readings))
    listed_by = {child: int(key) for key, children in groups.items() if key.isdigit() for child in children}
    tasks = tuple(_task(cache, issue, listed_by.get(str(issue.number))) for issue in issues)
    batch = link(
        Batch(details.origin, tasks, tuple(skipped.values()), (*warnings, *label_warnings), cache.repo),
        readings,
        _externals(cache, links, details.absent),
        groups,
        unknown=External("", ExternalState.UNCERTAIN, details.absent),
    )
    if query.all_ready:
        batch = skip(batch, [not_ready(task) for task in batch.tasks if task.depends_on])
    with_pulls = [number for number, entry in skipped.items() if entry.reason is SkipReason.HAS_PR]
    return skip(batch, _pull_conflicts(cache, batch.tasks, with_pulls, Claims.of(owned)))


def _skip_entry(cache: IssueCache, number: int, absent: str) -> Skipped | None:
    found = cache.found[number]

    def skipped(reason: SkipReason, detail: str) -> Skipped:
        return Skipped(str(number), reason, detail, one_line(found.title, 256))

    if isinstance(found, NoIssue):
        if found.absence is Absence.PULL_REQUEST:
            return skipped(SkipReason.PULL_REQUEST, "It is a pull request, not an issue.")
        return skipped(SkipReason.MISSING, f"It {_absence_phrase(found, absent)}.")
    if found.state is not IssueState.OPEN:
        how = "completed" if found.state is IssueState.COMPLETED else "not planned or a duplicate"
        return skipped(SkipReason.CLOSED, f"It was closed as {how}.")
    if cache.is_epic(found):
        advice = f" `--parent {number}` runs them." if cache.parent is None else ""
        return skipped(SkipReason.EPIC, f"It groups other issues.{advice}")
    if found.open_pulls:
        pulls = listing(f"#{pull}" for pull in found.open_pulls)
        return skipped(SkipReason.HAS_PR, f"An open pull request would close it: {pulls}.")
    return None


def _absence_phrase(found: NoIssue, absent: str) -> str:
    if found.absence is Absence.MISSING:
        return absent
    if found.absence is Absence.PULL_REQUEST:
        return "is a pull request"
    return f"was transferred to {key_of(found.moved_to) if found.moved_to else 'another repository'}"


def _suited_to_agents(cache: IssueCache, query: IssueQuery, issues: Sequence[Issue]) -> tuple[list[Issue], list[str]]:
    """The issues to plan, and a warning for each with a label such as `blocked`. Only `--all-ready` drops those."""
    kept, warnings, named = [], [], set(query.numbers)
    for issue in issues:
        label = cache.reading(issue).not_for_agents
        left_out = label and query.all_ready and issue.number not in named
        if not left_out:
            kept.append(issue)
        if label:
            result = "It is left out; name it to run it" if left_out else "It is planned all the same"
            warnings.append(f'#{issue.number} is labelled "{one_line(label, 60)}", so may not suit an agent. {result}.')
    return kept, warnings


def _task(cache: IssueCache, issue: Issue, listed_by: int | None) -> Task:
    own_parent = next((ref.number for ref in cache.parents(issue) if not ref.repo), listed_by)
    classified = classify_build("\n".join([one_line(issue.title, 256), *issue.labels]), cache.reading(issue).body)
    return replace(
        task_from(str(issue.number), issue.title, cache.reading(issue)),
        kind=classified.kind,
        risk=classified.risk,
        comments=trusted_comments(issue),
        issue=issue.number,
        parent=own_parent if cache.parent is None else cache.parent,
        url=issue.url,
        outsider=None if issue.trusted else issue.author or "a deleted account",
    )


def _with_links(cache: IssueCache, issue: Issue, details: SourceDetails) -> Reading:
    reading = cache.reading(issue)
    native = (Mention(blocker.ref, None, NATIVE_LINK) for blocker in issue.blocked_by)
    between = (*reading.between, *details.links.get(issue.number, ()))
    return replace(reading, waits_for=(*reading.waits_for, *native), between=between)


def _ordering_issues(cache: IssueCache, chosen: Sequence[int], issues: Sequence[Issue]) -> Iterator[Issue]:
    """The issues whose text may set dependencies, tasks first. An outsider's issue counts only if it was chosen."""
    yield from issues
    tasks, asked = {issue.number for issue in issues}, {*chosen, cache.parent}
    for issue in filter(None, map(cache.issue, cache.found)):
        counts = issue.state is IssueState.OPEN or issue.number == cache.parent
        if counts and issue.number not in tasks and (issue.trusted or issue.number in asked):
            yield issue


def _fetch_related(
    cache: IssueCache, chosen: Sequence[int], issues: Sequence[Issue], details: SourceDetails
) -> list[Link]:
    """Fetch the tasks' parents, whose text may order them, and the state of all that they wait for."""
    if not issues:
        return []

    def unfetched_blockers() -> list[Ref]:
        known = {link.ref for link in _native_links(cache)} | set(map(Ref, cache.found))
        ordering = list(_ordering_issues(cache, chosen, issues))
        blockers = [edge.blocker for issue in ordering for edge in edges("", _with_links(cache, issue, details))]
        refs = dict.fromkeys(target for target in blockers if isinstance(target, Ref))
        for epic in ordering:  # to wait for an epic is to wait for its children
            if Ref(epic.number) in refs:
                refs |= dict.fromkeys(cache.children(epic))
        return [ref for ref in refs if ref not in known and 0 < ref.number <= MAX_NUMBER][:_MAX_LOOKUPS]

    named = (ref.number for issue in issues for ref in cache.parents(issue) if not ref.repo)
    if parents := [n for n in dict.fromkeys(named) if n not in cache.found and 0 < n <= MAX_NUMBER]:
        blockers = unfetched_blockers()
        fits_one_request = len(parents) + len(blockers) <= _ONE_REQUEST and not any(ref.repo for ref in blockers)
        cache.fetch([*parents, *(ref.number for ref in blockers if fits_one_request)])
    refs = unfetched_blockers()
    return [*_native_links(cache), *(cache.source.links(refs).values() if refs else ())]


def _native_links(cache: IssueCache) -> Iterator[Link]:
    for issue in filter(None, map(cache.issue, cache.found)):
        yield from (*issue.blocked_by, *issue.sub_issues)


def _groups(cache: IssueCache, numbers: Iterable[int]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for issue in filter(None, map(cache.issue, numbers)):
        groups.setdefault(str(issue.number), []).extend(map(key_of, cache.children(issue)))
        for parent in cache.parents(issue):
            groups.setdefault(key_of(parent), []).append(str(issue.number))
    return groups


def _externals(cache: IssueCache, links: Iterable[Link], absent: str) -> dict[str, External]:
    externals = {}
    for other in links:
        note = "is open in another repository" if other.ref.repo else None
        externals[key_of(other.ref)] = _external(other.title, other.state, note)
    for number, found in cache.found.items():
        if found.state is not None:
            externals[str(number)] = _external(found.title, found.state, _why_open(found))
        elif isinstance(found, NoIssue):
            note = _absence_phrase(found, absent)
            externals.setdefault(str(number), External(found.title, ExternalState.UNCERTAIN, note))
    return externals


def _external(title: str, state: IssueState, note_if_open: str | None) -> External:
    if state is IssueState.COMPLETED:
        return External(title, ExternalState.MET)
    if state is IssueState.DROPPED:
        return External(title, ExternalState.UNCERTAIN, "was closed without being done")
    return External(title, ExternalState.OPEN, note_if_open) if note_if_open else External(title, ExternalState.OPEN)


def _why_open(found: Issue | NoIssue) -> str | None:
    if isinstance(found, NoIssue):
        return f"{_absence_phrase(found, 'cannot be read')} and is still open"
    return f"has an unmerged pull request, #{found.open_pulls[0]}" if found.open_pulls else None


def _pull_conflicts(cache: IssueCache, tasks: Sequence[Task], numbers: Sequence[int], owned: Claims) -> list[Skipped]:
    """Tasks that name a file of the open pull request of a skipped issue. Builders leave owned files alone."""
    pulls = {pull: issue.number for issue in filter(None, map(cache.issue, numbers)) for pull in issue.open_pulls}
    if not pulls or not any(task.names_files for task in tasks):
        return []
    conflicts: dict[str, Skipped] = {}
    for pull, files in cache.source.pull_files(pulls).items():
        claims = Claims(frozenset(path for path in files if not owned.covers(path)))
        for task in tasks:
            if task.key not in conflicts and task.claims.meets(claims):
                common = listing(task.claims.common(claims))
                detail = f"The open pull request #{pull}, for #{pulls[pull]}, also changes {common}."
                conflicts[task.key] = Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
    return list(conflicts.values())
