"""Under `--watch`, doing what a `resume` would for a held task once a person has seen to its pull request."""

from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.engine.requests import look_again
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Held


class HeldPulls:
    def __init__(self, ctx: Context, watcher: PullWatcher) -> None:
        self.ctx, self.watcher = ctx, watcher
        self._seen: dict[str, object] = {}  # by task: what a person can mend about its pull request

    def look_again_at_changed(self) -> None:
        known, self._seen = self._seen, {}
        for task in self.ctx.ordered() if self.ctx.settings.watch else ():
            pull = self.watcher.pull_of(task)
            # Whoever took it out of the queue would not want it put back unasked.
            if pull and isinstance(task.stage, Held) and task.stage.why != Problem(ProblemKind.LEFT_QUEUE):
                self._seen[task.key] = now = pull.state, pull.target, pull.head, pull.checks
                if known.get(task.key, now) != now:
                    look_again(self.ctx, [task])
