"""All that the engine and the sources use of the outside world."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeVar

from parallel_issues.config.settings import MergeMethod, PullSettings
from parallel_issues.model.commit import Commit, FileChange, Header, Merge
from parallel_issues.model.diff import ChangedFile, Objection
from parallel_issues.model.forge import Check, Merged, NameRule, NotMerged, Pull, Repository, RerunState, Rules
from parallel_issues.model.issue import Issue, IssueStatus, Link, NoIssue, Ref
from parallel_issues.model.job import Job, Outcome, Progress
from parallel_issues.model.run import Decision, LogEntry, Request, Run, Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan

_T = TypeVar("_T")


class IssueSource(Protocol):
    """Where issues are read: a tracker, or an export."""

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        """An entry for every number."""

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        """Those with all of the labels, in the milestone (a title or a number). Unknown names are a UserError."""

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        """The state and title of issues or pull requests in any repository. Unreadable ones are left out."""

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]: ...


class Tracker(IssueSource, Protocol):
    """Where issues are read and filed. Any method may raise Outage or Refusal."""

    def repository(self) -> Repository: ...

    def login(self) -> str | None:
        """Of the token's user."""

    def expect_rules(self, branch: str) -> None:
        """Have them come with the next request. This sends nothing."""

    def rules(self, branch: str, *, in_full: bool) -> Rules:
        """Unless `in_full`, only as far as they came with an earlier request."""

    def name_rule(self, branch: str) -> NameRule | None:
        """The rule that would refuse a new branch of this name, if one can be read."""

    def create_issue(self, marker: str, title: str, body: str) -> int:
        """Find the issue that carries `marker`, or else file it."""

    def link_issue(self, number: int, parent: int, blocked_by: Collection[int]) -> bool:
        """Add whichever native links are missing. False where the server has none."""


class Forge(Protocol):
    """Where work lands. Any method may raise Outage or Refusal, and every write is safe to call again."""

    def rules(self, branch: str) -> Rules: ...

    def checks(self, commit: str) -> tuple[Check, ...]: ...

    def recent_checks(self, branch: str) -> tuple[Check, ...]:
        """A sample of those on the branch's latest commits and on the latest pull requests. Empty if they have none."""

    def rerun(self, run: int) -> RerunState:
        """Run the failed jobs of a workflow's run again, unless that has been done before."""

    def issue_statuses(self, numbers: Iterable[int]) -> Mapping[int, IssueStatus]:
        """Without those that cannot be read."""

    def find_pull(self, branch: str) -> int | None:
        """The newest pull request from this branch of our own repository, in any state."""

    def open_pull(self, branch: str, target: str, title: str, *parts: str, draft: bool = False) -> int:
        """Find the open pull request from `branch` and bring its body up to date, or else open one.

        A part of the body that a person has edited stays as it is. `title` and `draft` count only for a new one,
        and `draft` only where the repository has drafts.
        """

    def set_title(self, number: int, title: str) -> None: ...

    def set_base(self, number: int, branch: str) -> None: ...

    def set_body(self, number: int, *parts: str) -> None:
        """A part that a person has edited stays as it is."""

    def was_closed_with_base(self, number: int) -> bool:
        """Whether the forge closed it because its base branch was deleted."""

    def reopen(self, number: int) -> None: ...

    def is_in_native_stack(self, number: int) -> bool:
        """Whether a person has put it into one of the forge's own stacks."""

    def close_issue(self, number: int, landed_on: str) -> None:
        """As a closing keyword would have, so only if that branch is the default one."""

    def add_people_and_labels(self, branch: str, number: int, wanted: PullSettings) -> Mapping[str, str]:
        """Add those that it lacks. Gives those that the forge refuses, each with the reason."""

    def mark_draft(self, number: int) -> None: ...

    def mark_ready(self, number: int) -> None:
        """End its being a draft, if it is one."""

    def pulls(self, numbers: Iterable[int]) -> Mapping[int, Pull]: ...

    def forget_discussion(self, number: int) -> None:
        """Have the next `pulls` read all that was said on it, even if nothing shows that there is more."""

    def reply(self, number: int, marker: str, thread: str | None, body: str) -> bool:
        """Post in the thread, or with none in the conversation, unless a post of ours carries the hidden `marker`.

        False if the thread takes no reply.
        """

    def ask_for_review(self, number: int, person: str) -> None:
        """Does nothing if that person cannot be asked."""

    def log(self, check: Check) -> str:
        """The part of a failed check's log that says why, or its summary where there is no log."""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> Merged | NotMerged:
        """Merge exactly `head`. Already merged counts as merged."""

    def enqueue(self, number: int, head: str) -> NotMerged | None: ...

    def dequeue(self, number: int) -> None:
        """Take it out of the merge queue, if it is in it."""

    def put_comment(self, issue: int, marker: str, body: str) -> None:
        """Edit our comment that carries the hidden `marker`, or else post it."""

    def remove_comments(self, issue: int, prefix: str, keep: str) -> None:
        """Delete our comments whose marker starts with `prefix`, but for the one marked `keep`."""


