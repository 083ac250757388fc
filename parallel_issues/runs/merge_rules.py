"""Warnings of the rules that will stop merges, for before any agent starts."""

from parallel_issues.errors import Outage
from parallel_issues.lifecycle import merge_rules
from parallel_issues.render.merge_rules import no_merge_method, rule_warning
from parallel_issues.runs.services import Services


def rule_warnings(services: Services, branch: str, *, in_full: bool = True) -> list[str]:
    try:
        rules = services.tracker.rules(branch, in_full=in_full)
    except Outage as outage:  # they are read again before any merge
        return [f"The rules of {branch} could not be read: {outage}"]
    settings = services.settings
    unmet = merge_rules.unmet(rules, settings, signs_commits=services.git.signs_commits)
    warnings = [rule_warning(branch, rule, rules) for rule in unmet]
    if merge_rules.merge_method(rules, settings) is None:
        warnings.append(f"{no_merge_method(branch, rules, settings)}. Nothing can be merged until that is changed.")
    return warnings
