"""`resume --reload`: the settings and the tasks' text as they are now."""

from collections.abc import Callable, Iterator
from pathlib import Path

from parallel_issues.config.encoding import read_input
from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.replanning import is_unstarted, with_tasks
from parallel_issues.model.run import Revision, Run, Snapshot
from parallel_issues.model.stages import DONE
from parallel_issues.model.task import Origin, Plan, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.inferred import without_inferred_cycles
from parallel_issues.planning.names import backticked, key_names
from parallel_issues.planning.owners import with_owner
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.runs import preflight, revising
from parallel_issues.runs.services import Services
from parallel_issues.sources import rereading
from parallel_issues.structs import replace

# The run's branches, plan and crews were made from these.
_FIXED = (
    "repo", "base", "into", "push_to", "land", "temporal", "plan_dir", "owned", "rolling", "stack", "reviewer",
    "full_power", "forge",
)  # fmt: skip
# These were for its start, or are switched by `resume` itself.
_NOT_RELOADED = ("yes", "json", "dry_run", "take", "temporal_insecure", "watch")
Warn = Callable[[str], None]


def reloaded(services: Services, snapshot: Snapshot, check: str | None, warn: Warn) -> Revision:
    """It changes nothing. `check` is the flag, if that is given too."""
    run = snapshot.run
    revising.refuse_if_cancelled(run)
    settings = _settings(services.git.root, run, warn)
    given = revising.new_check(run, check) if check is not None else Revision()
    if given.settings:
        settings = replace(settings, check=given.settings.check)
    changed = tuple(
        name for name in Settings.__struct_fields__ if getattr(settings, name) != getattr(run.settings, name)
    )
    if changed and run.settings.temporal:
        raise UserError(
            f"On a cluster the settings cannot be replaced yet, so put {backticked(changed)} back as before."
        )
    if run.settings.sandbox and not settings.sandbox and any(task.job for task in snapshot.tasks):
        # Their worktrees would be read as if the agents in them were trusted.
        raise UserError("The sandbox cannot be turned off while jobs run in it. Reload once they have ended.")
    services = Services(services.git, settings, run.id, warn)
    if changed:
        preflight.require(preflight.machine(services))
    tasks = _without_inferred_cycles(snapshot.plan, _changed_tasks(services, snapshot, warn), warn)
    with_tasks(snapshot, tasks)  # refuses a stated cycle
    return Revision(tasks, settings=settings, changed=changed, flags=given.flags)


def _settings(checkout: Path, run: Run, warn: Warn) -> Settings:
    old, in_file = run.settings, load_settings(checkout, {}, hands_out_jobs=True)
    new = load_settings(checkout, run.flags or {}, hands_out_jobs=True)
    fields, usual = Settings.__struct_fields__, Settings()
    is_set = {name for name in fields if getattr(in_file, name) != getattr(usual, name)}
    kept = {*_FIXED, *_NOT_RELOADED, *(["merge"] if new.merge is None else [])}
    if run.target.read_only:
        kept |= {"merge", "pr"}
    if run.flags is None:  # an earlier release began it, so any value that the file does not give may be a flag's
        kept |= set(fields) - is_set
        new = replace(new, agents={**old.agents, **new.agents})
    if old.temporal:  # these go by its workers
        kept |= {"panes", "max_panes"}
    if fixed := [name for name in _FIXED if name in is_set and getattr(new, name) != getattr(old, name)]:
        warn(f"A run keeps the {backticked(fixed)} that it began with. Start a new run for the file's.")
    flagged = [name for name in fields if name in is_set and name in (run.flags or {}) and name not in kept]
    if overruled := [name for name in flagged if getattr(in_file, name) != getattr(new, name)]:
        warn(f"The run was given {backticked(overruled)} on the command line, which wins over the file.")
    return replace(new, **{name: getattr(old, name) for name in kept})


def _changed_tasks(services: Services, snapshot: Snapshot, warn: Warn) -> Iterator[Task]:
    plan, states = snapshot.plan, {state.key: state for state in snapshot.tasks if state.phase not in DONE}
    found = _read_again(services, snapshot, warn)
    wanted = [task for task in plan.tasks if task.key in states and (task.issue or task.source_file)]
    if unread := [task.key for task in wanted if task.key not in found]:
        warn(f"The text of {key_names(plan, unread, 20)} could not be read again, and stays as it was approved.")
    for old in (task for task in wanted if task.key in found):
        new = old.with_text_of(found[old.key])
        if is_unstarted(states[old.key]) and (new.title, new.body, new.comments) != (old.title, old.body, old.comments):
            new = _with_order(new, found[old.key], services.settings)
        if (new.title, new.body, new.comments) != (old.title, old.body, old.comments):
            yield new


def _without_inferred_cycles(plan: Plan, changed: Iterator[Task], warn: Warn) -> tuple[Task, ...]:
    """The changed tasks, and those whose inferred link gives way to what the changed ones now say."""
    tasks, dropped = without_inferred_cycles(list({**plan.by_key, **{it.key: it for it in changed}}.values()))
    for warning in dropped:
        warn(warning)
    return tuple(task for task in tasks if task is not plan.by_key[task.key])


def _with_order(task: Task, now: Task, settings: Settings) -> Task:
    """Dependencies and files that its own text did not give, such as a parent's or those added at approval, stay."""
    own = {item.subject for item in task.dependency_evidence if item.line and not item.found_in}
    kept = [item for item in task.dependency_evidence if item.subject not in own | set(now.depends_on)]
    depends_on = dict.fromkeys([*(key for key in task.depends_on if key not in own), *now.depends_on])
    task = replace(task, depends_on=tuple(depends_on), dependency_evidence=(*kept, *now.dependency_evidence))
    if not task.builds:
        return task
    named = Claims.of(item.subject for item in task.file_evidence)
    files = {*now.files, *(path for path in task.files if not named.covers(path))}
    patterns = {*now.patterns, *(set(task.patterns) - named.patterns)}
    task = replace(task, files=tuple(sorted(files)), patterns=tuple(sorted(patterns)), file_evidence=now.file_evidence)
    return with_owner([task], settings.owned)[0]


def _read_again(services: Services, snapshot: Snapshot, warn: Warn) -> dict[str, Task]:
    plan, run, settings = snapshot.plan, snapshot.run, services.settings
    files = services.git.files(plan.base if services.git.resolve(plan.base) else "HEAD")
    site = services.address.web_url if plan.has_live_issues else ""
    reader = Reader(files, plan.repo, settings.vocabulary, site)
    found: dict[str, Task] = {}
    for path in run.exports:
        try:
            found |= rereading.from_export(read_input(path, "the export"), reader, plan, settings.trusted_bots)
        except UserError as error:
            warn(str(error))
    is_live = plan.has_live_issues or (plan.origin is not Origin.EXPORT and not run.exports)
    if is_live and any(task.issue for task in plan.tasks):
        found |= rereading.from_tracker(services.tracker, reader, plan, settings.forge)
    if run.task_folder:
        found |= rereading.from_task_files(Path(run.task_folder), reader, plan)
    return found
