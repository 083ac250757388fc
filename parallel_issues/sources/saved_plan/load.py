"""A plan that `--dry-run --json` wrote, or a person's edit of it, verified again."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import inspect

from parallel_issues.config.values import nearest, parse_choice, parse_count, parse_path, parse_switch, quoted
from parallel_issues.errors import UserError
from parallel_issues.model.task import PLAN_SCHEMA, Batch, Estimate, Origin, Plan, Skipped, SkipReason, Task
from parallel_issues.paths import is_pattern
from parallel_issues.planning.inferred import without_inferred_on
from parallel_issues.planning.planner import arranged
from parallel_issues.planning.verify import verify
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.query import MAX_NUMBER, check_size
from parallel_issues.sources.json_text import field_name, fields_of, json_values, storable, title_warnings
from parallel_issues.sources.linking import skip
from parallel_issues.structs import replace
from parallel_issues.text import label, listing, one_line

Fetch = Callable[[Sequence[int]], Batch]
# An issue that would now be skipped for one of these is skipped whatever the plan says. Dependencies may be edited.
_ALWAYS_SKIPPED = frozenset(SkipReason) - {SkipReason.DEP_BLOCKED, SkipReason.EPIC}
_FROM_THE_ISSUE = ("title", "body", "goal", "criteria", "comments", "keep_out", "requested_files", "parent")
_ADVICE = "Write one with `--dry-run --json`."
_MAY_BE_LEFT_OUT: dict[type, dict[str, object]] = {
    Task: {"title": ""},
    Skipped: {"detail": ""},
    Estimate: {"cost_usd": None},
}
_NEVER_IGNORED = ("depends_on", "files", "predicted_files")  # a typo in one would drop a dependency or a claim


def saved_origin(text: str) -> tuple[Origin | None, str | None]:
    """Where a plan says that its tasks came from, and its repository: enough to decide whether to fetch."""
    top = fields_of(_plan_object(text))
    origin = parse_choice(top["origin"], "The plan's `origin`", Origin) if "origin" in top else None
    return origin, str(top["repo"]).strip() if "repo" in top else None


def names_bare_issues(text: str) -> bool:
    """Whether the plan's keys are all issue numbers, and some task has neither a title nor a body."""
    tasks = [replace(task, key=_key(task.key)) for task in _parse(text).tasks]
    return all(map(_issue_number, tasks)) and any(map(_has_no_text, tasks))


def load_plan(text: str, reader: Reader, fetch: Fetch | None = None, *, panes: int | None = None) -> Plan:
    """`fetch` collects issues by number, where they live on GitHub. `panes` replaces the saved number."""
    plan = _parse(text)
    check_size(len(plan.tasks))
    if fetch and plan.repo and reader.repo and plan.repo.strip().lower() != reader.repo.lower():
        raise UserError(f"The plan is for {plan.repo}, not {reader.repo}. Run it in a clone of that repository.")
    plan = _normalised(replace(plan, panes=panes or plan.panes or None), reader)
    if dropped := listing((label(task.key) for task in plan.tasks if task.key not in plan.wave_of), 20):
        placed = [task for task in plan.tasks if task.key in plan.wave_of]
        kept, lifted = without_inferred_on(placed, plan.by_key.keys() - plan.wave_of.keys(), plan.tasks)
        plan = replace(plan, tasks=kept, warnings=(*plan.warnings, f"In no wave, and so left out: {dropped}.", *lifted))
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
        task = replace(task, key=key, title=one_line(task.title, 256), depends_on=depends_on)
        evidence = tuple(found for found in task.dependency_evidence if found.subject in depends_on)
        comments = tuple(comment for comment in task.comments if comment.trusted)
        tasks.append(replace(_with_claims(task, reader), dependency_evidence=evidence, comments=comments))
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


def _refreshed(plan: Plan, fetch: Fetch) -> Plan:
    numbers = {task.key: number for task in plan.tasks if (number := _issue_number(task))}
    if not numbers:
        return plan
    now = fetch(list(numbers.values()))
    fresh = {task.key: task for task in now.tasks}
    now_skipped = {entry.key: entry for entry in now.skipped}
    tasks, to_skip = [], []
    warnings: list[tuple[str, str]] = []  # a task's key, and the rest of the sentence
    for task in plan.tasks:
        number = numbers.get(task.key)
        entry = now_skipped.get(str(number))
        if entry and (entry.reason in _ALWAYS_SKIPPED or not task.body):
            to_skip.append(Skipped(task.key, entry.reason, entry.detail, task.title or entry.title))
        elif entry:
            warnings.append((task.key, f"stays as the plan has it, but would now be skipped. {entry.detail}"))
        again = fresh.get(str(number))
        tasks.append(_with_text(replace(task, issue=number, assignees=again.assignees if again else None), again))
        if again and again.assignees:
            warnings.append((task.key, f"is assigned to {listing(again.assignees)}, and planned all the same."))

    closed = {entry.key: entry.detail for entry in to_skip if entry.reason is SkipReason.CLOSED}
    for index, task in enumerate(tasks):
        warnings += [(task.key, f"no longer waits for {label(k)}. {closed[k]}") for k in task.depends_on if k in closed]
        tasks[index] = replace(task, depends_on=tuple(key for key in task.depends_on if key not in closed))
    batch = skip(Batch(Origin.GITHUB, tuple(tasks), plan.skipped), to_skip)
    left = {task.key for task in batch.tasks}
    said = (f"{label(key)} {rest}" for key, rest in warnings if key in left)
    plan = replace(plan, origin=Origin.GITHUB, repo=plan.repo or now.repo, warnings=(*plan.warnings, *said))
    return replace(plan, tasks=batch.tasks, skipped=batch.skipped)


