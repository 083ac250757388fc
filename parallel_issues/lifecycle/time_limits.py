"""`ci_timeout` under `--watch`, where neither a wait for a person nor time that the run was away counts against it."""

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model.reasons import FOR_REVIEWERS, Awaited, Wait
from parallel_issues.model.stages import AwaitingCi, InMergeQueue, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

_FOR_PEOPLE = FOR_REVIEWERS | {Awaited.WORKFLOW_APPROVAL}


def has_no_limit(wait: Wait, settings: Settings) -> bool:
    return settings.watch and wait.on in _FOR_PEOPLE


def has_run_out(wait: Wait, seconds: float, settings: Settings) -> bool:
    return seconds >= settings.ci_timeout and not has_no_limit(wait, settings)


def starts_anew(last: Wait, wait: Wait, settings: Settings) -> bool:
    """What follows a wait for a person has the whole limit to itself."""
    return has_no_limit(last, settings) and not has_no_limit(wait, settings)


def extended(task: TaskState, seconds: float, facts: Facts) -> TaskState:
    stage = task.stage
    if isinstance(stage, AwaitingCi | InMergeQueue) and not has_no_limit(stage.why, facts.settings):
        return to.enter(task, replace(stage, since=min(stage.since + seconds, facts.now)))
    if isinstance(stage, Ready) and stage.obstacle and not has_no_limit(stage.obstacle.wait, facts.settings):
        obstacle = replace(stage.obstacle, since=min(stage.obstacle.since + seconds, facts.now))
        return to.enter(task, replace(stage, obstacle=obstacle))
    return task
