"""Paths in text that is not prose: tree diagrams, diffs, stack traces and other code. Offsets are lines of the body."""

import re
from collections.abc import Iterator, Mapping, Sequence

from parallel_issues.reading.issues.locator import Locator
from parallel_issues.reading.issues.outline.lines import BodyLine
from parallel_issues.reading.issues.prose.path_intent import FORBIDDING, Intent, PathMention, heading_intent
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_text
from parallel_issues.reading.issues.vocabulary import CHANGING

BRANCH = re.compile(r"[├└┣┗]|[|+`\\]--+ ")
FRAME = re.compile(
    r"""\s*+(?:File ["'].{1,400}?["'], line \d|at (?:\S{1,200} ){0,4}\(?\S{1,400}[:(](?:line )?\d[\d:]*+\)?\s*+$"""
    r"|(?:from )?\S{1,400}:\d++:in [`'\w]|\S{1,400}:\d++: in \S+$|\S{1,400}\.go:\d++ \+0x"
    r"|#\d++ /|-->\s|FAILED \S|thread '.{1,80}' panicked"
    r"|\S{1,400}(?::\d++:\d++|\(\d++,\d++\)):? (?:- )?(?:error|warning)\b)"
)
_ENTRY = re.compile(
    r"(?P<indent>(?:[\s│┃├└┣┗─━]|[|+`\\]-{2,}+|\|)*+)(?:[-+*~MAD] +)?(?:[📁📂📄] ?)?(?P<name>\S++)(?P<rest>.*)"
)
_DIFF = re.compile(r"(?:\+\+\+|---) (?:[ab]/)?(\S++)|diff --git a/(\S++)")
_CAPTION = re.compile(r"\s*+(?:#|//|--|/\*|<!--) ?(?:[Ff]ile: |[Ii]n )?(\S++)")
_PATH_IN_CODE = re.compile(r"(?<![\w./\\@+-])[\w./\\@+-]{3,400}+")
_DEEPEST = 40
_Lines = Mapping[int, str]  # by line number


def in_code(block: BodyLine, given: Intent | None, scanner: Scanner, locator: Locator) -> Iterator[PathMention]:
    lines = dict(enumerate(block.text.split("\n"), block.number))
    if BRANCH.search(block.text) or (given is not None and given >= Intent.RELEVANT and _is_list(lines, locator)):
        yield from in_diagram(lines, given, scanner, locator)
        return
    for number, line in lines.items():
        if (diff := _DIFF.match(line)) and (path := locator.as_path(diff[1] or diff[2])):
            yield PathMention(path, number, given if given in FORBIDDING else Intent.CHANGE)
        elif number == block.number and (caption := _CAPTION.match(line)) and (path := locator.as_path(caption[1])):
            yield PathMention(path, number, Intent.PLAIN if given is None else min(given, Intent.PLAIN))
        else:
            yield from in_trace(line, number, locator)


def in_trace(line: str, offset: int, locator: Locator) -> Iterator[PathMention]:
    for word in _PATH_IN_CODE.findall(line):
        if "." in word and (path := locator.as_path(word.rstrip("."))):
            yield PathMention(path, offset, Intent.TRACE)


def in_diagram(lines: _Lines, given: Intent | None, scanner: Scanner, locator: Locator) -> Iterator[PathMention]:
    """Rebuild paths from indentation. Where some entries are marked as new or changed, the rest are context."""
    entries = [(number, entry) for number, line in lines.items() if (entry := _ENTRY.match(line))]
    above: list[tuple[int, str]] = []
    leaves = []
    for position, (number, entry) in enumerate(entries):
        indent, name = len(entry["indent"]), entry["name"].rstrip(",")
        while above and above[-1][0] >= indent:
            above.pop()
        _, below = entries[min(position + 1, len(entries) - 1)]  # the last is compared with itself
        folder = above[-1][1] if above else ""
        if len(below["indent"]) > indent and len(above) < _DEEPEST and not locator.tree.file(folder + name):
            is_root = not above and (name == "." or _is_checkout_folder(name, below["name"], locator))
            above.append((indent, "" if is_root else f"{folder}{name.rstrip('/')}/"))
        elif "#" not in folder + name and (path := locator.as_path(folder + name)):
            remark = scanner.scan(entry["rest"][:200])
            leaves.append((path, number, _marked_intent(entry["rest"], remark), any_has(remark[:2], "create")))
    has_marks = any(mark is Intent.LISTED for _, _, mark, _ in leaves)
    has_branches = any(BRANCH.search(line) for line in lines.values())
    is_list = given is not None and given >= Intent.RELEVANT and not (has_marks and has_branches)
    for path, number, mark, new in leaves:
        intent = given if given in FORBIDDING or (is_list and mark is None) else mark
        if intent is None:
            intent = Intent.REFERENCE if has_marks or locator.tree.file(path) or path.endswith("/") else Intent.PLAIN
        yield PathMention(path, number, intent, new)


def _marked_intent(text: str, remark: Sequence[Token]) -> Intent | None:
    words = [token for token in remark if token.kind is TokenKind.WORD][:4]
    intent = heading_intent(words)
    if intent is Intent.KEEP_OUT:
        return intent
    if any_has(words, *CHANGING) or re.search(r"[✨🆕✏→]|\[[+~MAN]\]|^\s*\(?[*+]\)?\s*$", text[:40]):
        return Intent.LISTED
    is_context = intent is Intent.REFERENCE or any_text(words, "existing", "exists", "keep")
    return Intent.REFERENCE if is_context else None


def _is_checkout_folder(name: str, first_child: str, locator: Locator) -> bool:
    """Whether a diagram's first line is the checkout's own folder, which is no part of the paths."""
    if locator.tree.folder(name) or "/" in name.rstrip("/"):
        return False
    return name.rstrip("/") == (locator.repo or "").rpartition("/")[2] or bool(locator.tree.folder(first_child))


def _is_list(lines: _Lines, locator: Locator) -> bool:
    """Whether at least two thirds of the lines start with a path."""
    entries = [entry["name"] for entry in map(_ENTRY.match, lines.values()) if entry]
    return 3 * sum(locator.as_path(name.rstrip(",")) is not None for name in entries) >= 2 * len(entries) > 0
