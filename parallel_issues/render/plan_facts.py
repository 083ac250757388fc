"""Facts about a plan as plain sentences, shared by the plan document and the terminal."""

from parallel_issues.config.settings import Land, MergeMode, Settings, Unknown
from parallel_issues.model.task import Evidence, Kind, Plan, Priority, Risk, Skipped, SkipReason, Task
from parallel_issues.planning.names import backticked, key_name, key_names
from parallel_issues.text import counted, duration

FILES_UNKNOWN = "files unknown"

SKIP_MEANINGS = {
    SkipReason.ASSIGNED: "assigned to someone else",
    SkipReason.CLOSED: "closed, done or set aside",
    SkipReason.MISSING: "not found in this repository",
    SkipReason.PULL_REQUEST: "a pull request, not an issue",
    SkipReason.EPIC: "only groups other issues",
    SkipReason.HAS_PR: "someone has a pull request open",
    SkipReason.DEP_BLOCKED: "waits for work outside this run",
    SkipReason.FILE_CONFLICT: "under way, or clashes with other work",
    SkipReason.OPAQUE: "names no file",
    SkipReason.ROUTED: "too big for a list item",
}
_MERGING = {
    MergeMode.AUTO: "merged when green",
    MergeMode.ASK: "merged after asking",
    MergeMode.NEVER: "left unmerged",
}


def headline(plan: Plan, settings: Settings) -> str:
    pace = "rolling on" if settings.rolling else "on"
    line = f"{counted(len(plan.tasks), 'task')} in {counted(len(plan.waves), 'wave')}"
    line += f", {pace} {counted(plan.panes or settings.panes, 'pane')}"
    return f"{line}; {len(plan.skipped)} skipped" if plan.skipped else line


def chosen_line(plan: Plan, settings: Settings) -> str:
    if settings.take is None:
        return ""
    return f"chosen {sum(not task.closing for task in plan.tasks)} / requested {settings.take}"


def settings_summary(plan: Plan, settings: Settings) -> list[tuple[str, str]]:
    """The settings that a person agrees to by approving the plan, as names and values."""
    base = [settings.base and backticked([settings.base]), plan.base and backticked([plan.base[:12]])]
    landing = [
        {Land.PR: "a pull request per task", Land.LOCAL: "a local commit per task", None: ""}[settings.land],
        settings.into and f"into {backticked([settings.into])}",
        settings.merge and _MERGING[settings.merge],
        "stacked on unmerged work" if settings.stack else "",
    ]
    facts = {
        "Repository": plan.repo or "",
        "Base": " at ".join(filter(None, base)),
        "Agent": settings.agent + (f", reviewed by {settings.reviewer}" if settings.reviewer else ""),
        "Sandbox": "on" if settings.sandbox else "",
        "Check": backticked(gate.command for gate in settings.check) or "none",
        "Owned": backticked(settings.owned),
        "Landing": ", ".join(filter(None, landing)),
    }
    return [(name, value) for name, value in facts.items() if value]


def files_unknown(task: Task) -> bool:
    """A prediction is a guess, so it does not make a task's files known."""
    return not task.names_files and task.builds


def files_phrase(task: Task, most: int) -> str:
    named = backticked(task.patterns + task.files, most) or (FILES_UNKNOWN if task.builds else "none, as it only reads")
    return f"{named}; predicted {backticked(task.predicted_files, most)}" if task.predicted_files else named


def traits(task: Task) -> list[str]:
    """The task's complexity, and each other property that is not the default."""
    found = [
        task.complexity.value,
        f"on {task.model}" if task.model else "",
        task.kind.value if task.kind is not Kind.DEV else "",
        "high risk" if task.risk is Risk.HIGH else "",
        f"{task.priority} priority" if task.priority is not Priority.NONE else "",
        f"estimate {task.estimate}" if task.estimate else "",
        "runs alone" if task.alone else "",
        "applies the notes to the owned files" if task.closing else "",
    ]
    return list(filter(None, found))


