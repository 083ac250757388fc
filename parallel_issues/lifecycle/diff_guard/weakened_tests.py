"""Whether a diff deletes a test file, leaves fewer tests or adds a skip. A moved or renamed test is not lost."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from parallel_issues.lifecycle.diff_guard.frameworks import language_of
from parallel_issues.lifecycle.diff_guard.suites import DefinedTest, Skip, is_test_file, read_suite
from parallel_issues.model.diff import ChangedFile, GuardRule
from parallel_issues.structs import Struct

_PLAINLY_A_TEST = re.compile(r"(?:(?:^|/)test_(?!helper)[^/]*|[._](?:test|spec)|[a-z]Tests?)\.\w+$")
_T = TypeVar("_T")


class Breach(Struct, frozen=True):
    """A rule that a file's change breaks, before leave is taken into account."""

    rule: GuardRule
    path: str
    lines: Sequence[str] = ()  # each after `+` or `-`
    content: str = ""  # tells one change from another where there are no lines


class SuiteChange(Struct, frozen=True):
    """What differs in one file's tests."""

    path: str
    deleted: str | None  # the id of a test file that is gone
    created: str | None  # and of one that is new
    is_collected: bool  # known to be run, by its name or as it goes on holding tests
    lost: Sequence[DefinedTest]
    gained: Sequence[DefinedTest]
    skips_on_old: Sequence[Skip]  # added to what was in the file before
    skips_on_new: Sequence[Skip]
    skips_of_lost: Sequence[Skip]


def suite_change(change: ChangedFile) -> SuiteChange | None:
    path, language = change.path, language_of(change.path)
    if change.old and change.new and not (change.old.is_whole and change.new.is_whole):
        return None
    old, new = read_suite(path, change.old_text), read_suite(path, change.new_text)
    # Some runners take a whole folder, where a file that tests nothing is a helper or a sample.
    tests_something = old.tests or new.tests or "assert" in change.old_text + change.new_text
    is_suite = is_test_file(path) and (tests_something or _PLAINLY_A_TEST.search(path))
    if not (is_suite or old.tests or new.tests or old.skips or new.skips):
        return None
    added = _unmatched(new.skips, old.skips, lambda skip: (skip.owner or skip.line.strip(), skip.is_conditional))
    existing = {"", *old.names} if change.old else set()
    remaining = {"", *new.names} if change.new else set()
    return SuiteChange(
        path,
        deleted=change.old.id if is_suite and change.old and not change.new else None,
        created=change.new.id if is_suite and change.new and not change.old else None,
        is_collected=is_test_file(path)
        or bool(language and language.has_inline_tests)
        or bool(old.tests and new.tests),
        lost=_unmatched(old.tests, new.tests, _name),
        gained=_unmatched(new.tests, old.tests, _name),
        skips_on_old=[skip for skip in added if skip.owner in existing],
        skips_on_new=[skip for skip in added if skip.owner not in existing],
        skips_of_lost=[skip for skip in old.skips if skip.owner not in remaining],
    )


def weakened_tests(changes: Sequence[SuiteChange], is_exempt: Callable[[str], bool]) -> Iterator[Breach]:
    guarded = [change for change in changes if not is_exempt(change.path)]
    yield from _lost_tests(changes, guarded)
    moved_skips = Counter(skip.line.strip() for change in changes for skip in change.skips_of_lost)
    moved_tests = {test.name for change in changes for test in change.lost}
    for change in guarded:
        skips = list(change.skips_on_old)
        for skip in change.skips_on_new:
            moved_skips[skip.line.strip()] -= 1
            # A new test may say where it cannot run, which takes nothing from the tests that there were.
            if moved_skips[skip.line.strip()] < 0 and (not skip.is_conditional or skip.owner in moved_tests):
                skips.append(skip)
        if skips:
            yield Breach(GuardRule.SKIP, change.path, [_shown(skip) for skip in skips])


def _lost_tests(changes: Sequence[SuiteChange], guarded: Sequence[SuiteChange]) -> Iterator[Breach]:
    # A test that moves to where no runner looks is lost. Where the project's own tests lie so, its runner does look.
    is_conventional = any(change.is_collected and change.lost for change in guarded)
    gained = [test for change in changes if change.is_collected or not is_conventional for test in change.gained]
    balance = len(gained) - sum(len(change.lost) for change in guarded)
    balance -= sum(min(len(change.lost), len(change.gained)) for change in changes if change not in guarded)
    names, bodies = Counter(map(_name, gained)), Counter(test.body for test in gained)
    created = {change.created for change in changes}
    for change in guarded:
        missing = [test for test in change.lost if not (_take(bodies, test.body) | _take(names, test.name))]
        has_moved = change.deleted in created or len(missing) < len(change.lost) / 2
        lines = [f"-{test.line}" for test in missing]
        if change.deleted and not has_moved:
            yield Breach(GuardRule.TEST_FILE_DELETED, change.path, lines)
        elif balance < 0 and len(change.lost) > len(change.gained) * change.is_collected and missing:
            yield Breach(GuardRule.FEWER_TESTS, change.path, lines)


def _shown(skip: Skip) -> str:
    return f"+{skip.line}" + (f"    (on {skip.owner})" if skip.owner not in skip.line else "")


def _name(test: DefinedTest) -> str:
    return test.name


def _take(counts: Counter[_T], key: _T) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _unmatched(these: Iterable[_T], those: Iterable[_T], key: Callable[[_T], Hashable]) -> list[_T]:
    """Those of `these` that are left when each of `those` has taken one with the same key."""
    counts = Counter(map(key, those))
    return [item for item in these if not _take(counts, key(item))]
