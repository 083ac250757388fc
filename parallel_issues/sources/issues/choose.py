"""Which issues a run is asked to consider."""

from collections.abc import Collection

from parallel_issues.errors import UserError
from parallel_issues.model.issue import Issue, IssueState, fold_name
from parallel_issues.sources.issues.issue_cache import IssueCache
from parallel_issues.sources.issues.query import IssueQuery, check_size
from parallel_issues.sources.linking import key_of
from parallel_issues.text import label, listing

MAX_DEPTH = 16  # twice as deep as GitHub nests sub-issues


def choose(cache: IssueCache, query: IssueQuery) -> tuple[list[int], list[str]]:
    """Fetch the issues that the query chooses. Gives their numbers, and warnings."""
    if not query.numbers and query.parent is None:
        chosen = sorted(cache.source.open_issues(query.labels, query.milestone))
        check_size(len(chosen))
        cache.fetch(chosen)
        return chosen, [] if chosen else ["No open issue matches."]

    cache.fetch([*query.numbers, query.parent] if query.parent else query.numbers)
    below, warnings = _descendants(cache, query.parent) if query.parent else ([], [])
    chosen = list(dict.fromkeys([*query.numbers, *below]))
    check_size(len(chosen))
    if query.labels or query.milestone is not None:
        issues = cache.issues(chosen)
        matching = {issue.number for issue in issues if matches_filters(issue, query.labels, query.milestone)}
        # Only the source knows milestones by number, and reports a misspelt name.
        matching = matching or set(cache.source.open_issues(query.labels, query.milestone))
        if rest := [f"#{number}" for number in chosen if number not in matching]:
            warnings.append(f"Left out, as not open or not matching --label or --milestone: {listing(rest, 20)}.")
        chosen = [number for number in chosen if number in matching]
    return chosen, warnings


def matches_filters(issue: Issue, labels: Collection[str], milestone: str | None = None) -> bool:
    """Whether it is open, with all of the labels, in the milestone of that title."""
    in_milestone = milestone is None or (issue.milestone and fold_name(issue.milestone) == fold_name(milestone))
    has_labels = set(map(fold_name, labels)) <= set(map(fold_name, issue.labels))
    return issue.state is IssueState.OPEN and has_labels and bool(in_milestone)


def _descendants(cache: IssueCache, parent: int) -> tuple[list[int], list[str]]:
    """The issues below the parent, fetched with one request per level, and warnings."""
    root = cache.found[parent]
    if not isinstance(root, Issue):
        raise UserError(f"--parent {parent}: no issue with that number was found. Check the number and the repository.")
    if not cache.children(root):
        advice = "To work on it alone, leave out --parent."
        raise UserError(f"#{parent} has no sub-issues and no task list of issues. {advice}")
    warnings = [] if root.state is IssueState.OPEN else [f"The parent #{parent} is closed."]
    seen, level = {parent: None}, [root]
    for _ in range(MAX_DEPTH + 1):
        children = [(issue, ref) for issue in level for ref in cache.children(issue)]
        warnings += [
            f"{label(key_of(ref))}, a child of #{issue.number}, is in another repository. Start a run for it there."
            for issue, ref in children
            if ref.repo
        ]
        numbers = dict.fromkeys(ref.number for _, ref in children if not ref.repo and ref.number not in seen)
        if not numbers:
            return list(seen)[1:], warnings
        seen |= numbers
        check_size(len(seen) - 1)
        cache.fetch(numbers)
        level = [issue for issue in cache.issues(numbers) if issue.state is not IssueState.DROPPED]
    raise UserError(f"The issues under #{parent} nest deeper than the limit of {MAX_DEPTH}. Choose a lower parent.")
