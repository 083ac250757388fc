"""A plan that `--dry-run --json` wrote, or a person's edit of it, verified again."""

import re
from collections.abc import Callable, Sequence

from parallel_issues.config.values import parse_choice, parse_path
from parallel_issues.errors import UserError
from parallel_issues.model.task import Batch, Origin, Plan, Skipped, SkipReason, Task
from parallel_issues.paths import is_pattern
from parallel_issues.planning.planner import arranged
from parallel_issues.planning.verify import verify
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.query import MAX_NUMBER, check_size
from parallel_issues.sources.json_text import fields_of
from parallel_issues.sources.linking import skip
from parallel_issues.sources.saved_plan.parse import parse_plan, plan_object
from parallel_issues.structs import replace
from parallel_issues.text import label, listing, one_line

Fetch = Callable[[Sequence[int]], Batch]
# An issue that would now be skipped for one of these is skipped whatever the plan says. Dependencies may be edited.
_ALWAYS_SKIPPED = frozenset(SkipReason) - {SkipReason.DEP_BLOCKED, SkipReason.EPIC}


def saved_origin(text: str) -> tuple[Origin | None, str | None]:
    """Where a plan says that its tasks came from, and its repository: enough to decide whether to fetch."""
    top = fields_of(plan_object(text))
    origin = parse_choice(top["origin"], "The plan's `origin`", Origin) if "origin" in top else None
    return origin, str(top["repo"]).strip() if "repo" in top else None


def names_bare_issues(text: str) -> bool:
    """Whether the plan's keys are all issue numbers, and some task has neither a title nor a body."""
    tasks = [replace(task, key=_key(task.key)) for task in parse_plan(text).tasks]
    return all(map(_issue_number, tasks)) and any(map(_has_no_text, tasks))


def load_plan(text: str, reader: Reader, fetch: Fetch | None = None, *, panes: int | None = None) -> Plan:
    """`fetch` collects issues by number, where they live on GitHub. `panes` replaces the saved number."""
    plan = parse_plan(text)
    check_size(len(plan.tasks))
    if fetch and plan.repo and reader.repo and plan.repo.strip().lower() != reader.repo.lower():
        raise UserError(f"The plan is for {plan.repo}, not {reader.repo}. Run it in a clone of that repository.")
    plan = _without_unplaced_tasks(_normalised(replace(plan, panes=panes or plan.panes or None), reader))
    verify(plan)
    if fetch:
        plan = _refreshed(plan, fetch)
    if bare := [label(task.key) for task in plan.tasks if _has_no_text(task)]:
        warning = f"Nothing tells the agent what to do for {listing(bare)}. Give each a `title` or a `body`."
        plan = replace(plan, warnings=(*plan.warnings, warning))
    waves = tuple(filter(None, (tuple(key for key in wave if key in plan.by_key) for wave in plan.waves)))
    wave_of = replace(plan, waves=waves).wave_of
    tasks = [replace(task, not_before=wave_of[task.key]) for task in plan.tasks]
    skipped = tuple(entry for entry in plan.skipped if entry.key not in plan.by_key)
    return arranged(replace(plan, skipped=skipped, warnings=tuple(dict.fromkeys(plan.warnings))), tasks, waves)


def _normalised(plan: Plan, reader: Reader) -> Plan:
    """The plan with its keys and paths in one spelling."""
    keys = [_key(task.key) for task in plan.tasks]
    if "" in keys:
        raise UserError(f"The plan's `tasks[{keys.index('')}]` has an empty `key`. Give it one.")
    spellings = {key.casefold(): key for key in keys} | {key: key for key in keys}

    def known(written: str) -> str:
        key = _key(written)
        return spellings.get(key) or spellings.get(key.casefold(), key)

    tasks = []
    for key, task in zip(keys, plan.tasks, strict=True):
        depends_on = tuple(dict.fromkeys(map(known, task.depends_on)))
        normalised = replace(
            task,
            key=key,
            title=one_line(task.title, 256),
            depends_on=depends_on,
            dependency_evidence=tuple(found for found in task.dependency_evidence if found.subject in depends_on),
            comments=tuple(comment for comment in task.comments if comment.trusted),
        )
        tasks.append(_with_claims(normalised, reader))
    return replace(plan, tasks=tuple(tasks), waves=tuple(tuple(map(known, wave)) for wave in plan.waves))


