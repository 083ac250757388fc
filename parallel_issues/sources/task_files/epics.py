"""Which task files are the parents of others."""

import re
from collections import defaultdict
from collections.abc import Mapping

from parallel_issues.sources.task_files.folder import TaskFile
from parallel_issues.sources.task_files.names import TaskNames, number_of

_EPIC = re.compile(r"(?:\d+[._ -]*)?epics?(?:[._ -]?\d+)?(?:[._ -](?!.*(?:story|task)).*)?|.*[._-]epic", re.IGNORECASE)


def children_by_parent(files: Mapping[str, TaskFile], names: TaskNames) -> dict[str, list[str]]:
    """A file names its parent, or has its epic's number (`2.1` of `epic-2`), or lies beside the only epic."""
    tasks = {key: file for key, file in files.items() if file.is_task}
    epics = [key for key, file in tasks.items() if _is_epic(file)]
    numbered = {number_of(key): key for key in epics if number_of(key)}
    children = defaultdict(list)
    for key, file in tasks.items():
        named, is_exact = names.match(file.value("parent")) if file.value("parent") else ((), False)
        if is_exact and len(named) == 1 and named[0] in tasks and named[0] != key:
            children[named[0]].append(key)
        elif key in epics or key in names.notes:
            continue
        elif len(number := number_of(key)) > 1 and number[:1] in numbered:
            children[numbered[number[:1]]].append(key)
        elif len(epics) == 1 and _is_epic_of_folder(tasks[epics[0]]):
            children[epics[0]].append(key)
    return dict(children)


def _is_epic(file: TaskFile) -> bool:
    return bool(_EPIC.fullmatch(file.key)) or file.value("type").lower() == "epic" or _is_titled_epic(file)


def _is_titled_epic(file: TaskFile) -> bool:
    return bool(re.match(r"\W*epic(?: \d+)?\s*[:\]–—-]", file.title, re.IGNORECASE))


def _is_epic_of_folder(file: TaskFile) -> bool:
    """`epic.md` is, and so is `epic-search.md` if it says so. A task about an "epic view" is not."""
    if re.fullmatch(r"[\d._ -]*epics?", file.key, re.IGNORECASE):
        return True
    return not file.value("id") and (file.value("type").lower() == "epic" or _is_titled_epic(file))
