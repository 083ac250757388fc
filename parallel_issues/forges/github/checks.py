"""Check runs and commit statuses, as one list, and the part of a log that says why one failed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import TypeVar

from github.CheckRun import CheckRun
from github.CommitStatus import CommitStatus
from github.PaginatedList import PaginatedList
from github.WorkflowJob import WorkflowJob
from github.WorkflowRun import WorkflowRun

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.client import RepositoryClient, as_listed, if_readable
from parallel_issues.forges.github.graphql import QueryPart, nodes
from parallel_issues.model.forge import Check, CheckState
from parallel_issues.text import printable

T = TypeVar("T", CheckRun, CommitStatus, WorkflowRun)
UNREADABLE = "check runs that the token cannot read"
_SUMMARY_LENGTH = 4_000
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_TROUBLE = re.compile(r"##\[error\]|\b(\w*error|fail(ed|ure|ing)?|panic|fatal|traceback|not ok)\b|✗|✕", re.IGNORECASE)
_BEFORE, _AFTER, _END, _WIDTH = 5, 10, 40, 400


class CheckReader:
    def __init__(self, client: RepositoryClient) -> None:
        self._client, self._api = client, client.api

    def checks(self, commit: str, overall: str | None = None) -> tuple[Check, ...]:
        """Through REST. `overall` is the rollup's state, which also covers what the token cannot read."""
        runs, statuses = if_readable(self._check_runs(commit)), if_readable(self._statuses(commit))
        if runs is not None and statuses is not None:
            return (*runs, *statuses)
        if runs is None:
            runs = if_readable(self._workflow_jobs(commit))
        if (runs is None or statuses is None) and overall is None:
            raise Refusal(
                f"The token cannot read the checks of {commit[:12]} in {self._client.repository.name}. "
                "Give it read access to Actions and commit statuses, or use a classic token."
            )
        seen = (*(runs or ()), *(statuses or ()))
        hidden = _status_state(overall) if overall else CheckState.PENDING
        explained = bool(seen) and (overall is None or hidden is CheckState.PASSED or hidden in {c.state for c in seen})
        return seen if explained else (*seen, Check(UNREADABLE, hidden))

    def has_run_ci(self, branch: str) -> bool:
        rollup = "statusCheckRollup { state }"
        selection = (
            f"ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) "
            f"{{ target {{ ... on Commit {{ oid {rollup} «history(first: 20) {{ nodes {{ {rollup} }} }}» }} }} }} "
            "«pullRequests(first: 10, orderBy: {field: CREATED_AT, direction: DESC}) "
            f"{{ nodes {{ commits(last: 1) {{ nodes {{ commit {{ {rollup} }} }} }} }} }}»"
        )
        result = self._client.graphql.ask("History", QueryPart(selection), optional=True)
        tip = dig(result.node("ref"), "target")
        heads = [dig(pull, "commits", "nodes", 0, "commit") for pull in nodes(result.node("pullRequests"))]
        if any(dig(commit, "statusCheckRollup") for commit in (tip, *nodes(dig(tip, "history")), *heads)):
            return True
        if any(dig(error, "type") == "FORBIDDEN" for error in result.errors_at("statusCheckRollup")):
            return True
        # A wrong "no CI" could let untested work merge, so REST is asked as well.
        commits = [dig(tip, "oid") or branch]
        if result.node("pullRequests") is None:
            recent = if_readable(islice(self._client.rest.get_pulls(state="all"), 3))
            commits += [pull.head.sha for pull in recent or ()]
        return any(if_readable(read(commit)) for commit in commits for read in (self._check_runs, self._statuses))

    def log(self, check: Check) -> str:
        if check.job is None:
            return check.summary
        url = f"{self._client.rest.get_workflow_job(check.job).url}/logs"
        text = None
        with suppress(Outage):
            text = self._api.retry(lambda: self._api.download(url), at_most=2)
        return excerpt(text or "").strip() or check.summary

    def _check_runs(self, commit: str) -> Iterator[Check]:
        # Not `Commit.get_check_runs`, which fails on a run whose `check_suite` is null.
        url = f"{self._client.rest.get_commit(commit).url}/check-runs"
        runs = PaginatedList(CheckRun, self._api, url, list_item="check_runs", attributesTransformer=_no_nulls)
        for run in _latest(runs, lambda run: (run.name, dig(run.raw_data, "check_suite", "id"))):
            yield _check(run, has_log=dig(run.raw_data, "app", "slug") in (None, "github-actions"))

    def _statuses(self, commit: str) -> Iterator[Check]:
        # Not `Commit.get_combined_status`, which reads one page. Its `state` is `pending` if there is no status.
        url = f"{self._client.rest.get_commit(commit).url}/status"
        statuses = PaginatedList(CommitStatus, self._api, url, list_item="statuses")
        for each in _latest(statuses, attrgetter("context")):
            yield Check(each.context, _status_state(each.state), each.target_url, None, each.description or "")

    def _workflow_jobs(self, commit: str) -> Iterator[Check]:
        """What a fine-grained token can see of Actions. A job has its check run's name and id."""
        runs = self._client.rest.get_workflow_runs(head_sha=commit)
        for run in _latest(runs, attrgetter("workflow_id", "name", "event")):
            jobs = [_check(job, has_log=True) for job in if_readable(run.jobs()) or ()]
            yield from jobs
            whole = _check(run, has_log=False)  # it can be under way, or have failed, while no job shows it
            if whole.state not in {job.state for job in jobs}:
                yield whole


