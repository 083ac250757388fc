"""Why a task waits, runs again or has stopped. These are values: `render/reason_texts.py` has the words for them."""

from collections.abc import Mapping
from enum import StrEnum

from parallel_issues.model.diff import Objection
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.structs import Struct


class Awaited(StrEnum):
    DEPENDENCY = "dependency"
    CLAIM = "claim"
    PARENTS = "parents"  # the tasks that it is to be stacked on
    PARENT_MERGE = "parent-merge"  # a person has merged it into that task
    OTHER_TASKS = "other-tasks"  # the closing task goes last
    EARLIER_TASKS = "earlier-tasks"  # in merge order
    NEW_LOOK = "new-look"  # its turn to pass the gates again, after it was held
    APPROVAL = "approval"  # a person's answer in the agent's pane
    CI = "ci"
    PULL_REQUEST = "pull-request"
    PUSHED_COMMIT = "pushed-commit"
    RUNNING_CHECKS = "running-checks"
    REQUIRED_CHECKS = "required-checks"
    WORKFLOW = "workflow"  # only in stored state
    WORKFLOW_APPROVAL = "workflow-approval"
    NEWER_RUN = "newer-run"
    RERUN = "rerun"
    FIRST_CHECK = "first-check"
    ANY_CI = "any-ci"
    SLOWER_CHECKS = "slower-checks"
    END_OF_DRAFT = "end-of-draft"
    END_OF_REMARKS = "end-of-remarks"
    IGNORED_REMARK = "ignored-remark"
    SECOND_WORD = "second-word"
    NO_HOLD_LABEL = "no-hold-label"
    SECOND_REVIEW = "second-review"
    REQUIRED_REVIEW = "required-review"
    BRANCH_RULE = "branch-rule"
    NAMED_RULE = "named-rule"  # its `names` are of `MergeRule`
    MERGE_STATE = "merge-state"
    MERGE_ALLOWED = "merge-allowed"
    BASE_CHECK = "base-check"
    PROOF = "proof"  # its batch is not complete, or another is being proved
    MERGE_CHECK = "merge-check"  # its proof is under way
    BISECTION = "bisection"  # its batch has failed, and a part that lacks it is being proved
    REST_OF_BATCH = "rest-of-batch"  # it broke its batch, so the others land first
    CLASHING_TASKS = "clashing-tasks"  # it passes alone, but not with their unmerged work
    MESSAGE_HOOK = "message-hook"
    TITLE_CHECK = "title-check"
    MERGE_QUEUE = "merge-queue"


# What only a reviewer or a maintainer can give, on the pull request.
FOR_REVIEWERS = frozenset({
    Awaited.END_OF_DRAFT, Awaited.IGNORED_REMARK, Awaited.SECOND_WORD, Awaited.SECOND_REVIEW, Awaited.NO_HOLD_LABEL,
    Awaited.REQUIRED_REVIEW, Awaited.BRANCH_RULE, Awaited.NAMED_RULE,
})  # fmt: skip


class Wait(Struct, frozen=True, tag="wait"):
    on: Awaited
    names: tuple[str, ...] = ()  # of files, checks or people
    tasks: tuple[str, ...] = ()
    run: str | None = None  # another run, which holds the claim
    detail: str = ""  # an agent's or the forge's own words


