"""The tests and skips in one file's text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from zlib import crc32

from parallel_issues.lifecycle.diff_guard.frameworks import Language, language_of
from parallel_issues.structs import Struct

_TEST_FOLDER = re.compile(r"(?:^|/)(?:_*(?:tests?|specs?)_*|testing|e2e|\w+Test)/|(?:^|/)conftest\.py$")
_STRING = re.compile(r"""(["'`])(.*?)\1""")
_BRANCH = re.compile(r"[\s}]*(?:if|elif|elsif|else|unless|except|catch|rescue|case|when|default)\b")
_ALWAYS = re.compile(r"(?:\bif|[Ii]f\()[ (]*(?:[Tt]rue|1)\b|(?:Unless|assumeTrue)\([Ff]alse\b")
_DECORATOR = re.compile(r"\s*(?:@|#\[)")
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_DESELECTED = re.compile(r"""^[^#\n]*(?:--deselect\b|--ignore(?:-glob)?[= ]\S*test|-k[ ="'\\]+not ).*""", re.MULTILINE)


class DefinedTest(Struct, frozen=True):
    name: str
    line: str
    body: int  # a checksum, by which it is known under another name


class Skip(Struct, frozen=True):
    owner: str  # the test, class or function that it is in or on. Empty for the whole file.
    line: str
    is_conditional: bool = False


class Suite(Struct, frozen=True):
    tests: tuple[DefinedTest, ...] = ()
    skips: tuple[Skip, ...] = ()
    names: frozenset[str] = frozenset()  # of all that could own a skip


def is_test_file(path: str) -> bool:
    """Whether a runner finds tests in it by default."""
    language = language_of(path)
    return bool(language and language.test_file.search(path))


def read_suite(path: str, text: str) -> Suite:
    if path.rpartition("/")[2] in _PYTEST_SETTINGS:
        return Suite(skips=tuple(Skip("", line) for line in _DESELECTED.findall(text)))
    language = language_of(path)
    if not (text and language and (language.has_inline_tests or is_test_file(path) or _TEST_FOLDER.search(path))):
        return Suite()
    return _TestSource(text.replace("\r\n", "\n"), language).suite()


class _Definition(Struct, frozen=True):
    name: str
    first: int  # lines
    end: int


class _TestSource:
    """Blocks are told by their indentation, which serves for formatted code in any language."""

    def __init__(self, text: str, language: Language) -> None:
        self._language, self._text = language, text
        self._code = language.prose.sub(_blanked, text)
        self._lines, self._code_lines = text.split("\n"), self._code.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def suite(self) -> Suite:
        tests = list(self._definitions(self._language.test))
        owners = sorted([*tests, *self._definitions(self._language.block)], key=lambda owner: owner.first)
        return Suite(
            tuple(DefinedTest(test.name, self._lines[test.first], self._checksum(test)) for test in tests),
            tuple(self._skip(found, owners) for found in self._language.skip.finditer(self._code)),
            frozenset(owner.name for owner in owners),
        )

    def _definitions(self, pattern: re.Pattern[str]) -> Iterator[_Definition]:
        for found in pattern.finditer(self._code):
            if found.groupdict().get("by_name") and "TestCase" not in self._code:
                continue  # only JUnit 3 runs a method that has no annotation
            first = self._line_at(found.end() - 1)
            name = found.groupdict().get("name")
            if not name:
                string = _STRING.search(self._text, found.end() - 1, self._starts[min(first + 2, len(self._lines))])
                name = string[2] if string else self._lines[first].strip()
            yield _Definition(name, first, self._end_of(first))

    def _end_of(self, first: int) -> int:
        lines, depth = self._code_lines, _indent(self._code_lines[first])
        for number in range(first + 1, len(lines)):
            continues = lines[number].lstrip()[:1] in ("", ")", "{", '"', "'", "`")
            if not continues and _indent(lines[number]) <= depth:
                return number
        return len(lines)

    def _checksum(self, test: _Definition) -> int:
        lines = (self._lines[n] for n in range(test.first, test.end) if self._code_lines[n].strip())
        return crc32("".join("".join(lines).replace(test.name, "", 1).split()).encode(errors="replace"))

    def _skip(self, found: re.Match[str], owners: list[_Definition]) -> Skip:
        number = self._line_at(found.end() - 1)
        code, parent = self._code_lines[number], self._parent_of(number)
        if _DECORATOR.match(code) or _DECORATOR.match(parent):
            owner = next((owner.name for owner in owners if owner.first >= number), "")
        else:
            owner = next((owner.name for owner in reversed(owners) if owner.first <= number < owner.end), "")
        branches = _BRANCH.match(parent) or re.search(r"\b(?:if|unless)\b| \? ", code)
        is_conditional = bool(found.groupdict().get("condition") or branches) and not _ALWAYS.search(parent + code)
        return Skip(owner, self._lines[number], is_conditional)

    def _parent_of(self, number: int) -> str:
        """The line that opens the block which this line is in."""
        depth = _indent(self._code_lines[number])
        for line in reversed(self._code_lines[:number]):
            if line.strip() and _indent(line) < depth:
                if not line.lstrip().startswith(")"):
                    return line
                depth = _indent(line) + 1  # it ends a condition of several lines
        return ""

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1


def _blanked(found: re.Match[str]) -> str:
    """Of the same length and lines. A string keeps its quotes."""
    blank = re.sub(r"[^\n]", " ", found[0])
    return found[0][0] + blank[1:-1] + found[0][-1] if found[0][0] in "\"'`" else blank


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
