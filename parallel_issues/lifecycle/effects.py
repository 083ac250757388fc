"""What `step` can ask the engine to do. Each is safe to do again, and its result comes back as an event."""

from collections.abc import Mapping

from parallel_issues.lifecycle.events import Comparison
from parallel_issues.model.forge import Check, Rerun
from parallel_issues.model.reasons import Overlap, Problem
from parallel_issues.model.stages import Work
from parallel_issues.structs import Struct, field


class StartJob(Struct, frozen=True):
    pass


class StopJob(Struct, frozen=True):
    job: str


class SendMessages(Struct, frozen=True):
    job: str
    texts: tuple[str, ...]  # all since its prompt


class SetWorkAside(Struct, frozen=True):
    """Keep the work on a branch of its own, so that the agent can start over."""

    work: Work
    why: Overlap | Problem


class PrepareConflict(Struct, frozen=True):
    work: Work
    comparison: Comparison


class MergeBaseIn(Struct, frozen=True):
    work: Work
    comparison: Comparison
    retest: bool = False  # it is about to land, and CI has to run on the merged result first


class AddEmptyCommit(Struct, frozen=True):
    """To start a check of the title that an edit does not start."""

    work: Work


class Publish(Struct, frozen=True):
    work: Work


class LandWork(Struct, frozen=True):
    work: Work
    tree: str
    followers: Mapping[str, str] = field(default_factory=dict)  # as in `MayLand`


class ConfirmLanded(Struct, frozen=True):
    """The target already has all of the work. Find out whether that means that it has landed."""

    work: Work
    tip: str


class ReadCiFailure(Struct, frozen=True):
    work: Work
    failed: tuple[Check, ...]
    with_logs: bool


class RerunJobs(Struct, frozen=True):
    reruns: tuple[Rerun, ...]


class LookForPush(Struct, frozen=True):
    pass


class Dequeue(Struct, frozen=True):
    pr: int


LanderEffect = Publish | LandWork | ConfirmLanded | ReadCiFailure | RerunJobs | LookForPush | Dequeue
JobEffect = StartJob | StopJob | SendMessages
Effect = JobEffect | AddEmptyCommit | SetWorkAside | PrepareConflict | MergeBaseIn | LanderEffect