class ProblemKind(StrEnum):
    # The builder is asked to repair these.
    CHECK_FAILED = "check-failed"
    FRESH_CHECK_FAILED = "fresh-check-failed"
    SETUP_FAILED = "setup-failed"
    MERGE_CHECK_FAILED = "merge-check-failed"
    HOOK_REFUSED = "hook-refused"
    UNFIT_DIFF = "unfit-diff"
    PUSH_REFUSED = "push-refused"  # by the `pre-push` hook
    CI_FAILED = "ci-failed"
    CHANGES_REQUESTED = "changes-requested"
    COMMENTED = "commented"
    SERIOUS_FINDINGS = "serious-findings"
    CONFLICT = "conflict"
    BASE_REWRITTEN = "base-rewritten"
    MERGED_DROPPED = "merged-dropped"
    MIGRATION_NUMBER_TAKEN = "migration-number-taken"
    PARENT_CHANGED = "parent-changed"
    PARENT_GONE = "parent-gone"
    # The builder is asked once for a new title, and then these hold the task.
    COMMIT_REFUSED = "commit-refused"  # by the commit-msg hook, on its branch
    MESSAGE_REFUSED = "message-refused"  # by that hook, as it would land
    TITLE_REFUSED = "title-refused"  # by CI
    # These hold the task.
    AGENT_BLOCKED = "agent-blocked"
    QUESTION = "question"
    OPENED = "opened"
    NEEDS_LEAVE = "needs-leave"
    REMARK_IGNORED = "remark-ignored"
    CTRL_C = "ctrl-c"
    DISAGREEMENT = "disagreement"
    CONFLICT_UNRESOLVED = "conflict-unresolved"
    DIVERGED = "diverged"
    CHANGES_UNDONE = "changes-undone"
    LANDING_DROPPED = "landing-dropped"
    LANDING_REVERTED = "landing-reverted"
    DEPENDENCY_UNDONE = "dependency-undone"
    PARENTS_CONFLICT = "parents-conflict"
    PARENT_REWRITTEN = "parent-rewritten"
    PUSH_HOOK_NOT_RUN = "push-hook-not-run"
    PULL_CLOSED = "pull-closed"
    RETARGETED = "retargeted"
    ISSUE_ASSIGNED = "issue-assigned"
    ISSUE_LABELLED = "issue-labelled"
    OTHER_PULL = "other-pull"
    LEFT_QUEUE = "left-queue"
    BASE_RED = "base-red"
    CHECK_RED_ON_BASE = "check-red-on-base"
    BASE_KEEPS_MOVING = "base-keeps-moving"
    NOTHING_PROVES_IT = "nothing-proves-it"
    NOTHING_LEFT = "nothing-left"
    RULE_NOT_MET = "rule-not-met"  # its `names` are of `MergeRule`
    MERGE_REFUSED = "merge-refused"
    REFUSED = "refused"  # by git or the forge
    # A person sends it to its agent with these.
    TOLD = "told"
    STARTED_FRESH = "started-fresh"
    # These fail it.
    NO_CHANGE = "no-change"
    CHECK_NOT_RUN = "check-not-run"
    NO_FINDINGS = "no-findings"
    # These cancel it.
    CANCELLED = "cancelled"
    ISSUE_CLOSED = "issue-closed"
    TASK_FILE_TAKEN = "task-file-taken"


class Problem(Struct, frozen=True, tag="problem"):
    kind: ProblemKind
    names: tuple[str, ...] = ()  # of files, checks or people
    detail: str = ""  # an agent's, git's or the forge's own words
    objections: tuple[Objection, ...] = ()  # the guard's


class Overlap(Struct, frozen=True, tag="overlap"):
    """Other tasks changed some of the same files, and go first."""

    tasks: tuple[str, ...]
    tasks_of_other_runs: tuple[str, ...]
    files: tuple[str, ...]
    postponed: bool = False  # the task now waits for a later wave
    migrations: tuple[str, ...] = ()  # theirs, each with the number of one of its own
    unfinished: bool = False  # its agent was stopped for it
    with_parents: bool = False  # it was stacked on those tasks, and they have changed since


class JobFault(Struct, frozen=True, tag="job-fault"):
    ending: Ending
    detail: str = ""
    times: int = 1

    @classmethod
    def of(cls, outcome: Outcome) -> "JobFault":
        return cls(outcome.ending, outcome.detail)


class BrokenDependencies(Struct, frozen=True, tag="broken-dependencies"):
    phases: Mapping[str, str]  # by task


class TimedOut(Struct, frozen=True, tag="timed-out"):
    wait: Wait


class StoredText(Struct, frozen=True, tag="stored-text"):
    """A reason from run state of format 1, which kept sentences, and flags for what to do on `resume`."""

    reason: str
    advice: str | None = None
    recheck_on_resume: bool = False
    out_of_repairs: bool = False


class OutOfRepairs(Struct, frozen=True, tag="out-of-repairs"):
    problem: Problem | StoredText
    repairs: int


Failure = Problem | JobFault | StoredText
Hold = Problem | OutOfRepairs | TimedOut | StoredText
Reason = Wait | Overlap | BrokenDependencies | Failure | Hold


def kind_of(why: Reason | None) -> ProblemKind | None:
    return why.kind if isinstance(why, Problem) else None


def underlying(why: Reason | None) -> Reason | None:
    """For a task that is out of repairs, what was to be repaired."""
    return why.problem if isinstance(why, OutOfRepairs) else why
