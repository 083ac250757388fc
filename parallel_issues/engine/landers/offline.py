"""For cancelling a run that lands by pull request, where there is no token or no remote."""

from parallel_issues.engine.lander import Lander
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle.effects import LanderEffect
from parallel_issues.model.state import TaskState

_CAUSE = "this run lands by pull request, which needs the checkout's remote and a token for GitHub"


class OfflineLander(Lander):
    def read_tip(self, branch: str) -> str:
        raise Refusal(_CAUSE)

    def catch_up(self) -> None:
        return

    def carry_out(self, task: TaskState, effect: LanderEffect) -> None:
        raise Refusal(_CAUSE)
