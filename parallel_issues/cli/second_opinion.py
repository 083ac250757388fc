"""Consent to a second opinion, which sends code to another vendor."""

from parallel_issues.agents import registry
from parallel_issues.cli import preflight
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.wiring import Wiring
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import Consent, Staffing, needs_full_crew
from parallel_issues.model.task import Origin, Plan, SkipReason

DEFAULT_REVIEWER = "codex"
_REMEMBERED = "no-second-opinion"


def crew_line(plan: Plan, wiring: Wiring) -> str | None:
    full = sum(needs_full_crew(task, plan, wiring.settings) for task in plan.tasks)
    routed = sum(skipped.reason is SkipReason.ROUTED for skipped in plan.skipped)
    worth_saying = full or routed or plan.origin is Origin.LIST
    return f"Crews: {routed} routed, {len(plan.tasks) - full} light, {full} full-crew." if worth_saying else None


def staff(plan: Plan, wiring: Wiring, terminal: Terminal, *, named_by_flag: bool) -> Staffing:
    settings = wiring.settings
    if not any(needs_full_crew(task, plan, settings) for task in plan.tasks):
        return Staffing()
    from parallel_issues.system.crews import load_crews

    crews, reviewer = load_crews(wiring.git.root), settings.reviewer
    if reviewer:
        preflight.require([preflight.agent(wiring, "reviewer", reviewer)])
    elif settings.agent != DEFAULT_REVIEWER and _is_at_hand(DEFAULT_REVIEWER, wiring):
        reviewer = DEFAULT_REVIEWER
    consent = _consent(reviewer, wiring, terminal, named_by_flag=named_by_flag) if reviewer else None
    if consent not in (Consent.VERIFY, Consent.TAKE_OVER):
        why = f"there is no consent to send code to {reviewer}" if reviewer else "there is no reviewer"
        if settings.full_power or plan.full_power:
            raise UserError(
                f"Full power needs a second opinion, and {why}. Name an agent with --reviewer NAME (with --yes, that "
                "is consent), or run without full power."
            )
        terminal.warn(f"High-risk tasks get no second opinion, as {why}. They will be flagged as single-source.")
    elif reviewer == settings.agent:
        terminal.warn(f"{reviewer} both builds and reviews, so its second opinion is less independent.")
    return Staffing(crews, reviewer, consent)


def _is_at_hand(agent: str, wiring: Wiring) -> bool:
    """Where the run's agents run."""
    if wiring.settings.temporal:
        return bool(wiring.workers.with_agent(agent))
    return registry.installed(agent, wiring.settings)


def _consent(reviewer: str, wiring: Wiring, terminal: Terminal, *, named_by_flag: bool) -> Consent:
    settings, remembered = wiring.settings, wiring.git.home / _REMEMBERED
    if settings.yes:
        return Consent.VERIFY if settings.reviewer else Consent.SKIP
    if remembered.exists() and not named_by_flag:
        return Consent.NEVER
    terminal.say(
        f"A second opinion from {reviewer} sends your code to its vendor.\n"
        f"  verify     {settings.agent} builds, and {reviewer} checks the result\n"
        f"  take over  {reviewer} builds, and {settings.agent} checks the result\n"
        "  skip       no second opinion this time\n"
        "  never      none in this repository, unless you give --reviewer"
    )
    consent = Consent(terminal.choose("Second opinion:", [answer.value for answer in Consent], Consent.SKIP.value))
    if consent is Consent.NEVER:
        remembered.parent.mkdir(parents=True, exist_ok=True)
        remembered.touch()
    return consent
