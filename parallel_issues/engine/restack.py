"""Putting a task on the base that it should have. git does that, and an agent only where files are in common."""

from collections.abc import Collection

from parallel_issues.config.settings import Land
from parallel_issues.engine import branch_names, replay, rewrites
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.stack_base import collided_with, wanted_stack
from parallel_issues.lifecycle import events, iron_rule
from parallel_issues.lifecycle.effects import LookForPush
from parallel_issues.lifecycle.iron_rule import Change
from parallel_issues.lifecycle.stacks import Stacks, layer_of
from parallel_issues.model.reasons import Overlap, Problem, ProblemKind
from parallel_issues.model.stack import Layer, Stack
from parallel_issues.model.stages import InParent, Ready, Work
from parallel_issues.model.state import Brief, Cause, TaskState
from parallel_issues.paths import Claims
from parallel_issues.render.message import landing_message
from parallel_issues.structs import replace


def is_due(stacks: Stacks, task: TaskState) -> bool:
    """Whether it may need restacking. Work that is ready stays as it is while its parents are changing."""
    if task.job or not task.holds_claims or stacks.is_current(task):
        return False
    return not (_may_wait_as_it_is(stacks, task) and stacks.awaited_by(task))


def update_base(ctx: Context, task: TaskState) -> None:
    """Restack it if its base is out of date. The caller has done so for its parents."""
    if task.job or not task.holds_claims:
        return
    stacks = Stacks(ctx.snapshot())
    is_sound = not (task.stack.base and rewrites.dropped_in(ctx, task.head or task.stack.base))
    may_stay = is_sound and (task.work or not stacks.awaited_by(task))  # no build begins on a parent that is changing
    if may_stay and (stacks.is_current(task) or _can_stay(ctx, stacks, task)) and not _starts_over(ctx, task):
        return
    if stacks.awaited_by(task):
        if not (is_sound and _may_wait_as_it_is(stacks, task)):
            ctx.send(task.key, events.ParentsAwaited())
        return
    branch_names.name_before_first_build(ctx, task)
    task = ctx.tasks[task.key]
    stack = wanted_stack(ctx, stacks, task)
    if isinstance(stack, Stack) and stack.base and rewrites.dropped_in(ctx, stack.base):
        stack = Problem(ProblemKind.PARENT_REWRITTEN, stack.parents)
    if isinstance(stack, Problem):
        ctx.send(task.key, events.ProblemFound(stack))
        return
    if task.work is None or (not stack.layers and not task.stack.layers):
        ctx.send(task.key, events.Restacked(stack, ctx.base_branch(task)))
    else:
        _Move(ctx, stacks, task, task.work, stack).make(has_dropped=not is_sound)


def _may_wait_as_it_is(stacks: Stacks, task: TaskState) -> bool:
    return isinstance(task.stage, Ready) and not stacks.has_lost_layer(task)


def _starts_over(ctx: Context, task: TaskState) -> bool:
    """After a collision with what has landed, its agent needs more than the base that it had."""
    base = task.stack.base
    return base is not None and not all(
        ctx.git.contains(base, each) for each in collided_with(ctx, task, task.stack.keys)
    )


def _can_stay(ctx: Context, stacks: Stacks, task: TaskState) -> bool:
    """A parent that has only taken in a newer base has the same change, so nothing above it needs a new commit."""
    if not stacks.has_same_layers(task):
        return False
    layers, base = {layer.key: layer for layer in task.stack.layers}, task.stack.base
    for old in stacks.changed_layers(task):
        new = layer_of(ctx.tasks[old.key])
        if new is None or new.branch != old.branch or _differences(ctx, old, new, {*old.files, *new.files}):
            return False
        if old.key in task.stack.parents and not ctx.git.contains(new.head, old.head):
            return False
        layers[old.key] = new
        base = new.head if new.branch == task.stack.branch else base
    if task.work and base and ctx.git.merge_base(base, task.work.head) != task.work.base:
        return False  # a person has updated its branch too, and what that brought in is not its own change
    stack = replace(task.stack, layers=tuple(layers.values()), base=base)
    ctx.send(task.key, events.Restacked(stack, ctx.base_branch(task)))
    return True


