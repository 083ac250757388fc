"""The person at the terminal, as the engine sees them."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from parallel_issues.cli.views.status import LiveView
from parallel_issues.model.run import Answer, Decision, Snapshot
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name, path_text
from parallel_issues.render.message import commit_message
from parallel_issues.render.reasons import reason
from parallel_issues.text import counted, listing, one_line

NOW, EDIT, HOLD, LEAVE = "commit now", "edit the message", "hold until the end", "leave it unmerged"


class TerminalOperator(LiveView):
    _question: Future[Decision] | None = None  # the one that is being asked

    def show(self, snapshot: Snapshot) -> None:
        if not self._question:
            super().show(snapshot)

    def decide(self, snapshot: Snapshot, keys: Sequence[str], may_wait: bool) -> Decision | None:
        if not self.interactive:
            return Decision(Answer.NO)
        question = self._question or ThreadPoolExecutor().submit(self._ask, snapshot, keys, may_wait)
        self._question = None if question.done() else question
        return None if self._question else question.result()

    def _ask(self, snapshot: Snapshot, keys: Sequence[str], may_wait: bool) -> Decision:
        states = [state for state in snapshot.tasks if state.key in keys]
        with self.suspended():
            self.ring()
            if snapshot.run.settings.rolling:
                return self._ask_one(snapshot, states[0], may_wait)
            return self._ask_wave(snapshot, states)

    def _ask_wave(self, snapshot: Snapshot, states: list[TaskState]) -> Decision:
        self.say("")
        for state in states:
            facts = filter(None, [state.pr_url, counted(len(state.changed_files), "file"), reason(snapshot, state)])
            self.say(f"  {_title(snapshot, state)} ({', '.join(facts)})")
        question = f"Merge {counted(len(states), 'green task')} into {snapshot.run.target.branch}?"
        return Decision(Answer.MERGE if self.confirm(question) else Answer.NO)

    def _ask_one(self, snapshot: Snapshot, state: TaskState, may_wait: bool) -> Decision:
        message = commit_message(snapshot.plan.by_key[state.key], state)
        gates = ", ".join(f"{gate.name} {'passed' if gate.passed else 'failed'}" for gate in state.gates)
        facts = {
            "Summary": state.summary or "none given",
            "Files": listing(map(path_text, state.changed_files), 20),
            "Checks": gates or reason(snapshot, state) or "none set",
            "PR": state.pr_url,
            "Message": message.strip(),
        }
        self.say(f"\n{_title(snapshot, state)} is ready for {snapshot.run.target.branch}.")
        for name, text in facts.items():
            if text:
                self.say(f"  {name:<9}" + text.replace("\n", "\n" + " " * 11))
        not_now = HOLD if may_wait else LEAVE
        answer = self.choose("Land it?", (NOW, EDIT, not_now), not_now, insist=True)
        if answer == EDIT:
            title, _, body = message.partition("\n")
            edited = f"{self.ask('First line of the message', title)}\n{body}"
            return Decision(Answer.NO) if self.at_end else Decision(Answer.MERGE, edited)
        if answer == NOW:
            return Decision(Answer.MERGE)
        return Decision(Answer.NO if self.at_end else Answer.LATER)


def _title(snapshot: Snapshot, state: TaskState) -> str:
    return f"{key_name(snapshot.plan, state.key)} {one_line(snapshot.plan.by_key[state.key].title, 80)}"
