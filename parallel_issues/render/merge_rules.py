"""The words for a branch's rules."""

from collections.abc import Collection

from parallel_issues.config.settings import Settings
from parallel_issues.model.forge import MergeRule, Rules
from parallel_issues.text import listing

# What it asks for, and what follows for a run.
_RULES = {
    MergeRule.SIGNATURES: (
        "signed commits",
        "These would not be signed, so GitHub will block every merge. Turn on `commit.gpgSign` with a key that GitHub "
        "knows, and merge by squash or merge commit.",
    ),
    MergeRule.LOCK: (
        "a bypass of its lock",
        "No rule is ever bypassed here, so every merge is left to you. Unlock it, or name another with --into.",
    ),
    MergeRule.DEPLOYMENTS: (
        "a successful deployment{to}",
        "Every merge waits until something has deployed its pull request.",
    ),
    MergeRule.CONVERSATIONS: (
        "resolved conversations",
        "A pull request with an open review thread waits until a person resolves it.",
    ),
    MergeRule.CODE_SCANNING: ("code scanning results", "Every merge waits for them."),
    MergeRule.REVIEWS: ("an approving review", "Every merge waits for a person's approval."),
}


def demands(rules: Collection[str], environments: str) -> str:
    to = environments and f" to {environments}"
    return " and ".join(words.format(to=to) for rule, (words, _) in _RULES.items() if rule in rules)


def rule_warning(branch: str, rule: MergeRule, rules: Rules) -> str:
    return f"A rule of {branch} requires {demands([rule], listing(rules.environments))}. {_RULES[rule][1]}"


def no_merge_method(branch: str, rules: Rules, settings: Settings) -> str:
    but = f", and `merge_method` is {settings.merge_method}" if settings.merge_method else ""
    return f"{branch} allows only these merge methods: {listing(rules.merge_methods) or 'none'}{but}"
