"""`demo --night`: a run that stacks and merges nothing, and then the `resume` that lands it."""

import io
import sys
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout
from functools import partial

from parallel_issues.cli import foreground
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.views.layout import Hanging, heading, sentence
from parallel_issues.errors import INTERRUPTED
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.runs import query
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.control import RunControl
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import counted

_NIGHT = (
    "Nobody is there to review, so nothing may be merged: `--stack --merge never`. A task that needs another's work, "
    "or shares a file with it, is built on top of that work."
)
_MORNING = (
    "Each change can be reviewed by itself. On GitHub it would be a pull request, and `--watch` would merge it once it "
    "is approved. Here `parallel-issues resume --merge auto` stands in for the approvals."
)


def play(
    terminal: TerminalOperator, git: Git, store: Store, work: ChosenWork, flags: Mapping[str, object]
) -> tuple[int, Snapshot | None]:
    """The exit status, and the run as the night left it, if the night came to its end."""
    json, night_json = bool(flags.get("json")), io.BytesIO()
    terminal.console.print(heading("The night"), Hanging("  ", sentence(_NIGHT)))
    held_back = io.TextIOWrapper(night_json, encoding="utf-8", write_through=True)
    with redirect_stdout(held_back) if json else nullcontext():  # stdout is to hold one object
        status = foreground.start(work, {**flags, "stack": True, "merge": "never"})
    night = query.load(store, store.ids()[0]) if store.ids() and status != INTERRUPTED else None
    if not (night and _is_to_land(terminal, night, asks=not flags.get("yes"))):
        sys.stdout.buffer.write(night_json.getvalue())
        return status, night
    control = RunControl(git, store, night.run.id, terminal, terminal.say)
    return control.resume(partial(foreground.follow, store=store, json=json), merge="auto") or 0, night


def _is_to_land(terminal: TerminalOperator, night: Snapshot, *, asks: bool) -> bool:
    ready = sum(state.phase is Phase.READY for state in night.tasks)
    if not ready:
        return False
    terminal.console.print(heading("The morning"), Hanging("  ", sentence(_MORNING)))
    return not asks or terminal.confirm(f"Land {counted(ready, 'change')} on {night.run.target.branch}?")
