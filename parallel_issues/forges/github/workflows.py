"""One list of checks from a commit's jobs and its runs of workflows, which can each hide what the other shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.forge import Check, CheckState
from parallel_issues.structs import Struct

ACTIONS = "github-actions"
_SUMMARY_LENGTH = 4_000
_NO_FAILED_JOB = "The workflow ended as {} though no job of it failed. As a rule, its file is then invalid."


class ActionsRun(Struct, frozen=True):
    id: int
    name: str
    workflow_id: int | None  # two workflows may have one name, and `run-name` gives each run its own
    event: str | None
    status: str | None  # None where only its jobs are known
    conclusion: str | None
    url: str | None = None

    @property
    def workflow(self) -> int | str:
        return self.workflow_id or self.name

    @property
    def state(self) -> CheckState:
        if str(self.conclusion).upper() == "ACTION_REQUIRED" or str(self.status).upper() == "ACTION_REQUIRED":
            return CheckState.UNAPPROVED
        return run_state(self.status, self.conclusion)


def from_rollup(contexts: Iterable[Json], suites: Iterable[Json]) -> tuple[Check, ...]:
    others: dict[object, Check] = {}
    jobs, runs = [], {}
    for node in sorted(contexts, key=lambda node: (node.get("databaseId") or 0, node.get("createdAt") or "")):
        if "context" in node:
            state, summary = status_state(node["state"]), node.get("description") or ""
            others[node["context"]] = Check(node["context"], state, node.get("targetUrl"), None, summary)
            continue
        app, run = dig(node, "checkSuite", "app", "slug"), _run_of(node.get("checkSuite"))
        job = node.get("databaseId") if run or app in (None, ACTIONS) else None
        check = check_run(node, node.get("detailsUrl"), job, node, run)
        if run:
            jobs.append(check)
            runs[run.id] = run
        else:
            others[check.name, app] = check
    for place, suite in enumerate(suites):
        # Every installed app gets a suite, and one that never runs leaves it queued for good.
        if run := _run_of(suite):
            runs[run.id] = run
        elif suite.get("conclusion") == "STARTUP_FAILURE":
            others[place] = Check("workflow", CheckState.FAILED, summary=_NO_FAILED_JOB.format("startup_failure"))
    return (*current_jobs(jobs, runs.values()), *others.values())


def current_jobs(jobs: Iterable[Check], all_runs: Iterable[ActionsRun]) -> list[Check]:
    """Without what a later run or attempt has replaced. `jobs` has the oldest first."""
    runs, by_run = list(all_runs), defaultdict(list)
    for job in jobs:
        by_run[job.run].append(job)
    found = []
    for run in runs:
        own = by_run[run.id]
        newer = [new for new in runs if new.id > run.id and new.workflow == run.workflow]
        repeats = [new for new in newer if new.event == run.event]
        if (newer and _was_cancelled(run, own)) or any(new.status and not _has_ended(new) for new in repeats):
            continue
        replaced = {job.name for new in repeats for job in by_run[new.id]}
        latest = list({(job.workflow, job.name): job for job in own if job.name not in replaced}.values())
        found += latest
        if not (repeats and _has_ended(run)) and _says_more_than(run, own if _has_ended(run) else latest):
            ending = str(run.conclusion).lower()
            summary = _NO_FAILED_JOB.format(ending) if run.state is CheckState.FAILED else ""
            found.append(Check(run.name, run.state, run.url, None, summary, run.id, run.name, ending == "cancelled"))
    return found


def check_run(fields: Json, url: str | None, job: int | None, output: Json, run: ActionsRun | None) -> Check:
    """From GraphQL or REST, which agree on `name`, `status` and `conclusion` but for the letter case."""
    return Check(
        name=fields.get("name") or "check",
        state=run_state(fields.get("status"), fields.get("conclusion")),
        url=url,
        job=job,
        summary="\n".join(filter(None, [dig(output, "title"), dig(output, "summary")]))[:_SUMMARY_LENGTH],
        run=run.id if run else None,
        workflow=run.name if run else "",
        cancelled=str(fields.get("conclusion")).upper() == "CANCELLED",
    )


def run_state(status: str | None, conclusion: str | None) -> CheckState:
    if str(status).upper() != "COMPLETED":
        return CheckState.PENDING
    passed = str(conclusion).upper() in ("SUCCESS", "NEUTRAL", "SKIPPED")
    return CheckState.PASSED if passed else CheckState.FAILED


def status_state(state: str) -> CheckState:
    known = {"SUCCESS": CheckState.PASSED, "PENDING": CheckState.PENDING, "EXPECTED": CheckState.PENDING}
    return known.get(state.upper(), CheckState.FAILED)


def _run_of(suite: Json) -> ActionsRun | None:
    if not (run := dig(suite, "workflowRun")) or run.get("databaseId") is None:
        return None
    name, workflow_id = dig(run, "workflow", "name") or "workflow", dig(run, "workflow", "databaseId")
    return ActionsRun(
        run["databaseId"], name, workflow_id, run.get("event"), suite.get("status"), suite.get("conclusion")
    )


def _has_ended(run: ActionsRun) -> bool:
    return run.state is not CheckState.PENDING


def _was_cancelled(run: ActionsRun, jobs: Sequence[Check]) -> bool:
    """A job that sums up the others fails when they are cancelled, so the run's own word counts first."""
    failed = [job for job in jobs if job.state is CheckState.FAILED]
    return str(run.conclusion).upper() == "CANCELLED" or (bool(failed) and all(job.cancelled for job in failed))


def _says_more_than(run: ActionsRun, jobs: Sequence[Check]) -> bool:
    """It can be between two jobs, wait for approval or have failed to start, and then no job shows its state."""
    shown = {job.state for job in jobs}
    if run.status is None or (_has_ended(run) and run.conclusion is None):
        return False
    if run.state is CheckState.UNAPPROVED:
        return CheckState.FAILED not in shown
    return run.state is not CheckState.PASSED and run.state not in shown
