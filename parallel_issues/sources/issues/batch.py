"""Turns the chosen issues into a batch of tasks, for a forge and for an export alike."""

from collections.abc import Iterable, Sequence

from parallel_issues.config.forges import ForgeKind
from parallel_issues.model.issue import Absence, Issue, IssueState, Link, NoIssue, Ref
from parallel_issues.model.task import NO_EARLIER_WORK, Batch, EarlierWork, Origin, Skipped, SkipReason, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.inferred import stated_blockers
from parallel_issues.ports import Tracker
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.kinds import classify_build
from parallel_issues.sources.issues.issue_cache import IssueCache, trusted_comments
from parallel_issues.sources.issues.query import MAX_NUMBER, IssueQuery, choose
from parallel_issues.sources.linking import External, key_of, link, local, not_ready, skip, task_from
from parallel_issues.structs import replace
from parallel_issues.text import listing, one_line

_ABSENT = {Origin.GITHUB: "does not exist, or cannot be read with this token", Origin.EXPORT: "is not in the export"}
_ONE_REQUEST = 100
_MAX_LOOKUPS = 1000  # so that "depends on #1-#99999" in a stranger's issue cannot use up the rate limit


def collect(
    tracker: Tracker,
    reader: Reader,
    query: IssueQuery,
    owned: Sequence[str] = (),
    earlier: EarlierWork = NO_EARLIER_WORK,
    forge: ForgeKind = ForgeKind.GITHUB,
) -> Batch:
    """The chosen issues on the forge. None is skipped because an open pull request changes one of the `owned` paths."""
    cache = IssueCache(tracker, reader, reader.repo or tracker.repository().name, query.parent, forge=forge)
    return build_batch(cache, query, Origin.GITHUB, owned, earlier)


def build_batch(
    cache: IssueCache,
    query: IssueQuery,
    origin: Origin,
    owned: Sequence[str] = (),
    earlier: EarlierWork = NO_EARLIER_WORK,
) -> Batch:
    chosen, warnings = choose(cache, query)
    if repeated := [f"#{number}" for number in chosen if str(number) in earlier.titles]:
        warnings.append(f"Already in this run: {listing(repeated, 20)}.")
        chosen = [number for number in chosen if str(number) not in earlier.titles]
    absent = _ABSENT[origin]
    skipped = {number: entry for number in chosen if (entry := _skip_entry(cache, cache.found[number], absent))}
    issues = []
    for issue in cache.issues(number for number in chosen if number not in skipped):
        label = cache.reading(issue).not_for_agents
        is_unnamed = query.all_ready and issue.number not in query.numbers
        left_out = label and is_unnamed
        if issue.assignees and is_unnamed:
            detail = f"It is assigned to {listing(issue.assignees)}. Name it to run it."
            skipped[issue.number] = Skipped(str(issue.number), SkipReason.ASSIGNED, detail, one_line(issue.title, 256))
            continue
        if not left_out:
            issues.append(issue)
        if label:
            result = "It is left out; name it to run it" if left_out else "It is planned all the same"
            warnings.append(f'#{issue.number} is labelled "{one_line(label, 60)}", so may not suit an agent. {result}.')
    if taken := [f"#{issue.number} ({listing(issue.assignees)})" for issue in issues if issue.assignees]:
        warnings.append(f"Assigned to other people, and planned all the same: {listing(taken, 20)}.")

    links = _fetch_related(cache, chosen, issues) if issues else []
    ordering = _ordering_issues(cache, chosen, issues)
    groups = _groups(cache, ordering)
    listed_by = {child: int(key) for key, children in groups.items() if key.isdigit() for child in children}
    tasks = tuple(issue_task(cache, issue, listed_by.get(str(issue.number))) for issue in issues)
    batch = Batch(origin, tasks, tuple(skipped.values()), tuple(warnings), cache.repo, earlier=earlier)
    readings = {str(issue.number): cache.reading(issue) for issue in ordering}
    externals = {key_of(other.ref): _external(other, absent) for other in links}
    for number, found in cache.found.items():
        if found.state or str(number) not in externals:
            externals[str(number)] = _external(found, absent)
    batch = link(batch, readings, externals, groups, absent)
    if query.all_ready:
        batch = skip(batch, [not_ready(task) for task in batch.tasks if stated_blockers(task)])
    with_pulls = cache.issues(number for number, entry in skipped.items() if entry.reason is SkipReason.HAS_PR)
    return skip(batch, _pull_conflicts(cache, batch.tasks, with_pulls, Claims.of(owned)))


