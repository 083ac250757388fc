"""A commit's statuses, which are all the checks that Gitea has, and the logs of Actions' jobs."""

import re
from contextlib import suppress
from urllib.parse import quote, urljoin

from parallel_issues.errors import Outage
from parallel_issues.forges.gitea.api import GiteaRefusal
from parallel_issues.forges.gitea.issues import GiteaIssues
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.log_excerpt import excerpt
from parallel_issues.model.forge import Check, CheckState
from parallel_issues.structs import replace

_STATES = dict.fromkeys(("success", "skipped", "warning"), CheckState.PASSED) | {"pending": CheckState.PENDING}
_JOB_PAGE = re.compile(r"/actions/runs/(\d+)/jobs/\d+$")
_BLOCKED = "Blocked by required conditions"
_RECENT_COMMITS, _RECENT_PULLS = 5, 3
_NO_LOG = "Its log could not be read. In a private repository, Gitea lists the jobs only for an owner's token."


class GiteaChecks(GiteaIssues):
    def checks(self, commit: str) -> tuple[Check, ...]:
        listed = self._api.pages(f"commits/{quote(commit, safe='')}/status", "statuses")
        latest = {status["context"]: status for status in sorted(listed, key=lambda status: status["id"])}
        return _with_unapproved([self._check(latest[name]) for name in sorted(latest)])

    def recent_checks(self, branch: str) -> tuple[Check, ...]:
        commits = self._api.get("commits", sha=branch, limit=_RECENT_COMMITS, stat="false", files="false")
        pulls = self._api.get("pulls", state="all", limit=_RECENT_PULLS)
        heads = filter(None, [*(commit["sha"] for commit in commits), *(dig(pull, "head", "sha") for pull in pulls)])
        return tuple(check for found in self._api.each(self.checks, heads).values() for check in found)

    def log(self, check: Check) -> str:
        page = _JOB_PAGE.search(check.url or "")
        if check.job is None or page is None:
            return check.summary
        with suppress(GiteaRefusal, Outage):
            text = self._api.retry(lambda: self._api.download(self._log_address(page)), at_most=2)
            if found := excerpt(text).strip():
                return found
        return f"{check.summary}\n{_NO_LOG}".strip()

    def _log_address(self, page: re.Match[str]) -> str:
        """A job's page has only its position. Failing its id, the page's own download does for a public repository."""
        with suppress(GiteaRefusal):
            for run in self._api.pages("actions/runs", "workflow_runs"):
                if run["run_number"] == int(page[1]):
                    jobs = self._api.pages(f"actions/runs/{run['id']}/jobs", "jobs")
                    if job := next((job for job in jobs if job["html_url"].endswith(page[0])), None):
                        return f"actions/jobs/{job['id']}/logs"
                if run["run_number"] <= int(page[1]):  # the newest come first
                    break
        return f"{self._api.address.web_url}/{self._api.repo}{page[0]}/logs"

    def _check(self, status: Json) -> Check:
        """It has no `run`, since Gitea's API cannot run a job again."""
        link, summary = status.get("target_url") or "", status.get("description") or ""
        is_job = f"/{self._api.repo}/actions/".lower() in link.lower() and _JOB_PAGE.search(link)
        return Check(
            name=status["context"],
            state=_STATES.get(status["status"], CheckState.FAILED),
            url=urljoin(f"{self._api.address.web_url}/", link) if link else None,
            job=status["id"] if is_job else None,
            summary=summary,
            cancelled=bool(is_job) and summary == "Has been cancelled",
        )


def _with_unapproved(checks: list[Check]) -> tuple[Check, ...]:
    """A job is also blocked while it needs another. If all of a run's jobs are, it waits for a maintainer."""

    def run_of(check: Check) -> str | None:
        page = _JOB_PAGE.search(check.url or "") if check.job else None
        return page[1] if page else None

    started = {None, *(run_of(check) for check in checks if check.summary != _BLOCKED)}
    return tuple(check if run_of(check) in started else replace(check, state=CheckState.UNAPPROVED) for check in checks)
