"""What a branch's rulesets and classic protection ask of a merge.

Each source may be closed to us: a free plan has none, and only admins see all of classic protection.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from github import GithubException
from github.PaginatedList import PaginatedList
from github.RequiredStatusChecks import RequiredStatusChecks
from github.Rule import Rule

from parallel_issues.config.settings import MergeMethod
from parallel_issues.forges.github.client import RepositoryClient, if_readable
from parallel_issues.forges.github.graphql import Lookup, QueryPart, nodes
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.forge import MergeRule, Rules

_FIELDS = """
«refUpdateRule {
  requiredStatusCheckContexts «requiresLinearHistory» «requiresSignatures» «requiresConversationResolution»
  «requiredApprovingReviewCount»
}»
«branchProtectionRule { «requiredDeploymentEnvironments» «lockBranch» }»
«rules(first: 100) { nodes { type parameters {
  ... on RequiredDeploymentsParameters { requiredDeploymentEnvironments }
  ... on PullRequestParameters { requiredApprovingReviewCount requiredReviewThreadResolution «allowedMergeMethods» }
} } }»"""
# By the type of a rule, or the name of a setting that is on.
_DEMANDS = {
    MergeRule.SIGNATURES: {"required_signatures", "requires_signatures"},
    MergeRule.LOCK: {"update", "lock_branch"},
    MergeRule.DEPLOYMENTS: {"required_deployments", "required_deployment_environments"},
    MergeRule.CONVERSATIONS: {"required_review_thread_resolution", "requires_conversation_resolution"},
    MergeRule.CODE_SCANNING: {"code_scanning"},
    MergeRule.REVIEWS: {"required_approving_review_count"},
}
Setting = tuple[str, Json]  # under its name in REST


class RuleReader:
    def __init__(self, client: RepositoryClient) -> None:
        self._client = client
        self._lookup = Lookup(client.graphql, "Protection", 1, _select)

    def expect(self, branch: str) -> None:
        self._lookup.expect([branch])

    def read(self, branch: str, *, in_full: bool = True) -> Rules:
        """Unless `in_full`, only what came with an earlier query, so that it costs no request."""
        settings: list[Setting] = list(self._from_rest(branch)) if in_full else []
        if in_full or branch in self._lookup.prefetched:
            settings += _from_graphql(self._lookup.read([branch], optional=True)[branch].node("protected"))
        return _rules([(name, value) for name, value in settings if value], self._client.repository.merge_methods)

    def _from_rest(self, branch: str) -> Iterator[Setting]:
        """Unlike GraphQL, this knows the rulesets of a branch that does not exist yet."""
        # PyGithub reaches these two through a Branch, which costs a request, and its `get_rules` has a broken URL.
        api, repo, name = self._client.api, self._client.rest.url, quote(branch, safe="")
        for rule in if_readable(PaginatedList(Rule, api, f"{repo}/rules/branches/{name}")) or ():
            yield rule.type, True
            yield from (rule.parameters or {}).items()
        with suppress(GithubException):
            classic = RequiredStatusChecks(api, url=f"{repo}/branches/{name}/protection/required_status_checks")
            yield "required_status_check_contexts", classic.contexts
            yield "strict_required_status_checks_policy", classic.strict


def _select(branch: str) -> QueryPart:
    return QueryPart(f"protected: ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) {{ name {_FIELDS} }}")


def _from_graphql(ref: Json) -> Iterator[Setting]:
    rules = nodes(dig(ref, "rules"))
    yield from ((str(rule.get("type")).lower(), True) for rule in rules)
    classic = dig(ref, "refUpdateRule"), dig(ref, "branchProtectionRule")
    for fields in filter(None, (*classic, *(rule.get("parameters") for rule in rules))):
        yield from ((re.sub("(?=[A-Z])", "_", name).lower(), value) for name, value in fields.items())


def _rules(settings: list[Setting], methods: tuple[MergeMethod, ...]) -> Rules:
    def lists(wanted: str) -> list[list[Json]]:
        return [value for name, value in settings if name == wanted and isinstance(value, list)]

    def items(wanted: str) -> list[Json]:
        return [item for each in lists(wanted) for item in each]

    names = {name for name, _ in settings}
    required = {
        *items("required_status_check_contexts"),
        *(each["context"] for each in items("required_status_checks")),
    }
    if names & {"requires_linear_history", "required_linear_history"}:
        methods = tuple(method for method in methods if method is not MergeMethod.MERGE)
    for allowed in lists("allowed_merge_methods"):
        methods = tuple(method for method in methods if method in map(str.lower, allowed))
    return Rules(
        required_checks=frozenset(filter(None, required)),
        up_to_date="strict_required_status_checks_policy" in names,
        merge_methods=methods,
        demands=tuple(rule for rule, signs in _DEMANDS.items() if signs & names),
        environments=tuple(dict.fromkeys(items("required_deployment_environments"))),
    )
