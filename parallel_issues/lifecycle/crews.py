"""Who of a task's crew works next, and what their opinions add up to."""

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import outcomes
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.job import Ending, Finding, Outcome, Role, Severity
from parallel_issues.model.run import Brief, Cause, Member, Opinion, Phase, Step, TaskState, Verdict
from parallel_issues.structs import replace
from parallel_issues.text import counted


def builder(state: TaskState) -> Member | None:
    return next((member for member in state.crew if member.role is Role.BUILD), None)


def next_member(state: TaskState) -> Member | None:
    """None once everyone whom this step needs has been heard."""
    writer = builder(state)
    split = state.crew.index(writer) if writer else len(state.crew)
    if state.step is Step.BUILD:
        heard = {opinion.member for opinion in state.opinions}
        return next((member for member in state.crew[:split] if member.name not in heard), writer)
    if state.step is Step.REVIEW and not state.accepted:
        heard = {opinion.member for opinion in current(state)}
        return next((member for member in state.crew[split + 1 :] if member.name not in heard), None)
    return None


def current(state: TaskState) -> list[Opinion]:
    """The opinions on the latest build."""
    return [opinion for opinion in state.opinions if opinion.round == len(state.builds)]


def serious(opinion: Opinion) -> list[Finding]:
    return [finding for finding in opinion.findings if finding.severity in (Severity.CRITICAL, Severity.HIGH)]


def after_member(state: TaskState, member: Member, outcome: Outcome) -> TaskState:
    # Without its login the other vendor's agent only fails to give an opinion; ours would stop the run.
    if outcome.ending in outcomes.INTERRUPTIONS and not (member.second_opinion and outcome.ending is Ending.NO_LOGIN):
        return outcomes.interrupted(state, outcome)
    result, failure = outcome.result, None
    if outcome.ending is Ending.BLOCKED:
        failure = f"the agent stopped as blocked: {outcome.detail or result.summary}"
    elif outcome.ending is not Ending.DONE:
        if len(state.crew) == 1:
            return outcomes.faulted(state, outcome)
        failure = outcomes.describe(outcome)
    elif result.findings is None and (state.step is Step.REVIEW or not result.summary):
        failure = f"it handed in no findings{f': {result.problem}' if result.problem else ''}"
    opinion = Opinion(member.name, member.agent, len(state.builds), result.summary, result.findings or (), failure)
    return replace(to.advance(state, state.step), opinions=(*state.opinions, opinion))


def after_review(state: TaskState, settings: Settings, following: Step) -> TaskState:
    if not state.full_crew or state.accepted:
        return to.advance(state, following)
    found = [(opinion, finding) for opinion in current(state) for finding in serious(opinion)]
    if not found:
        return to.advance(replace(state, verdict=_agreement(state)), following)
    output = "\n".join(f"- {finding.severity} ({opinion.member}): {finding.text}" for opinion, finding in found)
    brief = Brief(Cause.REPAIR, f"review found {counted(len(found), 'Critical or High problem')}", output)
    if to.can_repair(state, settings):
        return to.repair(state, brief, settings)
    advice = f"Compare the views in the report. Side with the builder by {to.ACCEPT}, or send it back by {to.RETRY}."
    reason = f"builder and reviewer disagree: {found[0][1].text}"
    return to.hold(replace(state, verdict=Verdict.DIVERGENT, brief=brief), reason, advice)


def conclude(state: TaskState) -> TaskState:
    """End a task that changes no code."""
    given = [opinion for opinion in state.opinions if opinion.failure is None]
    second = {member.name for member in state.crew if member.second_opinion}
    own = [opinion for opinion in given if opinion.member not in second]
    if not own:
        return to.fail(state, state.opinions[0].failure or "nothing was reported")
    verdict = _agreement(state) if state.full_crew else None
    if verdict is Verdict.CONSENSUS and any(map(serious, own)) != any(serious(o) for o in given if o not in own):
        verdict = Verdict.DIVERGENT
    summaries = dict.fromkeys(opinion.summary for opinion in given if opinion.summary)
    findings = dict.fromkeys(finding for opinion in given for finding in opinion.findings)
    state = replace(state, summary="\n\n".join(summaries), findings=tuple(findings), verdict=verdict)
    return to.settle(state, Phase.REPORTED)


def _agreement(state: TaskState) -> Verdict:
    second = {member.name for member in state.crew if member.second_opinion}
    given = any(opinion.member in second and opinion.failure is None for opinion in current(state))
    return Verdict.CONSENSUS if given else Verdict.SINGLE_SOURCE