def _skip_entry(cache: IssueCache, found: Issue | NoIssue, absent: str) -> Skipped | None:
    if isinstance(found, NoIssue) and found.absence is Absence.PULL_REQUEST:
        reason, detail = SkipReason.PULL_REQUEST, "It is a pull request, not an issue."
    elif isinstance(found, NoIssue):
        reason, detail = SkipReason.MISSING, f"It {_absence_phrase(found, absent)}."
    elif found.state is not IssueState.OPEN:
        how = "completed" if found.state is IssueState.COMPLETED else "not planned or a duplicate"
        reason, detail = SkipReason.CLOSED, f"It was closed as {how}."
    elif cache.is_epic(found):
        advice = f" `--parent {found.number}` runs them." if cache.parent is None else ""
        reason, detail = SkipReason.EPIC, f"It groups other issues.{advice}"
    elif pulls := listing(f"#{pull}" for pull in found.open_pulls):
        reason, detail = SkipReason.HAS_PR, f"An open pull request would close it: {pulls}."
    else:
        return None
    return Skipped(str(found.number), reason, detail, one_line(found.title, 256))


def _absence_phrase(found: NoIssue, absent: str) -> str:
    if found.absence is Absence.TRANSFERRED:
        return f"was transferred to {key_of(found.moved_to) if found.moved_to else 'another repository'}"
    return "is a pull request" if found.absence is Absence.PULL_REQUEST else absent


def issue_task(cache: IssueCache, issue: Issue, listed_by: int | None) -> Task:
    reading = cache.reading(issue)
    classified = classify_build("\n".join([one_line(issue.title, 256), *issue.labels]), reading.body)
    return replace(
        task_from(str(issue.number), issue.title, reading, classified),
        comments=trusted_comments(issue),
        issue=issue.number,
        parent=cache.parent or next((ref.number for ref in cache.parents(issue) if not ref.repo), listed_by),
        url=issue.url,
        assignees=issue.assignees,
        outsider=None if issue.trusted else issue.author or "a deleted account",
    )


def _ordering_issues(cache: IssueCache, chosen: Sequence[int], issues: Sequence[Issue]) -> list[Issue]:
    """The issues whose text may set dependencies, tasks first. An outsider's issue counts only if it was chosen."""
    ordering, asked = {issue.number: issue for issue in issues}, set(chosen)
    for issue in cache.issues(cache.found):
        counts = issue.state is IssueState.OPEN and (issue.trusted or issue.number in asked)
        if counts or issue.number == cache.parent:
            ordering[issue.number] = issue
    return list(ordering.values())


def _fetch_related(cache: IssueCache, chosen: Sequence[int], issues: Sequence[Issue]) -> list[Link]:
    """Fetch the tasks' parents, whose text may order them, and the state of all that they wait for."""

    def native_links() -> list[Link]:
        return [link for issue in cache.issues(cache.found) for link in (*issue.blocked_by, *issue.sub_issues)]

    def unfetched_blockers() -> list[Ref]:
        known = {link.ref for link in native_links()} | set(map(Ref, cache.found))
        ordering = _ordering_issues(cache, chosen, issues)
        blockers = []
        for reading in map(cache.reading, ordering):
            blockers += [mention.target for mention in (*reading.waits_for, *reading.between)]
        refs = dict.fromkeys(local(target, cache.repo) for target in blockers if isinstance(target, Ref))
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
    return [*native_links(), *(cache.source.links(refs).values() if refs else ())]


def _groups(cache: IssueCache, issues: Iterable[Issue]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for issue in issues:
        groups.setdefault(str(issue.number), []).extend(map(key_of, cache.children(issue)))
        for parent in cache.parents(issue):
            groups.setdefault(key_of(parent), []).append(str(issue.number))
    return groups


def _external(found: Issue | NoIssue | Link, absent: str) -> External:
    note = "is open and not in this run"
    if found.state is IssueState.DROPPED:
        note = "was closed without being done"
    elif isinstance(found, NoIssue):
        note = _absence_phrase(found, absent) + (" and is still open" if found.state else "")
    elif isinstance(found, Issue) and found.open_pulls:
        note = f"has an unmerged pull request, #{found.open_pulls[0]}"
    elif isinstance(found, Link) and found.ref.repo:
        note = "is open in another repository"
    return External(found.title, found.state, note)


def _pull_conflicts(cache: IssueCache, tasks: Sequence[Task], skipped: Iterable[Issue], owned: Claims) -> list[Skipped]:
    """Tasks that name a file of the open pull request of a skipped issue. Builders leave owned files alone."""
    pulls = {pull: issue.number for issue in skipped for pull in issue.open_pulls}
    if not pulls or not any(task.names_files for task in tasks):
        return []
    conflicts: dict[str, Skipped] = {}
    for pull, files in cache.source.pull_files(pulls).items():
        claims = Claims(frozenset(path for path in files if not owned.covers(path)))
        for task in tasks:
            if task.key not in conflicts and (common := listing(task.claims.common(claims))):
                detail = f"The open pull request #{pull}, for #{pulls[pull]}, also changes {common}."
                conflicts[task.key] = Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
    return list(conflicts.values())
