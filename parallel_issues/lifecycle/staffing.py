"""A task's state when its run begins: above all, who is in its crew."""

from collections.abc import Mapping
from enum import StrEnum

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.branches import task_branch
from parallel_issues.model.job import Role
from parallel_issues.model.state import Member, TaskState
from parallel_issues.model.task import Complexity, Kind, Origin, Plan, Risk, Task
from parallel_issues.structs import Struct, field, replace

BUILDER = "builder"
SECOND_OPINION = "second-opinion"


class Consent(StrEnum):
    """A person's answer on sending code to the vendor of a second agent."""

    VERIFY = "verify"
    TAKE_OVER = "take over"
    SKIP = "skip"
    NEVER = "never"


class CrewSpec(Struct, frozen=True):
    members: tuple[str, ...]
    at_high_risk: tuple[str, ...] = ()
    if_complex: tuple[str, ...] = ()


class Crews(Struct, frozen=True):
    crews: Mapping[Kind, CrewSpec] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)


class CrewChoice(Struct, frozen=True):
    crews: Crews = Crews()
    reviewer: str | None = None
    consent: Consent | None = None


def needs_full_crew(task: Task, plan: Plan, settings: Settings) -> bool:
    risky = task.risk is Risk.HIGH and (plan.origin is Origin.LIST or settings.reviewer is not None)
    return not task.closing and (settings.full_power or plan.full_power or risky)


def first_state(run_id: str, task: Task, wave: int, position: int, settings: Settings) -> TaskState:
    if task.builds:
        member, branch = Member(BUILDER, Role.BUILD, settings.agent), task_branch(run_id, task.key)
    else:
        role = Role.RESEARCH if task.kind is Kind.RESEARCH else Role.REVIEW
        member, branch = Member(task.kind.value, role, settings.agent), None
    return TaskState(task.key, wave, position, branch=branch, claims=task.claims, crew=(member,))


def first_states(run_id: str, plan: Plan, settings: Settings, choice: CrewChoice) -> list[TaskState]:
    states = []
    for number, wave in enumerate(plan.waves, 1):
        for position, task in enumerate(plan.by_key[key] for key in wave):
            state = first_state(run_id, task, number, position, settings)
            if needs_full_crew(task, plan, settings):
                state = replace(state, full_crew=True, crew=_crew(task, state.crew[0].role, settings.agent, choice))
            states.append(state)
    return states


def with_agent(task: TaskState, old: str, new: str) -> TaskState:
    """A conversation means nothing to another agent."""
    crew = (replace(each, agent=new) if each.agent == old and not each.second_opinion else each for each in task.crew)
    return replace(task, crew=tuple(crew), session=None)


def _crew(task: Task, lone_role: Role, agent: str, choice: CrewChoice) -> tuple[Member, ...]:
    second = choice.reviewer if choice.consent in (Consent.VERIFY, Consent.TAKE_OVER) else None
    if second and choice.consent is Consent.TAKE_OVER:
        agent, second = second, agent
    spec = choice.crews.crews[Kind.DEV if task.kind is Kind.AMBIGUOUS else task.kind]
    names = spec.members + (spec.at_high_risk if task.risk is Risk.HIGH else ())
    names += spec.if_complex if task.complexity is Complexity.COMPLEX else ()
    members = []
    role = Role.RESEARCH if task.builds else lone_role
    for name in dict.fromkeys(names):
        members.append(Member(name, Role.BUILD if name == BUILDER else role, agent, choice.crews.roles.get(name, "")))
        if name == BUILDER:
            role = Role.REVIEW
    if second:
        members.append(Member(SECOND_OPINION, Role.REVIEW, second, choice.crews.roles[SECOND_OPINION], True))
    return tuple(members)
