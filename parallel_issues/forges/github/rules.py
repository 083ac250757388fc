"""What a branch requires, from rulesets and from classic protection."""

import json
from contextlib import suppress
from urllib.parse import quote

from github import GithubException
from github.PaginatedList import PaginatedList
from github.RequiredStatusChecks import RequiredStatusChecks
from github.Rule import Rule

from parallel_issues.config.settings import MergeMethod
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import in_repository
from parallel_issues.forges.github.paging import if_readable
from parallel_issues.forges.github.responses import dig
from parallel_issues.model.forge import Rules


def read_rules(client: RepositoryClient, branch: str) -> Rules:
    """Each source may be closed to us: a free plan has none, and only admins see the classic strict mode."""
    # PyGithub reaches these two through a Branch, which costs a request, and its `get_rules` has a broken URL.
    repo, name = client.rest.url, quote(branch, safe="")
    rulesets = if_readable(PaginatedList(Rule, client.api, f"{repo}/rules/branches/{name}")) or []
    required: set[str] = set()
    strict = False
    with suppress(GithubException):
        for_admins = RequiredStatusChecks(client.api, url=f"{repo}/branches/{name}/protection/required_status_checks")
        required = set(for_admins.contexts or ())
        strict = bool(for_admins.strict)
    selection = (
        f"ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) "
        "{ refUpdateRule { requiredStatusCheckContexts «requiresLinearHistory» } }"
    )
    result = client.graphql.ask(in_repository("Protection", selection), optional=True)
    classic = dig(result.node("ref"), "refUpdateRule")

    required.update(dig(classic, "requiredStatusCheckContexts") or ())
    linear = bool(dig(classic, "requiresLinearHistory"))
    methods = client.repository.merge_methods
    for rule in rulesets:
        required |= {check["context"] for check in dig(rule.parameters, "required_status_checks") or ()}
        strict |= bool(dig(rule.parameters, "strict_required_status_checks_policy"))
        linear |= rule.type == "required_linear_history"
        if allowed := dig(rule.parameters, "allowed_merge_methods"):
            methods = tuple(method for method in methods if method in map(str.lower, allowed))
    methods = tuple(method for method in methods if not (linear and method is MergeMethod.MERGE))
    return Rules(frozenset(filter(None, required)), strict, methods)
