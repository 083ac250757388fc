"""Facts about a run as plain sentences, shared by the Markdown report and the terminal."""

from collections import defaultdict
from collections.abc import Iterable

from parallel_issues.lifecycle.ci_files import is_ci_file
from parallel_issues.model.job import Finding, Role
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import Cause, Opinion, TaskState, Verdict
from parallel_issues.planning.names import backticked, key_name, key_names
from parallel_issues.render.progress import Cost, run_seconds
from parallel_issues.text import counted, duration, listing

_VERDICT_NOTES = {
    Verdict.DIVERGENT: "the agents disagree",
    Verdict.SINGLE_SOURCE: "no second opinion",
}
_CAUSE_NAMES = {
    Cause.RERUN: "Reruns after a collision",
    Cause.CONFLICT: "Reruns after a conflict with people's commits",
    Cause.REPAIR: "Repairs",
    Cause.RETRY: "Retries",
    Cause.CONTINUE: "Restarts after an interruption",
}


def totals(snapshot: Snapshot) -> list[tuple[str, str]]:
    run = snapshot.run
    cost = str(Cost.of_run(snapshot)) or "nothing, as no agent ran"
    budget = "" if run.settings.budget is None else f" (budget {Cost(run.settings.budget)})"
    facts = {
        "Duration": duration(run_seconds(snapshot)),
        "Cost": cost + budget,
        "Target": backticked([run.target.branch]),
        "Left to merge": f"PR #{run.final_pr} into {backticked([run.target.base])}" if run.final_pr else "",
    }
    return [(name, value) for name, value in facts.items() if value]


def merge_order(snapshot: Snapshot) -> list[str]:
    """The names of the tasks that landed, in the order of landing."""
    landed = sorted((s for s in snapshot.tasks if s.phase is Phase.LANDED), key=lambda state: state.landed_at or 0)
    return [key_name(snapshot.plan, state.key) for state in landed]


def latest_opinions(state: TaskState) -> list[Opinion]:
    return [opinion for opinion in state.opinions if opinion.round == len(state.builds) and opinion.failure is None]


def findings_by_agent(state: TaskState) -> list[tuple[str, list[str]]]:
    """For a task that only reports, or whose agents disagree: each agent's name, then its summary and findings."""

    def lines(summary: str, findings: Iterable[Finding]) -> list[str]:
        return [summary, *(f"{finding.severity.title()}: {finding.text}" for finding in findings)]

    if state.verdict is not Verdict.DIVERGENT:
        return [("", lines(state.summary, state.findings))] if state.phase is Phase.REPORTED else []
    others = [(f"{one.member} ({one.agent})", lines(one.summary, one.findings)) for one in latest_opinions(state)]
    builder = [("builder", lines(state.summary, state.findings))] if state.builds or not others else []
    return builder + others


def verdict_phrase(state: TaskState) -> str:
    if state.verdict is None:
        return ""
    return f"{state.verdict} ({_VERDICT_NOTES[state.verdict]})" if state.verdict in _VERDICT_NOTES else state.verdict


def across_tasks(snapshot: Snapshot) -> dict[str, list[str]]:
    """What is easy to miss when each pull request is read alone, by heading. A heading with nothing is left out."""
    plan = snapshot.plan
    ci_edits, untested, unplanned, adders = [], [], [], defaultdict(list)
    for state in snapshot.tasks:
        name, claims = key_name(plan, state.key), plan.by_key[state.key].claims
        if files := list(filter(is_ci_file, state.changed_files)):
            ci_edits.append(f"{name} changed {backticked(files)}")
        if state.commit and state.lacks_ci and not snapshot.run.settings.check:
            untested.append(name)
        if files := [file for file in state.changed_files if not claims.covers(file)]:
            unplanned.append(f"{name}{'' if claims else ' (files unknown)'} changed {backticked(files)}")
        for package in state.work.added_packages if state.work else ():
            adders[package].append(name)
    doubled = [f"{backticked([package])} was added by {listing(by)}" for package, by in adders.items() if len(by) > 1]
    found = {
        "Edits to CI configuration": ci_edits,
        "Landed with neither CI nor a check": [listing(untested, 20)] if untested else [],
        "The same dependency added twice": doubled,
        "Files changed outside the plan": unplanned,
        "Agents that ran again": list(filter(None, (_ran_again(snapshot, cause) for cause in _CAUSE_NAMES))),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def _ran_again(snapshot: Snapshot, cause: Cause) -> str:
    attempts = [
        (state.key, attempt)
        for state in snapshot.tasks
        for attempt in state.history
        if attempt.cause is cause and attempt.role not in (None, Role.REVIEW)
    ]
    if not attempts:
        return ""
    seconds = sum(max(0, attempt.ended_at - attempt.started_at) for _, attempt in attempts if attempt.ended_at)
    names = key_names(snapshot.plan, dict.fromkeys(key for key, _ in attempts))
    cost = str(Cost.of_attempts(snapshot, attempts)) or "nothing"
    return f"{_CAUSE_NAMES[cause]}: {counted(len(attempts), 'start')} for {names}, {duration(seconds)}, cost {cost}"