def _has_no_text(task: Task) -> bool:
    return not (task.title.strip() or task.body.strip())


def _issue_number(task: Task) -> int | None:
    number = task.issue or (int(task.key) if re.fullmatch(r"[0-9]{1,10}", task.key) else 0)
    return number if 0 < number <= MAX_NUMBER else None


def _with_text(task: Task, fresh: Task | None) -> Task:
    """A saved body is what was approved, so it stays even if the issue has been edited since."""
    if not fresh or task.body:
        return task
    filled = {name: getattr(task, name) or getattr(fresh, name) for name in _FROM_THE_ISSUE}
    return replace(task, url=fresh.url, outsider=fresh.outsider, **filled)


def _parse(text: str) -> Plan:
    """The plan as written, with warnings for what is ignored."""
    unknown: dict[str, None] = {}
    document = _typed(_plan_object(text), inspect.type_info(Plan), "", unknown)
    try:
        plan = msgspec.convert(document, Plan, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace(" - at `$.", " at `")
        raise UserError(f"The plan cannot be read: {problem}. Correct it, or plan again.") from None
    warnings = title_warnings(text, Plan.__struct_fields__)
    if unknown:
        warnings.append(f"Unknown keys in the plan are ignored: {listing(unknown)}.")
    return replace(plan, warnings=(*plan.warnings, *warnings))


def _plan_object(text: str) -> object:
    """The file's one JSON object, once it is known to be a plan in a schema that this version reads."""
    (value, _), *more = json_values(text, "The plan", _ADVICE)
    top = fields_of(value)
    if isinstance(value, list) or "number" in top:
        raise UserError(f"That is no plan. If it is an export of issues, give it to --issues. {_ADVICE}")
    if more:
        raise UserError(f"The plan holds a second JSON value, from line {more[0][1]}. Keep only one.")
    schema = parse_count(top.get("schema", PLAN_SCHEMA), "The plan's `schema`")
    if schema > PLAN_SCHEMA:
        problem = f"The plan has schema {schema}, and this version reads up to {PLAN_SCHEMA}"
        raise UserError(f"{problem}. Upgrade parallel-issues, or plan again.")
    if missing := [f"`{key}`" for key in ("waves", "tasks") if key not in top]:
        raise UserError(f"The plan has no {' and no '.join(missing)}. {_ADVICE}")
    return value


def _typed(value: object, expected: inspect.Type, path: str, unknown: dict[str, None]) -> Any:
    """The value as msgspec expects it: keys and choices in our spelling, and numbers as text where text belongs."""
    what = f"The plan's `{path}`"
    match expected, value:
        case inspect.UnionType(types=(required, *_)), _:
            return _typed(value, required, path, unknown)
        case inspect.StructType() as struct, dict(entries):
            return _typed_fields(entries, struct, path, unknown)
        case inspect.DictType(value_type=inner), dict(entries):
            return {storable(key): _typed(item, inner, f"{path}.{key}", unknown) for key, item in entries.items()}
        case inspect.VarTupleType(item_type=inner), list(items):
            return [_typed(item, inner, f"{path}[{index}]", unknown) for index, item in enumerate(items)]
        # One item may stand for a list, but not for a wave: `"waves": [1, 2]` could be one wave or two.
        case inspect.VarTupleType(item_type=inner), str() | int() if not path.startswith("waves"):
            return [_typed(value, inner, path, unknown)]
        case inspect.StrType(), str() | int() if not isinstance(value, bool):
            return storable(str(value))
        case inspect.EnumType(cls=choices), _:
            return parse_choice(str(value).replace("_", "-"), what, choices)  # type: ignore[type-var]
        case inspect.BoolType(), _:
            return parse_switch(value, what)
        case inspect.IntType(), _ if type(value) is not int or not 0 <= value < 2**63:
            return parse_count(value, what, least=0)
        case inspect.FloatType(), _ if re.search("nan|inf", str(value), re.IGNORECASE):
            raise UserError(f"{what} is {quoted(value)}. Write it as a number.")
    return value


def _typed_fields(
    entries: dict[str, object], struct: inspect.StructType, path: str, unknown: dict[str, None]
) -> dict[str, object]:
    known = {field_name(field.name): field for field in struct.fields}
    given: dict[str, object] = {}
    for key, value in entries.items():
        field = known.get(field_name(key))
        place = f"{path}.{key}".lstrip(".")
        if not field:
            if struct.cls is Task and (meant := nearest(key, _NEVER_IGNORED, cutoff=0.75)):
                raise UserError(f"The plan's {quoted(place)} is not a key. Did you mean `{meant}`?")
            unknown[quoted(key)] = None
        elif field.name in given:
            raise UserError(f"The plan's `{place}` is given twice, in two spellings. Keep one.")
        elif value is not None:
            given[field.name] = _typed(value, field.type, place, unknown)
    return _MAY_BE_LEFT_OUT.get(struct.cls, {}) | given
