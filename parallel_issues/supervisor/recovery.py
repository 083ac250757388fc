"""Finishing a job whose supervisor has died: ending its processes, and saving its work."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from parallel_issues.agents.base import ExitReport
from parallel_issues.agents.registry import agent_for
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.supervisor.agent_run import conclude
from parallel_issues.supervisor.confinement import confine
from parallel_issues.supervisor.console import PaneConsole
from parallel_issues.supervisor.records import JobFolder, JobRecord, Journal
from parallel_issues.supervisor.steps import StepRunner, cut_short
from parallel_issues.supervisor.workspace import Workspace
from parallel_issues.system.process_tree import MARK, ProcessTree, find_mark

_HOOK_TIMEOUT = 60  # the orchestrator is waiting


def recover(folder: JobFolder, settings: Settings, env: Mapping[str, str]) -> Outcome:
    """The caller holds the job's lock. Safe to do again if it is cut short."""
    if not (journal := records.read(folder.journal, Journal)):
        # The job's processes are still known by where their result is to go.
        mark = find_mark("PARALLEL_ISSUES_RESULT", folder.path) or str(folder.path)
        journal = Journal(0, None, mark, agent_started=folder.prompt.exists())
    record = records.read(folder.job, JobRecord)
    steps = StepRunner(PaneConsole(folder), ProcessTree(journal.mark, journal.processes))
    steps.processes.end()
    outcome = _outcome_so_far(folder, journal, record, settings)
    if record:  # otherwise the worktree stays, and the task's next job saves what is in it
        space = Workspace(record, {**env, MARK: journal.mark}, steps, min(record.job.timeout, _HOOK_TIMEOUT))
        with space.lock() as free:
            if free:
                with suppress(OSError):  # its hooks and filters then fail, and never run unconfined
                    confine(space, record, settings)
                space.reclaim()
                if not space.is_ours and space.tree.root.exists():  # its record is damaged, so the next job saves it
                    outcome = replace(outcome, kept_worktree=str(space.tree.root))
            outcome = outcome if outcome.ending is Ending.UNSAVED else space.save(outcome)
            outcome = space.finish(steps.confinement.finish(outcome) if steps.confinement else outcome)
    steps.console.say(f"Ended: {outcome.ending} ({outcome.detail})")
    return replace(outcome, ended_at=time.time())


def _outcome_so_far(folder: JobFolder, journal: Journal, record: JobRecord | None, settings: Settings) -> Outcome:
    if journal.so_far and journal.final:
        return journal.so_far
    why = "its supervisor went away" if folder.journal.exists() else "its supervisor never started"
    cause = folder.stopped_by()
    interruption = records.stopped(cause) if cause else Outcome(Ending.LOST, why, agent_started=False)
    if journal.so_far:
        return cut_short(journal.so_far, interruption)
    if not journal.agent_started:
        return interruption
    report = ExitReport(Ending.LOST)
    if record:  # the agent's events still tell what it cost, and which conversation to take up
        with suppress(UserError, OSError), folder.events.open("rb") as lines:
            reader = agent_for(record.job.agent, settings.agents).reader(record.job, Path(record.worktree))
            for line in lines:
                reader.feed(line.removesuffix(b"\n").decode(errors="replace"))
            report = reader.finish(-1, "")
    return conclude(report, folder.result, interruption)