def _differences(ctx: Context, old: Layer | None, new: Layer | None, paths: Collection[str]) -> set[str]:
    """Those of the paths to which the two versions of a task's change do different things."""
    before, after = ({*layer.files}.intersection(paths) if layer else set() for layer in (old, new))
    if old is None or new is None or old == new:
        return before ^ after
    # Mostly they have written the same blobs, which takes no patch to see.
    moved = {*ctx.git.changed_files(old.head, new.head), *ctx.git.changed_files(old.base, new.base)}
    return before ^ after | {
        path
        for path in before & after & moved
        if ctx.git.patch_id(old.base, old.head, [path]) != ctx.git.patch_id(new.base, new.head, [path])
    }


class _Move:
    """Moving one task's work to a new base."""

    def __init__(self, ctx: Context, stacks: Stacks, task: TaskState, work: Work, stack: Stack) -> None:
        self.ctx, self.git, self.stacks, self.task, self.work, self.stack = ctx, ctx.git, stacks, task, work, stack
        self.base = stack.base or ctx.tip(ctx.run.target.branch)
        self.gone = [key for key in task.stack.keys if stacks.is_gone(key)]

    def make(self, *, has_dropped: bool) -> None:
        ctx, git, task, work = self.ctx, self.git, self.task, self.work
        # Its history would bring such commits to the target, where git would then take them for merged.
        must_rewrite = has_dropped or bool(self.gone and not git.contains(self.base, work.base))
        has_human_commits = task.publication.has_human_commits
        if not must_rewrite and work.files and git.contains(self.base, work.head):
            self._note_merged()
            return
        if not must_rewrite and self._has_new_base():
            self._finish(work.head)
            return
        if must_rewrite and self.gone and has_human_commits:
            ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.PARENT_GONE, tuple(self.gone))))
            ctx.lander.carry_out(ctx.tasks[task.key], LookForPush())  # they may have rebased it by now
            return
        landed = works.overlap_with_landed(ctx, task)
        merge, touched = replay.applied(git, work.base, work.head, git.tree(self.base)), self._touched()
        is_kept = (has_human_commits or task.hearing.reviewed) and not must_rewrite
        has_stale_notes = self.gone and ctx.plan.by_key[task.key].closing
        cannot_rebase = must_rewrite and (merge.conflicts or has_human_commits)
        if landed or has_stale_notes or cannot_rebase or (touched and not is_kept):
            self._start_over(landed or touched)
        elif touched or merge.conflicts:
            self._hand_back(merge.tree, touched, merge.conflicts)
        elif work.files and merge.tree == git.tree(self.base):
            ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.NOTHING_LEFT)))
        elif must_rewrite or self._may_rebase():
            message = landing_message(ctx.plan.by_key[task.key], task)
            is_as_pushed = not must_rewrite and works.follows_pushed(git, task, work.head)
            self._finish(replay.rebased(git, work, self.base, merge.tree, message), is_rebased=is_as_pushed)
        else:
            self._finish(self._merged(merge.tree))

    def _note_merged(self) -> None:
        if lost := set(self.work.files).difference(self.git.changed_files(self.work.base, self.base)):
            self._start_over(Overlap(self.task.stack.parents, (), tuple(sorted(lost))))  # it was taken out again
            return
        holders = (layer for layer in self.stack.layers if self.git.contains(layer.head, self.work.head))
        if holder := next(holders, None):
            self.ctx.send(self.task.key, events.MergedIntoBase(holder.key, holder.head))
        else:
            self.ctx.send(self.task.key, events.LandedWithOther(self.work.head))

    def _has_new_base(self) -> bool:
        """A person, or GitHub for a native stack, may have updated its branch already."""
        keys = {*self.task.stack.parents, *self.stack.parents}
        commits = [self.stacks.carrier(key).commit or self.stacks.carrier(key).head for key in keys]
        fork = self.git.merge_base(self.base, self.work.head)
        has_all = bool(fork) and all(commit and self.git.contains(str(fork), commit) for commit in commits)
        return has_all and (fork == self.base or not self.stack.layers)

    def _touched(self) -> Overlap | None:
        """The tasks below it that have changed its files, or taken its migrations' numbers, since it saw their work."""
        ctx, old = self.ctx, {layer.key: layer for layer in self.task.stack.layers}
        differing, changes = set(self.git.changed_files(self.work.base, self.base)), []
        paths = {path for path in differing if Claims(frozenset(self.work.files)).covers(path)}
        for key in dict.fromkeys([*old, *self.stack.keys]):
            other = ctx.tasks[key]
            new = None if key in self.gone else layer_of(other) or old.get(key)
            if isinstance(other.stage, InParent):
                new = old.get(key)  # its parent's change has it now
            files = _differences(ctx, old.get(key), new, paths)
            if new and other.commit and other.publication.merged_unseen:
                files |= paths.intersection(self.git.changed_files(new.head, other.commit))
            added = (each for each in (other.work.migrations if other.work and new else ()) if each.path in differing)
            changes.append(Change(key, tuple(files), tuple(added)))
        return iron_rule.overlap(Change.of(self.task), changes)

    def _may_rebase(self) -> bool:
        """That keeps a parent's old commits out of its pull request, and is done only while nobody has looked at it."""
        if self.ctx.settings.land is Land.LOCAL or not self.work.files:
            return False
        if self.task.publication.pushed and self.git.contains(self.base, self.work.base):
            return False
        if self.task.publication.in_native_stack:  # which must have a linear history
            return not self.task.publication.has_human_commits
        tasks = [self.task, *self.stacks.above(self.task.key)]
        return not any(task.hearing.reviewed or task.publication.has_human_commits for task in tasks)

    def _merged(self, tree: str) -> str:
        message = f"Merge {self.stack.branch or self.ctx.run.target.branch} into {self.task.branch}"
        return self.git.commit(tree, [self.work.head, self.base], message)

    def _start_over(self, overlap: Overlap | None) -> None:
        ctx, task, work = self.ctx, self.task, self.work
        why: Overlap | Problem = overlap or Problem(ProblemKind.BASE_REWRITTEN)
        if self.gone:
            why = Problem(ProblemKind.PARENT_GONE, tuple(self.gone))
        patch = self.git.patch(work.base, work.head)
        ctx.send(task.key, events.WorkSetAside(why, patch, works.archive(ctx, task, work)))
        if ctx.plan.by_key[task.key].closing:  # it is given its notes as it is admitted
            ctx.send(task.key, events.ParentsAwaited())
        update_base(ctx, ctx.tasks[task.key])

    def _hand_back(self, tree: str, touched: Overlap | None, conflicts: tuple[str, ...]) -> None:
        """The branch only moves forward. It gets the base's side of those files, and the agent its own as a patch."""
        git, work = self.git, self.work
        files = tuple(sorted({*conflicts, *(touched.files if touched else ())}))
        paths = files if set(files) <= set(work.files) and not (touched and touched.migrations) else ()
        patch, kept = git.patch(work.base, work.head, paths), works.archive(self.ctx, self.task, work)
        head = self._merged(git.overlay(tree, self.base, paths) if paths else git.tree(self.base))
        why = Problem(ProblemKind.PARENT_CHANGED, files or work.files)
        self._finish(head, Brief(Cause.CONFLICT, why, patch=patch, patch_branch=kept, unresolved=head))

    def _finish(self, head: str, brief: Brief | None = None, *, is_rebased: bool = False) -> None:
        ctx, task, known = self.ctx, self.task, self.task.publication
        if head == known.pushed and known.ci_is_deferred and not (self.stack.layers or known.in_native_stack):
            # A change of base starts no workflow, and a push does.
            head = self.git.commit(self.git.tree(head), [head], f"Merge {ctx.run.target.branch} into {task.branch}")
        moved = works.move_to(ctx, task, head, self.base)
        ctx.send(task.key, events.Restacked(self.stack, ctx.base_branch(task), moved, brief, is_rebased))
