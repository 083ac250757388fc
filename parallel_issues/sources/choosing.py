"""Which issues a run is asked to consider."""

from collections.abc import Sequence
from dataclasses import dataclass

from parallel_issues.errors import UserError
from parallel_issues.model.issue import IssueState
from parallel_issues.sources.linking import key_of
from parallel_issues.sources.selection import check_size
from parallel_issues.sources.shelf import Shelf
from parallel_issues.text import label, listing

MAX_DEPTH = 16  # twice as deep as GitHub nests sub-issues


@dataclass(frozen=True)
class Request:
    """`numbers` and `parent` add up. The rest narrow them, or where there are none, all open issues."""

    numbers: Sequence[int] = ()
    parent: int | None = None
    labels: Sequence[str] = ()
    milestone: str | None = None
    all_ready: bool = False

    @property
    def names_issues(self) -> bool:
        return bool(self.numbers) or self.parent is not None

    @property
    def filters(self) -> bool:
        return bool(self.labels) or self.milestone is not None


def choose(shelf: Shelf, request: Request) -> tuple[list[int], list[str]]:
    """The numbers, all fetched, and warnings."""
    if not (request.names_issues or request.filters or request.all_ready):
        raise UserError("No issues were chosen. Give numbers, --parent, --label, --milestone or --all-ready.")
    if not request.names_issues:
        chosen = sorted(shelf.source.open_issues(request.labels, request.milestone))
        check_size(len(chosen))
        shelf.fetch(chosen)
        return chosen, [] if chosen else ["No open issue matches."]

    check_size(len(request.numbers))
    shelf.fetch([*request.numbers, *([] if request.parent is None else [request.parent])])
    below, warnings = ([], []) if request.parent is None else _descendants(shelf, request.parent)
    chosen = list(dict.fromkeys([*request.numbers, *below]))
    check_size(len(chosen))
    if request.filters:
        matching = set(shelf.source.open_issues(request.labels, request.milestone))
        if rest := [f"#{number}" for number in chosen if number not in matching]:
            warnings.append(f"Left out, as not open or not matching --label or --milestone: {listing(rest, 20)}.")
        chosen = [number for number in chosen if number in matching]
    return chosen, warnings


def _descendants(shelf: Shelf, parent: int) -> tuple[list[int], list[str]]:
    """A level of the tree a request."""
    root = shelf.issue(parent)
    if not root:
        raise UserError(f"--parent {parent}: no issue with that number was found. Check the number and the repository.")
    if not shelf.children(root):
        raise UserError(
            f"#{parent} has no sub-issues and no task list of issues. To work on it alone, leave out --parent."
        )
    warnings = [] if root.state is IssueState.OPEN else [f"The parent #{parent} is closed."]
    seen, level = {parent: None}, [root]
    for _ in range(MAX_DEPTH + 1):
        children = [(issue, ref) for issue in level for ref in shelf.children(issue)]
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
        shelf.fetch(numbers)
        level = [issue for issue in map(shelf.issue, numbers) if issue and issue.state is not IssueState.DROPPED]
    raise UserError(f"The issues under #{parent} nest deeper than the limit of {MAX_DEPTH}. Choose a lower parent.")
