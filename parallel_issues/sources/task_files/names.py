"""Which task file a name means: one in the folder, or else one that its tool has filed elsewhere."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.sources.task_files.fields import status_field
from parallel_issues.sources.task_files.folder import TaskFile, TaskFolder

_NUMBER = re.compile(r"(?:[A-Za-z]{1,12}[-_ ]?#?)?(\d{1,9}(?:[.-]\d{1,9})*)(?![^\W_])")
_BY_NUMBER = re.compile(r"(?:(?:task|story|issue)[-_ ]?#?)?\d[\d.-]*", re.IGNORECASE)
_TITLE_NUMBER = re.compile(r"(?:task|story) #?\d", re.IGNORECASE)
_NOUN = re.compile(r"\A(?:wish|task|story|change|spec)\s+[`*]*|(?<=[a-z]):\w{1,3}\Z", re.IGNORECASE)
_ARCHIVE_DATE = re.compile(r"\A\d{4}-\d\d-\d\d-")


class TaskNames:
    def __init__(self, folder: TaskFolder, files: Mapping[str, TaskFile]) -> None:
        self._folder, self._files = folder, files
        self.notes = _notes(files)
        self._here = _NameIndex({key: file for key, file in files.items() if key not in self.notes})
        self._all = _NameIndex(files) if self.notes else self._here
        self.found_elsewhere: dict[str, TaskFile] = {}

    def find(self, name: str) -> tuple[str, ...]:
        """The keys that it means: none, one, or several if it is ambiguous."""
        return self.match(name)[0]

    def match(self, name: str) -> tuple[tuple[str, ...], bool]:
        """With whether the name is their key, id or title, and not only like a title."""
        if name in self._files:
            return (name,), True
        forms = dict.fromkeys((name, _NOUN.sub("", name)))
        for lookup in (_NameIndex.by_name, _NameIndex.by_number):
            for form in forms:
                if found := lookup(self._here, form):
                    return found, True
                if found := lookup(self._elsewhere, form):
                    self.found_elsewhere |= {key: self.filed[key] for key in found}
                    return found, True
        return self._all.titles.match(name)

    def could_be_id(self, name: str) -> bool:
        """Whether it is named as the tasks here are: `Story 9` and `wish-x` may be, `Redis` and `Node 18` are not."""
        is_slug = "-" in name and not all(map(number_of, self._files))
        return is_slug or _first_word(name) in self._first_words or name.lower().endswith(".md")

    @cached_property
    def _first_words(self) -> set[str]:
        names = (name for key, file in self._files.items() for name in (key, file.value("id")))
        return {"", "task", "story", "issue", "wish", *map(_first_word, names)}

    @cached_property
    def filed(self) -> dict[str, TaskFile]:
        filed: dict[str, TaskFile] = {}
        for file in self._folder.filed():
            if (key := _ARCHIVE_DATE.sub("", file.key)) not in self._files:
                filed.setdefault(key, file)
        return filed

    @cached_property
    def _elsewhere(self) -> "_NameIndex":
        return _NameIndex(self.filed)


def _first_word(name: str) -> str:
    return re.split(r"[\W\d_]", name.casefold(), maxsplit=1)[0]


def _notes(files: Mapping[str, TaskFile]) -> list[str]:
    """Beside files that have a status, or among folders that each hold a task, a file without one is a note."""
    loose = [file for file in files.values() if file.folder is None and not file.has_own_folder]
    has_notes = any(status_field(file.body) for file in loose if file.key.lower() != "epic")
    has_notes |= sum(file.has_own_folder for file in files.values()) > sum(file.is_task for file in loose)
    return [file.key for file in loose if has_notes and file.is_task and file.written_status is None]


class _NameIndex:
    def __init__(self, files: Mapping[str, TaskFile]) -> None:
        self.titles = TitleIndex({key: file.title for key, file in files.items()})
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._numbers: dict[tuple[int, ...], list[str]] = defaultdict(list)
        self._title_numbers: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for key, file in files.items():
            if _TITLE_NUMBER.match(file.title):
                self._title_numbers[number_of(file.title)].append(key)
            self._ids[file.value("id").casefold()].append(key)
            self._numbers[number_of(file.value("id") or key)].append(key)

    def by_name(self, name: str) -> tuple[str, ...]:
        if name and name.casefold() in self._ids:
            return tuple(self._ids[name.casefold()])
        found, is_exact = self.titles.match(name)
        return found if is_exact else ()

    def by_number(self, name: str) -> tuple[str, ...]:
        """`7` means `back-7`, whose prefix a project chooses, or else `Task 7: …`, whose file ccpm has renamed."""
        if not _BY_NUMBER.fullmatch(name) or not (number := number_of(name)):
            return ()
        return tuple(self._numbers.get(number) or self._title_numbers.get(number, ()))


def number_of(name: str) -> tuple[int, ...]:
    """(1, 2) of `story-1.2-login`."""
    found = _NUMBER.match(name)
    return tuple(map(int, re.split("[.-]", found[1]))) if found else ()
