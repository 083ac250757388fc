"""What the fake remembers. Tests may read and change any of it."""

import math
import re
from dataclasses import dataclass, field
from itertools import count

NEVER = math.inf  # as a number of polls: not until `finish_ci()`
next_id = count(9_000_001).__next__
_CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:#|GH-)(\d+)\b", re.IGNORECASE)


def closed_by(text):
    return [int(number) for number in _CLOSING.findall(text or "")]


class Rejected(Exception):
    def __init__(self, status, message, detail=None):
        super().__init__(message)
        self.status, self.message, self.detail = status, message, detail


@dataclass
class Person:
    permission: str = "none"  # admin, maintain, write, triage, read or none
    association: str = "NONE"

    @property
    def writes(self):
        return self.permission in ("admin", "maintain", "write")


@dataclass
class Comment:
    author: str
    body: str
    minimized: bool = False
    edits: int = 0
    review: "Review | None" = None  # of a line comment
    id: int = field(default_factory=next_id)


@dataclass
class Issue:
    repo: str
    number: int
    title: str
    body: str | None
    author: str
    state: str = "open"
    reason: str | None = None
    labels: list = field(default_factory=list)
    milestone: str | None = None
    parent: int | str | None = None  # a number, or `owner/name#number`
    blocked_by: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    id: int = field(default_factory=next_id)


@dataclass
class Thread:
    """A line comment by the reviewer, with (author, body) replies. `comments` has them all once it is posted."""

    path: str
    line: int
    body: str
    resolved: bool = False
    replies: tuple = ()
    outdated: bool = False
    hunk: str = "@@ -0,0 +1 @@\n+a line"
    comments: list = field(default_factory=list)


@dataclass
class Review:
    author: str
    state: str
    body: str
    threads: list
    dismissed_as: str | None = None  # its state before that
    diff: str = ""  # that it approved, where stale approvals are dismissed
    minimized: bool = False
    edits: int = 0
    id: int = field(default_factory=next_id)


@dataclass
class Pull:
    number: int
    title: str
    body: str | None
    branch: str
    base: str
    head: str
    author: str
    fork: str | None = None
    draft: bool = False
    state: str = "open"  # open, closed or merged
    reviews: list = field(default_factory=list)
    merge_commit: str | None = None
    method: str | None = None
    merged_by: str | None = None
    stack: int | None = None  # the native stack that a person has put it into
    events: list = field(default_factory=list)  # only those that tell why it was closed
    merged_onto: str | None = None
    previous_head: str | None = None
    stale_polls: float = 0
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    requested: list = field(default_factory=list)  # reviewers, and teams as `org/slug`
    unknown_polls: float = 0  # until its merge state has been worked out
    merge_lag: float = 0  # polls for which it is out of the queue, and does not show as merged
    id: int = field(default_factory=next_id)

    @property
    def closes(self):
        """In a description, unlike a commit message, code closes nothing."""
        return closed_by(re.sub(r"(`+).*?\1", " code ", self.body or "", flags=re.DOTALL))


@dataclass
class Job:
    """A check run, or with `status=True` a commit status. `result` is a conclusion, or `pending`."""

    name: str = "test"
    result: str = "success"
    log: str | None = None
    summary: str = ""
    status: bool = False
    appears_after: float = 0  # polls of its commit
    pending_for: float = 0  # polls after it has appeared
    workflow: str | None = "CI"  # None for another app's check run
    event: str = "pull_request"
    run: int = 1  # which of the workflow's runs on this commit; a higher one is newer
    on_rerun: str | None = None  # its result in a second attempt, if that differs
    id: int = 0


@dataclass
class WorkflowRun:
    """The CI function may give one beside its jobs, for a run whose `result` does not follow from theirs."""

    workflow: str = "CI"
    result: str | None = None  # such as `startup_failure` or `action_required`, which leave no job
    event: str = "pull_request"
    run: int = 1
    attempt: int = 1
    id: int = 0

    def has(self, job):
        return not job.status and (job.workflow, job.event, job.run) == (self.workflow, self.event, self.run)

    def shown(self, jobs):
        latest = {job.name: job.result for job in jobs if self.has(job)}
        results = set(latest.values()) - {"success", "neutral", "skipped"}
        if self.result or not results:
            return self.result or "success"
        return "pending" if "pending" in results else "cancelled" if results == {"cancelled"} else "failure"


@dataclass
class Commit:
    """What the CI function is given. `pull` is None for a commit on a base branch."""

    sha: str
    pull: Pull | None
    bare: object

    def read(self, path):
        """The file's text; empty if there is no such file."""
        return self.bare.git("cat-file", "blob", f"{self.sha}:{path}", check=False, strip=False)

    @property
    def files(self):
        return self.bare.git("ls-tree", "-rz", "--name-only", self.sha).split("\0")[:-1]


@dataclass
class Protection:
    checks: tuple = ()
    strict: bool = False
    reviews: int = 0
    dismisses_stale: bool = False  # approvals, once the diff that was approved has changed
    queue: bool = False
    methods: tuple = ("merge", "squash", "rebase")
    classic: bool = False
    signatures: bool = False
    conversations: bool = False
    deployments: tuple = ()  # environments, to which nothing ever deploys
    locked: bool = False
