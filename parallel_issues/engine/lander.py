"""What the engine asks of a way to land."""

from parallel_issues.errors import Refusal
from parallel_issues.lifecycle.effects import LanderEffect
from parallel_issues.model.state import TaskState

_CANNOT_LAND = "this run lands by pull request, which needs the checkout's remote and a token for its forge"


class Lander:
    """A lander reports what it finds and does by sending events.

    This base class lands nothing. It is enough for cancelling a run whose forge or remote is out of reach.
    """

    is_instant = True  # a whole wave can land in one tick without keeping a free pane waiting

    def read_tip(self, branch: str) -> str:
        """The commit that new work on the branch starts from. A target that the run is to create is created here."""
        raise Refusal(_CANNOT_LAND)

    def carry_out(self, task: TaskState, effect: LanderEffect) -> None:
        raise Refusal(_CANNOT_LAND)

    def catch_up(self) -> None:
        """Learn what landed while the run had no orchestrator."""

    def follow_base(self, commit: str) -> None:
        """Fast-forward the target to the base's tip, if it is still at `commit`."""

    def observe(self) -> None:
        """Once a tick: follow CI, reviews and whatever else stands between work and the target."""

    def keep_watch(self) -> None:
        """Keep the run going until the next look for what people have done."""

    def confirm_ready(self, task: TaskState) -> bool:
        """Whether a ready task can be offered its turn now."""
        return True

    def may_follow(self, task: TaskState) -> bool:
        """Whether, by what was last heard, it could land right after another task. Only then are the two one batch."""
        return True

    def must_update(self, task: TaskState) -> bool:
        """Whether its branch has to contain the target's tip before it lands."""
        return False

    def finish(self) -> None:
        """All tasks have settled or are ready."""

    def tidy(self) -> None:
        """Remove what only the landing needed."""
