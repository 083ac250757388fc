"""Issues, as a forge or an export hands them over."""

from dataclasses import dataclass
from enum import StrEnum


class IssueState(StrEnum):
    OPEN = "open"
    COMPLETED = "completed"  # also a merged pull request
    DROPPED = "dropped"  # closed as not planned or as a duplicate; a pull request closed unmerged


@dataclass(frozen=True)
class Ref:
    number: int
    repo: str | None = None  # OWNER/NAME, only when it is not our repository


@dataclass(frozen=True)
class Link:
    """Another issue, as far as a native link tells."""

    ref: Ref
    state: IssueState
    title: str = ""


@dataclass(frozen=True)
class Comment:
    author: str
    body: str
    trusted: bool = True  # the author has write access


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str = ""
    state: IssueState = IssueState.OPEN
    labels: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    parent: Link | None = None
    sub_issues: tuple[Link, ...] = ()
    blocked_by: tuple[Link, ...] = ()
    open_pulls: tuple[int, ...] = ()  # open pull requests in our repository that would close it
    milestone: str | None = None
    author: str = ""
    trusted: bool = True
    url: str | None = None


class Absence(StrEnum):
    MISSING = "missing"
    TRANSFERRED = "transferred"
    PULL_REQUEST = "pull-request"


@dataclass(frozen=True)
class NoIssue:
    """What stands at a number that is not an issue of this repository."""

    number: int
    absence: Absence
    title: str = ""
    state: IssueState | None = None  # of the pull request, or of the issue in its new home
    moved_to: Ref | None = None
