"""The person at the terminal, as the engine sees them."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from threading import current_thread, main_thread

from parallel_issues.cli.views.live import LiveView
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.named_merge import unmerged_below
from parallel_issues.model.run import Answer, Decision, Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name, key_names, path_text
from parallel_issues.render.message import commit_message
from parallel_issues.render.reasons import reason
from parallel_issues.runs.diff import show_diff
from parallel_issues.runs.query import find_task
from parallel_issues.system.git import Git
from parallel_issues.text import counted, listing, one_line

NOW, EDIT, HOLD, LEAVE = "commit now", "edit the message", "hold until the end", "leave it unmerged"
DIFF = "diff"


class TerminalOperator(LiveView):
    _question: Future[Decision] | None = None  # the one that is being asked

    def show(self, snapshot: Snapshot) -> None:
        if not self._is_asking():
            super().show(snapshot)

    def decide(self, snapshot: Snapshot, keys: Sequence[str], may_wait: bool) -> Decision | None:
        if not self.interactive:
            return Decision(Answer.NO)
        if self._is_asking() and self.is_withdrawn:
            return None
        question = self._question or ThreadPoolExecutor().submit(self._ask, snapshot, keys, may_wait)
        self._question = None if question.done() else question
        return None if self._question else question.result()

    def withdraw_question(self) -> None:
        self.is_withdrawn = self._question is not None

    def __exit__(self, *_: object) -> None:
        if self.is_withdrawn and self._question and current_thread() is main_thread():
            wait([self._question])  # it brings the live table back as it ends
        super().__exit__()

    def _is_asking(self) -> bool:
        if self.is_withdrawn and self._question and self._question.done():
            self._question, self.is_withdrawn = None, False
        return self._question is not None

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
        options = ("yes", "no", "pick", DIFF) if len(states) > 1 else ("yes", "no", DIFF)
        answer = self._choose_after_diffs(snapshot, states, partial(self.choose, question, options, "no"))
        if answer == "pick":
            return Decision(Answer.MERGE, left_out=self._pick(snapshot, states))
        return Decision(Answer.MERGE if answer == "yes" else Answer.NO)

    def _pick(self, snapshot: Snapshot, states: list[TaskState]) -> tuple[str, ...]:
        """Gives those that are not to be merged."""
        left_out: list[str] = []
        for state in states:
            if below := [key for key in unmerged_below(snapshot, state) if key in left_out]:
                self.say(f"{_title(snapshot, state)} waits, as it is built on {key_names(snapshot.plan, below)}.")
                left_out.append(state.key)
                continue
            choose = partial(self.choose, f"Merge {_title(snapshot, state)}?", ("yes", "no", DIFF), "no")
            if self._choose_after_diffs(snapshot, [state], choose) == "no":
                left_out.append(state.key)
        return tuple(left_out)

    def _choose_after_diffs(self, snapshot: Snapshot, states: list[TaskState], choose: Callable[[], str]) -> str:
        while (answer := choose()) == DIFF:
            for state in states:
                self.say(f"\n{_title(snapshot, state)}")
                try:
                    show_diff(Git(self.checkout), snapshot, state, to_stderr=self.json)
                except UserError as error:
                    self.warn(str(error))
        return answer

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
        choose = partial(self.choose, "Land it?", (NOW, EDIT, not_now, DIFF), not_now, insist=True)
        answer = self._choose_after_diffs(snapshot, [state], choose)
        if answer == EDIT:
            title, _, body = message.partition("\n")
            edited = f"{self.ask('First line of the message', title)}\n{body}"
            return Decision(Answer.NO) if self.at_end else Decision(Answer.MERGE, edited)
        if answer == NOW:
            return Decision(Answer.MERGE)
        return Decision(Answer.NO if self.at_end else Answer.LATER)


class ChangesOperator(TerminalOperator):
    """Prints only what a few tasks are waiting for."""

    def follow(self, snapshot: Snapshot, names: Sequence[str]) -> None:
        self._said = {find_task(snapshot, name).key: "" for name in names}

    def show(self, snapshot: Snapshot) -> None:
        for state in snapshot.tasks:
            why = reason(snapshot, state) if state.key in self._said and state.phase is Phase.CHECKING else None
            if why and why != self._said[state.key]:
                self._said[state.key] = why
                self.say(f"{key_name(snapshot.plan, state.key)}: {why}")


def _title(snapshot: Snapshot, state: TaskState) -> str:
    return f"{key_name(snapshot.plan, state.key)} {one_line(snapshot.plan.by_key[state.key].title, 80)}"
