"""Where the tools keep task files: loose in a folder or a folder for each, with finished ones filed nearby."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.paths import fold

_SUFFIXES = (".md", ".markdown")
_MAIN_FILES = ("wish", "task", "tasks", "story")  # the first that a task's folder has is its task file
_COMPANIONS = frozenset({"spec", "plan", "proposal", "design", "requirements"})
_CONTAINERS = ("tasks", "wishes", "changes", "stories", "specs")
_OF_TOOL = {(".genie", "wishes"), ("openspec", "changes"), (".kiro", "specs")}
_FINISHED = re.compile(r"[._]?(?:done|completed?|finished|closed|shipped|merged)", re.IGNORECASE)
_FILED = re.compile(
    rf"{_FINISHED.pattern}|[._]?(?:archived?|drafts?|(?:in[ _-]?)?review|in[ _-]?progress|doing|blocked)", re.IGNORECASE
)


def entries(folder: Path) -> list[Path]:
    """In natural order: wish-2 before wish-10."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot list the task folder {folder}: {error.strerror}. Check its rights.") from None
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), fold(path.stem)))


def markdown_files(folder: Path) -> list[Path]:
    paths = (path for path in entries(folder) if path.suffix.lower() in _SUFFIXES and path.name[0] != ".")
    return [path for path in paths if path.is_file()]


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir() and os.access(path, os.R_OK | os.X_OK)]


def main_file(folder: Path) -> Path | None:
    """The task file of a folder that holds one task. A folder of numbered files holds several."""
    files = {path.stem.lower(): path for path in markdown_files(folder)}
    if "epic" in files or any(stem[0].isdigit() for stem in files):
        return None
    return next((files[stem] for stem in (*_MAIN_FILES, f"{folder.name.lower()}-wish") if stem in files), None)


def main_files(folder: Path) -> list[Path]:
    """The task files of the subfolders that each hold one task."""
    folders = (path for path in subfolders(folder) if path.name[0] != "." and not _FILED.fullmatch(path.name))
    return [path for path in map(main_file, folders) if path]


def proposal_beside(main: Path) -> Path | None:
    """OpenSpec's, which holds a change's dependencies."""
    return next((path for path in markdown_files(main.parent) if path.stem == "proposal"), None)


def sole_file(folder: Path) -> Path | None:
    """The task file of a folder that is plainly one wish or spec, whose other files are no tasks."""
    main, stems = main_file(folder), {path.stem.lower() for path in markdown_files(folder)}
    return main if main and (main.stem == "WISH" or (main.stem == "tasks" and stems & _COMPANIONS)) else None


def container(folder: Path, *, has_tasks: bool) -> Path | None:
    """The subfolder with the tasks, where the tool's own folder was given: `backlog/tasks` for `backlog`."""
    found = {path.name: path for path in subfolders(folder)}
    has_tasks &= not ("tasks" in found and (folder / "config.yml").exists())  # Backlog.md's, beside its notes
    names = (name for name in _CONTAINERS if not has_tasks or (folder.name, name) in _OF_TOOL)
    return next((found[name] for name in names if name in found), None)


def specs_without_tasks(folder: Path) -> list[str]:
    """The subfolders that have a proposal or a spec, but no task file yet."""
    folders = (path for path in subfolders(folder) if not _FILED.fullmatch(path.name) and not main_file(path))
    return [path.name for path in folders if any(file.stem.lower() in _COMPANIONS for file in markdown_files(path))]


def filing_folders(folder: Path) -> Iterator[tuple[Path, str]]:
    """Folders such as `completed/` and `archive/tasks/`, inside this one or beside it, each with its kind's name."""
    beside = subfolders(folder.parent) if os.access(folder.parent, os.R_OK) else []
    for filed in (*subfolders(folder), *beside):
        if _FILED.fullmatch(filed.name) and filed != folder:
            # Each of ccpm's epics has a 001.md, so another epic's tasks are not this one's.
            inner = (path for path in subfolders(filed) if not (path / "epic.md").exists() or path.name == folder.name)
            yield from ((path, filed.name) for path in (filed, *inner))


def holds_finished_work(name: str) -> bool:
    return bool(_FINISHED.fullmatch(name))
