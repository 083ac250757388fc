"""Reading a task that was stored in format 1 of the run state, which had flags and sentences in place of stages."""

from typing import Any

import msgspec

from parallel_issues.model import stages
from parallel_issues.model.job import Role
from parallel_issues.model.reasons import Awaited, StoredText, Wait
from parallel_issues.model.run import LogEntry
from parallel_issues.model.stages import Phase, Step, Work
from parallel_issues.model.state import Permissions, TaskState, Tries

_STEPS = {"build": Step.BUILD, "verify": Step.CHECK, "turn": Step.CHECK, "review": Step.REVIEW}


def upgrade_task(old: dict[str, Any]) -> object:
    """Fields that are not named here are the same in both formats."""
    is_queued = old["step"] == "queue"
    changed = {
        "stage": _stage(old),
        "predates_log": True,
        "lacks_ci": old["unproved"],
        "claims_are_exact": old["exact"],
        "opinions": [opinion | {"failure": _text(opinion["failure"])} for opinion in old["opinions"]],
        "tries": Tries(old["retries"], old["repairs"], old["interruptions"]),
        "brief": old["brief"] | {"why": _text(old["brief"]["reason"])},
        "publication": old | {"has_human_commits": old["shared"], "url": old["pr_url"], "enqueued": is_queued},
        "permissions": Permissions(old["approved"], old["accepted"], old["ci_waived"]),
    }
    return msgspec.to_builtins(old | changed)


def upgrade_stage(task: dict[str, Any]) -> object:
    """In format 2 a task once checked the merged result itself. That job is stopped, and a proof takes its place."""
    if task["stage"]["type"] != "merge-check":
        return task
    ready = stages.Ready(msgspec.convert(task["stage"]["work"], Work), 0, proving=Wait(Awaited.PROOF))
    return task | {"stage": msgspec.to_builtins(ready)}


def log_of(task: TaskState) -> list[LogEntry]:
    """As much of a log as its jobs' times give."""
    entries = []
    for job in task.history:
        phase = Phase.CHECKING if job.role in (None, Role.REVIEW) else Phase.RUNNING
        entries.append(LogEntry(task.key, job.started_at, "JobStarted", phase, job=job.id))
        if job.ended_at is not None:
            entries.append(LogEntry(task.key, job.ended_at, "JobEnded", Phase.CHECKING))
    if entries and task.job is None:
        entries.append(LogEntry(task.key, task.landed_at or entries[-1].at, "LastKnown", task.phase, task.stage.why))
    return entries


def _text(sentence: str | None) -> StoredText | None:
    return StoredText(sentence) if sentence else None


def _stage(old: dict[str, Any]) -> stages.Stage:
    work = Work(old["base"], old["head"], "", old["changed_files"], old["added_packages"]) if old["head"] else None
    during = _STEPS.get(old["step"], Step.DELIVER)
    why = StoredText(old["reason"] or "", old["advice"], old["patient"], old["exhausted"])
    question = Wait(Awaited.APPROVAL, detail=why.reason) if old["phase"] == "waiting" else None
    match old:
        case {"phase": "landed"}:
            return stages.Landed(work, old["commit"], old["landed_at"])
        case {"phase": "reported"}:
            return stages.Reported()
        case {"phase": "blocked"}:
            return stages.Blocked(why)
        case {"phase": "held"}:
            return stages.Held(work, during, why)
        case {"phase": "failed"}:
            return stages.Failed(work, during, why)
        case {"phase": "cancelled"}:
            return stages.Cancelled(work, during, why)
        case {"cancelling": True}:
            return stages.Cancelling(work, during)
        case {"step": "build", "admitted": False}:
            return stages.Queued(work, _text(why.reason))
        case {"step": "build", "history": [*_, {"ending": None}]}:
            return stages.Building(work, old["cleared"], question, old["phase"] == "checking")
        case {"step": "build"}:
            return stages.AwaitingAgent(work, old["cleared"], _text(why.reason))
        case {"admitted": False} if work:
            return stages.Deferred(work, _text(why.reason))
        case {"step": "verify"} if work:
            return stages.Verifying(work, old["cleared"])
        case {"step": "turn"} if work:
            return stages.OverlapCheck(work, old["cleared"])
        case {"step": "review"} if work:
            return stages.Reviewing(work, question)
        case {"step": "publish"} if work:
            return stages.Publishing(work, old["merging"])
        case {"step": "ci"} if work:
            return stages.AwaitingCi(work, old["pr"], old["since"], Wait(Awaited.CI), old["merging"])
        case {"step": "queue"} if work:
            return stages.InMergeQueue(work, old["pr"], old["since"], old["merging"])
        case {"step": "land" | "combine"} if work:  # a check of the merged result is stopped, and done again
            return stages.Ready(work, old["since"], old["merging"])
    raise ValueError("format 1 has no such state")
