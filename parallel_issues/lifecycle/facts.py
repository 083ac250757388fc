"""What a decision about one task may know of its run."""

from parallel_issues.config.settings import Settings
from parallel_issues.structs import Struct


class Facts(Struct, frozen=True):
    settings: Settings
    now: float
    wave: int = 0  # the one under way
    stop_agents: bool = False  # one has failed to log in, so the others are stopped too