def from_rollup(contexts: Iterable[Json]) -> tuple[Check, ...]:
    latest: dict[object, Check] = {}
    for node in sorted(contexts, key=lambda node: (node.get("databaseId") or 0, node.get("createdAt") or "")):
        if "context" in node:
            state = _status_state(node["state"])
            summary = node.get("description") or ""
            latest[node["context"]] = Check(node["context"], state, node.get("targetUrl"), None, summary)
            continue
        app, run = dig(node, "checkSuite", "app", "slug"), dig(node, "checkSuite", "workflowRun")
        # Two workflows may each have a job called `test`. One's pass must not hide the other's failure.
        key = (node["name"], app, dig(run, "workflow", "name"), dig(run, "event"))
        job = node.get("databaseId") if run or app in (None, "github-actions") else None
        state = _run_state(node.get("status"), node.get("conclusion"))
        latest[key] = Check(node["name"], state, node.get("detailsUrl"), job, _summary(node))
    return tuple(latest.values())


def excerpt(log: str, limit: int = 12_000) -> str:
    """The end of the failing step, then the lines around each sign of trouble, from the first on."""
    lines = [line[:_WIDTH] for line in _TIMESTAMP.sub("", printable(log)).splitlines()]
    # What follows Actions' last error marker is the clean-up of other steps.
    end = max((index + 1 for index, line in enumerate(lines) if "##[error]" in line), default=len(lines))
    del lines[end:]
    if sum(map(len, lines)) + len(lines) <= limit:
        return "\n".join(lines)
    wanted = list(range(end - 1, max(end - _END, 0) - 1, -1))
    for index, line in enumerate(lines):
        if _TROUBLE.search(line):
            wanted += [index, *range(max(index - _BEFORE, 0), min(index + _AFTER + 1, len(lines)))]
    kept: set[int] = set()
    for index in dict.fromkeys(wanted):
        # A line on its own also needs room for the mark of the gap before it.
        limit -= len(lines[index]) + (3 if kept.isdisjoint((index - 1, index + 1)) else 1)
        if limit < 0:
            break
        kept.add(index)
    return "\n".join(("" if i == 0 or i - 1 in kept else "…\n") + lines[i] for i in sorted(kept))


def _latest(items: Iterable[T], key: Callable[[T], object]) -> Iterable[T]:
    return {key(item): item for item in sorted(as_listed(items), key=lambda item: item.id or 0)}.values()


def _no_nulls(fields: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}


def _check(run: CheckRun | WorkflowJob | WorkflowRun, has_log: bool) -> Check:
    state = _run_state(run.status, run.conclusion)
    url = run.html_url or run.raw_data.get("details_url")
    return Check(run.name or "workflow", state, url, run.id if has_log else None, _summary(run.raw_data.get("output")))


def _summary(output: Json) -> str:
    return "\n".join(filter(None, [dig(output, "title"), dig(output, "summary")]))[:_SUMMARY_LENGTH]


def _run_state(status: str | None, conclusion: str | None) -> CheckState:
    if str(status).upper() != "COMPLETED":
        return CheckState.PENDING
    passed = str(conclusion).upper() in ("SUCCESS", "NEUTRAL", "SKIPPED")
    return CheckState.PASSED if passed else CheckState.FAILED


def _status_state(state: str) -> CheckState:
    known = {"SUCCESS": CheckState.PASSED, "PENDING": CheckState.PENDING, "EXPECTED": CheckState.PENDING}
    return known.get(state.upper(), CheckState.FAILED)