def _key(written: str) -> str:
    return re.sub(r"^#(?=\d+$)", "", written.strip())


def _with_claims(task: Task, reader: Reader) -> Task:
    """Plain paths stay as they are. Globs are expanded, and kept as patterns to cover new files too."""

    def split(entries: Sequence[str], field: str) -> tuple[tuple[str, ...], list[str]]:
        paths = [parse_path(entry, f"The plan's `{field}` of {label(task.key)}") for entry in entries]
        globs = [path for path in paths if is_pattern(path) or re.search(r"\{[^{}]*,[^{}]*\}", path)]
        claims = reader.resolve(globs)
        files = [*(path for path in paths if path not in globs), *sorted(claims.files)]
        # A glob that the reader cannot resolve is still a claim.
        return tuple(dict.fromkeys(files)), sorted(claims.patterns) or [glob for glob in globs if is_pattern(glob)]

    files, named = split(task.files, "files")
    predicted, guessed = split(task.predicted_files, "predicted_files")
    saved = [parse_path(pattern, f"The plan's `patterns` of {label(task.key)}") for pattern in task.patterns]
    patterns = tuple(dict.fromkeys([*saved, *named, *guessed]))
    return replace(task, files=files, predicted_files=predicted, patterns=patterns)


def _without_unplaced_tasks(plan: Plan) -> Plan:
    dropped = [label(task.key) for task in plan.tasks if task.key not in plan.wave_of]
    if not dropped:
        return plan
    tasks = tuple(task for task in plan.tasks if task.key in plan.wave_of)
    return replace(
        plan, tasks=tasks, warnings=(*plan.warnings, f"In no wave, and so left out: {listing(dropped, 20)}.")
    )


def _refreshed(plan: Plan, fetch: Fetch) -> Plan:
    numbers = {task.key: number for task in plan.tasks if (number := _issue_number(task))}
    if not numbers:
        return plan
    now = fetch(list(numbers.values()))
    fresh = {task.key: task for task in now.tasks}
    now_skipped = {entry.key: entry for entry in now.skipped}
    tasks, to_skip, warnings = [], [], []
    for task in plan.tasks:
        number = numbers.get(task.key)
        entry = now_skipped.get(str(number))
        if entry and (entry.reason in _ALWAYS_SKIPPED or not task.body):
            to_skip.append(Skipped(task.key, entry.reason, entry.detail, task.title or entry.title))
        elif entry:
            warnings.append(f"{label(task.key)} stays as the plan has it, but would now be skipped. {entry.detail}")
        tasks.append(_with_text(replace(task, issue=number), fresh.get(str(number))))

    closed = {entry.key for entry in to_skip if entry.reason is SkipReason.CLOSED}
    warnings += [
        f"{label(task.key)} no longer waits for {label(key)}. {now_skipped[str(numbers[key])].detail}"
        for task in tasks
        for key in task.depends_on
        if key in closed and task.key not in closed
    ]
    tasks = [replace(task, depends_on=tuple(key for key in task.depends_on if key not in closed)) for task in tasks]
    batch = skip(Batch(Origin.GITHUB, tuple(tasks), plan.skipped), to_skip)
    return replace(
        plan, tasks=batch.tasks, skipped=batch.skipped, warnings=(*plan.warnings, *warnings),
        origin=Origin.GITHUB, repo=plan.repo or now.repo,
    )  # fmt: skip


def _has_no_text(task: Task) -> bool:
    return not (task.title.strip() or task.body.strip())


def _issue_number(task: Task) -> int | None:
    number = task.issue or (int(task.key) if re.fullmatch(r"[0-9]{1,10}", task.key) else 0)
    return number if 0 < number <= MAX_NUMBER else None


def _with_text(task: Task, fresh: Task | None) -> Task:
    """A saved body is what was approved, so it stays even if the issue has been edited since."""
    if not fresh or task.body:
        return task
    return replace(
        task,
        title=task.title or fresh.title,
        body=fresh.body,
        goal=task.goal or fresh.goal,
        criteria=task.criteria or fresh.criteria,
        comments=task.comments or fresh.comments,
        keep_out=task.keep_out or fresh.keep_out,
        parent=task.parent or fresh.parent,
        url=fresh.url,
        outsider=fresh.outsider,
    )
