"""The sentence that says why a task is where it is."""

from parallel_issues.lifecycle import hearing, steering
from parallel_issues.model import reasons
from parallel_issues.model.reasons import Problem, Wait
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan
from parallel_issues.planning.names import key_name, link_origin, path_text
from parallel_issues.render.placeholders import fill
from parallel_issues.render.reason_texts import ENDINGS, OTHER_WAITS, PROBLEMS, WAITS
from parallel_issues.render.stacks import stack_reason
from parallel_issues.text import counted, duration, label, listing, one_line


def reason(snapshot: Snapshot, task: TaskState) -> str | None:
    if steering.is_taken_over(task):
        return "a person has it open"
    why = (isinstance(task.stage, Ready) and hearing.merge_wait(task)) or task.stage.why
    if why:
        return one_line(sentence(snapshot, task, why), 600)
    if task.phase is Phase.READY and (stacked := stack_reason(snapshot, task)):
        return stacked
    draft = task.publication.draft
    if task.phase is Phase.READY and draft and draft.defers_ci and draft.ended_at is None:
        return "it is a draft, and some of its CI may start only when it is marked ready"
    return "untested: there is no CI and no check" if task.phase is Phase.READY and task.lacks_ci else None


def full_reason(snapshot: Snapshot, task: TaskState) -> str | None:
    """A question is given whole, as it cannot be answered by its beginning."""
    if task.stage.why and steering.question(task) and not steering.is_taken_over(task):
        return " ".join(sentence(snapshot, task, task.stage.why).split())
    return reason(snapshot, task)


def sentence(snapshot: Snapshot, task: TaskState, why: reasons.Reason) -> str:
    match why:
        case Wait() if why.on in OTHER_WAITS:
            return fill(OTHER_WAITS[why.on], snapshot, task, why)
        case Wait():
            return fill(f"waiting for {WAITS[why.on]}", snapshot, task, why)
        case reasons.TimedOut(wait):
            limit = duration(snapshot.run.settings.ci_timeout)
            return fill(f"waited {limit} for {WAITS[wait.on]}", snapshot, task, wait)
        case Problem():
            return fill(PROBLEMS[why.kind][0], snapshot, task, why)
        case reasons.OutOfRepairs(problem, repairs):
            return sentence(snapshot, task, problem) + (f", after {counted(repairs, 'repair')}" if repairs else "")
        case reasons.Overlap():
            return _overlap(snapshot.plan, why)
        case reasons.BrokenDependencies(phases):
            return "it depends on " + listing(_blocker(snapshot, task, key, phases[key]) for key in phases)
        case reasons.JobFault():
            return job_fault(why)
        case reasons.StoredText():
            return why.reason


def _blocker(snapshot: Snapshot, task: TaskState, key: str, phase: str) -> str:
    plan = snapshot.plan
    link = plan.by_key[task.key].inferred_links.get(key)
    guess = f", by a link inferred from {link_origin(task.key, link, plan.by_key)}" if link else ""
    return f"{key_name(plan, key)} ({phase}){guess}"


def job_fault(fault: reasons.JobFault) -> str:
    text = ENDINGS.get(fault.ending, f"the job ended as {fault.ending}")
    if fault.detail:
        text += f": {fault.detail}"
    return f"{text}, {fault.times} times" if fault.times > 1 else text


def _overlap(plan: Plan, overlap: reasons.Overlap) -> str:
    names = [key_name(plan, key) for key in overlap.tasks]
    names += [f"{label(key)} of another run" for key in overlap.tasks_of_other_runs]
    changes = [f"changed {listing(map(path_text, overlap.files), 3)}"] if overlap.files else []
    if overlap.migrations:
        changes.append(f"added a migration with the same number, {listing(map(path_text, overlap.migrations), 3)}")
    text = f"{listing(names, 3)} also {' and '.join(changes)}"
    if overlap.postponed:
        return f"moved to a later wave: {text}"
    return f"stopped early: {text}" if overlap.unfinished else text
