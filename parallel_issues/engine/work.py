"""A task's work in git: its head, its files, and the branches that keep it."""

from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.packages import is_manifest, packages
from parallel_issues.model.run import Brief, Cause, TaskState
from parallel_issues.paths import Claims
from parallel_issues.structs import replace
from parallel_issues.system.git import Git, Merge
from parallel_issues.text import listing

PATCH_LIMIT = 100_000


def with_head(git: Git, state: TaskState, head: str, base: str) -> TaskState:
    # An agent may have moved back behind its base, and then the change is what follows the fork.
    fork, files = git.change(base, head)
    added = {
        package
        for path in filter(is_manifest, files)
        for package in packages(path, git.read(head, path) or "") - packages(path, git.read(fork, path) or "")
    }
    return replace(
        state, head=head, base=fork, changed_files=files, added_packages=tuple(sorted(added)),
        claims=state.claims | Claims(frozenset(files)),
    )  # fmt: skip


def move(git: Git, state: TaskState, head: str, base: str) -> TaskState:
    """Take `head` as the task's work. What it had before stays on a branch."""
    if state.head and not git.contains(head, state.head):
        archive(git, state)
    if state.branch and state.branch not in git.checkouts():
        git.set_branch(state.branch, head)
    return with_head(git, state, head, base)


def archive(git: Git, state: TaskState) -> str:
    assert state.head
    name = f"{state.branch}-attempt-{len(state.builds)}"
    if git.tip(name) not in (None, state.head):
        name += f"-{state.head[:8]}"
    git.set_branch(name, state.head)
    return name


def is_within(git: Git, state: TaskState, commit: str) -> bool:
    """Whether `commit` already has all of the task's change, by a merge, a squash or a cherry-pick."""
    head = str(state.head)
    if git.contains(commit, head):
        return True
    return bool(git.merge_base(commit, head)) and git.merge(commit, head) == Merge(git.tree(commit), ())


def join(ctx: Context, state: TaskState, merged: str, tip: str) -> TaskState:
    """Bring the target into the task's branch, with `merged` as the result."""
    assert state.head
    message = f"Merge {ctx.target.name} into {state.branch}"
    return move(ctx.git, state, ctx.git.commit(merged, [state.head, tip], message), tip)


def start_over(ctx: Context, state: TaskState, reason: str) -> TaskState:
    """Send the agent to the new base, with its earlier patch at hand."""
    assert state.base and state.head
    patch = ctx.git.patch(state.base, state.head)[:PATCH_LIMIT]
    brief = Brief(Cause.RERUN, reason, patch=patch, patch_branch=archive(ctx.git, state))
    blank = replace(state, base=None, head=None, changed_files=(), cleared=False, session=None, accepted=False)
    return to.restart(blank, brief)


def conflict(ctx: Context, state: TaskState, merge: Merge, tip: str) -> TaskState:
    """Hand a conflict with people's commits to the agent.

    It gets the merged result with their side of each conflicting file, and its own side as a patch. No conflict
    marker is ever committed, and the branch only moves forward.
    """
    assert state.base and state.head
    reason = f"it conflicts with newer commits on {ctx.target.name} in {listing(merge.conflicts)}"
    if not to.can_repair(state, ctx.settings):
        return to.repair(state, Brief(Cause.REPAIR, reason), ctx.settings)
    # Where a file met a folder or a rename, the conflict is reported under a name that one side lacks.
    paths = merge.conflicts if set(merge.conflicts) <= set(state.changed_files) else ()
    patch = ctx.git.patch(state.base, state.head, paths)[:PATCH_LIMIT]
    kept = archive(ctx.git, state)
    theirs = ctx.git.overlay(merge.tree, tip, paths) if paths else ctx.git.tree(tip)
    state = join(ctx, state, theirs, tip)
    brief = Brief(Cause.CONFLICT, reason, patch=patch, patch_branch=kept, unresolved=state.head)
    return to.repair(state, brief, ctx.settings)
