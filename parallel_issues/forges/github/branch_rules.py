"""Whether a repository's rulesets let us create a branch of some name."""

import re
from contextlib import suppress
from urllib.parse import quote

from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.forge import NameRule


def refusing_rule(client: RepositoryClient, branch: str) -> NameRule | None:
    """None also where the rules cannot be read."""

    def get(path: str) -> Json:
        response = client.api.retry(lambda: client.api.send("GET", f"{client.rest.url}/{path}"))
        return response.body if response.ok else None

    rules = get(f"rules/branches/{quote(branch, safe='')}?per_page=100")
    for rule in rules if isinstance(rules, list) else ():
        found, ruleset = _if_broken(rule, branch), dig(rule, "ruleset_id")
        # The list has the rules that the token may bypass too.
        if found and not (
            ruleset and dig(get(f"rulesets/{ruleset}"), "current_user_can_bypass") in ("always", "exempt")
        ):
            return found
    return None


def _if_broken(rule: Json, branch: str) -> NameRule | None:
    if dig(rule, "type") == "creation":
        return NameRule()
    if dig(rule, "type") != "branch_name_pattern":
        return None
    operator, pattern, negate = (dig(rule, "parameters", key) for key in ("operator", "pattern", "negate"))
    text = re.escape(pattern or "")
    regexes = {"starts_with": f"^{text}", "ends_with": f"{text}$", "contains": text, "regex": pattern or ""}
    # GitHub's regular expressions are RE2's. One that Python would read otherwise is left to the push.
    with suppress(KeyError, re.error):
        if "[:" not in regexes[operator] and bool(re.search(regexes[operator], branch)) == bool(negate):
            return NameRule(operator, pattern, bool(negate))
    return None
