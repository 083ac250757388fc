"""Landing each task as one commit on a branch of the user's repository."""

from collections.abc import Mapping

from parallel_issues.engine import rewrites
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.lander import Lander
from parallel_issues.engine.pace import FIRST_PAUSE, Pace
from parallel_issues.engine.stacks import land_those_below
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle.effects import ConfirmLanded, LanderEffect, LandWork, Publish
from parallel_issues.lifecycle.events import Published, WorkLanded
from parallel_issues.model.stages import Held, Ready, Work
from parallel_issues.model.state import TaskState
from parallel_issues.render.message import landing_message
from parallel_issues.structs import replace


class LocalLander(Lander):
    def __init__(self, ctx: Context) -> None:
        self.ctx, self.git, self.target = ctx, ctx.git, ctx.run.target
        self._read_at: dict[str, str] = {}  # where each branch stood when its tip was last read
        self._pace = Pace()
        self._watched_tip: str | None = None
        self._go_alone: set[str] = set()  # a batch was refused, and only the task that is in the way is to be held

    def read_tip(self, branch: str) -> str:
        tip = self._read_at[branch] = self.git.tip(branch) or self._create(branch)
        return self.ctx.plan.base if self._is_behind(tip) else tip

    def catch_up(self) -> None:
        """A commit may have reached the target just before a crash, or a person may have merged a branch."""
        idle = [task for task in self.ctx.ordered() if task.changed_files and not (task.commit or task.job)]
        tip = self.git.tip(self.target.branch) if idle else None
        if tip is None:
            return
        ours = {branch: commit.id for commit in self.git.history(self.ctx.plan.base, tip) for branch in commit.tasks}
        for task in idle:
            if task.branch in ours:
                self.ctx.send(task.key, WorkLanded(ours[task.branch]))
            elif task.work and isinstance(task.stage, Ready | Held) and works.is_within(self.git, task.work.head, tip):
                self._landed_by_hand(task, task.work, tip)
            elif commit := self._landed_and_dropped(task):
                self.ctx.send(task.key, WorkLanded(commit))

    def _landed_and_dropped(self, task: TaskState) -> str | None:
        """A person may have taken its commit off the target again before any orchestrator recorded that it landed."""
        commits = self.ctx.run.last_landing
        if task.undone or task.branch is None or task.branch not in commits:
            return None
        return commits[task.branch] if self.git.has_been_at(self.target.branch, [*commits.values()][-1]) else None

    def follow_base(self, commit: str) -> None:
        tip = self.git.tip(self.target.base)
        if tip and tip != commit and self.git.contains(tip, commit):
            self.git.fast_forward(self.target.branch, commit, tip)

    def observe(self) -> None:
        """Under `--watch`, a person may merge a branch at any time."""
        if self.ctx.settings.watch and self.ctx.now() >= self._pace.next_look:
            before, self._watched_tip = self._watched_tip, self.git.tip(self.target.branch)
            if has_changed := self._watched_tip != before:
                self.catch_up()
            self._pace.looked(self.ctx.now(), has_changed=has_changed, is_watching=True)

    def keep_watch(self) -> None:
        if self.ctx.changed:
            self._pace.reset()
            self._pace.look_by(self.ctx.now() + FIRST_PAUSE)
        self.ctx.wake_in(self._pace.next_look - self.ctx.now())

    def may_follow(self, task: TaskState) -> bool:
        return task.key not in self._go_alone

    def carry_out(self, task: TaskState, effect: LanderEffect) -> None:
        match effect:
            case Publish():
                self.ctx.send(task.key, Published(pr=None))
            case LandWork(tree=tree, followers=followers):
                self._commit({task.key: tree, **followers})
            case ConfirmLanded(work, tip):
                self._landed_by_hand(task, work, tip)

    def _commit(self, trees: Mapping[str, str]) -> None:
        """A commit for each task, and one move of the target, so that it never stands at a part of a proved batch."""
        ctx, tasks = self.ctx, [self.ctx.tasks[key] for key in trees]
        commits = [ctx.base(tasks[0])]
        for task in tasks:
            message = landing_message(ctx.plan.by_key[task.key], task)
            commits.append(self.git.commit(trees[task.key], commits[-1:], message))
        landing = {str(task.branch): commit for task, commit in zip(tasks, commits[1:], strict=True)}
        ctx.put_run(replace(ctx.run, last_landing=landing))
        ctx.tips.clear()
        try:
            has_moved = self.git.fast_forward(self.target.branch, self._read_at[self.target.branch], commits[-1])
        except Refusal:
            if len(tasks) == 1:
                raise
            self._go_alone.update(trees)
            has_moved = False
        if not has_moved:
            ctx.wake_in(0)
            return
        for task in tasks:
            ctx.send(task.key, WorkLanded(landing[str(task.branch)]))

    def _landed_by_hand(self, task: TaskState, work: Work, tip: str) -> None:
        is_merged = self.git.contains(tip, work.head)
        if not is_merged:  # or else git shows each of them by itself
            land_those_below(self.ctx, task, work.head, tip)
        self.ctx.send(task.key, WorkLanded(work.head if is_merged else tip))

    def _create(self, branch: str) -> str:
        if not self.ctx.may_create_target():
            raise Refusal(f"the target branch {branch} has been deleted")
        with self.ctx.store.landing():  # another run may be creating it too
            tip = self.git.tip(branch)
            if tip is None:
                tip = rewrites.start_of_target(self.ctx)
                self.git.set_branch(branch, tip)
        return tip

    def _is_behind(self, tip: str) -> bool:
        """The user's own copy of the base branch may be behind the remote's, and work never starts on old code."""
        behind, seen = self.target.behind, self.ctx.run.seen_tips.get(self.target.branch, ())
        if set(seen) - {self.ctx.plan.base} or any(task.commit for task in self.ctx.ordered()):
            return False  # it has caught up since, so it was put back on purpose
        return bool(behind and self.git.contains(tip, behind) and self.git.contains(self.ctx.plan.base, tip))
