"""Reading a task's work from git, and comparing it with what has landed."""

from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import base_check, iron_rule
from parallel_issues.lifecycle.events import Comparison
from parallel_issues.lifecycle.packages import is_manifest, packages
from parallel_issues.model.reasons import Overlap
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Merge, VersionControl
from parallel_issues.reading.commit_messages import trailers_of


def read(git: VersionControl, head: str, base: str) -> Work:
    # An agent may have moved back behind its base, and then the change is what follows the fork.
    fork = git.merge_base(base, head) or base
    files = git.changed_files(fork, head)
    added = {
        package
        for path in filter(is_manifest, files)
        for package in packages(path, git.read(head, path) or "") - packages(path, git.read(fork, path) or "")
    }
    messages = git.messages(fork, head)
    subject, trailers = messages[0].partition("\n")[0] if messages else "", trailers_of(reversed(messages))
    return Work(fork, head, git.tree(head), files, tuple(sorted(added)), subject=subject, trailers=trailers)


def is_within(git: VersionControl, work: Work, commit: str) -> bool:
    """Whether `commit` already has all of the change, by a merge, a squash or a cherry-pick."""
    if git.contains(commit, work.head):
        return True
    return bool(git.merge_base(commit, work.head)) and git.merge(commit, work.head) == Merge(git.tree(commit), ())


def landed_since(ctx: Context, task: TaskState) -> tuple[list[TaskState], list[TaskState]]:
    """The tasks that have landed on its base since its work began: this run's, and those of other runs."""
    work = task.work
    if not (work and work.files) or work.base == ctx.base(task):
        return [], []
    commits = set(ctx.git.commits(work.base, ctx.base(task)))
    ours = [each for other in ctx.ordered() for each in (other, *other.earlier_rounds) if each.commit in commits]
    theirs = ctx.store.landed(commits, ctx.run.id) if commits - {other.commit for other in ours} else []
    return ours, [other for _, other in theirs]


def overlap_with_landed(ctx: Context, task: TaskState) -> Overlap | None:
    return iron_rule.overlap(task.changed_files, *landed_since(ctx, task))


def compare(ctx: Context, task: TaskState, work: Work) -> Comparison:
    git, tip = ctx.git, ctx.base(task)
    if tip == work.base:
        return Comparison(tip, work.tree or git.tree(work.head))
    overlap = overlap_with_landed(ctx, task)
    rewritten = not git.contains(tip, work.base)
    if overlap or rewritten:
        return Comparison(tip, "", overlap, rewritten)
    merge = git.merge(tip, work.head)
    return Comparison(
        tip,
        merge.tree,
        conflicts=merge.conflicts,
        adds_nothing=merge.tree == git.tree(tip),
        is_behind=not git.contains(work.head, tip),
    )


def past_red_base(ctx: Context, task: TaskState) -> Comparison | None:
    """With the target, if the work builds on the base that was found red and can take in a newer one."""
    red, work = base_check.red_proof(ctx.run), task.work
    if not (red and work and work.base == red.commit) or task.tested == work.tree:
        return None
    comparison = compare(ctx, task, work)
    return comparison if comparison.is_behind and not (comparison.is_unmergeable or comparison.adds_nothing) else None
