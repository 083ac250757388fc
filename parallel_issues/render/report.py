"""The report of a run in Markdown, and the comments that show it on a parent issue."""

import re
from collections.abc import Callable, Sequence

from parallel_issues.lifecycle.diff_guard.leave import objections_in
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import ACTIVE, Phase
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan
from parallel_issues.planning.names import is_of_issues, key_name
from parallel_issues.render import markdown as md
from parallel_issues.render import run_facts as facts
from parallel_issues.render.base_check import red_base_output
from parallel_issues.render.mermaid import gantt_chart
from parallel_issues.render.notices import notice_lines
from parallel_issues.render.objections import diff_block
from parallel_issues.render.reasons import full_reason, reason
from parallel_issues.render.stacks import STACKS, stack_lines
from parallel_issues.text import ZERO_WIDTH_SPACE, duration, escape_for_github

_REFERENCE = re.compile(r"(?<!PR )(?<!pull request )(?<![\w&])#(\d+)\b")
_ALL = 1_000_000
# How many entries to keep in each list, and how many of the tasks that need attention. Those are cut last.
_SHORTENINGS = [(200, _ALL), (50, _ALL), (10, _ALL), (0, _ALL), (0, 200), (0, 100), (0, 50), (0, 20), (0, 3), (0, 0)]


def report(snapshot: Snapshot) -> str:
    """Its headings start at the third level, to fit under Execution Results."""
    output = red_base_output(snapshot.run)  # left out of comments, since a check may print secrets
    base = md.section("### What failed on the base", md.fenced(output) if output else "")
    return md.blocks(_report(snapshot, _ALL, _ALL), base) + "\n"


def report_comment(snapshot: Snapshot) -> str:
    return _comment(snapshot, "## Parallel issues report", _report)


def progress_comment(snapshot: Snapshot) -> str:
    """It holds no time, cost or activity, because each change to it is an edit on GitHub."""
    return _comment(snapshot, "## Parallel issues progress", _progress)


def _comment(snapshot: Snapshot, heading: str, write: Callable[[Snapshot, int, int], str]) -> str:
    document = f" in {md.code(snapshot.plan.document)}, and" if snapshot.plan.document else ""
    pointer = (
        f"_Shortened to fit in a comment._ Where the run was started, the whole report is{document} "
        f"in its folder; {md.code(f'parallel-issues status {snapshot.run.id}')} lists every task."
    )
    for most, most_urgent in [(_ALL, _ALL), *_SHORTENINGS]:
        body = write(snapshot, most, most_urgent)
        text = escape_for_github(md.blocks(heading, pointer if most < _ALL else "", body)) + "\n"
        if md.fits_github(text):
            break
    return text


def _report(snapshot: Snapshot, most: int, most_urgent: int) -> str:
    order = facts.merge_order(snapshot)
    merged = [*order[:most], "…"] if len(order) > most > 0 else order[:most]
    across = [
        md.blocks(f"**{heading}**", md.bullets(map(md.prose, lines), max(most, 3)))
        for heading, lines in facts.across_tasks(snapshot).items()
    ]
    return md.blocks(
        _opening(snapshot),
        md.bullets(f"{name}: {md.prose(value)}" for name, value in facts.totals(snapshot)),
        _attention(snapshot, most_urgent),
        md.section("### Notices", md.bullets(map(md.prose, notice_lines(snapshot)), max(most, 3))),
        md.section(
            f"### {STACKS}",
            md.bullets((_sentence(snapshot.plan, line) for line in stack_lines(snapshot)), max(most, 3)),
        ),
        md.section("### Results by wave", _results(snapshot, most)),
        md.section("### Merge order", " → ".join(map(md.inline, merged))),
        md.section("### Findings", *_findings(snapshot, most)),
        md.section("### Across tasks", *across),
        md.section("### Skipped", _skipped(snapshot, most)),
        md.section("### Timeline", gantt_chart(snapshot) if most else ""),
    )


def _progress(snapshot: Snapshot, most: int, most_urgent: int) -> str:
    # If not all fit, those under way are shown first.
    states = snapshot.tasks if most == _ALL else sorted(snapshot.tasks, key=lambda state: state.phase not in ACTIVE)
    rows = [[str(s.wave), _task(snapshot, s), s.phase.value, _work_reference(s)] for s in states[:most]]
    return md.blocks(
        _opening(snapshot),
        _attention(snapshot, most_urgent),
        md.section("### Tasks", _table(["Wave", "Task", "Phase", "Work"], rows, len(states))),
    )


def _opening(snapshot: Snapshot) -> str:
    state = "is running" if snapshot.run.state is RunState.RUNNING else snapshot.run.state.value
    return f"Run {md.code(snapshot.run.id)} {state}: **{facts.progress_line(snapshot)}**."


