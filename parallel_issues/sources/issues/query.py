"""Which issues a run considers: those that the command line names, and those that its filters choose."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError
from parallel_issues.model.issue import Issue, IssueState, fold_name
from parallel_issues.sources.issues.issue_cache import IssueCache
from parallel_issues.sources.linking import key_of
from parallel_issues.structs import Struct
from parallel_issues.text import label, listing

MAX_ISSUES = 5000
MAX_NUMBER = 2**31 - 1  # GraphQL's Int
_GAP = r"[\s,;、&+\[\]()<>'\"“”‘’`\u200b\ufeff]"
_REPO = r"[\w.-]{1,100}/[\w.-]{1,100}"
_ITEM = re.compile(
    rf"""(?: (?:https?://)? (?P<host>[\w.-]{{1,253}}+(?::\d{{1,5}})?)
             (?: (?<!github\.com) (?:/[\w.~-]{{1,100}}){{1,5}} )??  # the sub-path of a server of one's own
             / (?P<url_repo>{_REPO}) / (?:issues|pulls?) / (?P<number>[0-9]+) (?:[/?\#][^\s,;<>]*)?
           | (?: (?P<repo>{_REPO})\# | \#\s? | gh- )? (?P<first>[0-9]+)
             (?: \s* (?:[-‐‑‒–—―−~〜]{{1,2}} | \.{{2,3}} | to | through) \s* (?:\#|gh-)? (?P<last>[0-9]+) )?
        ) (?={_GAP}|\#|\.(?:\s|$)|$)
        | (?P<separator> {_GAP} | and\b | \.(?=\s|$) )
        | (?P<other>\S+)""",
    re.IGNORECASE | re.VERBOSE,
)
MAX_DEPTH = 16  # twice as deep as GitHub nests sub-issues


class IssueNumbers(Struct, frozen=True):
    numbers: tuple[int, ...] = ()  # each once, in the order given
    repo: str | None = None  # where a URL or OWNER/NAME#N names one
    host: str | None = None  # where a URL names one


class IssueQuery(Struct, frozen=True):
    """Which issues to plan. `numbers` and `parent` add up. The rest filter them or, without them, all open issues."""

    numbers: Sequence[int] = ()
    parent: int | None = None
    labels: Sequence[str] = ()
    milestone: str | None = None
    all_ready: bool = False


def parse_issue_numbers(words: Sequence[str]) -> IssueNumbers:
    text = unicodedata.normalize("NFKC", " ".join(words))
    numbers: dict[int, None] = {}
    repo = host = None
    for item in _ITEM.finditer(text):
        if item["separator"]:
            continue
        if item["other"]:
            raise UserError(_not_a_number_message(item["other"]))
        start = item["number"] or item["first"]
        first, last = _number(start), _number(item["last"] or start)
        if last < first:
            raise UserError(f"The range {quoted(item[0])} runs backwards. Write both numbers in full, the lower first.")
        check_size(last - first + 1)
        numbers.update(dict.fromkeys(range(first, last + 1)))
        check_size(len(numbers))
        repo = _only_one(repo, item["url_repo"] or item["repo"], "repositories")
        host = _only_one(host, item["host"] and item["host"].lower().removeprefix("www."), "hosts")
    if text.strip() and not numbers:
        raise UserError(_not_a_number_message(text))
    return IssueNumbers(tuple(numbers), repo, host)


def check_size(count: int) -> None:
    if count > MAX_ISSUES:
        raise UserError(f"That is {count:,} issues, over the limit of {MAX_ISSUES:,} a run. Choose fewer.")


def _number(digits: str) -> int:
    if len(digits) > 20 or not 1 <= int(digits) <= MAX_NUMBER:
        raise UserError(f"No issue has the number {quoted(digits)}. Numbers run from 1 to a limit of {MAX_NUMBER:,}.")
    return int(digits)


def _only_one(known: str | None, named: str | None, plural: str) -> str | None:
    if known and named and known.lower() != named.lower():
        raise UserError(f"The issues are in two {plural}, {known} and {named}. Start a run for each.")
    return known or named


def _not_a_number_message(word: str) -> str:
    flag = {"json": "--issues", "jsonl": "--issues", "md": "--list", "txt": "--list"}.get(word.rpartition(".")[2])
    advice = f"To read a file, put `{flag}` before it." if flag else "`--help` lists the commands."
    return f"{quoted(word)} is not an issue number, range or URL. Write them like `732 733` or `732-743`. {advice}"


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
