"""Warnings of the rules that will stop merges, for before any agent starts."""

from parallel_issues.errors import Outage
from parallel_issues.lifecycle import merge_rules
from parallel_issues.model.forge import MergeRule
from parallel_issues.render.merge_rules import no_merge_method, rule_warning
from parallel_issues.runs.services import Services
from parallel_issues.structs import Struct


class RuleWarnings(Struct, frozen=True):
    lines: tuple[str, ...] = ()
    needs_reviews: bool = False


def rule_warnings(services: Services, branch: str, *, in_full: bool = True) -> RuleWarnings:
    try:
        rules = services.tracker.rules(branch, in_full=in_full)
    except Outage as outage:  # they are read again before any merge
        return RuleWarnings((f"The rules of {branch} could not be read: {outage}",))
    settings = services.settings
    unmet = merge_rules.unmet(rules, settings, signs_commits=services.git.signs_commits)
    warnings = [rule_warning(branch, rule, rules) for rule in unmet]
    if merge_rules.merge_method(rules, settings) is None:
        warnings.append(f"{no_merge_method(branch, rules, settings)}. Nothing can be merged until that is changed.")
    return RuleWarnings(tuple(warnings), MergeRule.REVIEWS in unmet)
