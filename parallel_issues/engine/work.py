"""Reading a task's work from git, and comparing it with what has landed."""

from collections.abc import Collection, Sequence
from functools import partial

from parallel_issues.engine import rewrites
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import base_check, iron_rule, landings, migrations
from parallel_issues.lifecycle.branches import attempt_branch
from parallel_issues.lifecycle.events import Comparison
from parallel_issues.lifecycle.iron_rule import Change
from parallel_issues.lifecycle.packages import is_manifest, packages
from parallel_issues.lifecycle.stacks import Stacks
from parallel_issues.model.commit import Commit, Merge
from parallel_issues.model.commit_messages import trailers_of
from parallel_issues.model.reasons import Overlap
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.paths import Claims
from parallel_issues.ports import VersionControl

_MOST_PATHS = 200  # that two patches are compared in, since they go on a command line


def read(git: VersionControl, head: str, base: str) -> Work:
    # An agent may have moved back behind its base, and then the change is what follows the fork.
    fork = git.merge_base(base, head) or base
    changes = git.changes(fork, head)
    files = tuple(change.path for change in changes)
    added = {
        package
        for path in filter(is_manifest, files)
        for package in packages(path, git.read(head, path) or "") - packages(path, git.read(fork, path) or "")
    }
    messages = git.messages(fork, head)
    return Work(
        fork,
        head,
        git.tree(head),
        files,
        tuple(sorted(added)),
        subject=messages[0].partition("\n")[0] if messages else "",
        trailers=trailers_of(reversed(messages)),
        blobs=tuple(change.new for change in changes),
        migrations=migrations.added(changes, partial(git.read, head)),
    )


def move_branch(ctx: Context, task: TaskState, head: str) -> None:
    if task.branch and task.branch not in ctx.git.checkouts():
        ctx.git.set_branch(task.branch, head)


def move_to(ctx: Context, task: TaskState, head: str, base: str) -> Work:
    """Put the task's branch at `head`, and give the work that it then has."""
    move_branch(ctx, task, head)
    return read(ctx.git, head, base)


def archive(ctx: Context, task: TaskState, work: Work) -> str:
    """Keep the work on a branch of its own, and give that branch's name."""
    name = attempt_branch(task, len(task.builds))
    if ctx.git.tip(name) not in (None, work.head):
        name += f"-{work.head[:8]}"
    ctx.git.set_branch(name, work.head)
    return name


def follows_pushed(git: VersionControl, task: TaskState, head: str) -> bool:
    """Whether `head` has what was pushed of the task, as it was or restacked."""
    known = task.publication
    return any(git.contains(head, commit) for commit in (known.pushed, known.rebased) if commit)


def is_within(git: VersionControl, head: str, commit: str) -> bool:
    """Whether `commit` already has all that `head` changes, by a merge, a squash or a cherry-pick."""
    if git.contains(commit, head):
        return True
    return bool(git.merge_base(commit, head)) and git.merge(commit, head) == Merge(git.tree(commit), ())


def carriers(git: VersionControl, task: TaskState, commits: Sequence[Commit]) -> list[Commit]:
    """Those of the commits that have a landed task's work, however they were reworded, rebased or squashed."""
    found, work = [commit for commit in commits if landings.carries(commit, task)], task.work
    if work is None or (found and landings.is_whole(found, task)):
        return found
    # A rebase over somebody's edit of the same file changes the blobs, and leaves the patch as it was.
    paths = work.files[:_MOST_PATHS]
    likely = [commit for commit in commits if set(commit.files).issuperset(work.files)]
    patch = git.patch_id(work.base, work.head, paths) if likely else None
    return [commit for commit in likely if patch and git.patch_id(f"{commit.id}^", commit.id, paths) == patch] or found


def reverted_by(
    git: VersionControl, task: TaskState, commits: Sequence[Commit], of_tasks: Collection[str]
) -> str | None:
    """A revert's message need not say what it is, and after another edit of the file its blobs do not."""
    work, paths = task.work, task.changed_files[:_MOST_PATHS]
    likely = (each.id for each in commits if each.id not in of_tasks and set(each.files) == set(task.changed_files))
    patches = {commit: git.patch_id(f"{commit}^", commit, paths) for commit in likely}

    def having_patch(old: str, new: str) -> set[str]:
        wanted = git.patch_id(old, new, paths) if patches else None
        return {commit for commit, patch in patches.items() if wanted and patch == wanted}

    redoing, undoing = (having_patch(work.base, work.head), having_patch(work.head, work.base)) if work else ((), ())
    return landings.reverted_by(task, commits, of_tasks, redoing=redoing, undoing=undoing)


