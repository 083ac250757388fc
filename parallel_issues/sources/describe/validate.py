"""Checks the units of work that a planning agent proposes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from parallel_issues.errors import UserError
from parallel_issues.model.job import Unit
from parallel_issues.model.task import Task
from parallel_issues.paths import Claims, fold, folders
from parallel_issues.planning.graph import topological_order
from parallel_issues.reading.issues.locator import stays_inside
from parallel_issues.structs import replace
from parallel_issues.text import one_line

MAX_UNITS = 50
_MOST_ENTRIES = 2000
_KEY = re.compile(r"\w(?:[\w-]|\.(?=\w)){0,63}")


def tidied(units: Sequence[Unit]) -> list[Unit]:
    """The units with plain typos corrected: `./a`, `a//b`, a backslash, `#key`, a key in another letter case."""
    keys = {fold(unit.key): unit.key for unit in units}
    return [
        replace(
            unit,
            files=tuple(dict.fromkeys(map(_tidy_path, unit.files))),
            depends_on=tuple(dict.fromkeys(keys.get(fold(key.removeprefix("#")), key) for key in unit.depends_on)),
        )
        for unit in units
    ]


def _tidy_path(path: str) -> str:
    # The slashes after a colon stay, so that a URL is still refused as one.
    return re.sub(r"(?<![:/])/(?:\.?/)+", "/", path.replace("\\", "/")).removeprefix("./").strip() or path


def entries_of(task: Task) -> tuple[str, ...]:
    """A task's folders and globs, and those of its files that they do not cover."""
    patterns = Claims(patterns=frozenset(task.patterns))
    return (*task.patterns, *(path for path in task.files if not patterns.covers(path)))


def problems_of(units: Sequence[Unit], tree: Collection[str]) -> list[str]:
    """What is wrong with the units, a sentence each. `tree` holds folded paths."""
    if not units:
        return ["The list of `tasks` is empty."]
    if len(units) > MAX_UNITS:
        return [f"There are {len(units)} tasks, and the limit is {MAX_UNITS}."]
    counts = Counter(fold(unit.key) for unit in units)
    problems = [f"More than one task has the key {_quoted(key)}." for key, count in counts.items() if count > 1]
    keys = {unit.key for unit in units}
    for unit in units:
        name = _quoted(unit.key)
        if not _KEY.fullmatch(unit.key):
            problems.append(f"The key {name} must be at most 64 letters, digits, `-` and `_`.")
        unknown = (key for key in unit.depends_on if key not in keys)
        problems += [f"Task {name} depends on {_quoted(key)}, which is no task's key." for key in unknown]
        if len(unit.files) > _MOST_ENTRIES:
            problems.append(f"Task {name} lists more than {_MOST_ENTRIES} paths, where folders would do.")
        for path in unit.files[:_MOST_ENTRIES]:
            if problem := _path_problem(path, tree):
                problems.append(f"Task {name} lists {_quoted(path)}, which {problem}.")
    if not problems:
        try:
            topological_order([Task(unit.key, unit.title, unit.depends_on) for unit in units])
        except UserError as cycle:
            return [str(cycle)]
    return problems


def _path_problem(path: str, tree: Collection[str]) -> str | None:
    parts = fold(path).split("/")
    if ".." in parts or re.match(r"/|~/|[A-Za-z]:/|\w+://", path):
        return "is not a path from the root of the repository, or leaves it"
    if ".git" in parts:
        return "belongs to git itself"
    if len(path) > 1000 or re.search(r"[\x00-\x1f\x7f]", path) or not path.strip("./"):
        return "names no file"
    if file := next((folder for folder in folders(fold(path).rstrip("/")) if folder in tree), None):
        return f"lies below {_quoted(file)}, and that is a file"
    if fold(path) not in tree and not stays_inside(path):
        return "is no plain path"  # the reader would drop it, and the task would lose its claim
    return None


def _quoted(text: str) -> str:
    return f'"{one_line(text, 100)}"'
