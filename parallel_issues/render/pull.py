"""Commit messages and pull requests. Closing keywords in other people's text are disabled."""

import re
from collections.abc import Sequence

from parallel_issues.model.job import Severity
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Task
from parallel_issues.planning.names import task_name
from parallel_issues.render import markdown as md
from parallel_issues.render.run_facts import latest_opinions, verdict_phrase
from parallel_issues.text import ZERO_WIDTH_SPACE, counted, escape_for_github, one_line, printable

TRAILER = "Parallel-Issues-Task"  # its value is the task's branch
_SKIP_CI = re.compile(r"\[(?=(?:skip ci|ci skip|no ci|skip actions|actions skip)\])", re.IGNORECASE)
_TRAILER = re.compile(r"^(\w+(?:-\w+)+)(?=[ \t]*:)", re.MULTILINE)
_PATCH_DIVIDER = re.compile(r"^(?=---)", re.MULTILINE)  # git looks for no trailer below such a line


def commit_title(task: Task) -> str:
    return _escape_message(one_line(task.title, 200) or f"Complete {task_name(task)}")


def commit_message(task: Task, summary: str = "") -> str:
    body = md.clipped(printable(summary).strip(), 4000)
    return _escape_message(md.blocks(commit_title(task), body, f"Refs #{task.issue}" if task.issue else ""))


def landing_message(task: Task, state: TaskState) -> str:
    """The whole message of the commit that lands, locally or by pull request."""
    subject, _, body = (state.message or commit_message(task, state.summary)).partition("\n")
    if state.pr and not state.message:
        subject += f" (#{state.pr})"
    return md.blocks(subject, body.strip(), f"{TRAILER}: {state.branch}") + "\n"


def pull_body(task: Task, state: TaskState, run_id: str) -> str:
    reviewed = (finding for opinion in latest_opinions(state) for finding in opinion.findings)
    serious = [found for found in dict.fromkeys([*state.findings, *reviewed]) if found.severity is not Severity.LOW]
    findings = [f"**{finding.severity.title()}:** {md.prose(finding.text)}" for finding in serious]
    gates = [f"{md.inline(gate.name)}: {'passed' if gate.passed else '**failed**'}" for gate in state.gates]
    for most in (50, 10, 1):
        text = md.blocks(
            md.section("## Summary", md.quoted(state.summary, 200 * most) or md.inline(task.title)),
            md.section("## Checks", md.bullets(gates, most) or "No check ran before the push."),
            f"Review verdict: {verdict_phrase(state)}." if state.verdict else "",
            md.section("## Findings left open", md.bullets(findings, most)),
            f"<sub>Written by a coding agent for {md.inline(task_name(task))}, "
            f"in parallel-issues run {md.code(run_id)}.</sub>",
        )
        body = md.blocks(f"Closes #{task.issue}" if task.issue else "", escape_for_github(text))
        if md.fits_github(body):
            break
    return body + "\n"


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
    return _escape_message(one_line(title)), body + "\n"


def _escape_message(message: str) -> str:
    """A message that cannot close an issue, skip CI, or imitate the trailers that identify landed work."""
    message = _SKIP_CI.sub("[" + ZERO_WIDTH_SPACE, escape_for_github(message))
    return _PATCH_DIVIDER.sub(" ", _TRAILER.sub(rf"\1{ZERO_WIDTH_SPACE}", message))