class Runner(Protocol):
    """Runs jobs, which outlive the process that started them."""

    def panes(self) -> int:
        """How many agents it can have at once, those that run now included. It may change, even to 0."""

    def start(self, job: Job) -> None:
        """Start the job, unless one with its id has ever been started. Returns without waiting for it."""

    def observe(self, job_id: str) -> Progress | Outcome | None:
        """None if it never started. A job whose supervisor is gone is wound up here, and ends as LOST."""

    def tell(self, job_id: str, texts: Sequence[str]) -> None:
        """Have an agent that listens sent those of the texts that it has not been sent yet."""

    def stop(self, job_id: str) -> None:
        """Ask it to end its processes and save its work. `observe` then gives the outcome, in bounded time."""

    def wait(self, seconds: float) -> None:
        """Sleep, but return at once when a job's stage has changed or it has ended since it was last observed."""

    def close(self) -> None:
        """Let go of whatever no live job needs."""


class PushHook(Protocol):
    def verdict(self, job: Job, ref: str, old: str | None) -> Outcome | None:
        """What `pre-push` says to pushing the commit that `job` starts from. None while it runs."""

    def close(self) -> None: ...


class Board(Protocol):
    """A source that keeps its own record of where each task stands."""

    def record(self, key: str, phase: Phase, note: str) -> None: ...


class Operator(Protocol):
    """Whoever is at the terminal, if anyone."""

    def show(self, snapshot: Snapshot) -> None: ...

    def warn(self, text: str) -> None: ...

    def ring(self) -> None: ...

    def decide(self, snapshot: Snapshot, keys: Sequence[str], may_wait: bool) -> Decision | None:
        """Ask whether to merge these tasks. It never blocks: None until the same call can give the answer."""

    def withdraw_question(self) -> None:
        """Stop asking, if a question is open. Its answer is never given."""


class Clock(Protocol):
    def wall(self) -> float:
        """The time of day, which may jump either way."""

    def elapsed(self) -> float:
        """Seconds since some moment. It never jumps, and goes on while the machine sleeps."""

    def sleep(self, seconds: float) -> None: ...


