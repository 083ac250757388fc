"""The guard: what stands against a diff. Secrets are looked for apart, so that none ever comes here."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from difflib import unified_diff
from hashlib import blake2s
from itertools import islice

from parallel_issues.config.file import FILE_NAME
from parallel_issues.lifecycle.ci_files import is_ci_file
from parallel_issues.lifecycle.diff_guard.check_scripts import CheckScript
from parallel_issues.lifecycle.diff_guard.generated import build_folder
from parallel_issues.lifecycle.diff_guard.weakened_tests import Breach, SuiteChange, suite_change, weakened_tests
from parallel_issues.model.diff import LARGEST_FILE, ChangedFile, GuardRule, Objection
from parallel_issues.paths import Claims, fold
from parallel_issues.structs import Struct, field

MARKER = r"^(?:<{7}|>{7})(?: [^\n]{0,200}|\r?$)"
_OWN_FILES = Claims.of([FILE_NAME, ".parallel-issues/", ".worktreeinclude"])
_LINES_SHOWN, _LONGEST_LINE = 20, 200
_DETAILED = 30  # objections that keep their lines
_MOST_KEYS = 300  # beyond so many lines, leave is for a file's change as a whole
_MOST_COMPARED = 3000  # lines; comparing takes time by their square


class GuardPolicy(Struct, frozen=True):
    protect: Claims = field(default_factory=Claims)
    unprotect: Claims = field(default_factory=Claims)
    scripts: Sequence[CheckScript] = ()
    requested: Collection[str] = ()  # files that the task asks to change or delete
    leave: Collection[str] = ()  # the keys of what a person has allowed

    def is_exempt(self, path: str) -> bool:
        return path in self.requested or self.unprotect.covers(path)


def objections(
    changes: Iterable[ChangedFile], policy: GuardPolicy, in_base: Callable[[str], bool]
) -> tuple[Objection, ...]:
    """`changes` is read once, and no file's text is kept. `in_base` says whether the base has a file or folder."""
    found: list[Objection] = []
    for breach in _breaches(changes, policy, in_base):
        if objection := _without_leave(breach, policy.leave, is_detailed=len(found) < _DETAILED):
            found.append(objection)
    return tuple(sorted(found, key=lambda objection: list(GuardRule).index(objection.rule)))


def _breaches(changes: Iterable[ChangedFile], policy: GuardPolicy, in_base: Callable[[str], bool]) -> Iterator[Breach]:
    folders: dict[str, None] = {}
    unfit: list[Breach] = []
    suites: list[SuiteChange] = []
    for change in changes:
        if not change.old and (folder := build_folder(change.path, in_base)):
            folders[folder] = None
        else:
            unfit += _unfit(change)
            suites += filter(None, [suite_change(change)])
        if not policy.is_exempt(change.path):
            yield from _protected(change, policy)
    # A folder may give itself away only by a late file, as a virtual environment does by pyvenv.cfg.
    outermost = tuple(folder for folder in folders if not folder[:-1].startswith(tuple(folders)))
    yield from (Breach(GuardRule.BUILD_FOLDER, folder) for folder in outermost)
    yield from (breach for breach in unfit if not breach.path.startswith(outermost))
    yield from weakened_tests([each for each in suites if not each.path.startswith(outermost)], policy.is_exempt)


def _unfit(change: ChangedFile) -> Iterator[Breach]:
    path, old, new = change.path, change.old, change.new
    if new is None:
        return
    if new.is_link:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), new.text))
        if target.partition("/")[0] in ("", "..", ".git"):
            yield Breach(GuardRule.OUTSIDE_LINK, path, [f"+{new.text}"])
        return
    if new.size > LARGEST_FILE and not (old and old.size > LARGEST_FILE):
        yield Breach(GuardRule.LARGE_FILE, path)
    before, after = (re.findall(MARKER, text, re.MULTILINE) for text in (change.old_text, new.text))
    if len(after) > len(before):
        added = Counter(after) - Counter(before)
        yield Breach(GuardRule.CONFLICT_MARKERS, path, [f"+{line}" for line in islice(added.elements(), _MOST_KEYS)])


def _protected(change: ChangedFile, policy: GuardPolicy) -> Iterator[Breach]:
    path = change.path
    scripts = [script for script in policy.scripts if fold(script.path) == fold(path)]
    if is_ci_file(path):
        yield _whole_file(GuardRule.CI_FILE, change)
    elif _OWN_FILES.covers(path):
        yield _whole_file(GuardRule.SETTINGS, change)
    elif any(script.entry is None for script in scripts):
        yield _whole_file(GuardRule.CHECK_SCRIPT, change)
    elif policy.protect.covers(path):
        yield _whole_file(GuardRule.PROTECTED, change)
    elif scripts:
        parts = ((script.part_of(change.old_text), script.part_of(change.new_text)) for script in scripts)
        if lines := list(dict.fromkeys(line for old, new in parts for line in _changed_lines(old.lines, new.lines))):
            yield Breach(GuardRule.CHECK_SCRIPT, path, lines)


def _whole_file(rule: GuardRule, change: ChangedFile) -> Breach:
    is_text = all(version.is_whole for version in (change.old, change.new) if version)
    lines = _changed_lines(change.old_text.splitlines(), change.new_text.splitlines()) if is_text else []
    return Breach(rule, change.path, lines, "" if lines or not change.new else change.new.id)


def _changed_lines(old: Sequence[str], new: Sequence[str]) -> list[str]:
    if min(len(old), len(new)) > _MOST_COMPARED:
        removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
        return [*(f"-{line}" for line in removed.elements()), *(f"+{line}" for line in added.elements())]
    return [line for line in islice(unified_diff(old, new, n=0, lineterm=""), 2, None) if not line.startswith("@@")]


def _without_leave(breach: Breach, leave: Collection[str], *, is_detailed: bool) -> Objection | None:
    """Leave is for lines, wherever they stand in the file, so it holds in a rerun that repeats some or all of them."""
    whole = _key(breach, breach.content, *breach.lines)
    if whole in leave:
        return None
    lines, keys = breach.lines, []
    if 0 < len(lines) <= _MOST_KEYS:
        keyed = {_key(breach, line, str(lines[:place].count(line))): line for place, line in enumerate(lines)}
        keys = [key for key in keyed if key not in leave]
        lines = [keyed[key] for key in keys]
        if not keys:
            return None
    if not is_detailed:
        return Objection(breach.rule, breach.path, more_lines=len(lines), keys=(whole,))
    shown = tuple(line[:_LONGEST_LINE].rstrip() for line in lines[:_LINES_SHOWN])
    return Objection(breach.rule, breach.path, shown, len(lines) - len(shown), (whole, *keys))


def _key(breach: Breach, *parts: str) -> str:
    text = "\0".join((breach.rule, breach.path, *parts))
    return blake2s(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()
