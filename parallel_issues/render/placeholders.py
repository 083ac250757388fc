"""What the placeholders in a reason or in advice stand for."""

import re
from shlex import quote

from parallel_issues.model.notices import NoticeKind
from parallel_issues.model.reasons import Problem, Wait
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name, path_text
from parallel_issues.render.merge_rules import demands
from parallel_issues.render.objections import what_it_does
from parallel_issues.text import counted, listing, one_line

_NOISE = re.compile(r"^== .* ==$|^✖ found \d|^husky - |Process completed with exit code|\.{9}(?:Passed|Skipped)")


def fill(template: str, snapshot: Snapshot, task: TaskState, why: Wait | Problem | None = None) -> str:
    words = _of_task(snapshot, task) | _commands(snapshot.run.id, task)
    if why:
        words |= _of_reason(snapshot, why)
    return template.format_map(words)


def _of_task(snapshot: Snapshot, task: TaskState) -> dict[str, object]:
    run = snapshot.run
    has_ignored_sources = any(notice.kind is NoticeKind.IGNORED_SOURCES for notice in task.notices)
    return {
        "run": run.id,
        "forge": run.settings.forge.label,
        "target": run.target.branch,
        "origin": run.target.origin,
        "base": task.stack.branch or run.target.branch,
        "stack_base": task.work.base[:10] if task.work else "",
        "branch": task.branch,
        "pr": task.pr,
        "url": _url(task),
        "but_ignored": " but files that .gitignore hides" if has_ignored_sources else "",
        "notes_alone": " (notes alone are no change: run such a task without `owned`)" if task.notes else "",
    }


def _commands(run: str, task: TaskState) -> dict[str, object]:
    key = quote(task.key)
    resume = f"`parallel-issues resume {run}`"
    retry = f"`parallel-issues resume {run} --retry {key}`"
    accept = f"`parallel-issues resume {run} --accept {key}`"
    amend = f"Edit the title with `git commit --amend` on the branch {task.branch} and run {accept}"
    return {
        "resume": resume,
        "retry": retry,
        "accept": accept,
        "attach": f"`parallel-issues attach {run} {key}`",
        "cancel": f"`parallel-issues cancel {run} --task {key}`",
        "merge": f"`parallel-issues merge {key} --run {run}`",
        "merge_all": f"`parallel-issues resume {run} --merge auto`",
        "tell": f"`parallel-issues tell {key} --run {run} TEXT`",
        "open": f"`parallel-issues open {key} --run {run}`",
        "logs": f"`parallel-issues logs {key} --run {run}`",
        "or_accept": f", or go on with its work as it stands: {accept}" if task.changed_files else "",
        "amend": amend,
        "edit": f"Edit the title of {_url(task)} and run {resume}" if task.pr else amend,
        "new_title": f"have the agent write a new one with {retry}",
    }


def _of_reason(snapshot: Snapshot, why: Wait | Problem) -> dict[str, object]:
    def named(keys: tuple[str, ...]) -> str:
        return listing((key_name(snapshot.plan, key) for key in keys), 3)

    words: dict[str, object] = {
        "rule": _rule_named(why.detail),
        "rules": demands(why.names, why.detail),
        "names": listing(map(path_text, why.names), 3),
        "more_names": listing(map(path_text, why.names)),
        "gates": "" if why.names == ("check",) else f" ({listing(why.names)})",
        "problems": counted(len(why.names), "Critical or High problem"),
        "detail": why.detail,
        "its_reason": why.detail or "it gave no reason",
        "it_said": why.detail and f"; it said: {why.detail}",
        "because": why.detail and f": {why.detail}",
    }
    if isinstance(why, Problem):
        return words | {"named_tasks": named(why.names), "objections": what_it_does(why.objections)}
    tasks = f"run {why.run}" if why.run else named(why.tasks)
    return words | {"tasks": tasks, "with_tasks": f", together with {tasks}" if why.tasks else ""}


def _url(task: TaskState) -> str:
    return task.pr_url or "its pull request"


def _rule_named(output: str) -> str:
    """The lines in which a hook or a check says what it wants. commitlint first repeats the whole message."""
    lines = [line for line in map(one_line, output.split("\n")) if line and not _NOISE.search(line)]
    errors = [line.lstrip("✖ ") for line in lines if line.startswith("✖")]
    errors = errors or [line.partition("##[error]")[2] for line in lines if "##[error]" in line]
    return one_line("; ".join(errors or lines[-6:]), 400) or "it gives no reason"