class VersionControl(Protocol):
    """The user's repository and its working folder. Any method may raise CommandError."""

    def tip(self, branch: str) -> str | None: ...

    def branches(self) -> dict[str, str]: ...

    def tree(self, commit: str) -> str: ...

    def contains(self, commit: str, ancestor: str) -> bool: ...

    def merge_base(self, one: str, other: str) -> str | None: ...

    def commits(self, old: str, new: str) -> tuple[str, ...]:
        """Those that `new` has and `old` lacks."""

    def history(self, old: str, new: str) -> list[Commit]:
        """Those commits with their changes, the oldest first. `old` may have been pruned."""

    def headers(self, head: str, others: Sequence[str]) -> list[Header]:
        """Of the commits that `head` has and none of the others, the oldest first."""

    def changes(self, old: str, new: str) -> tuple[FileChange, ...]: ...

    def messages(self, old: str | None, new: str, most: int = ...) -> tuple[str, ...]:
        """Of the commits that `new` has and `old` lacks, the newest first, without merges."""

    def changed_files(self, old: str, new: str) -> tuple[str, ...]: ...

    def patch_id(self, old: str, new: str, paths: Sequence[str]) -> str | None:
        """The same for changes that add and remove the same lines of these files. None if a commit is missing."""

    def files(self, commit: str, *under: str) -> tuple[str, ...]: ...

    def read(self, commit: str, path: str) -> str | None:
        """Only the start of a very large file."""

    def patch(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        """Only as much as fits a prompt."""

    def merge(self, ours: str, theirs: str) -> Merge: ...

    def overlay(self, tree: str, source: str, paths: Sequence[str]) -> str: ...

    @property
    def signs_commits(self) -> bool: ...

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str: ...

    def recommit(self, commit: Header) -> str:
        """A commit like this one, with the author of the one that has its id."""

    def checkouts(self) -> Mapping[str, Path]: ...

    def set_branch(self, branch: str, commit: str) -> None: ...

    def fast_forward(self, branch: str, old: str, new: str) -> bool:
        """Also where it is checked out. False if it no longer is at `old`, and Refusal if it cannot be moved."""

    def has_been_at(self, branch: str, commit: str) -> bool:
        """As far as the branch's reflog tells."""

    def delete_branches(self, commits: Mapping[str, str]) -> None:
        """Each only if it is at the commit given, and is not checked out."""

    def set_ref(self, ref: str, commit: str | None) -> None: ...

    def run_command(self, command: str, stdin: str) -> str | None:
        """Run one of the user's shell commands in the working folder. Gives how it failed, if it did."""

    def append_results(self, document: str, report: str, folder: str) -> None: ...


class Diffs(Protocol):
    """What the guard reads. It knows this machine's secrets, and gives none of them away.

    `published` are the commits that others have already: the base first, and then what was pushed of the branch.
    """

    def changes(self, base: str, head: str) -> Iterator[ChangedFile]:
        """One file at a time."""

    def leaks(self, head: str, published: Sequence[str]) -> tuple[Objection, ...]:
        """The files of the final diff that hold a secret."""

    def fold(self, head: str, published: Sequence[str]) -> str:
        """`head`, or one commit of its tree if earlier ones hold a secret, a large file, a cache or build output."""

    def masked(self, record: _T) -> _T: ...


class RemoteRepository(Protocol):
    """Any method may raise Outage or Refusal."""

    @property
    def name(self) -> str: ...

    def refs(self, pattern: str) -> dict[str, str]: ...

    def fetch(self, branch: str) -> str | None: ...

    def push(self, commit: str, ref: str, *, expect: str | None) -> bool: ...

    def delete(self, refs: Mapping[str, str]) -> None: ...


class RunStore(Protocol):
    """The state of all runs in the repository."""

    def transaction(self) -> AbstractContextManager[None]: ...

    def landing(self) -> AbstractContextManager[None]: ...

    def is_live(self, run_id: str) -> bool: ...

    def run(self, run_id: str) -> Run: ...

    def plan(self, run_id: str) -> Plan: ...

    def tasks(self, run_id: str) -> list[TaskState]: ...

    def log(self, run_id: str) -> list[LogEntry]: ...

    def requests(self, run_id: str) -> list[tuple[str, Request]]: ...

    def claimants(self, other_than: str) -> list[tuple[str, TaskState]]: ...

    def landed(self, commits: Collection[str], other_than: str) -> list[tuple[str, TaskState]]: ...

    def changing(self, paths: Collection[str], other_than: str) -> list[TaskState]: ...

    def named_branches(self) -> list[str]:
        """Those that tasks of any run have been given by `branch_name`, even if git has them no longer, or not yet."""

    def save_run(self, run: Run) -> None: ...

    def save_plan(self, run_id: str, plan: Plan) -> None: ...

    def save_task(self, run_id: str, task: TaskState) -> None: ...

    def append(self, run_id: str, entry: LogEntry) -> None: ...

    def drop_task(self, run_id: str, key: str) -> None: ...

    def drop_request(self, number: str) -> None: ...

    def keep(self, run_id: str, name: str, content: str) -> Path: ...
