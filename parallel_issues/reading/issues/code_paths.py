"""Paths in text that is not prose: tree diagrams, diffs, stack traces and other code."""

import re
from collections.abc import Iterator, Sequence

from parallel_issues.reading.issues.lookup.locator import Locator
from parallel_issues.reading.issues.prose.path_intent import Named, Stance, heading_stance
from parallel_issues.reading.issues.prose.tokens import Scanner, Sort, Token, any_has

BRANCH = re.compile(r"[├└┣┗]|[|+`\\]--+ ")
PYTHON_FRAME = re.compile(r"""File ["'][^"']{1,400}+["'], line \d+, in """)
FRAME = re.compile(
    r"""\s*+(?:File ["'].{1,400}?["'], line \d|at (?:\S{1,200} ){0,4}\(?\S{1,400}[:(](?:line )?\d[\d:]*+\)?\s*+$"""
    r"|(?:from )?\S{1,400}:\d++:in [`'\w]|\S{1,400}:\d++: in \S+$|\S{1,400}\.go:\d++ \+0x"
    r"|#\d++ /|-->\s|FAILED \S|thread '.{1,80}' panicked"
    r"|\S{1,400}(?::\d++:\d++|\(\d++,\d++\)):? (?:- )?(?:error|warning)\b)"
)
_ENTRY = re.compile(r"((?:[\s│┃├└┣┗─━]|[|+`\\]-{2,}+|\|)*+)(?:[-+*~MAD] +)?(?:[📁📂📄] ?)?(\S++)(.*)")
_DIFF = re.compile(r"(?:\+\+\+|---) (?:[ab]/)?(\S++)|diff --git a/(\S++)")
_CAPTION = re.compile(r"\s*+(?:#|//|--|/\*|<!--) ?(?:[Ff]ile: |[Ii]n )?(\S++)")
_PATH_IN_CODE = re.compile(r"(?<![\w./\\@+-])[\w./\\@+-]{3,400}+")
_DEEPEST = 40


def in_code(text: str, given: Stance | None, scanner: Scanner, locator: Locator) -> Iterator[Named]:
    """Here a Named's offset counts lines."""
    lines = text.split("\n")
    if BRANCH.search(text) or (given is not None and given >= Stance.RELEVANT and _is_list(lines, locator)):
        yield from in_diagram(lines, given, scanner, locator)
        return
    for index, line in enumerate(lines):
        if (diff := _DIFF.match(line)) and (path := locator.as_path(diff[1] or diff[2])):
            yield Named(path, index, given if given in (Stance.KEEP_OUT, Stance.REFERENCE) else Stance.CHANGE)
        elif not index and (caption := _CAPTION.match(line)) and (path := locator.as_path(caption[1])):
            yield Named(path, index, Stance.PLAIN if given is None else min(given, Stance.PLAIN))
        else:
            yield from in_trace(line, index, locator)


def in_trace(line: str, offset: int, locator: Locator) -> Iterator[Named]:
    if "." in line:
        for word in _PATH_IN_CODE.findall(line):
            if "." in word and (path := locator.as_path(word.rstrip("."))):
                yield Named(path, offset, Stance.TRACE)


def in_diagram(lines: Sequence[str], given: Stance | None, scanner: Scanner, locator: Locator) -> Iterator[Named]:
    """Rebuild paths from indentation. Where some entries are marked as new or changed, the rest are context."""
    entries = [(index, entry) for index, line in enumerate(lines) if (entry := _ENTRY.match(line))]
    above: list[tuple[int, str]] = []
    leaves = []
    for position, (index, entry) in enumerate(entries):
        indent, name = len(entry[1]), entry[2].rstrip(",")
        while above and above[-1][0] >= indent:
            above.pop()
        is_parent = position + 1 < len(entries) and len(entries[position + 1][1][1]) > indent
        folder = above[-1][1] if above else ""
        if is_parent and len(above) < _DEEPEST and not locator.tree.file(folder + name):
            is_root = not above and (name == "." or _is_project(name, entries[position + 1][1][2], locator))
            above.append((indent, "" if is_root else f"{folder}{name.rstrip('/')}/"))
        elif "#" not in folder + name and (path := locator.as_path(folder + name)):
            remark = scanner.scan(entry[3][:200])
            leaves.append((path, index, _mark(entry[3], remark), any_has(remark[:2], "create")))
            if remark[:1] and remark[0].is_mark("→"):
                renamed = [token.text for token in remark[:3] if token.sort is Sort.PATH]
                leaves += [(to if "/" in to else folder + to, index, Stance.LISTED, True) for to in renamed]
    has_marks = any(mark is Stance.LISTED for _, _, mark, _ in leaves)
    is_drawn = any(BRANCH.search(line) for line in lines)
    stance: Stance
    for path, index, mark, new in leaves:
        if given in (Stance.KEEP_OUT, Stance.REFERENCE):
            stance = given
        elif mark is not None:
            stance = mark
        elif given is not None and given >= Stance.RELEVANT and not (has_marks and is_drawn):
            stance = given
        else:
            stance = Stance.REFERENCE if has_marks or locator.tree.file(path) or path.endswith("/") else Stance.PLAIN
        yield Named(path, index, stance, new)


def _mark(text: str, remark: Sequence[Token]) -> Stance | None:
    words = [token for token in remark if token.sort is Sort.WORD][:4]
    stance = heading_stance(words)
    if stance is Stance.KEEP_OUT:
        return stance
    if any_has(words, "change", "touch", "create") or re.search(r"[✨🆕✏→]|\[[+~MAN]\]|^\s*\(?[*+]\)?\s*$", text[:40]):
        return Stance.LISTED
    is_context = stance is Stance.REFERENCE or any(word.text in ("existing", "exists", "keep") for word in words)
    return Stance.REFERENCE if is_context else None


def _is_project(name: str, first_child: str, locator: Locator) -> bool:
    """Diagrams often start with the checkout's own folder."""
    if locator.tree.folder(name) or "/" in name.rstrip("/"):
        return False
    is_repo = name.rstrip("/") == (locator.repo or "").rpartition("/")[2]
    return bool(
        locator.tree.folder(first_child)
        or (is_repo and not locator.tree.ending_with(name.rstrip("/") + "/"))
        or (is_repo and locator.tree.file(first_child))
    )


def _is_list(lines: Sequence[str], locator: Locator) -> bool:
    entries = [entry[2] for entry in map(_ENTRY.match, lines) if entry]
    return 3 * sum(locator.as_path(name.rstrip(",")) is not None for name in entries) >= 2 * len(entries) > 0
