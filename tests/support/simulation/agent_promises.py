"""What must follow from the way in which an agent ended, once the engine has recorded that."""

from parallel_issues.model.job import Ending, Role
from parallel_issues.model.notices import NoticeKind
from parallel_issues.model.state import Cause

SHORTEST_PAUSE = 2
UNFINISHED = {Ending.BLOCKED, Ending.CRASHED, Ending.TIMED_OUT, Ending.STALLED}  # a broken result is one of these


class AgentPromises:
    def __init__(self, history):
        self.history, self.world = history, history.world
        self.recorded = set()
        self.overloaded_at, self.is_capped = None, False

    def orchestrator_starts(self):
        """Whoever resumes may have raised the cap, or asked for a retry at once."""
        self.overloaded_at, self.is_capped = None, False

    def after_step(self, task):
        attempt = task.history[-1] if task.history else None
        if not (attempt and attempt.ending) or attempt.id in self.recorded:
            return
        self.recorded.add(attempt.id)
        if attempt.role is Role.BUILD and task.holds_claims:
            self.is_capped |= attempt.ending is Ending.CAPPED
            if attempt.ending is Ending.OVERLOADED and self.overloaded_at is None:
                self.overloaded_at = self.world.seconds

    def starting(self, job, task):
        if not job.role or task.job.started_at < self.history.store.entries[-1].at:
            return  # it was decided on earlier
        assert not self.is_capped, f"{job.id} starts past a spending cap"
        is_paused = self.overloaded_at is not None and self.world.seconds < self.overloaded_at + SHORTEST_PAUSE
        assert not is_paused, f"{job.id} starts while the model is overloaded"
        if job.role is Role.BUILD and task.job.cause is Cause.REPAIR:
            hidden = [notice.names[0] for notice in task.notices if notice.kind is NoticeKind.IGNORED_SOURCES]
            assert all(path in job.prompt for path in hidden), f"{job.id} is not told of its ignored sources"

    def landing(self, task, is_accepted):
        ending = next((attempt.ending for attempt in reversed(task.builds) if attempt.agent_started), None)
        assert is_accepted or ending not in UNFINISHED, f"unfinished: task {task.key} lands after {ending}"
