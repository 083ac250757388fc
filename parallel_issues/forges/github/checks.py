"""Check runs and commit statuses, as one list."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from github.CheckRun import CheckRun
from github.CommitStatus import CommitStatus
from github.PaginatedList import PaginatedList
from github.WorkflowJob import WorkflowJob
from github.WorkflowRun import WorkflowRun

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import in_repository, nodes
from parallel_issues.forges.github.paging import if_readable
from parallel_issues.forges.github.responses import Json, dig
from parallel_issues.forges.log_excerpt import excerpt
from parallel_issues.model.forge import Check, CheckState

UNREADABLE = "check runs that the token cannot read"
_SUMMARY_LENGTH = 4_000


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


def of_commit(client: RepositoryClient, commit: str, overall: str | None = None) -> tuple[Check, ...]:
    """Through REST. `overall` is the rollup's state, which also covers what the token cannot read."""
    runs, statuses = _check_runs(client, commit), _statuses(client, commit)
    if runs is not None and statuses is not None:
        return (*runs, *statuses)
    if runs is None:
        runs = _workflow_jobs(client, commit)
    if (runs is None or statuses is None) and overall is None:
        raise Refusal(
            f"The token cannot read the checks of {commit[:12]} in {client.repository.name}. "
            "Give it read access to Actions and commit statuses, or use a classic token."
        )
    seen = (*(runs or ()), *(statuses or ()))
    hidden = _status_state(overall) if overall else CheckState.PENDING
    explained = bool(seen) and (overall is None or hidden is CheckState.PASSED or hidden in {c.state for c in seen})
    return seen if explained else (*seen, Check(UNREADABLE, hidden))


def has_run(client: RepositoryClient, branch: str) -> bool:
    rollup = "statusCheckRollup { state }"
    selection = (
        f"ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) "
        f"{{ target {{ ... on Commit {{ oid {rollup} «history(first: 20) {{ nodes {{ {rollup} }} }}» }} }} }} "
        "«pullRequests(first: 10, orderBy: {field: CREATED_AT, direction: DESC}) "
        f"{{ nodes {{ commits(last: 1) {{ nodes {{ commit {{ {rollup} }} }} }} }} }}»"
    )
    result = client.graphql.ask(in_repository("History", selection), optional=True)
    tip = dig(result.node("ref"), "target")
    heads = [dig(pull, "commits", "nodes", 0, "commit") for pull in nodes(result.node("pullRequests"))]
    if any(dig(commit, "statusCheckRollup") for commit in (tip, *nodes(dig(tip, "history")), *heads)):
        return True
    if any(dig(error, "type") == "FORBIDDEN" for error in result.errors_at("statusCheckRollup")):
        return True
    # A wrong "no CI" could let untested work merge, so REST is asked as well.
    commits = [dig(tip, "oid") or branch]
    if result.node("pullRequests") is None:
        recent = if_readable(islice(client.rest.get_pulls(state="all"), 3))
        commits += [pull.head.sha for pull in recent or ()]
    return any(_check_runs(client, commit) or _statuses(client, commit) for commit in commits)


def log_of(client: RepositoryClient, check: Check) -> str:
    if check.job is None:
        return check.summary
    url = f"{client.rest.get_workflow_job(check.job).url}/logs"
    text = None
    with suppress(Outage):
        text = client.api.retry(lambda: client.api.download(url), at_most=2)
    return excerpt(text or "").strip() or check.summary


def _check_runs(client: RepositoryClient, commit: str) -> list[Check] | None:
    # Not `Commit.get_check_runs`, which fails on a run whose `check_suite` is null.
    url = f"{client.rest.get_commit(commit).url}/check-runs"
    runs = if_readable(
        PaginatedList(CheckRun, client.api, url, list_item="check_runs", attributesTransformer=_no_nulls)
    )
    if runs is None:
        return None
    latest = {(run.name, dig(run.raw_data, "check_suite", "id")): run for run in sorted(runs, key=_by_id)}
    return [_check(run, dig(run.raw_data, "app", "slug") in (None, "github-actions")) for run in latest.values()]


def _statuses(client: RepositoryClient, commit: str) -> list[Check] | None:
    # Not `Commit.get_combined_status`, which reads one page. Its `state` is no use: with no statuses it is `pending`.
    url = f"{client.rest.get_commit(commit).url}/status"
    statuses = if_readable(PaginatedList(CommitStatus, client.api, url, list_item="statuses"))
    if statuses is None:
        return None
    latest = {status.context: status for status in sorted(statuses, key=_by_id)}
    return [
        Check(name, _status_state(status.state), status.target_url, None, status.description or "")
        for name, status in latest.items()
    ]


def _workflow_jobs(client: RepositoryClient, commit: str) -> list[Check] | None:
    """What a fine-grained token can see of Actions. A job has its check run's name and id."""
    runs = if_readable(client.rest.get_workflow_runs(head_sha=commit))
    if runs is None:
        return None
    latest = {(run.workflow_id, run.name, run.event): run for run in sorted(runs, key=_by_id)}
    checks = []
    for run in latest.values():
        jobs = [_check(job, has_log=True) for job in if_readable(run.jobs()) or ()]
        checks += jobs
        whole = _check(run, has_log=False)  # it can be under way, or have failed, while no job shows it
        if whole.state not in {job.state for job in jobs}:
            checks.append(whole)
    return checks


def _no_nulls(fields: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}


def _by_id(item: CheckRun | CommitStatus | WorkflowRun) -> int:
    return item.id or 0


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
