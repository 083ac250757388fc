"""A commit's checks through REST, their logs, and running failed ones again."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from github import GithubException
from github.CheckRun import CheckRun
from github.CommitStatus import CommitStatus
from github.PaginatedList import PaginatedList
from github.WorkflowRun import WorkflowRun

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.client import RepositoryClient, as_listed, if_readable
from parallel_issues.forges.github.graphql import QueryPart, nodes
from parallel_issues.forges.github.workflows import (
    ACTIONS,
    ActionsRun,
    check_run,
    current_jobs,
    status_state,
)
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.log_excerpt import excerpt
from parallel_issues.model.forge import Check, CheckState, RerunState
from parallel_issues.structs import Struct

UNREADABLE = "check runs that the token cannot read"
NO_ROLLUP: Json = {}  # GraphQL has said that the commit has no check run or status, of any app
_READING_LASTS, _RUNNING_JOBS_LAST = 30, 120  # seconds, while GraphQL shows no change
_RECENT_PULLS = 3


class RestReading(Struct, frozen=True):
    rollup: Json  # what GraphQL showed at the time
    checks: tuple[Check, ...]
    read_at: float
    changed_at: float


class CheckReader:
    def __init__(self, client: RepositoryClient) -> None:
        self._client, self._api = client, client.api
        self._may_read_check_runs = True
        self._readings: dict[str, RestReading] = {}  # by commit
        self._jobs: dict[int, tuple[object, float, list[Check]]] = {}  # by run: its state then, the time, its jobs

    def checks(self, commit: str) -> tuple[Check, ...]:
        return self._read(commit, rollup=None)

    def recent_checks(self, branch: str) -> tuple[Check, ...]:
        rollup = "oid statusCheckRollup { state }"
        selection = (
            f"ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) "
            f"{{ target {{ ... on Commit {{ {rollup} «history(first: 20) {{ nodes {{ {rollup} }} }}» }} }} }} "
            "«pullRequests(first: 10, orderBy: {field: CREATED_AT, direction: DESC}) "
            f"{{ nodes {{ commits(last: 1) {{ nodes {{ commit {{ {rollup} }} }} }} }} }}»"
        )
        result = self._client.graphql.ask("History", QueryPart(selection), optional=True)
        tip = dig(result.node("ref"), "target")
        heads = [dig(pull, "commits", "nodes", 0, "commit") for pull in nodes(result.node("pullRequests"))]
        # A wrong "no CI" could let untested work merge, so REST is asked about the tip whatever GraphQL says.
        commits: dict[str, Json] = {dig(tip, "oid") or branch: dig(tip, "statusCheckRollup") or NO_ROLLUP}
        commits |= islice(_with_rollups(nodes(dig(tip, "history"))), 1)
        commits |= islice(_with_rollups(heads), _RECENT_PULLS)
        if result.node("pullRequests") is None or result.errors_at("statusCheckRollup"):
            recent = if_readable(islice(self._client.rest.get_pulls(state="all"), _RECENT_PULLS))
            commits = {pull.head.sha: NO_ROLLUP for pull in recent or ()} | commits
        found = [check for commit, its_rollup in commits.items() for check in self._read(commit, its_rollup)]
        if not found and any(dig(error, "type") == "FORBIDDEN" for error in result.errors_at("statusCheckRollup")):
            return (Check(UNREADABLE, CheckState.PENDING),)
        return tuple(found)

    def log(self, check: Check) -> str:
        if check.job is None:
            return check.summary
        url = f"{self._client.rest.get_workflow_job(check.job).url}/logs"
        text = None
        with suppress(Outage):
            text = self._api.retry(lambda: self._api.download(url), at_most=2)
        return excerpt(text or "").strip() or check.summary

    def rerun(self, run: int) -> RerunState:
        if self._client.repository.can_push is False:
            return RerunState.REFUSED
        url = self._client.rest.get_workflow_run(run).url
        self._readings.clear()
        self._jobs.pop(run, None)
        seen = self._api.send("GET", url).body
        if (dig(seen, "run_attempt") or 1) > 1:
            has_failed_again = seen.get("status") == "completed" and seen.get("conclusion") != "success"
            return RerunState.REFUSED if has_failed_again else RerunState.STARTED
        # Not PyGithub's `rerun_failed_jobs`, which drops the reason: "too early" and "not allowed" are both a 403.
        response = self._api.write("POST", f"{url}/rerun-failed-jobs", {})
        if response.ok:
            return RerunState.STARTED
        is_running = any(words in response.message.lower() for words in ("already running", "in progress"))
        return RerunState.TOO_EARLY if is_running else RerunState.REFUSED

    def _polled_checks(self, commit: str, rollup: Json) -> tuple[Check, ...]:
        """For a poll that GraphQL could not answer in full. REST is asked again only where news is likely."""
        now, last = time.monotonic(), self._readings.get(commit)
        is_unchanged = last is not None and last.rollup == rollup
        if last and is_unchanged and now - last.read_at < _lasts(last):
            return last.checks
        checks = self._read(commit, rollup, jobs_last=_RUNNING_JOBS_LAST if is_unchanged else 0)
        changed_at = last.changed_at if last and is_unchanged and last.checks == checks else now
        self._readings[commit] = RestReading(rollup, checks, now, changed_at)
        return checks

    def _read(self, commit: str, rollup: Json, jobs_last: float = 0) -> tuple[Check, ...]:
        """The rollup's state also covers what the token cannot read."""
        listed = if_readable(self._client.rest.get_workflow_runs(head_sha=commit))
        runs = {each.id: _actions_run(each.raw_data) for each in listed or ()}
        by_suite = {each.raw_data.get("check_suite_id"): runs[each.id] for each in listed or ()}
        check_runs = self._check_runs(commit, by_suite)
        is_whole = check_runs is not None
        if check_runs is None and listed is not None:
            check_runs = [job for each in listed for job in self._jobs_of(each, jobs_last)]
        has_only_jobs = bool(check_runs) and dig(rollup, "contexts", "totalCount") == len(check_runs or ())
        statuses = [] if has_only_jobs and not nodes(rollup["contexts"]) else self._statuses(commit)
        is_whole = is_whole and statuses is not None
        overall = dig(rollup, "state")
        if (check_runs is None or statuses is None) and rollup is None:
            raise Refusal(
                f"The token cannot read the checks of {commit[:12]} in {self._client.repository.name}. "
                "Give it read access to Actions and commit statuses, or use a classic token."
            )
        every = [*(check_runs or ()), *(statuses or ())]
        seen = (*current_jobs(every, runs.values()), *(check for check in every if check.run is None))
        hidden = status_state(overall) if overall else CheckState.PENDING
        # The rollup may count a cancelled job that a newer run has replaced.
        is_shown = overall is None or hidden is CheckState.PASSED or hidden in {each.state for each in (*seen, *every)}
        is_explained = (is_whole or is_shown) if seen else overall is None and (is_whole or rollup == NO_ROLLUP)
        return seen if is_explained else (*seen, Check(UNREADABLE, hidden))

    def _check_runs(self, commit: str, runs_by_suite: dict[int | None, ActionsRun]) -> list[Check] | None:
        """The oldest first. None where the token may not read them."""
        if not self._may_read_check_runs:
            return None
        # Not `Commit.get_check_runs`, which fails on a run whose `check_suite` is null.
        url = f"{self._client.rest.get_commit(commit).url}/check-runs"
        pages = PaginatedList(CheckRun, self._api, url, list_item="check_runs", attributesTransformer=_no_nulls)
        try:
            listed = sorted((each.raw_data for each in as_listed(pages)), key=_id)
        except GithubException as error:
            self._may_read_check_runs = error.status != 403
            return None
        latest = {}
        for each in listed:
            suite = dig(each, "check_suite", "id")
            job = each.get("id") if dig(each, "app", "slug") in (None, ACTIONS) else None
            run = runs_by_suite.get(suite) if suite else None
            link = each.get("html_url") or each.get("details_url")
            latest[job if run else (each.get("name"), suite)] = check_run(each, link, job, each.get("output"), run)
        return list(latest.values())

    def _statuses(self, commit: str) -> list[Check] | None:
        # Not `Commit.get_combined_status`, which reads one page. Its `state` is `pending` if there is no status.
        url = f"{self._client.rest.get_commit(commit).url}/status"
        listed = if_readable(PaginatedList(CommitStatus, self._api, url, list_item="statuses"))
        if listed is None:
            return None
        latest = {each.context: each for each in sorted(listed, key=lambda each: each.id or 0)}.values()
        return [Check(it.context, status_state(it.state), it.target_url, None, it.description or "") for it in latest]

    def _jobs_of(self, listed: WorkflowRun, lasts: float) -> list[Check]:
        """What a fine-grained token can see of Actions. A job has its check run's name and id."""
        run, now = _actions_run(listed.raw_data), time.monotonic()
        has_ended = run.status == "completed"
        version = (run, listed.raw_data.get("run_attempt"), has_ended and listed.raw_data.get("updated_at"))
        known, read_at, jobs = self._jobs.get(run.id, (None, 0.0, []))
        if known != version or (not has_ended and now - read_at >= lasts):
            found = sorted((job.raw_data for job in if_readable(listed.jobs()) or ()), key=_id)
            jobs = [check_run(job, job.get("html_url"), job.get("id"), None, run) for job in found]
            is_behind = has_ended and any(job.state is CheckState.PENDING for job in jobs)
            self._jobs[run.id] = None if is_behind else version, now, jobs
        return jobs


def _lasts(reading: RestReading) -> float:
    """A rollup that is pending or green changes when the verdict does. One that is red or unreadable may not."""
    states = {check.state for check in reading.checks}
    overall = dig(reading.rollup, "state")
    is_green = overall == "SUCCESS" and states == {CheckState.PASSED}
    if is_green or (overall == "PENDING" and CheckState.PENDING in states):
        return _READING_LASTS
    return min(reading.read_at - reading.changed_at, _READING_LASTS)


def _with_rollups(commits: Iterable[Json]) -> Iterator[tuple[str, Json]]:
    return ((commit["oid"], commit["statusCheckRollup"]) for commit in commits if dig(commit, "statusCheckRollup"))


def _actions_run(run: Json) -> ActionsRun:
    name, workflow_id = run.get("name") or "workflow", run.get("workflow_id")
    return ActionsRun(
        run["id"], name, workflow_id, run.get("event"), run.get("status"), run.get("conclusion"), run.get("html_url")
    )


def _id(fields: Json) -> int:
    return fields.get("id") or 0


def _no_nulls(fields: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}
