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
from parallel_issues.model.state import Cause
from parallel_issues.render.stacks import stacked_on
from parallel_issues.text import counted, label, listing


def show_opening(terminal: Terminal, folder: Path, issues: int, real_agent: str | None) -> None:
    agent = "scripted: it has no model, and makes prepared edits"
    if real_agent:
        agent = f"{real_agent}, at its usual cost"
    about = f"A small bookshop with {issues} open issues. git, tmux and its tests are real. The agent is {agent}."
    terminal.console.print(Hanging(Text("Demo  ", "bold"), sentence(about)))
    attach = f"cd {shlex.quote(str(folder))} && parallel-issues attach"
    terminal.say(f"      To see the agents' panes, in another terminal:\n      {attach}")


def show_closing(terminal: Terminal, folder: Path, snapshot: Snapshot | None, night: Snapshot | None) -> None:
    def suggest(command: str, purpose: str = "") -> None:
        note = f"{' ' * max(2, 38 - len(command))}# {purpose}" if purpose else ""
        fits = 2 + len(command) + len(note) <= terminal.console.width
        terminal.console.print(Text.assemble("  ", (command, "cyan"), (note if fits else "", "dim")), soft_wrap=True)

    if snapshot:
        story = _what_the_night_did(night, snapshot) if night else _what_happened(snapshot)
        terminal.console.print(Group(heading("What happened"), *bulleted(story, 20)))
    terminal.console.print(heading("Look around", "the project is yours to keep or delete"))
    suggest(f"cd {shlex.quote(str(folder))}")
    if snapshot:
        busiest = max(snapshot.tasks, key=lambda state: len(state.builds))
        if any(state.phase is Phase.READY for state in snapshot.tasks):
            suggest("parallel-issues resume --merge auto", "land what is ready")
        suggest("git log --stat", "what landed")
        suggest(f"parallel-issues logs {busiest.key}", "what an agent did")
        suggest("less docs/plans/*.md", "the plan and the report")
    else:
        suggest(f"parallel-issues --issues {ISSUES} --into {BRANCH}", "run it after all")
    terminal.console.print(heading("Next"))
    if not night:
        suggest("parallel-issues demo --night", "a night with nobody there to merge")
    if not snapshot or snapshot.run.settings.agent == AGENT:
        suggest("parallel-issues demo --agent claude", "the same with a real agent")
    suggest("parallel-issues doctor", "in your own project: is all set?")
    suggest("parallel-issues 12-20 --dry-run", "there: a plan for your own issues")


def _what_the_night_did(night: Snapshot, morning: Snapshot) -> Iterator[str]:
    ready = [state for state in night.tasks if state.phase is Phase.READY]
    yield f"By morning {len(ready)} of {counted(len(night.tasks), 'issue')} were ready, and {BRANCH} was untouched."
    if stacked := [label(state.key) for state in ready if stacked_on(night, state)]:
        yield f"Built on unmerged work: {listing(stacked, 10)}. Without `--stack` these would have waited for a merge."
    if landed := sum(state.phase is Phase.LANDED for state in morning.tasks):
        starts = sum(len(state.builds) for state in morning.tasks) - sum(len(state.builds) for state in night.tasks)
        agents = counted(starts, "further agent start") if starts else "no further agent start"
        yield f"In the morning {landed} landed on {BRANCH} from the bottom up, each as one commit, with {agents}."


def _what_happened(snapshot: Snapshot) -> Iterator[str]:
    """Sentences on what the run did. They come from its record, since a real agent may take another course."""
    landed = [state for state in snapshot.tasks if state.phase is Phase.LANDED]
    proof = ", each as one commit that passed the tests" if landed else ""
    yield f"{len(landed)} of {counted(len(snapshot.tasks), 'issue')} landed on {BRANCH}{proof}."
    tasks = snapshot.plan.by_key
    waited = [(state.key, tasks[state.key].depends_on) for state in landed]
    if waits := [f"{label(key)} waited for {listing(map(label, others))}" for key, others in waited if others]:
        yield f"Dependencies: {', '.join(waits)}."
    for index, state in enumerate(landed):
        reran = any(attempt.cause is Cause.RERUN for attempt in state.history)
        for earlier in landed[:index]:
            pair = f"{label(earlier.key)} and {label(state.key)}"
            if named := tasks[state.key].claims.common(tasks[earlier.key].claims):
                yield f"A named overlap: {pair} both claim {listing(named)}, so the plan kept them apart."
            elif reran and (common := sorted({*state.changed_files} & {*earlier.changed_files})):
                yield (
                    f"A hidden overlap: {pair} both changed {listing(common)}, which the plan could not tell. "
                    f"The diff check caught it, and {label(state.key)} ran again on top of {label(earlier.key)}."
                )
