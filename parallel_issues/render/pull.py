"""The text of pull requests. Closing keywords in other people's text are disabled."""

from collections.abc import Sequence
from shlex import quote

from parallel_issues.lifecycle.crews import latest_opinions
from parallel_issues.model.job import Severity
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Task
from parallel_issues.planning.names import task_name
from parallel_issues.render import markdown as md
from parallel_issues.render.agent_markdown import rendered
from parallel_issues.render.message import subject
from parallel_issues.render.objections import leave_section
from parallel_issues.render.run_facts import verdict_phrase
from parallel_issues.render.stacks import stack_note
from parallel_issues.text import counted, escape_for_github

_MOST_WRITTEN = 25_000  # characters of an agent's text


def pull_body(snapshot: Snapshot, state: TaskState, template: str = "") -> tuple[str, str]:
    """In two parts, so that ours is kept up to date even when a person has edited the agent's."""
    task = snapshot.plan.by_key[state.key]
    evidence = md.blocks(stack_note(snapshot, state), pull_evidence(task, state, snapshot.run.id))
    return pull_text(task, state, template), evidence


def pull_text(task: Task, state: TaskState, template: str = "") -> str:
    """What the agent says of its change. A template that it did not fill in is left for a person."""
    parts = [rendered(state.wording.description, _MOST_WRITTEN)]
    if not state.wording.description:
        summary = state.summary or state.wording.commit_body
        parts = [rendered(summary, _MOST_WRITTEN // 2) or md.inline(task.title), rendered(template, _MOST_WRITTEN // 2)]
    return md.blocks(f"Closes #{task.issue}" if task.issue else "", *parts)


def pull_evidence(task: Task, state: TaskState, run_id: str) -> str:
    """What the tool knows of the change. Open findings are not folded away."""
    reviewed = (finding for opinion in latest_opinions(state) for finding in opinion.findings)
    serious = [found for found in dict.fromkeys([*state.findings, *reviewed]) if found.severity is not Severity.LOW]
    findings = [f"**{finding.severity.title()}:** {md.prose(finding.text)}" for finding in serious]
    gates = [f"{md.inline(gate.name)}: {'passed' if gate.passed else '**failed**'}" for gate in state.gates]
    resume = f"parallel-issues resume {run_id} --accept {quote(task.key)}"
    cost = "not reported" if state.cost_usd is None else f"${state.cost_usd:.2f}"
    for most in (50, 10, 1):
        folded = md.blocks(
            md.section("**Checks**", md.bullets(gates, most) or "No check ran before the push."),
            md.section("**Files**", md.bullets(map(md.code, state.changed_files), most)),
            f"**Cost:** {cost}",
            f"Review verdict: {verdict_phrase(state)}." if state.verdict else "",
        )
        text = md.blocks(
            leave_section(state.needs_leave, resume, 200 * most),
            md.section("## Findings left open", md.bullets(findings, most)),
            md.collapsed("Checks, files and cost", folded),
            f"<sub>Written by a coding agent for {md.inline(task_name(task))}, "
            f"in parallel-issues run {md.code(run_id)}.</sub>",
        )
        if len(text) < _MOST_WRITTEN:
            break
    return rendered(text, _MOST_WRITTEN)


def final_pull(snapshot: Snapshot, of_other_runs: Sequence[Task] = ()) -> tuple[str, str]:
    """The pull request from `--into` to the base."""
    run, by_key = snapshot.run, snapshot.plan.by_key
    landed = [*of_other_runs, *(by_key[state.key] for state in snapshot.tasks if state.phase is Phase.LANDED)]
    left = [state for state in snapshot.tasks if state.phase not in (Phase.LANDED, Phase.REPORTED)]
    title = f"Merge {counted(len(landed), 'task')} from {run.target.branch} into {run.target.base}"
    opening = (
        f"The work that parallel-issues run {md.code(run.id)} landed on {md.code(run.target.branch)}. "
        "This pull request is left for a person to merge."
    )
    missing = [f"{md.inline(task_name(by_key[state.key]))} ({state.phase})" for state in left]
    closing = [f"Closes #{task.issue}" if task.issue else "" for task in landed]
    titled = [
        f"{keyword or md.inline(task_name(task))} · {md.inline(task.title, 120)}"
        for keyword, task in zip(closing, landed, strict=True)
    ]
    for most in (len(snapshot.tasks), 200, 20):
        # Only titles are dropped to fit the limit, as an issue without its keyword would stay open.
        body = md.blocks(
            escape_for_github(opening),
            md.section("## Landed", md.bullets(filter(None, titled[:most] + closing[most:]))),
            md.section("## Not included", md.bullets(missing, most)),
        )
        if md.fits_github(body):
            break
    return subject(title), body + "\n"
