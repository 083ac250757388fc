"""Issues, as a forge or an export hands them over."""

from enum import StrEnum

from parallel_issues.structs import Struct


class IssueState(StrEnum):
    OPEN = "open"
    COMPLETED = "completed"  # also a merged pull request
    DROPPED = "dropped"  # closed as not planned or as a duplicate; a pull request closed unmerged


class Ref(Struct, frozen=True):
    number: int
    repo: str | None = None  # OWNER/NAME, only when it is not our repository


class Link(Struct, frozen=True):
    """What a native link says about the issue at its other end."""

    ref: Ref
    state: IssueState
    title: str = ""


class Comment(Struct, frozen=True):
    author: str
    body: str
    trusted: bool = True  # the author has write access


class Issue(Struct, frozen=True):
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
    assignees: tuple[str, ...] = ()  # other than the token's own user


class IssueStatus(Struct, frozen=True):
    """What people may change about an issue while it is being worked on."""

    closed: bool = False
    assignees: tuple[str, ...] = ()  # other than the token's own user
    open_pulls: tuple[int, ...] = ()  # that would close it
    merged_pulls: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()


class Absence(StrEnum):
    MISSING = "missing"
    TRANSFERRED = "transferred"
    PULL_REQUEST = "pull-request"


class NoIssue(Struct, frozen=True):
    """The answer for a number that is not an issue of this repository."""

    number: int
    absence: Absence
    title: str = ""
    state: IssueState | None = None  # of the pull request, or of the issue in its new home
    moved_to: Ref | None = None


def fold_name(name: str) -> str:
    """A label or a milestone in the form in which two are compared, whatever their letter case and spacing."""
    return " ".join(name.split()).casefold()