def landed_since(ctx: Context, task: TaskState) -> tuple[list[Change], list[Change]]:
    """What tasks have landed in its files since its work began: this run's, and those of other runs and clones."""
    git, work = ctx.git, task.work
    if not (work and work.files) or work.base == (tip := ctx.tip(ctx.run.target.branch)):
        return [], []
    commits, mine = git.history(work.base, tip), Claims(frozenset(work.files))
    added = {each.id: migrations.added(each.changes, partial(git.read, each.id)) for each in commits if work.migrations}
    paths = {path for commit in commits for path in commit.files if mine.covers(path)}
    paths |= {rival.path for new in added.values() for rival in migrations.rivals(work.migrations, new)}
    if not paths:
        return [], []

    ours = [each for other in ctx.ordered() for each in other.rounds if each.branch != task.branch]
    theirs = ctx.store.changing(paths, ctx.run.id)
    here, elsewhere = (
        [
            Change.of(other)
            for other in known
            if not paths.isdisjoint(other.changed_files) and _landed_after(git, other, work.base, commits)
        ]
        for known in (ours, theirs)
    )
    own_keys, other_keys = ({other.branch: other.key for other in known} for known in (ours, theirs))
    for commit in commits:
        for branch in commit.tasks:
            change = partial(Change, files=commit.files, migrations=added.get(commit.id, ()))
            if branch in own_keys:
                here.append(change(own_keys[branch]))
            elif branch != task.branch:
                elsewhere.append(change(other_keys.get(branch, branch)))
    seen = Stacks(ctx.snapshot()).seen_by(task)
    return [change for change in here if change.key not in seen], elsewhere


def _landed_after(git: VersionControl, task: TaskState, base: str, commits: Sequence[Commit]) -> bool:
    """Whether its work came with `commits`, which follow `base`. A person may have merged it without our knowing."""
    if task.work is None or git.contains(base, task.commit or task.work.head):
        return False
    if carriers(git, task, commits):
        return True
    if task.commit is None:
        return False
    # It may have been squashed together with a person's own edit.
    return is_within(git, task.work.head, commits[-1].id) and not is_within(git, task.work.head, base)


def overlap_with_landed(ctx: Context, task: TaskState) -> Overlap | None:
    return iron_rule.overlap(Change.of(task), *landed_since(ctx, task))


def duplicated_migrations(ctx: Context, work: Work) -> tuple[str, ...]:
    """Migrations of the run's landed tasks whose number the work takes again, although its agent could see them."""
    rounds = (each for task in ctx.ordered() for each in task.rounds)
    landed = [each for task in rounds if task.commit and task.work for each in task.work.migrations]
    paths = {each.path for each in migrations.duplicated(work.migrations, landed)}
    return tuple(path for path in sorted(paths) if ctx.git.read(work.head, path) is not None)


def compare(ctx: Context, task: TaskState, work: Work) -> Comparison:
    git, tip = ctx.git, ctx.base(task)
    if rewrites.dropped_under(ctx, task, work):
        return Comparison(tip, "", rewritten=True)
    if tip == work.base:
        return Comparison(tip, work.tree or git.tree(work.head))
    if overlap := overlap_with_landed(ctx, task):
        return Comparison(tip, "", overlap)
    merge = git.merge(tip, work.head)
    return Comparison(
        tip,
        merge.tree,
        conflicts=merge.conflicts,
        adds_nothing=merge.tree == git.tree(tip),
        is_behind=not git.contains(work.head, tip),
    )


def newer_base(ctx: Context, task: TaskState) -> Comparison | None:
    """With the target, if the work builds on a base that is in doubt, and can take in a newer one."""
    work = task.work
    if not (work and base_check.is_in_doubt(ctx.run, work.base)) or task.tested == work.tree:
        return None
    comparison = compare(ctx, task, work)
    return comparison if comparison.is_behind and not (comparison.is_unmergeable or comparison.adds_nothing) else None
