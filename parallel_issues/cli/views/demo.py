"""What the demo says before and after its run."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.console import Group
from rich.text import Text

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.layout import Hanging, bulleted, heading, sentence
from parallel_issues.demo.project import AGENT, BRANCH, ISSUES
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import Cause, TaskState
from parallel_issues.text import counted, label, listing


def show_opening(terminal: Terminal, folder: Path, issues: int, real_agent: str | None) -> None:
    agent = (
        f"The agent is {real_agent}, at its usual cost."
        if real_agent
        else "The agent is scripted: it has no model, and makes prepared edits."
    )
    about = f"A small bookshop with {issues} open issues. git, tmux and its tests are real. {agent}"
    terminal.console.print(Hanging(Text("Demo  ", "bold"), sentence(about)))
    terminal.say(f"      To see the agents' panes, in another terminal:\n      {_cd(folder)} && parallel-issues attach")


def show_closing(terminal: Terminal, folder: Path, snapshot: Snapshot | None) -> None:
    again = f"parallel-issues --issues {ISSUES} --into {BRANCH}", "run it after all"
    steps = [(_cd(folder), ""), *(_looks(snapshot) if snapshot else [again])]
    if snapshot:
        terminal.console.print(Group(heading("What happened"), *bulleted(_story(snapshot), 20)))
    terminal.console.print(heading("Look around", "the project is yours to keep or delete"))
    _show_commands(terminal, steps)
    terminal.console.print(heading("Next"))
    scripted = [("parallel-issues demo --agent claude", "the same with a real agent")]
    _show_commands(
        terminal,
        [
            *(scripted if not snapshot or snapshot.run.settings.agent == AGENT else []),
            ("parallel-issues doctor", "in your own project: is all set?"),
            ("parallel-issues 12-20 --dry-run", "there: a plan for your own issues"),
        ],
    )


def _story(snapshot: Snapshot) -> Iterator[str]:
    """From the run's record, as a real agent or an adjusted plan takes another course."""
    landed = [state for state in snapshot.tasks if state.phase is Phase.LANDED]
    proof = ", each as one commit that passed the tests" if landed else ""
    yield f"{len(landed)} of {counted(len(snapshot.tasks), 'issue')} landed on {BRANCH}{proof}."
    tasks = snapshot.plan.by_key
    waited = [(state.key, tasks[state.key].depends_on) for state in landed]
    if waits := [f"{label(key)} waited for {listing(map(label, others))}" for key, others in waited if others]:
        yield f"Dependencies: {', '.join(waits)}."
    for index, state in enumerate(landed):
        for earlier in landed[:index]:
            pair = f"{label(earlier.key)} and {label(state.key)}"
            if named := tasks[state.key].claims.common(tasks[earlier.key].claims):
                yield f"A named overlap: {pair} both claim {listing(named)}, so the plan kept them apart."
            elif _reran(state) and (common := sorted({*state.changed_files} & {*earlier.changed_files})):
                yield (
                    f"A hidden overlap: {pair} both changed {listing(common)}, which the plan could not tell. "
                    f"The diff check caught it, and {label(state.key)} ran again on top of {label(earlier.key)}."
                )


def _reran(state: TaskState) -> bool:
    return any(attempt.cause is Cause.RERUN for attempt in state.history)


def _looks(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    yield "git log --stat", "what landed"
    busiest = max(snapshot.tasks, key=lambda state: len(state.builds))
    yield f"parallel-issues logs {busiest.key}", "what an agent did"
    yield "less docs/plans/*.md", "the plan and the report"


def _show_commands(terminal: Terminal, commands: list[tuple[str, str]]) -> None:
    for command, purpose in commands:
        note = f"{' ' * max(2, 38 - len(command))}# {purpose}" if purpose else ""
        fits = 2 + len(command) + len(note) <= terminal.console.width
        terminal.console.print(Text.assemble("  ", (command, "cyan"), (note if fits else "", "dim")), soft_wrap=True)


def _cd(folder: Path) -> str:
    return f"cd {shlex.quote(str(folder))}"
