"""Knowing a landed task's commits among the target's, and what becomes of tasks when people rewrite or revert those."""

from collections.abc import Collection, Mapping, Sequence

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.effects import SetWorkAside
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model import stages
from parallel_issues.model.commit import Commit, FileChange
from parallel_issues.model.reasons import BrokenDependencies, Problem, ProblemKind
from parallel_issues.model.stages import Held, Landed, Step, Work
from parallel_issues.model.state import Brief, Cause, TaskState
from parallel_issues.structs import replace

MOST_DROPPED_MERGES = 2
_EMPTY_BLOBS = (" e69de29bb2d1d643", " 473a0f4c3be8a936")  # by SHA-1 and by SHA-256


def carries(commit: Commit, task: TaskState) -> bool:
    """Whether it has some of the task's work, by its id, its trailer or the blobs that it writes."""
    if commit.id == task.commit:
        return True
    if task.branch in commit.tasks and not set(task.changed_files).isdisjoint(commit.files):
        return True
    recorded = set(zip(task.changed_files, task.work.blobs if task.work else (), strict=False))
    same = recorded & {(change.path, change.new) for change in commit.changes}
    # Anybody may delete a file or add an empty one, so that says something only if it is all of the work.
    is_telling = any(blob and not any(empty in blob for empty in _EMPTY_BLOBS) for _, blob in same)
    return is_telling or (bool(same) and same == recorded)


def is_whole(carriers: Sequence[Commit], task: TaskState) -> bool:
    """With its trailer, a commit that lacks a file was amended. Without, the rest may have been dropped."""
    touched = {path for commit in carriers for path in commit.files}
    return any(task.branch in commit.tasks for commit in carriers) or touched.issuperset(task.changed_files)


def reverted_by(
    task: TaskState,
    commits: Sequence[Commit],
    of_tasks: Collection[str],
    *,
    redoing: Collection[str],
    undoing: Collection[str],
) -> str | None:
    """The commit with which people took back the last of its work, unless that has been put back since.

    `commits` are the oldest first. What another task takes back was asked for, and any other edit is ordinary.
    `redoing` are those with the task's patch, and `undoing` those with its reverse.
    """
    landed = task.stage
    if not isinstance(landed, Landed) or landed.accepted:
        return None
    carriers, reverts = {landed.commit, *landed.earlier_commits}, list[str]()
    inverse, gone = set[FileChange](), set[str]()
    for commit in commits:
        if commit.id in redoing or carries(commit, task) or _reverts_one_of(commit, reverts):
            carriers.add(commit.id)
            inverse |= {FileChange(change.path, change.new, change.old) for change in commit.changes}
            gone -= set(commit.files)
        elif commit.tasks or commit.id in of_tasks or not commit.changes:
            continue
        elif commit.id in undoing or _reverts_one_of(commit, carriers) or inverse.issuperset(commit.changes):
            reverts.append(commit.id)
            gone |= set(commit.files)
    return reverts[-1] if reverts and task.changed_files and gone.issuperset(task.changed_files) else None


def enter_landed(task: TaskState, commit: str, facts: Facts) -> TaskState:
    if task.pr and not facts.settings.forge.capabilities.closes_blocked_issues:
        task = replace(task, publication=replace(task.publication, issue_is_left_open=True))
    return to.enter(task, Landed(task.work, commit, facts.now))


def undo(task: TaskState, landed: Landed, why: Problem) -> TaskState:
    """Somebody meant to take the work off, so it never goes back unasked."""
    return to.enter(replace(task, undone=landed), Held(landed.work, Step.DELIVER, why))


def moved(landed: Landed, commit: str) -> Landed:
    if commit == landed.commit:
        return landed
    return replace(landed, commit=commit, earlier_commits=(*landed.earlier_commits, landed.commit))


def restore(task: TaskState, landed: Landed) -> TaskState:
    return to.enter(replace(task, undone=None), landed)


def build_again(task: TaskState, stage: stages.Stopped, facts: Facts) -> TaskState:
    """On a new branch, since the old one's name, pull request and trailer all say that it has landed."""
    kept_on = task.branch if task.work else task.brief.patch_branch  # it may have been merged as it was starting over
    task = TaskState(
        task.key,
        task.wave,
        task.position,
        branch=f"{task.branch}-{len(task.history)}",
        brief=Brief(Cause.RERUN, stage.why, patch_branch=kept_on),
        claims=task.claims,
        crew=task.crew,
        full_crew=task.full_crew,
        opinions=task.opinions,
        history=task.history,
        predates_log=task.predates_log,
        steering=task.steering,
        applied=task.applied,
        earlier_rounds=task.earlier_rounds,
    )
    return to.requeue(task, None, facts, needs_agent=True)


def base_rewritten(task: TaskState, work: Work, dropped: str, moved: Work | None) -> TaskState | SetWorkAside:
    if dropped != work.base:  # an agent that merges its earlier branch each time must not run for ever
        why = Problem(ProblemKind.MERGED_DROPPED, detail=dropped[:10])
        return SetWorkAside(work, why) if task.tries.dropped_merges < MOST_DROPPED_MERGES else to.fail(task, why)
    if moved is None:
        return SetWorkAside(work, Problem(ProblemKind.BASE_REWRITTEN))
    if isinstance(task.stage, stages.Producing | stages.Reviewing):
        return to.enter(task, replace(task.stage, work=moved))
    return to.enter(task, stages.Verifying(moved, goes_first=True))  # its pull request needs the new commits


def dependencies_checked(task: TaskState, broken: Mapping[str, str], facts: Facts) -> TaskState:
    """A task that has begun meets a broken dependency only if it is stacked, or that one's work was taken back."""
    match task.stage:
        case stages.Blocked() as blocked if broken or task.job:
            return to.enter(task, replace(blocked, why=BrokenDependencies(broken))) if broken else task
        case stages.Blocked(_, work, during) if work:
            return to.requeue(task, work, facts, needs_agent=during is Step.BUILD)
        case stages.Queued(work=None) | stages.AwaitingAgent(work=None) if broken:
            return to.enter(task, stages.Blocked(BrokenDependencies(broken)))
        case stages.Blocked():
            return to.enter(task, stages.Queued())
        case Held(work, during, Problem(ProblemKind.DEPENDENCY_UNDONE)) if not (broken or task.job):
            return to.requeue(task, work, facts, needs_agent=during is Step.BUILD)
    if not broken or task.phase in stages.SETTLED or task.cancelling or isinstance(task.stage, stages.InParent):
        return task
    if task.stack.layers or task.stack.wanted:
        return to.enter(task, stages.Blocked(BrokenDependencies(broken), task.work, to.step_of(task.stage)))
    return to.hold(task, Problem(ProblemKind.DEPENDENCY_UNDONE, tuple(broken)))


def _reverts_one_of(commit: Commit, others: Collection[str]) -> bool:
    return any(other.startswith(commit.reverts) for other in others)
