"""What a branch requires, from rulesets and from classic protection."""

import json
from urllib.parse import quote

from parallel_issues.config.settings import MergeMethod
from parallel_issues.forges.github.api import dig
from parallel_issues.forges.github.graph import in_repository
from parallel_issues.forges.github.session import Session
from parallel_issues.model.forge import Rules


def read_rules(session: Session, branch: str) -> Rules:
    """Each source may be closed to us: a free plan has none, and only admins see the classic strict mode."""
    name = quote(branch, safe="")
    rulesets = session.api.optional_listing(f"{session.root}/rules/branches/{name}") or []
    for_admins = session.api.get(f"{session.root}/branches/{name}/protection/required_status_checks").body
    selection = (
        f"ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) "
        "{ refUpdateRule { requiredStatusCheckContexts «requiresLinearHistory» } }"
    )
    classic = dig(session.graph.ask(in_repository("Protection", selection), optional=True).node("ref"), "refUpdateRule")

    required = {*(dig(classic, "requiredStatusCheckContexts") or ()), *(dig(for_admins, "contexts") or ())}
    strict, linear = bool(dig(for_admins, "strict")), bool(dig(classic, "requiresLinearHistory"))
    methods = session.repository.merge_methods
    for rule in rulesets:
        required |= {check["context"] for check in dig(rule, "parameters", "required_status_checks") or ()}
        strict |= bool(dig(rule, "parameters", "strict_required_status_checks_policy"))
        linear |= rule.get("type") == "required_linear_history"
        if allowed := dig(rule, "parameters", "allowed_merge_methods"):
            methods = tuple(method for method in methods if method in map(str.lower, allowed))
    methods = tuple(method for method in methods if not (linear and method is MergeMethod.MERGE))
    return Rules(frozenset(filter(None, required)), strict, methods)
