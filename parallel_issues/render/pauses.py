"""Why a whole run waits or has paused, and what to do about it."""

from parallel_issues.model.run import Run
from parallel_issues.structs import Struct

NO_WORKER = "no worker is up that can take its tasks: waiting for one, from `parallel-issues worker`"
OVERLOAD = "an overloaded model pauses all starts until {until:%a %H:%M}"
USAGE_LIMIT = "a usage limit pauses all starts until {until:%a %H:%M}"
CHECKING_BASE = "checking the base on a fresh checkout"
TARGET_HAS_DROPPED = (
    "{target.base} was rewritten, and {target.branch} still has {dropped}, which was dropped from it and must not be "
    "pushed again. {target.branch} needs `git rebase --onto {target.remote}/{target.base} {dropped}`"
)
WATCHING = "keeping watch: a person is needed for {tasks}. Ctrl-C detaches"
TRYING_AGAIN = "trying again after a fault: {fault}"


class Pause(Struct, frozen=True):
    reason: str
    advice: str

    def fill(self, run: Run, **words: object) -> "Pause":
        """One of the templates below, with its words put in."""
        words |= {"run": run.id, "forge": run.settings.forge.label, "resume": f"`parallel-issues resume {run.id}`"}
        return Pause(self.reason.format_map(words), self.advice.format_map(words))


ERROR = Pause("{error}", "Put that right, then run {resume}.")
NO_LOGIN = Pause("{fault}", "Log in to {agent}, or add credit, then run {resume}.")
CAPPED = Pause("{fault}", "Raise the cap on the account that {agent} uses, or wait until it ends. Then run {resume}.")
UNSAVED = Pause("{task}: {fault}", "Put that right, then {resume}.")
WORKTREE_KEPT = Pause("{task}: {fault}", "The work is still in {worktree}. Put that right, then {resume}.")
LASTING_LIMIT = Pause("{fault}", "Run {resume} once the limit is lifted.")
LASTING_FAULT = Pause("a fault did not pass in time: {fault}", "Run {resume} once that works again.")
NO_ORCHESTRATOR = Pause("nothing is steering it", "Go on with {resume}, or end it with `parallel-issues cancel {run}`.")
REPORT_NOT_POSTED = Pause("{forge} could not be reached to post the report", "Post it with {resume}.")
_DESPITE_RED_BASE = (
    "a plain {resume} goes on with repairs, and `check_base = false` in .parallel-issues.toml keeps later runs from"
    " checking the base."
)
RED_BASE = Pause(
    "{what} on the base before any work, twice ({target} at {commit}). No repair is spent, and no further wave starts",
    "Mend the base, then resume, or replace a wrong check with `parallel-issues resume {run} --check CMD`. "
    f"If that is the very job, {_DESPITE_RED_BASE}",
)
RED_BASE_MENDED = Pause(
    RED_BASE.reason,
    f"It passes with {{ready}}: land that with `parallel-issues resume {{run}} --merge auto`. Or {_DESPITE_RED_BASE}",
)
OUT_OF_BUDGET = Pause(
    "the budget of ${budget:.2f} is used up (${spent:.2f} spent)",
    "Raise it with `parallel-issues resume {run} --budget USD`.",
)
OTHER_RUNS = Pause(
    "{tasks} cannot start: run {others} holds files and is not moving",
    "Land its work (`parallel-issues resume {other}`) or cancel it, then run {resume}.",
)
UNMERGED_PULLS = Pause(
    "{tasks} cannot start until green work is merged",
    "Merge {ready}, then run {resume}. Or run `parallel-issues resume {run} --merge auto`.",
)
OR_STACK = " To go on with nothing merged: `parallel-issues resume {run} --stack`."
UNMERGED_UPSTREAM = Pause(UNMERGED_PULLS.reason, "Once a maintainer has merged {ready}, run {resume}.")
UNMERGED = Pause(UNMERGED_PULLS.reason, "To land {ready} and go on, run `parallel-issues resume {run} --merge auto`.")
