"""`--unknown scout`: a read-only agent lists the files of each task that names none."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from parallel_issues.config.settings import Settings
from parallel_issues.config.values import parse_path
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.model.task import Batch, Task
from parallel_issues.paths import is_pattern
from parallel_issues.planning.names import task_name
from parallel_issues.ports import Runner
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.read_only_jobs import run_jobs
from parallel_issues.structs import replace
from parallel_issues.system.atomic_write import write_atomically
from parallel_issues.system.git import Git
from parallel_issues.text import counted, one_line, printable, slug

MAX_FILES = 200  # more is a listing of the repository, not an answer


def scout(
    batch: Batch,
    git: Git,
    base: str,
    settings: Settings,
    reader: Reader,
    runner: Runner,
    run_id: str,
    prompt: Callable[[Task], str],
) -> Batch:
    """The batch with scouted files. `base` is a commit. Each answer is cached at once, so Ctrl-C wastes none."""
    without_files = [task for task in batch.tasks if not task.names_files and task.builds and not task.closing]
    if not without_files:
        return batch
    cache_files = {task.key: _cache_file(git, base, task) for task in without_files}
    found = {key: files for key, file in cache_files.items() if (files := _cached(file))}
    unscouted = [task for task in without_files if task.key not in found]
    per_scout = replace(settings, budget=settings.budget and settings.budget / max(len(unscouted), 1))
    jobs = [_job(task, base, per_scout, run_id, prompt(task)) for task in unscouted]
    tree = frozenset(git.files(base) if jobs else ())

    def cache_answer(job: Job, outcome: Outcome) -> None:
        files = _valid_paths(outcome.result.files or (), reader, tree)
        if outcome.ending is Ending.DONE and 0 < len(files) <= MAX_FILES:
            found[job.task] = files
            with suppress(OSError):  # without the cache, the scout merely runs again
                write_atomically(cache_files[job.task], json.dumps(files).encode())

    outcomes = run_jobs(runner, jobs, settings.panes, cache_answer)
    for outcome in outcomes.values():
        if outcome.ending is Ending.NO_LOGIN:
            detail = one_line(outcome.detail) or "no reason given"
            raise UserError(f"{settings.agent} could not log in to scout ({detail}). Log in, or use --unknown predict.")
    names = {task.key: task_name(task) for task in batch.tasks}
    warnings = [
        f"The scout for {names[job.task]} {_failure(outcomes[job.id])}, so its files stay unknown."
        for job in jobs
        if job.task not in found
    ]
    tasks = tuple(replace(task, predicted_files=found.get(task.key, task.predicted_files)) for task in batch.tasks)
    costs = [outcome.cost_usd for outcome in outcomes.values() if outcome.cost_usd is not None]
    return replace(batch, tasks=tasks, warnings=(*batch.warnings, *warnings), cost_usd=sum(costs) if costs else None)


def _job(task: Task, base: str, settings: Settings, run_id: str, prompt: str) -> Job:
    return Job(
        id=f"{run_id}-{slug(task.key)}-scout",
        run=run_id,
        task=task.key,
        title=task.title,
        start=base,
        base=base,
        role=Role.SCOUT,
        agent=settings.agent,
        prompt=prompt,
        timeout=settings.timeout,
        stall=settings.stall,
        budget_usd=settings.budget,
    )


def _valid_paths(written: Iterable[str], reader: Reader, tree: Collection[str]) -> tuple[str, ...]:
    files: set[str] = set()
    for entry in map(str.strip, written):
        if entry.startswith("/"):  # an agent sees its worktree by an absolute path
            ends = (entry[index + 1 :] for index, character in enumerate(entry) if character == "/")
            files.update([end for end in ends if end in tree][:1])
            continue
        with suppress(UserError):
            path = entry if entry in tree else parse_path(entry, "A scout's answer")
            resolved = {path} if path in tree else reader.resolve([path]).files
            files.update(file for file in resolved if file in tree or _could_be_new(file))
    return tuple(sorted(files))


def _could_be_new(path: str) -> bool:
    return not is_pattern(path) and path == printable(path) and "\n" not in path


def _failure(outcome: Outcome) -> str:
    if outcome.ending is not Ending.DONE:
        return f"ended as {outcome.ending}" + (f" ({one_line(outcome.detail)})" if outcome.detail else "")
    if outcome.result.problem:
        return f"gave an answer that could not be read ({one_line(outcome.result.problem)})"
    return f"did not name between 1 and {counted(MAX_FILES, 'file')} of the repository"


def _cache_file(git: Git, base: str, task: Task) -> Path:
    text = json.dumps([base, task.title, task.body, [comment.body for comment in task.comments]])
    return git.home / "scouts" / f"{hashlib.sha256(text.encode()).hexdigest()}.json"


def _cached(cache_file: Path) -> tuple[str, ...]:
    try:
        return msgspec.convert(json.loads(cache_file.read_bytes()), tuple[str, ...])
    except (OSError, ValueError, msgspec.ValidationError):
        return ()
