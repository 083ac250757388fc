"""`--unknown scout`: a read-only agent lists the files of each task that names none."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from parallel_issues.config.values import parse_path
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.model.task import Batch, Task
from parallel_issues.paths import is_pattern
from parallel_issues.planning.names import task_name
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.read_only_jobs import ReadOnlyJobs
from parallel_issues.structs import replace
from parallel_issues.system.files import write_atomically
from parallel_issues.system.git import Git
from parallel_issues.text import one_line, printable, slug

MAX_FILES = 200  # more is a listing of the repository, not an answer


def scout(batch: Batch, scouts: ReadOnlyJobs, prompt: Callable[[Task], str]) -> Batch:
    """The batch with scouted files. Each answer is cached at once, so Ctrl-C wastes none."""
    git, base, settings = scouts.git, scouts.base, scouts.settings
    without_files = [task for task in batch.tasks if not task.names_files and task.builds and not task.closing]
    cache_files = {task.key: _cache_file(git, base, task) for task in without_files}
    found: dict[str, tuple[str, ...]] = {}
    for key, file in cache_files.items():
        with suppress(OSError, ValueError, msgspec.ValidationError):
            found[key] = msgspec.convert(json.loads(file.read_bytes()), tuple[str, ...])
    unscouted = [task for task in without_files if not found.get(task.key)]
    share = settings.budget / len(unscouted) if settings.budget and unscouted else None
    jobs = [
        scouts.job(f"{slug(task.key)}-scout", Role.SCOUT, task.key, task.title, prompt(task), share)
        for task in unscouted
    ]
    tree = frozenset(git.files(base) if jobs else ())

    def cache_answer(job: Job, outcome: Outcome) -> None:
        files = _valid_paths(outcome.result.files or (), scouts.reader, tree)
        if outcome.ending is Ending.DONE and 0 < len(files) <= MAX_FILES:
            found[job.task] = files
            with suppress(OSError):  # without the cache, the scout merely runs again
                write_atomically(cache_files[job.task], json.dumps(files).encode())

    outcomes = scouts.run(jobs, cache_answer)
    warnings = list(batch.warnings)
    for task, outcome in zip(unscouted, outcomes, strict=True):
        if outcome.ending is Ending.NO_LOGIN:
            detail = one_line(outcome.detail) or "no reason given"
            raise UserError(f"{settings.agent} could not log in to scout ({detail}). Log in, or use --unknown predict.")
        if not found.get(task.key):
            warnings.append(f"The scout for {task_name(task)} {_failure(outcome)}, so its files stay unknown.")
    tasks = tuple(replace(task, predicted_files=found.get(task.key, task.predicted_files)) for task in batch.tasks)
    return replace(batch, tasks=tasks, warnings=tuple(warnings))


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
            plain = {file for file in resolved if file == printable(file) and "\n" not in file and not is_pattern(file)}
            files.update(file for file in resolved if file in tree or file in plain)
    return tuple(sorted(files))


def _failure(outcome: Outcome) -> str:
    if outcome.ending is not Ending.DONE:
        return f"ended as {outcome.ending}" + (f" ({one_line(outcome.detail)})" if outcome.detail else "")
    if outcome.result.problem:
        return f"gave an answer that could not be read ({one_line(outcome.result.problem)})"
    return f"did not name between 1 and {MAX_FILES} files of the repository"


def _cache_file(git: Git, base: str, task: Task) -> Path:
    text = json.dumps([base, task.title, task.body, [comment.body for comment in task.comments]])
    return git.home / "scouts" / f"{hashlib.sha256(text.encode()).hexdigest()}.json"
