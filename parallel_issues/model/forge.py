"""Pull requests, their checks, and the rules for merging them."""

from enum import StrEnum

from parallel_issues.config.settings import MergeMethod
from parallel_issues.model.remarks import Discussion
from parallel_issues.structs import Struct


class Repository(Struct, frozen=True):
    name: str  # OWNER/NAME
    default_branch: str
    can_push: bool | None  # None where the token's rights cannot be asked for
    merge_methods: tuple[MergeMethod, ...]


class Rules(Struct, frozen=True):
    """Rulesets and classic protection of one branch, together."""

    required_checks: frozenset[str] = frozenset()
    up_to_date: bool = False
    merge_methods: tuple[MergeMethod, ...] = tuple(MergeMethod)  # what both the repository and the rules allow


class CheckState(StrEnum):
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"


class Check(Struct, frozen=True):
    """A check run or a commit status. Of several runs of one check, only the latest."""

    name: str
    state: CheckState
    url: str | None = None
    job: int | None = None  # where there is a log to fetch
    summary: str = ""


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class Pull(Struct, frozen=True):
    number: int
    url: str
    state: PullState
    head: str
    target: str  # the branch that it would merge into
    checked: str | None = None  # the commit that `checks` belong to, which can lag behind `head`
    checks: tuple[Check, ...] = ()
    workflows_pending: bool = False  # a workflow has begun and may still add checks
    required_checks: frozenset[str] = frozenset()
    draft: bool = False
    conflicting: bool = False
    behind: bool = False  # and the rules want it up to date
    blocked: bool = False  # by any rule
    needs_review: bool = False
    has_queue: bool = False
    queued: bool = False
    merge_commit: str | None = None
    title: str = ""
    labels: tuple[str, ...] = ()
    discussion: Discussion = Discussion()  # read only while it is open


class Merged(Struct, frozen=True):
    commit: str


class MergeRefusal(StrEnum):
    MOVED = "moved"  # the head or base moved at that moment: look again, then retry
    RULE_PENDING = "rule-pending"  # a review, check or deployment that a rule asks for is still to come
    OTHER = "other"


class NotMerged(Struct, frozen=True):
    reason: str  # in the forge's words, only to be shown
    kind: MergeRefusal = MergeRefusal.OTHER
