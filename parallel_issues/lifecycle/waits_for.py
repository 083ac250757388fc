"""What a task waits for from a person."""

from enum import StrEnum

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import hearing
from parallel_issues.lifecycle.merge_gate import has_consent
from parallel_issues.model.reasons import FOR_REVIEWERS, Awaited, Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.stages import Held, Ready
from parallel_issues.model.state import TaskState


class FromPerson(StrEnum):
    """Scripts match on these."""

    REVIEW = "review"
    ANSWER = "answer"
    MERGE = "merge"
    LEAVE = "leave"


_WAITS = {
    Awaited.APPROVAL: FromPerson.ANSWER,
    Awaited.WORKFLOW_APPROVAL: FromPerson.LEAVE,
    **dict.fromkeys(FOR_REVIEWERS, FromPerson.REVIEW),
}
_HOLDS = {
    ProblemKind.ISSUE_ASSIGNED: FromPerson.LEAVE,
    ProblemKind.ISSUE_LABELLED: FromPerson.LEAVE,
    ProblemKind.OTHER_PULL: FromPerson.LEAVE,
    ProblemKind.AGENT_BLOCKED: FromPerson.ANSWER,
    ProblemKind.QUESTION: FromPerson.ANSWER,
    ProblemKind.NEEDS_LEAVE: FromPerson.LEAVE,
}


def waits_for(task: TaskState, settings: Settings) -> FromPerson | None:
    match task.stage:
        case Held() if hearing.awaits_word(task):
            return FromPerson.REVIEW
        case Ready() if wait := hearing.merge_wait(task):
            return _WAITS.get(wait.on)
        case Held(why=Problem(kind)):
            return _HOLDS.get(kind)
        case Held(why=TimedOut(wait)):
            return _WAITS.get(wait.on)
        case stage if isinstance(stage.why, Wait) and stage.why.on in _WAITS:
            return _WAITS[stage.why.on]
        case Ready(proving=None) if task.stack.layers and task.hearing.lacks_approval:
            return FromPerson.REVIEW
        case Ready(proving=None) if task.publication.in_native_stack or not has_consent(task, settings):
            return FromPerson.REVIEW if task.hearing.lacks_approval else FromPerson.MERGE
    return None
