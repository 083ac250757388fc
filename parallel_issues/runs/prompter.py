"""What starting a run needs from the person who starts it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Plan
from parallel_issues.paths import Claims

Resolve = Callable[[Iterable[str]], Claims]  # from paths and globs as they were typed
Rethink = Callable[[Plan, str], Plan]  # plans again, with feedback in words


class Prompter(Protocol):
    @property
    def interactive(self) -> bool:
        """Whether a person can be asked."""

    def say(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def choose(self, question: str, options: Sequence[str], default: str) -> str:
        """`default` is the safe answer, which is taken when nobody answers."""

    def confirm(self, question: str) -> bool: ...

    def show_plan(self, plan: Plan, settings: Settings) -> None: ...

    def approve(self, plan: Plan, settings: Settings, resolve: Resolve, rethink: Rethink | None) -> Plan | None:
        """The plan as approved, perhaps after changes, or None for Cancel."""
