"""What a branch's protection asks of a merge. Only an admin can read all of it."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import quote

from parallel_issues.forges.gitea.project import GiteaProject
from parallel_issues.forges.json_path import Json
from parallel_issues.model.forge import MergeRule, Rules
from parallel_issues.structs import Struct

_CHOICE = re.compile(r"\{([^{}]*)\}")


class BranchProtection(Struct, frozen=True):
    checks: tuple[str, ...] = ()  # globs
    approvals: int = 0
    ignores_stale_approvals: bool = False
    up_to_date: bool = False

    def required_checks(self, present: Iterable[str]) -> frozenset[str]:
        """The checks that its globs match, and each glob that matches none as a check that is still to come."""
        names = list(present)
        matches = ([name for name in names if _matches(name, glob)] or [glob] for glob in self.checks)
        return frozenset(name for found in matches for name in found)

    def lacks_approvals(self, reviews: Iterable[Json]) -> bool:
        given = (each for each in reviews if each["state"] == "APPROVED" and each["official"] and not each["dismissed"])
        return sum(not (self.ignores_stale_approvals and each["stale"]) for each in given) < self.approvals


def read_protection(project: GiteaProject, branch: str) -> BranchProtection:
    found = project.api.get_unless_missing(f"branches/{quote(branch)}") or {}
    rule = found.get("effective_branch_protection_name")
    whole = (project.api.find(f"branch_protections/{quote(rule, safe='')}") if rule else None) or {}
    # With status checks on and none named, Gitea wants at least one, and all that there are.
    checks = (found.get("status_check_contexts") or ["*"]) if found.get("enable_status_check") else []
    return BranchProtection(
        tuple(checks),
        found.get("required_approvals") or 0,
        ignores_stale_approvals=bool(whole.get("ignore_stale_approvals")),
        up_to_date=bool(whole.get("block_on_outdated_branch")),
    )


def read_rules(project: GiteaProject, branch: str) -> Rules:
    """Globs are left to each pull request, where there are names to hold against them."""
    protection = read_protection(project, branch)
    return Rules(
        required_checks=frozenset(name for name in protection.checks if not re.search(r"[*?\[{\\]", name)),
        up_to_date=protection.up_to_date,
        merge_methods=project.repository.merge_methods,
        demands=(MergeRule.REVIEWS,) if protection.approvals else (),
    )


def _matches(name: str, glob: str) -> bool:
    """Beyond `fnmatch`, Gitea has `{one,other}` and escapes by backslash."""
    if choice := _CHOICE.search(glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return any(_matches(name, before + option + after) for option in choice[1].split(","))
    return fnmatchcase(name, re.sub(r"\\(.)", r"[\1]", glob))
