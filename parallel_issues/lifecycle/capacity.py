"""Whether an agent may start now: panes, usage limits and the budget."""

from parallel_issues.lifecycle import crews
from parallel_issues.model.job import Ending, JobStage, Outcome
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import SETTLED, AwaitingAgent, Ready, Reviewing
from parallel_issues.model.state import TaskState
from parallel_issues.structs import Struct

CENT = 0.01
MOST_LIMITS = 24  # in a row, after which the run pauses
LONGEST_LIMIT_PAUSE = 1800


def wants_agent(task: TaskState) -> bool:
    return isinstance(task.stage, AwaitingAgent | Reviewing) and task.job is None and bool(crews.next_member(task))


def limit_pause(outcome: Outcome, in_a_row: int) -> float:
    """The least time for which a usage limit or an overload keeps agents from starting."""
    seconds = 10 if outcome.ending is Ending.OVERLOADED else 30
    if outcome.reset_at:  # that is waited for, and this only keeps a wrong one from causing a rush of starts
        seconds = 1
    return min(seconds << in_a_row, LONGEST_LIMIT_PAUSE)


class Capacity(Struct, frozen=True):
    snapshot: Snapshot
    panes: int
    halted: bool

    def may_start(self) -> bool:
        return not (self.halted or self.limited_for() or self.out_of_budget())

    def moving(self) -> list[TaskState]:
        """The tasks that will move on by themselves soon, so that others may wait for them."""
        may_start = self.may_start()
        working = (task for task in self.snapshot.tasks if task.holds_claims and not isinstance(task.stage, Ready))
        return [task for task in working if may_start or not wants_agent(task)]

    def moving_builders(self) -> list[TaskState]:
        return [task for task in self.moving() if self.snapshot.plan.by_key[task.key].builds]

    def free_panes(self) -> int:
        """A pane is free again once its agent has exited, though the check may still run."""
        busy = [task for task in self.snapshot.tasks if task.job and task.job.role and not self._is_checking(task)]
        return self.panes - sum(not task.history[-1].by_person for task in busy)

    def limited_for(self) -> float:
        return max((self.snapshot.run.limited_until or 0) - self.snapshot.now, 0)

    def spent(self) -> float:
        ended = sum(task.cost_usd or 0 for task in self.snapshot.tasks)
        live = sum(progress.cost_usd or 0 for progress in self.snapshot.progress.values())
        return (self.snapshot.run.planning_usd or 0) + ended + live

    def out_of_budget(self) -> bool:
        budget = self.snapshot.run.settings.budget
        return budget is not None and budget - self.spent() < min(CENT, budget)

    def share(self) -> float | None:
        """What the next agent may spend, such that all the caps together fit the budget. 0: wait for one to end."""
        budget = self.snapshot.run.settings.budget
        if budget is None:
            return None
        left = budget - self.spent() - sum(map(self._may_still_spend, self.snapshot.tasks))
        smallest = min(CENT, budget)
        if left < smallest:
            return 0
        to_come = sum(1 for task in self.snapshot.tasks if not task.job and task.phase not in SETTLED)
        return max(round(left / max(min(self.free_panes(), to_come), 1), 6), smallest)

    def _is_checking(self, task: TaskState) -> bool:
        progress = self.snapshot.progress.get(task.key)
        return progress is not None and progress.stage is JobStage.CHECKING

    def _may_still_spend(self, task: TaskState) -> float:
        progress = self.snapshot.progress.get(task.key)
        so_far = progress.cost_usd if progress else None
        if task.job is None or (so_far is not None and self._is_checking(task)):
            return 0
        return max((task.job.budget_usd or 0) - (so_far or 0), 0)