def dependencies(plan: Plan, task: Task) -> list[tuple[str, str, Evidence | None]]:
    """The name and title of each blocker, with the evidence for it. Blockers that are already met count too."""
    evidence = {item.subject: item for item in reversed(task.dependency_evidence)}
    found = []
    for key in dict.fromkeys([*task.depends_on, *(item.subject for item in task.dependency_evidence)]):
        item, blocker = evidence.get(key), plan.by_key.get(key)
        name = key_name(plan, key) + ("" if key in task.depends_on else " (not waited for)")
        titled = blocker or item
        found.append((name, titled.title if titled else "", item))
    return found


def link_basis(evidence: Evidence) -> str:
    return "inferred" if evidence.inferred else "stated"


def link_note(plan: Plan, evidence: Evidence | None) -> str:
    """` (stated, line 3)`, to follow the blocker's name."""
    if evidence is None:
        return ""
    return f" ({', '.join(filter(None, [link_basis(evidence), location(plan, evidence)]))})"


def location(plan: Plan, evidence: Evidence) -> str:
    """`line 3`, `#732 line 3`, or nothing."""
    parts = [evidence.found_in and key_name(plan, evidence.found_in), evidence.line and f"line {evidence.line}"]
    return " ".join(part for part in parts if part)


def conflict_check_result(plan: Plan) -> str:
    if not plan.tasks:
        return "There is nothing to run."
    unknown = [task.key for task in plan.tasks if files_unknown(task)]
    if not unknown:
        return "Zero-Conflict Check passed: no wave holds two tasks that claim the same file."
    return (
        f"Zero-Conflict Check passed for the claimed files only. With {FILES_UNKNOWN}, {key_names(plan, unknown)} "
        "may still collide: each real diff is checked before it lands, and a task that collides runs again."
    )


def warnings(plan: Plan, settings: Settings) -> list[str]:
    """The warnings of the plan, then those about outsiders and missing checks."""
    found = list(plan.warnings)
    if outsiders := [task.key for task in plan.tasks if task.outsider]:
        found.append(
            f"Written by an outsider, who has no write access: {key_names(plan, outsiders, 20)}. "
            "An agent will act on that text, so read it first."
            + ("" if settings.sandbox else " Give `--sandbox` to keep it away from your files and network.")
        )
    if plan.tasks and not settings.check and not settings.retest:
        remedy = "`--check`" if settings.land is Land.LOCAL else "`--check` or `retest = true`"
        found.append(
            f"The combined result is untested: changes to different files can still break each other. Set {remedy}."
        )
    return found


def reruns_and_hints(plan: Plan, settings: Settings) -> list[str]:
    reruns = f"Expected reruns: {plan.expected_reruns:.1f}"
    guessed = plan.expected_reruns or settings.unknown is Unknown.PREDICT
    if not guessed and any(files_unknown(task) and not task.alone for task in plan.tasks):
        reruns += ", counting only known files"
    hints = [
        f"{backticked([hint.path])} is in {hint.share:.0%} of recent changes: owning it saves "
        f"{counted(hint.waves_saved, 'wave') if hint.waves_saved else 'reruns'}. Pass it to `--owned`."
        for hint in plan.owner_hints
    ]
    return [f"{reruns}.{_estimate(plan)}", *hints] if plan.tasks else []


def _estimate(plan: Plan) -> str:
    if not (estimate := plan.estimate):
        return ""
    seconds = round(estimate.seconds / 60) * 60 if estimate.seconds > 300 else max(estimate.seconds, 1)
    cost = "" if estimate.cost_usd is None else f" and ${estimate.cost_usd:.2f}"
    basis = f"{counted(estimate.tasks, 'task')} of {counted(estimate.runs, 'finished run')}"
    return f" Estimate: about {duration(seconds).removesuffix(' 00s')}{cost}, from {basis}."


def skipped_by_reason(plan: Plan) -> dict[SkipReason, list[Skipped]]:
    groups = {reason: [skipped for skipped in plan.skipped if skipped.reason is reason] for reason in SkipReason}
    return {reason: group for reason, group in groups.items() if group}
