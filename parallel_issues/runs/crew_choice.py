"""Who gives a second opinion on a plan's tasks, and with what consent."""

from collections.abc import Collection

from parallel_issues.agents import registry
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import Consent, CrewChoice, needs_full_crew
from parallel_issues.model.task import Plan
from parallel_issues.runs import preflight
from parallel_issues.runs.plan_maker import Prompter
from parallel_issues.runs.services import Services
from parallel_issues.system.references import load_crews

DEFAULT_REVIEWER = "codex"


def choose_crews(services: Services, plan: Plan, flags: Collection[str], prompter: Prompter) -> CrewChoice:
    settings = services.settings
    if not any(needs_full_crew(task, plan, settings) for task in plan.tasks):
        return CrewChoice()
    crews, reviewer = load_crews(services.git.root), settings.reviewer
    if reviewer:
        preflight.require([preflight.agent(services, "reviewer", reviewer)])
    elif settings.agent != DEFAULT_REVIEWER and settings.temporal:
        reviewer = DEFAULT_REVIEWER if services.cluster.workers.with_agent(DEFAULT_REVIEWER) else None
    elif settings.agent != DEFAULT_REVIEWER and registry.installed(DEFAULT_REVIEWER, settings):
        reviewer = DEFAULT_REVIEWER
    consent = _consent(services, reviewer, flags, prompter) if reviewer else None
    if consent not in (Consent.VERIFY, Consent.TAKE_OVER):
        why = f"there is no consent to send code to {reviewer}" if reviewer else "there is no reviewer"
        if settings.full_power or plan.full_power:
            advice = "Name an agent with --reviewer NAME (with --yes, that is consent), or run without full power."
            raise UserError(f"Full power needs a second opinion, and {why}. {advice}")
        result = "They will be flagged as single-source."
        prompter.warn(f"High-risk tasks get no second opinion, as {why}. {result}")
    elif reviewer == settings.agent:
        prompter.warn(f"{reviewer} both builds and reviews, so its second opinion is less independent.")
    return CrewChoice(crews, reviewer, consent)


def _consent(services: Services, reviewer: str, flags: Collection[str], prompter: Prompter) -> Consent:
    settings, remembered = services.settings, services.git.home / "no-second-opinion"
    if settings.yes:
        return Consent.VERIFY if settings.reviewer else Consent.SKIP
    if remembered.exists() and "reviewer" not in flags:
        return Consent.NEVER
    prompter.say(
        f"A second opinion from {reviewer} sends your code to its vendor.\n"
        f"  verify     {settings.agent} builds, and {reviewer} checks the result\n"
        f"  take over  {reviewer} builds, and {settings.agent} checks the result\n"
        "  skip       no second opinion this time\n"
        "  never      none in this repository, unless you give --reviewer"
    )
    consent = Consent(prompter.choose("Second opinion:", [each.value for each in Consent], Consent.SKIP.value))
    if consent is Consent.NEVER:
        remembered.parent.mkdir(parents=True, exist_ok=True)
        remembered.touch()
    return consent
