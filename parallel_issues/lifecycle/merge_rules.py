"""Which of a branch's rules stand in the way of the tool's merges."""

from parallel_issues.config.settings import MergeMethod, Settings
from parallel_issues.model.forge import MergeRule, Rules

NEVER_MET = frozenset({MergeRule.SIGNATURES, MergeRule.LOCK})  # by waiting


def merge_method(rules: Rules, settings: Settings) -> MergeMethod | None:
    """None if the one that is set is not allowed, or none is."""
    wanted = [settings.merge_method] if settings.merge_method else list(MergeMethod)
    return next((method for method in wanted if method in rules.merge_methods), None)


def unmet(rules: Rules, settings: Settings, *, signs_commits: bool) -> tuple[MergeRule, ...]:
    """A rebase merge makes new commits, which the forge cannot sign."""
    is_signed = signs_commits and merge_method(rules, settings) is not MergeMethod.REBASE
    return tuple(rule for rule in rules.demands if not (rule is MergeRule.SIGNATURES and is_signed))