def _attention(snapshot: Snapshot, most: int) -> str:
    run, plan = snapshot.run, snapshot.plan

    def entry(subject: str, why: str | None, advice: str | None, diff: str = "") -> str:
        said = why and md.blocks(_sentence(plan, why, 5000 if most == _ALL else 1000), diff)
        lines = [said, advice and f"Next: {_sentence(plan, advice)}"]
        return "\n".join(filter(None, [subject, md.bullets(filter(None, lines))]))

    # While it runs, the run's own reason is only what it waits for at the moment.
    has_reason = run.advice or (run.reason and run.state is not RunState.RUNNING)
    entries = [entry("**The run**", run.reason, run.advice)] if has_reason else []
    states = facts.needs_attention(snapshot)
    for state in states[:most]:
        subject = f"**{state.phase.title()}:** {_task(snapshot, state)}"
        diff = diff_block(objections_in(state.stage.why), 20_000 if most == _ALL else 1000)
        entries.append(entry(subject, full_reason(snapshot, state), facts.next_step(snapshot, state), diff))
    if rest := states[most:]:
        entries.append("Also: " + md.inline(", ".join(f"{key_name(plan, s.key)} {s.phase}" for s in rest), 20_000))
    return md.section("### Needs attention", md.bullets(entries))


def _results(snapshot: Snapshot, most: int) -> str:
    verdicts = any(state.verdict for state in snapshot.tasks)
    rows = []
    for state in snapshot.tasks[:most]:
        seconds = facts.task_seconds(snapshot, state)
        result = state.phase.value
        if state.phase is Phase.QUEUED and (why := reason(snapshot, state)):
            result += f": {_sentence(snapshot.plan, why, 200)}"
        row = [str(state.wave), _task(snapshot, state), result, _work_reference(state), str(len(state.builds))]
        row += ["" if seconds is None else duration(seconds), str(facts.Cost.of(snapshot, [state]))]
        rows.append([*row, facts.verdict_phrase(state)] if verdicts else row)
    headers = ["Wave", "Task", "Result", "Work", "Attempts", "Time", "Cost", "Verdict"]
    return _table(headers if verdicts else headers[:-1], rows, len(snapshot.tasks))


def _findings(snapshot: Snapshot, most: int) -> list[str]:
    parts = []
    for state in list(filter(facts.findings_by_agent, snapshot.tasks))[:most]:
        theirs = facts.findings_by_agent(state)
        if len(theirs) > 1:
            cells = ["<br><br>".join(md.prose(line, 2000) for line in lines[:most] if line) for _, lines in theirs]
            body = md.table([md.inline(who) for who, _ in theirs], [[cell or "No findings." for cell in cells]])
        else:
            summary, *findings = theirs[0][1]
            listed = md.bullets((md.prose(finding, 100 * most) for finding in findings), most)
            body = md.blocks(md.quoted(summary, 100 * most), listed)
        parts.append(md.blocks(f"#### {_task(snapshot, state)}", body or "It found nothing to report."))
    return parts


def _skipped(snapshot: Snapshot, most: int) -> str:
    plan = snapshot.plan
    rows = [
        [md.inline(f"{key_name(plan, one.key)} {one.title}", 140), one.reason.value, _sentence(plan, one.detail)]
        for one in plan.skipped[:most]
    ]
    return _table(["Task", "Reason", "Detail"], rows, len(plan.skipped))


def _sentence(plan: Plan, text: str, limit: int = 1000) -> str:
    """As Markdown. Where `#3` names a task that is no issue, GitHub is kept from linking it to issue 3."""

    def unlink(match: re.Match[str]) -> str:
        if task := plan.by_key.get(match[1]):
            is_issue = str(task.issue) == task.key
        else:
            is_issue = is_of_issues(plan) or all(skipped.key != match[1] for skipped in plan.skipped)
        return match[0] if is_issue else f"#{ZERO_WIDTH_SPACE}{match[1]}"

    return md.prose(_REFERENCE.sub(unlink, text), limit)


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], total: int) -> str:
    if not rows:
        return ""
    return md.blocks(md.table(headers, rows), f"… and {total - len(rows):,} more." if total > len(rows) else "")


def _task(snapshot: Snapshot, state: TaskState) -> str:
    return md.inline(f"{key_name(snapshot.plan, state.key)} {snapshot.plan.by_key[state.key].title}", 140)


def _work_reference(state: TaskState) -> str:
    if state.pr:
        return f"PR #{state.pr}"
    if state.commit:
        return md.code(state.commit[:10])
    return md.code(state.branch) if state.branch and state.head else ""
