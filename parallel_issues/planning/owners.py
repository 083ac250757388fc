"""Shared files with one owner: builders hand in notes, and a closing task applies them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from parallel_issues.model.task import Complexity, Kind, Task
from parallel_issues.paths import Claims, as_glob, fold, matches
from parallel_issues.structs import replace
from parallel_issues.text import listing

CLOSING_KEY = "owned-files"
_LOG_NAME = re.compile(
    r"(change[-_]?logs?|changes|history|news|release[-_]?notes|releases|what'?s[-_]?new|unreleased|upgrading"
    r"|authors|contributors|credits|thanks|todo|roadmap)"
    r"([-_.][\w.-]*)?"
)
_PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", ".asciidoc", ".org", ".rdoc")


@lru_cache(maxsize=1 << 14)
def ownable(path: str) -> bool:
    """Whether edits to the file can wait and be handed in as notes: a log or a list that no build or test needs."""
    *folders, name = fold(path).split("/")
    return is_prose(path) and any(_LOG_NAME.fullmatch(part) for part in (name, *folders[-1:]))


def is_prose(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return name.endswith(_PROSE_ENDINGS) or ("." not in name and _LOG_NAME.fullmatch(name) is not None)


def with_owner(tasks: Sequence[Task], owned: Sequence[str]) -> list[Task]:
    """The tasks without their claims on the `owned` paths, and a last task that edits those."""
    if not owned or not tasks:
        return list(tasks)
    entries = Claims.of(entry.removeprefix("./") for entry in owned)
    # An entry without a wildcard may be a file or a folder.
    patterns = [*entries.patterns, *(f"{path}/" for path in entries.files), *entries.files]

    def is_owned(path: str) -> bool:
        return any(matches(pattern, path) for pattern in patterns)

    def lies_within(pattern: str) -> bool:
        # Read as a path, a pattern's wildcards only fit wildcards that are at least as wide, except for `**`.
        widest = as_glob(pattern)
        return is_owned(widest) and is_owned(widest.replace("**", "*/*"))

    builders = [
        replace(
            task,
            files=tuple(path for path in task.files if not is_owned(path)),
            predicted_files=tuple(path for path in task.predicted_files if not is_owned(path)),
            patterns=tuple(pattern for pattern in task.patterns if not lies_within(pattern)),
            likelihoods={path: chance for path, chance in task.likelihoods.items() if not is_owned(path)},
        )
        for task in tasks
    ]
    key, taken = CLOSING_KEY, {task.key for task in tasks}
    while key in taken:
        key += "-closing"
    goal = f"Apply the other tasks' notes to {listing(sorted(entries.files | entries.patterns))}"
    closing = Task(
        key=key,
        title=goal,
        goal=f"{goal}.",
        files=tuple(sorted(entries.files)),
        patterns=tuple(sorted(entries.patterns)),
        complexity=Complexity.SIMPLE,
        kind=Kind.DOCS,
        alone=True,
        closing=True,
    )
    return [*builders, closing]
