"""The person at the terminal, and their colleagues on the forge."""

from parallel_issues.config.settings import MergeMode
from parallel_issues.model.forge import PullState
from parallel_issues.model.issue import IssueStatus
from parallel_issues.model.run import Answer, Ask, Decision, Request
from parallel_issues.model.stages import Stopped
from tests.support.simulation.runner import FILES, RED


class People:
    def __init__(self, history):
        self.history, self.world, self.git = history, history.world, history.git
        self.store, self.forge, self.promises = history.store, history.forge, history.promises
        self.random = self.world.random
        self.world.as_time_passes.append(self.act)

    def act(self):
        for chance, action in [
            (0.02, self.commit_to_target),
            (0.005, self.cancel),
            (0.03, self.take_up),
            (0.005, self.change_merge_mode),
        ]:
            if self.world.happens("people", chance):
                action()
        if self.forge and self.world.happens("people", 0.005):
            self.change_issue()
        for pull in list(self.forge.opened.values()) if self.forge else ():
            self.history.house_rules.edit_now_and_then(pull)
            if self.world.happens("people", 0.03) and pull.branch != self.history.target:
                self.act_on(pull)
            if self.history.settings.stack and self.world.happens("people", 0.015):
                self.act_on_stack(pull)
            if pull.state is PullState.OPEN and pull.branch != self.history.target:
                self.forge.reviewers.act_on(pull)
            if self.world.is_calm or (self.random.random() < 0.1 and not self.history.watching.is_night):
                pull.approved, pull.draft = True, False

    def commit_to_target(self):
        branches, target = self.history.target_branches(), self.history.target
        if target in branches:
            line = self.random.choice(["", "!"]) + f"person at {self.world.seconds:.2f}"
            add = [(self.random.choice(FILES), line)] if self.random.random() < 0.85 else [("base", RED)]
            branches[target] = self.git.edit(branches[target], add, {("base", RED)} - set(add))
            self.world.say(f"a person commits {add} to the target as {branches[target]}")

    def change_issue(self):
        number = self.random.choice([task.issue for task in self.history.plan.tasks if task.issue])
        status = self.random.choice([IssueStatus(closed=True), IssueStatus(assignees=("colleague",)), IssueStatus()])
        self.forge.issues[number] = status
        self.world.say(f"issue {number} becomes {status}")

    def cancel(self):
        self.store.post(Request(Ask.CANCEL, self.random.choice(["", *self.store.states, *self.store.states])))

    def take_up(self):
        stopped = [task for task in self.store.states.values() if isinstance(task.stage, Stopped)]
        if stopped:
            task, ask = self.random.choice(stopped), self.random.choice([Ask.RETRY, Ask.ACCEPT])
            if task.head and self.git.tip(task.branch) and self.random.random() < 0.3:
                self.git.branches[task.branch] = self._add_commit(self.git.tip(task.branch))
            self.promises.taken_up(task, ask)
            self.store.post(Request(ask, task.key))

    def change_merge_mode(self):
        self.store.post(Request(Ask.MERGE_MODE, self.random.choice(list(MergeMode))))

    def act_on(self, pull):
        remote = self.history.remote.branches
        action = self.random.choice(["push", "push", "close", "merge", "draft", "enqueue", "rerun"])
        if (
            pull.state is PullState.CLOSED
            and self.forge.find_latest(pull.branch) == pull.number
            and {pull.branch, pull.target} <= set(remote)
        ):
            action, pull.state, pull.closed_with_base = "reopen", PullState.OPEN, False
        elif pull.state is not PullState.OPEN:
            return
        elif action == "push":
            remote[pull.branch], pull.queued = self._add_commit(remote[pull.branch]), False
            self.promises.pushed_by_people[remote[pull.branch]] = pull.branch
        elif action == "close":
            self.forge.end(pull, PullState.CLOSED)
        elif action == "merge":
            self.forge.squash(pull, by_tool=False)
        elif action == "enqueue":
            pull.queued = pull.enqueued_by_person = self.forge.has_queue and pull.target == self.history.target
        elif action == "rerun":
            self.forge.rerun_ci(remote[pull.branch])
        else:
            pull.draft = True
        self.world.say(f"a person acts on {pull.number}: {action}")

    def act_on_stack(self, pull):
        forge, target = self.forge, self.history.target
        action = self.random.choice(["merge", "merge", "merge from the top", "delete", "delete", "native stack"])
        if pull.branch == target or forge.find_latest(pull.branch) != pull.number:
            return
        if pull.state is not PullState.OPEN:
            if action != "delete":
                return
            forge.delete_branch(pull.branch)
        elif action == "native stack":
            forge.native_stacks ^= {pull.number}
        elif action != "delete":
            pull.target = target if action == "merge from the top" else pull.target
            forge.squash(pull, by_tool=False)
        self.world.say(f"a person acts on {pull.number}: {action}")

    def _add_commit(self, head):
        line = self.random.choice(["", "", "!"]) + f"fix at {self.world.seconds:.2f}"
        return self.git.edit(head, [(self.random.choice(FILES), line)])

    # The port `Operator`.

    def decide(self, snapshot, keys, may_wait):
        if self.random.random() < 0.5:
            return None
        answer = self.random.choice([Answer.MERGE] * 4 + [Answer.NO] + [Answer.LATER] * may_wait)
        self.world.say(f"a person answers {answer} for {keys}")
        if answer is Answer.MERGE:
            self.promises.approved |= {task.key: task.head for task in snapshot.tasks if task.key in keys}
        return Decision(answer)

    def withdraw_question(self):
        pass

    def show(self, snapshot):
        self.promises.after_tick()

    def warn(self, text):
        self.world.say(f"warning: {text}")
        self.promises.proof.heard(text)

    def ring(self):
        pass
