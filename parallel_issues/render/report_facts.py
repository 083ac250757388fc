"""What there is to say about a run, as plain sentences for both the report and the terminal."""

from collections.abc import Iterable

from parallel_issues.model.job import Finding
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import Opinion, TaskState, Verdict
from parallel_issues.planning.names import key_name
from parallel_issues.render.names import ticked
from parallel_issues.render.progress import Cost, run_seconds
from parallel_issues.render.reasons import advice
from parallel_issues.text import duration

_VERDICT_NOTES = {
    Verdict.DIVERGENT: "the agents disagree",
    Verdict.SINGLE_SOURCE: "no second opinion",
}


def totals(snapshot: Snapshot) -> list[tuple[str, str]]:
    run = snapshot.run
    cost = str(Cost.of_run(snapshot)) or "nothing, as no agent ran"
    budget = "" if run.settings.budget is None else f" (budget {Cost(run.settings.budget)})"
    facts = {
        "Duration": duration(run_seconds(snapshot)),
        "Cost": cost + budget,
        "Target": ticked([run.target.branch]),
        "Left to merge": f"PR #{run.final_pr} into {ticked([run.target.base])}" if run.final_pr else "",
    }
    return [(name, value) for name, value in facts.items() if value]


def merge_order(snapshot: Snapshot) -> list[str]:
    """The names of the tasks that landed, as they landed."""
    landed = sorted((s for s in snapshot.tasks if s.phase is Phase.LANDED), key=lambda state: state.landed_at or 0)
    return [key_name(snapshot.plan, state.key) for state in landed]


def next_step(snapshot: Snapshot, state: TaskState) -> str:
    kept = f"Its worktree was kept at {ticked([state.kept_worktree])}." if state.kept_worktree else ""
    return " ".join(filter(None, [advice(snapshot, state), kept]))


def latest_opinions(state: TaskState) -> list[Opinion]:
    return [opinion for opinion in state.opinions if opinion.round == len(state.builds) and opinion.failure is None]


def views(state: TaskState) -> list[tuple[str, list[str]]]:
    """Whose word there is on a task that reported or is in dispute, and that word: a summary, then the findings."""

    def view(summary: str, findings: Iterable[Finding]) -> list[str]:
        return [summary, *(f"{finding.severity.title()}: {finding.text}" for finding in findings)]

    if state.verdict is not Verdict.DIVERGENT:
        return [("", view(state.summary, state.findings))] if state.phase is Phase.REPORTED else []
    others = [(f"{one.member} ({one.agent})", view(one.summary, one.findings)) for one in latest_opinions(state)]
    builder = [("builder", view(state.summary, state.findings))] if state.builds or not others else []
    return builder + others


def verdict_phrase(state: TaskState) -> str:
    if state.verdict is None:
        return ""
    return f"{state.verdict} ({_VERDICT_NOTES[state.verdict]})" if state.verdict in _VERDICT_NOTES else state.verdict
