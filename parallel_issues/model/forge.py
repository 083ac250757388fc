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
    parent: str | None = None  # OWNER/NAME, if it is a fork


class MergeRule(StrEnum):
    """What a branch may ask of every merge, beyond green checks."""

    SIGNATURES = "signatures"
    LOCK = "lock"  # only those who may bypass the rules can change it
    DEPLOYMENTS = "deployments"
    CONVERSATIONS = "conversations"
    CODE_SCANNING = "code-scanning"
    REVIEWS = "reviews"


class Rules(Struct, frozen=True):
    """Rulesets and classic protection of one branch, together."""

    required_checks: frozenset[str] = frozenset()
    up_to_date: bool = False
    merge_methods: tuple[MergeMethod, ...] = tuple(MergeMethod)  # what both the repository and the rules allow
    demands: tuple[MergeRule, ...] = ()
    environments: tuple[str, ...] = ()  # that need a deployment


class NameRule(Struct, frozen=True):
    """On the names of branches. With no `operator`, it forbids creating the branches that it applies to."""

    operator: str = ""  # starts_with, ends_with, contains or regex
    pattern: str = ""
    negate: bool = False


class CheckState(StrEnum):
    PENDING = "pending"
    UNAPPROVED = "unapproved"  # a workflow that starts only once a person allows it
    PASSED = "passed"
    FAILED = "failed"


class Check(Struct, frozen=True):
    """A check run, a commit status, or a workflow whose state no job of it shows. Of repeated ones, the latest."""

    name: str
    state: CheckState
    url: str | None = None
    job: int | None = None  # where there is a log to fetch
    summary: str = ""
    run: int | None = None  # the run of a workflow that it belongs to
    workflow: str = ""
    cancelled: bool = False  # it failed without a verdict of its own

    @property
    def is_from_workflow(self) -> bool:
        return self.run is not None or self.job is not None


class RerunState(StrEnum):
    ASKED = "asked"  # and the answer is not known
    STARTED = "started"
    TOO_EARLY = "too-early"  # other jobs of its workflow still run
    REFUSED = "refused"  # the token may not, or it has been run again before


class Rerun(Struct, frozen=True):
    """A second try for the failed jobs of one run of a workflow."""

    head: str
    run: int
    jobs: frozenset[int]  # a job that runs again gets a new id
    names: tuple[str, ...]
    at: float
    state: RerunState = RerunState.ASKED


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
    ignored: tuple[Check, ...] = ()  # those that `ignore_checks` has taken out of `checks`
    required_checks: frozenset[str] = frozenset()
    draft: bool = False
    conflicting: bool = False
    behind: bool = False  # and the rules want it up to date
    blocked: bool = False  # by any rule
    undetermined: bool = False  # the forge is still working out the three above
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
