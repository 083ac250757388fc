"""Check runs and commit statuses, as one list."""

import json
from collections.abc import Iterable
from urllib.parse import quote

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import in_repository, nodes
from parallel_issues.forges.github.session import Session
from parallel_issues.forges.log_excerpt import excerpt
from parallel_issues.model.forge import Check, CheckState

UNREADABLE = "check runs that the token cannot read"
_SUMMARY_LENGTH = 4_000


def from_rollup(contexts: Iterable[Json]) -> tuple[Check, ...]:
    latest: dict[object, Check] = {}
    for node in sorted(contexts, key=lambda node: (node.get("databaseId") or 0, node.get("createdAt") or "")):
        if "context" in node:
            latest[node["context"]] = _status(node)
            continue
        app, run = dig(node, "checkSuite", "app", "slug"), dig(node, "checkSuite", "workflowRun")
        # Two workflows may each have a job called `test`. One's pass must not hide the other's failure.
        key = (node["name"], app, dig(run, "workflow", "name"), dig(run, "event"))
        job = node.get("databaseId") if run or app in (None, "github-actions") else None
        latest[key] = Check(node["name"], _run_state(node), node.get("detailsUrl"), job, _summary(node))
    return tuple(latest.values())


def of_commit(session: Session, commit: str, overall: str | None = None) -> tuple[Check, ...]:
    """Through REST. `overall` is the rollup's state, which also covers what the token cannot read."""
    runs, statuses = _check_runs(session, commit), _statuses(session, commit)
    if runs is not None and statuses is not None:
        return (*runs, *statuses)
    if runs is None:
        runs = _workflow_jobs(session, commit)
    if (runs is None or statuses is None) and overall is None:
        raise Refusal(
            f"The token cannot read the checks of {commit[:12]} in {session.repository.name}. "
            "Give it read access to Actions and commit statuses, or use a classic token."
        )
    seen = (*(runs or ()), *(statuses or ()))
    hidden = _status_state(overall) if overall else CheckState.PENDING
    explained = bool(seen) and (overall is None or hidden is CheckState.PASSED or hidden in {c.state for c in seen})
    return seen if explained else (*seen, Check(UNREADABLE, hidden))


def has_run(session: Session, branch: str) -> bool:
    rollup = "statusCheckRollup { state }"
    selection = (
        f"ref(qualifiedName: {json.dumps(f'refs/heads/{branch}')}) "
        f"{{ target {{ ... on Commit {{ oid {rollup} «history(first: 20) {{ nodes {{ {rollup} }} }}» }} }} }} "
        "«pullRequests(first: 10, orderBy: {field: CREATED_AT, direction: DESC}) "
        f"{{ nodes {{ commits(last: 1) {{ nodes {{ commit {{ {rollup} }} }} }} }} }}»"
    )
    answer = session.graph.ask(in_repository("History", selection), optional=True)
    tip = dig(answer.node("ref"), "target")
    heads = [dig(pull, "commits", "nodes", 0, "commit") for pull in nodes(answer.node("pullRequests"))]
    if any(dig(commit, "statusCheckRollup") for commit in (tip, *nodes(dig(tip, "history")), *heads)):
        return True
    if any(dig(error, "type") == "FORBIDDEN" for error in answer.errors_at("statusCheckRollup")):
        return True
    # A wrong "no CI" could let untested work merge, so REST gets a say as well.
    commits = [dig(tip, "oid") or branch]
    if answer.node("pullRequests") is None:
        recent = session.api.get(f"{session.root}/pulls", state="all", per_page=3).body
        commits += filter(None, (dig(recent, index, "head", "sha") for index in range(3)))
    return any(_check_runs(session, commit) or _statuses(session, commit) for commit in commits)


def log_of(session: Session, check: Check) -> str:
    if check.job is None:
        return check.summary
    path = f"{session.root}/actions/jobs/{check.job}/logs"
    try:
        text = session.api.persist(lambda: session.api.download(path), patience=2)
    except Outage:
        text = None
    return excerpt(text or "").strip() or check.summary


def _check_runs(session: Session, commit: str) -> list[Check] | None:
    runs = session.api.optional_listing(f"{session.root}/commits/{quote(commit, safe='')}/check-runs", "check_runs")
    if runs is None:
        return None
    latest = {(run["name"], dig(run, "check_suite", "id")): run for run in sorted(runs, key=_id)}
    return [_job(run, has_log=dig(run, "app", "slug") in (None, "github-actions")) for run in latest.values()]


def _statuses(session: Session, commit: str) -> list[Check] | None:
    # The combined `state` says `pending` when there are none, so only the list counts.
    found = session.api.optional_listing(f"{session.root}/commits/{quote(commit, safe='')}/status", "statuses")
    return None if found is None else list({s["context"]: _status(s) for s in sorted(found, key=_id)}.values())


def _workflow_jobs(session: Session, commit: str) -> list[Check] | None:
    """What a fine-grained token can see of Actions. A job has its check run's name and id."""
    runs = session.api.optional_listing(f"{session.root}/actions/runs", "workflow_runs", head_sha=commit)
    if runs is None:
        return None
    latest = {(run.get("workflow_id"), run.get("name"), run.get("event")): run for run in sorted(runs, key=_id)}
    checks = []
    for run in latest.values():
        listed = session.api.optional_listing(f"{session.root}/actions/runs/{run['id']}/jobs", "jobs")
        jobs = [_job(job, has_log=True) for job in listed or ()]
        whole = _job(run, has_log=False)  # it can be under way, or have failed, while no job shows it
        checks += jobs if whole.state in {job.state for job in jobs} else [*jobs, whole]
    return checks


def _id(item: Json) -> int:
    return int(item.get("id") or 0)


def _job(run: Json, has_log: bool) -> Check:
    url = run.get("html_url") or run.get("details_url")
    job = run.get("id") if has_log else None
    return Check(run.get("name") or "workflow", _run_state(run), url, job, _summary(run.get("output")))


def _status(status: Json) -> Check:
    url = status.get("targetUrl") or status.get("target_url")
    return Check(status["context"], _status_state(status["state"]), url, None, status.get("description") or "")


def _summary(output: Json) -> str:
    return "\n".join(filter(None, [dig(output, "title"), dig(output, "summary")]))[:_SUMMARY_LENGTH]


def _run_state(run: Json) -> CheckState:
    if str(run.get("status")).upper() != "COMPLETED":
        return CheckState.PENDING
    passed = str(run.get("conclusion")).upper() in ("SUCCESS", "NEUTRAL", "SKIPPED")
    return CheckState.PASSED if passed else CheckState.FAILED


def _status_state(state: str) -> CheckState:
    known = {"SUCCESS": CheckState.PASSED, "PENDING": CheckState.PENDING, "EXPECTED": CheckState.PENDING}
    return known.get(state.upper(), CheckState.FAILED)
