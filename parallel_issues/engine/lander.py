"""What the engine asks of a way to land."""

from abc import ABC, abstractmethod

from parallel_issues.lifecycle.effects import LanderEffect
from parallel_issues.model.state import TaskState


class Lander(ABC):
    """It tells of what it finds and does by sending events. The defaults are those of landing with no forge."""

    is_instant = True  # a whole wave can land in one tick without keeping a free pane waiting

    @abstractmethod
    def read_tip(self, branch: str) -> str:
        """The commit that new work on the branch starts from. A target that the run is to create is created here."""

    @abstractmethod
    def catch_up(self) -> None:
        """Learn what landed while the run had no orchestrator."""

    @abstractmethod
    def carry_out(self, task: TaskState, effect: LanderEffect) -> None: ...

    def observe(self) -> None:
        """Once a tick: follow CI, reviews and whatever else stands between work and the target."""
        return

    def last_look(self, task: TaskState) -> bool:
        """Whether a ready task can be offered its turn now."""
        return True

    def must_update(self, task: TaskState) -> bool:
        """Whether its branch has to contain the target's tip before it lands."""
        return False

    def finish(self) -> None:
        """All tasks have settled or are ready."""
        return

    def tidy(self) -> None:
        """Remove what only the landing needed."""
        return
