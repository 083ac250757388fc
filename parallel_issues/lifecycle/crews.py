"""Who of a task's crew works next, and what their opinions add up to."""

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model.job import Ending, Finding, Outcome, Severity
from parallel_issues.model.reasons import Failure, JobFault, Problem, ProblemKind
from parallel_issues.model.stages import Publishing, Reported, Reviewing, Step
from parallel_issues.model.state import Attempt, Brief, Cause, Member, Opinion, TaskState, Verdict
from parallel_issues.structs import replace


def member_of(task: TaskState, attempt: Attempt) -> Member:
    return next(member for member in task.crew if member.name == attempt.member)


def next_member(task: TaskState) -> Member | None:
    """None once everyone whom its stage needs has been heard."""
    builder = task.builder
    split = task.crew.index(builder) if builder else len(task.crew)
    if to.step_of(task.stage) is Step.BUILD:
        heard = {opinion.member for opinion in task.opinions}
        return next((member for member in task.crew[:split] if member.name not in heard), builder)
    if isinstance(task.stage, Reviewing) and not task.permissions.doubts_overruled:
        heard = {opinion.member for opinion in _on_latest_build(task)}
        return next((member for member in task.crew[split + 1 :] if member.name not in heard), None)
    return None


def opinion_of(task: TaskState, member: Member, outcome: Outcome) -> Opinion:
    result = outcome.result
    failure: Failure | None = None
    if outcome.ending is Ending.BLOCKED:
        failure = Problem(ProblemKind.AGENT_BLOCKED, detail=outcome.detail or result.summary)
    elif outcome.ending is not Ending.DONE:
        failure = JobFault.of(outcome)
    elif result.findings is None and (isinstance(task.stage, Reviewing) or not result.summary):
        failure = Problem(ProblemKind.NO_FINDINGS, detail=result.problem or "")
    return Opinion(member.name, member.agent, len(task.builds), result.summary, result.findings or (), failure)


def after_review(task: TaskState, following: Publishing, facts: Facts) -> TaskState:
    if not task.full_crew or task.permissions.doubts_overruled:
        return to.enter(task, following)
    found = [(opinion, finding) for opinion in _on_latest_build(task) for finding in _serious(opinion)]
    if not found:
        return to.enter(replace(task, verdict=_agreement(task)), following)
    problem = Problem(ProblemKind.SERIOUS_FINDINGS, tuple(opinion.member for opinion, _ in found))
    output = "\n".join(f"- {finding.severity} ({opinion.member}): {finding.text}" for opinion, finding in found)
    if to.can_repair(task, facts):
        return to.repair(task, problem, facts, output)
    task = replace(task, verdict=Verdict.DIVERGENT, brief=Brief(Cause.REPAIR, problem, output))
    _, first = found[0]
    return to.hold(task, Problem(ProblemKind.DISAGREEMENT, detail=first.text))


def conclude(task: TaskState) -> TaskState:
    """End a task that changes no code."""
    given = [opinion for opinion in task.opinions if opinion.failure is None]
    own = [opinion for opinion in given if opinion.member not in _second_opinions(task)]
    if not own:
        return to.fail(task, task.opinions[0].failure or Problem(ProblemKind.NO_FINDINGS))
    others = [opinion for opinion in given if opinion not in own]
    verdict = _agreement(task) if task.full_crew else None
    if verdict is Verdict.CONSENSUS and any(map(_serious, own)) != any(map(_serious, others)):
        verdict = Verdict.DIVERGENT
    summaries = dict.fromkeys(opinion.summary for opinion in given if opinion.summary)
    findings = dict.fromkeys(finding for opinion in given for finding in opinion.findings)
    task = replace(task, summary="\n\n".join(summaries), findings=tuple(findings), verdict=verdict)
    return to.enter(task, Reported())


def latest_opinions(task: TaskState) -> list[Opinion]:
    """Of the members who have given one on its latest build."""
    return [opinion for opinion in _on_latest_build(task) if opinion.failure is None]


def _on_latest_build(task: TaskState) -> list[Opinion]:
    return [opinion for opinion in task.opinions if opinion.round == len(task.builds)]


def _serious(opinion: Opinion) -> list[Finding]:
    return [finding for finding in opinion.findings if finding.severity in (Severity.CRITICAL, Severity.HIGH)]


def _second_opinions(task: TaskState) -> set[str]:
    return {member.name for member in task.crew if member.second_opinion}


def _agreement(task: TaskState) -> Verdict:
    heard = {opinion.member for opinion in latest_opinions(task)}
    return Verdict.CONSENSUS if heard & _second_opinions(task) else Verdict.SINGLE_SOURCE
