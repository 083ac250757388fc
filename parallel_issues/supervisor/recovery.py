"""Winding up a job whose supervisor has died."""

from collections.abc import Mapping
from contextlib import suppress

from parallel_issues.agents.base import Report
from parallel_issues.agents.registry import agent_for
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Job, Outcome
from parallel_issues.supervisor import records
from parallel_issues.supervisor.attempt import conclude
from parallel_issues.supervisor.console import Console
from parallel_issues.supervisor.ending import with_work_saved, with_worktree_gone
from parallel_issues.supervisor.records import JobFolder, Journal, Order
from parallel_issues.supervisor.steps import Cut, Steps
from parallel_issues.supervisor.workspace import Workspace
from parallel_issues.system.children import MARK, Family

_HOOK_TIMEOUT = 60  # the orchestrator is waiting


def wind_up(folder: JobFolder, order: Order, settings: Settings, env: Mapping[str, str]) -> Outcome:
    """The caller holds the job's lock. Safe to do again if it is cut short."""
    journal = records.read(folder.journal, Journal) or Journal(0, None, f"{order.job.id}.unstarted")
    cut = Cut(Ending.LOST, "its supervisor went away" if journal.pid else "its supervisor never started")
    if why := folder.why_stop():
        cut = Cut.by(why)
    console = Console(folder.log, in_pane=False)
    steps = Steps(console, Family(journal.mark, journal.processes))
    steps.finish()
    if journal.so_far and journal.final:
        outcome = journal.so_far
    elif journal.so_far:
        outcome = cut.applied_to(journal.so_far)
    elif journal.agent_started:
        outcome = conclude(_replay(folder, order.job, settings), folder.result, cut)
    else:
        outcome = cut.before_agent()
    space = Workspace(order, {**env, MARK: journal.mark}, steps, min(order.job.timeout, _HOOK_TIMEOUT))
    with space.lock(wait=False) as free:
        if free:
            space.take_back()
        if outcome.ending is not Ending.UNSAVED:
            outcome = with_work_saved(space, outcome)
        outcome = with_worktree_gone(space, outcome)
    console.say(f"Ended: {outcome.ending} ({outcome.detail})")
    console.log.close()
    return outcome


def _replay(folder: JobFolder, job: Job, settings: Settings) -> Report:
    """Its events still tell what it cost, and which conversation to take up."""
    with suppress(UserError, OSError), folder.events.open(encoding="utf-8", errors="replace", newline="\n") as events:
        reader = agent_for(job.agent, settings.agents).reader(job)
        for line in events:
            reader.feed(line.removesuffix("\n"))
        return reader.finish(-1, "")
    return Report(Ending.LOST)
