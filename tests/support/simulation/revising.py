"""A person who now and then merges a task by name, or replaces the check."""

from parallel_issues.config.settings import Gate
from parallel_issues.model.run import Ask, Request, Revision
from parallel_issues.model.stages import Phase
from parallel_issues.structs import replace


class Reviser:
    def __init__(self, history):
        self.history, self.world, self.store = history, history.world, history.store
        self.world.as_time_passes.append(self.act)

    def act(self):
        run = self.store.current
        if run.settings.check and not (run.cancelling or run.settings.temporal) and self.world.happens("people", 0.03):
            settings = replace(run.settings, check=(Gate("check", f"test at {self.world.seconds}"),))
            self.store.post(Request(Ask.REVISE, revision=Revision(settings=settings, changed=("check",))))
        for task in self.store.states.values():
            if task.phase is Phase.READY and self.world.happens("people", 0.1):
                self.history.promises.approved[task.key] = task.head
                self.store.post(Request(Ask.MERGE_TASK, task.key, head=task.head))
