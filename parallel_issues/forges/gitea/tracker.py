"""The Tracker port, on Gitea: listing open issues by label or milestone, and filing new ones."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from parallel_issues.forges import bodies
from parallel_issues.forges.gitea.api import GiteaRefusal
from parallel_issues.forges.gitea.issues import GiteaIssues
from parallel_issues.forges.gitea.people import known_labels
from parallel_issues.forges.gitea.rules import read_rules
from parallel_issues.forges.json_path import dig
from parallel_issues.forges.names import milestones_named, number_of, unknown_name
from parallel_issues.forges.retries import retried
from parallel_issues.model.forge import NameRule, Repository, Rules
from parallel_issues.model.issue import Ref, fold_name

_ISSUES_SEARCHED = 500  # for one that we filed, newest first


class GiteaTracker(GiteaIssues):
    def repository(self) -> Repository:
        return self._project.repository

    def login(self) -> str:
        return self._project.login

    def expect_rules(self, branch: str) -> None:
        """They cannot come with another request, and there is no rate limit to spare."""

    def rules(self, branch: str, *, in_full: bool) -> Rules:
        return read_rules(self._project, branch)

    def name_rule(self, branch: str) -> NameRule | None:
        """Gitea has no rules on names."""
        return None

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        """Gitea ignores a filter that it does not know, and lists everything. So the filtering is done here."""
        repo, wanted = self._project.repository.name, set(map(fold_name, labels))
        in_milestone = None if milestone is None else self._milestones(milestone)
        found = {
            issue["number"]
            for issue in self._api.pages("issues", state="open", type="issues")
            if wanted <= {fold_name(label["name"]) for label in issue.get("labels") or ()}
            and (in_milestone is None or dig(issue, "milestone", "id") in in_milestone)
        }
        if labels and not found:
            known = known_labels(self._project)
            if unknown := [label for label in labels if number_of(label, known) is None]:
                raise unknown_name(repo, "label", unknown[0], list(known))
        return sorted(found)

    @retried
    def create_issue(self, marker: str, title: str, body: str) -> int:
        self._project.repository  # noqa: B018 - its present name is needed for a write
        recent = self._api.pages("issues", state="all", type="issues", created_by=self._project.login)
        for issue in islice(recent, _ISSUES_SEARCHED):
            if bodies.marker_of(issue.get("body")) == marker and self._project.is_by_us(issue):
                return int(issue["number"])
        fields = {"title": bodies.fit_title(title), "body": bodies.marked(marker, body)}
        return int(self._api.write("file an issue", "POST", "issues", fields)["number"])

    @retried
    def link_issue(self, number: int, parent: int, blocked_by: Collection[int]) -> bool:
        """Gitea has no sub-issues, so the parent gets a task list."""
        body, item = self._api.get(f"issues/{parent}").get("body") or "", r"^- \[[ xX]\] #"
        if not re.search(rf"{item}{number}\b", body, re.MULTILINE):
            gap = "\n" if re.search(rf"{item}\d+\s*\Z", body, re.MULTILINE) else "\n\n"
            edited = f"{body.rstrip()}{gap}- [ ] #{number}"
            self._api.write(f"edit #{parent}", "PATCH", f"issues/{parent}", {"body": edited})
        with suppress(GiteaRefusal):  # the repository has turned dependencies off
            self._add_blockers(number, map(Ref, blocked_by))
            return True
        return False

    def _milestones(self, name: str) -> set[int]:
        """Gitea lets several have one title."""
        titles = {each["id"]: each["title"] for each in self._api.pages("milestones", state="all")}
        return milestones_named(self._project.repository.name, name, titles)
