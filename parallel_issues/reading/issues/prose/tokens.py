"""A line of prose as words, issue numbers, paths and punctuation.

Every repeat in these patterns is bounded or possessive, which keeps the scan linear.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import takewhile
from urllib.parse import unquote

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.lookup.locator import Locator
from parallel_issues.reading.issues.prose.vocabulary import (
    NO_TAGS,
    UNSPACED,
    Vocabulary,
    is_narrow,
    narrowed,
    plain,
    word_pattern,
)
from parallel_issues.structs import Struct

MAX_RANGE = 100

_LETTER = rf"[^\W_{UNSPACED}]"
_NUMBER = r"[1-9][0-9]{0,8}+"
_REF = (
    rf"(?<!&)(?:(?P<repo>[A-Za-z0-9][\w.-]{{0,60}}+(?:/[\w.-]{{1,100}}+)?)?\\?[#＃]|(?i:gh-|(?:issue|pr|ticket)s? ))"
    rf"(?P<number>{_NUMBER})"
    rf"(?:(?:[-–—~〜～]|\.{{2,3}}| ?(?:[-–—~〜～]|\.{{2,3}}|…|to|through|thru|bis) ?[#＃])(?P<last>{_NUMBER}))?"
    rf"(?!{_LETTER}|\.\d)"
)
_CHUNK = (
    rf"(?:[^\W{UNSPACED}]|[./\\@+*$~%-]|\?(?=[\w.?])|\{{[^{{}}\n]{{1,200}}+\}}"
    r"|\([\w.-]{1,40}+\)(?=[/\\])|\[{1,2}[\w.=-]{1,40}+\]{1,2}(?=[/\\]|\.\w)|(?<=\b[A-Z]):(?=\\))++"
)
_GRAMMAR = (
    rf"(?P<word>(?!(?i:issue|pr|ticket)s? \d)(?:[A-Za-z]++(?=[ ,)]|$)|[{UNSPACED}]|{_LETTER}++['’]{_LETTER}++))"
    r"|`{1,3}+(?P<code>[^`]{1,500}+)`{1,3}"
    r"|(?P<image>!)?\[(?P<text>(?:[^\[\]]|\[[^\[\]]{0,60}+\]){0,300}+)\]"
    r"\(<?(?P<href>(?:[^\s()<>]|\([^\s()]{0,60}+\)){1,500}+)>?(?: \"[^\"]{0,200}+\")?\)"
    rf"|(?P<url>(?:https?://|(?:www\.)?github\.com/)(?:[^\s<>()`\"|{UNSPACED}、。，（）]|\([^\s()]{{0,60}}+\))++)"
    rf"|{_REF}"
    rf"|(?P<chunk>[*_]++(?=[A-Za-z0-9][\w./-]{{0,160}}+#\d|https?:|[A-Za-z]{{1,20}}+['’][a-z])|{_CHUNK})"
    r"(?P<place>::[\w:.\[\]-]{1,200}(?<![.:])|:L?\d[\d:,–L-]{0,60}(?<![:,])|#L\d[\dLC-]{0,20})?"
    r"|(?P<mark>[,;:!?()|&、，；：。！？（）·•・—–→⇒=>\"“”「」])"
)
_TOKEN = re.compile(_GRAMMAR)
_NARROW_TOKEN = re.compile(narrowed(_GRAMMAR))
_ISSUE_URL = re.compile(rf"(?:https?://[^/]+/([\w.-]+/[\w.-]+)|\.\./\.\.|\.\.)/(?:issues|pull)/({_NUMBER})(?!\w)")
_WHOLE_REF = re.compile(narrowed(_REF))
_ASCII_MARKS = dict(zip("、，；：。！？（）·•・—–⇒“”「」", ',,;:.!?()||,--→""""', strict=True))
_PLACE_IN_FILE = re.compile(r"[>›(:#]|[-–—] |L\d|lines? \d")  # `a.spec.ts > pays by card`
_COLOUR = re.compile(r"#(?:(\d)\1\1|\d{6})")
_STARS = re.compile(r"^\*\*(?!/)|(?<!/)\*{2,}$")


class Sort(Enum):
    WORD = auto()  # or a phrase of the vocabulary
    REF = auto()
    PATH = auto()
    CODE = auto()
    MARK = auto()
    ASIDE = auto()  # a remark in brackets


class Token(Struct):
    sort: Sort
    text: str
    start: int
    end: int
    tags: frozenset[str] = NO_TAGS  # the vocabulary's lists that hold it
    refs: tuple[Ref, ...] = ()  # none for a range over MAX_RANGE
    inner: Sequence["Token"] = ()
    quoted: bool = False  # a path in backticks or in a link

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def is_mark(self, marks: str) -> bool:
        return self.sort is Sort.MARK and self.text in marks

    @property
    def weight(self) -> float:
        """How far it puts a keyword from what the keyword is about, in words."""
        if self.sort not in (Sort.WORD, Sort.CODE, Sort.PATH) or "filler" in self.tags:
            return 0
        return 0.34 if self.text >= "\u3040" else 1


def any_has(tokens: Sequence[Token], *tags: str) -> bool:
    for token in tokens:  # noqa: SIM110 (the reader's hottest loop, and a generator triples its cost)
        if token.tags and not token.tags.isdisjoint(tags):
            return True
    return False


class Scanner:
    def __init__(self, vocabulary: Vocabulary, locator: Locator) -> None:
        self._vocabulary = vocabulary
        self._locator = locator

    def scan(self, text: str) -> list[Token]:
        return self._phrases(list(self._pieces(text)))

    def _pieces(self, text: str) -> Iterator[Token]:
        for found in (_NARROW_TOKEN if is_narrow(text) else _TOKEN).finditer(text):
            start, end = found.span()
            if word := found["word"]:
                yield self._word(word, start, end)
            elif mark := found["mark"]:
                yield Token(Sort.MARK, _ASCII_MARKS.get(mark, mark), start, end)
            elif found["chunk"]:
                yield from self._chunk(text, found)
            elif found["number"]:
                yield from self._ref(found, start, end)
            elif found["code"]:
                yield from self._code(found["code"].strip(), start, end)
            elif url := found["url"]:
                url = ("" if "://" in url else "https://") + url.rstrip(".,;:!?*_]'")
                yield self._link(url, start, end) or Token(Sort.CODE, url, start, end)
                if found["url"].endswith((".", ",", ";")):
                    yield Token(Sort.MARK, found["url"][-1], end - 1, end)
            elif not found["image"]:
                yield self._link(found["href"], start, end, found["text"]) or Token(Sort.CODE, found[0], start, end)

    def _word(self, word: str, start: int, end: int) -> Token:
        if len(word) > 5 and (path := self._locator.named_by_word(word.removesuffix("'s").removesuffix("’s"))):
            return Token(Sort.PATH, path, start, end)
        return Token(Sort.WORD, plain(word), start, end)

    def _ref(self, found: re.Match[str], start: int, end: int) -> Iterator[Token]:
        repo, first = found["repo"], int(found["number"])
        if repo and "/" not in repo:
            words = [Token(Sort.WORD, plain(word), start, start) for word in word_pattern(repo).findall(repo)]
            owner, _, name = (self._locator.repo or "").partition("/")
            if repo.lower() == name.lower() or any(token.tags for token in self._phrases(words)):
                yield from words  # `PR#4`, `depends-on#4`
                repo = None
            else:
                repo = f"{owner}/{repo}".lstrip("/")
        elif repo and self._locator.is_ours(repo):
            repo = None
        last = int(found["last"] or first)
        numbers: Sequence[int] = range(first, last + 1) if last - first < MAX_RANGE else ()
        if last < first:  # a dash, then something else
            numbers = (first, last)[: max(1, found[0].count("#"))]
        yield Token(Sort.REF, found[0], start, end, refs=tuple(Ref(number, repo) for number in numbers))

    def _link(self, url: str, start: int, end: int, text: str = "") -> Token | None:
        if issue := _ISSUE_URL.match(url):
            repo = None if not issue[1] or self._locator.is_ours(issue[1]) else issue[1]
            return Token(Sort.REF, url, start, end, refs=(Ref(int(issue[2]), repo),))
        if "://" in url:
            path = self._locator.in_link(url)
        elif (ref := _WHOLE_REF.fullmatch(text) or _WHOLE_REF.fullmatch(url)) and not ref["repo"]:
            return next(self._ref(ref, start, end))
        else:
            path = self._locator.as_path(re.sub(r"^(?:\.\./)+(?:blob/[^/]+/)?", "", unquote(url)))
        return Token(Sort.PATH, path, start, end, quoted=True) if path else None

    def _code(self, code: str, start: int, end: int) -> Iterator[Token]:
        if code[-1:].isdigit() and (ref := _WHOLE_REF.fullmatch(code)):
            yield from self._ref(ref, start, end)
            return
        path = self._locator.as_path(code)
        if path and (" " not in path or self._is_one_name(path)):
            yield Token(Sort.PATH, path, start, end, quoted=True)
        elif "://" in code and (link := self._link(code, start, end)):
            yield link
        else:
            parts = [self._locator.as_path(part.strip("\"',()")) for part in code.split()] if " " in code else []
            inner = [Token(Sort.PATH, part, start, end, quoted=True) for part in parts if part]
            if inner and all(part or word in "->→" for part, word in zip(parts, code.split(), strict=True)):
                yield from inner
            elif parts and parts[0] and _PLACE_IN_FILE.match(code.partition(" ")[2]):
                yield inner[0]
            else:
                yield Token(Sort.CODE, code, start, end, inner=inner)

    def _is_one_name(self, path: str) -> bool:
        """Whether text with spaces is a path, and not a command or a list."""
        first, *rest = path.split()
        if (
            self._locator.tree.ending_with(path)
            or self._locator.tree.folder(path)
            or re.fullmatch(r"[^\s{]*\{[^}]*\}\S*", path)
        ):
            return True
        is_start = "/" in first and "." not in first.rpartition("/")[2] and not self._locator.tree.file(first)
        return is_start and not any(word.startswith("-") or "/" in word for word in rest)

    def _chunk(self, text: str, found: re.Match[str]) -> Iterator[Token]:
        chunk, start, end = found["chunk"], found.start(), found.end()
        if chunk in ("-", "--", "+", "/"):
            arrow = text.startswith(">", end)
            yield Token(Sort.MARK, "→" if arrow else chunk[0], start, end)
            return
        core = _without_emphasis(chunk)
        path = self._with_spaces(text, core, start + chunk.find(core)) or self._locator.as_path(core)
        if path:
            yield Token(Sort.PATH, path, start, end)
        else:
            for word in word_pattern(chunk).finditer(chunk):
                yield Token(Sort.WORD, plain(word[0]), start + word.start(), start + word.end())
            if found["place"]:  # `Depends:4`
                yield Token(Sort.MARK, ":", found.start("place"), found.start("place") + 1)
                yield Token(Sort.CODE, found["place"][1:], found.start("place") + 1, end)
        if chunk.rstrip("*_").endswith(".") and core.lower() not in ("e.g", "i.e", "cf", "vs", "etc", "incl", "est"):
            yield Token(Sort.MARK, ".", end, end)

    def _with_spaces(self, text: str, last_word: str, start: int) -> str | None:
        end = start + len(last_word)
        for path in self._locator.tree.with_spaces(last_word)[:20]:
            name = path.rpartition("/")[2]
            for form in (path, name) if " " in name else (path,):
                if text[max(0, end - len(form)) : end].lower() == form.lower():
                    return form
        return None

    def _phrases(self, pieces: list[Token]) -> list[Token]:
        words = [piece.text if piece.sort is Sort.WORD else "" for piece in pieces]
        tokens: list[Token] = []
        index = 0
        while index < len(pieces):
            token, length = pieces[index], 1
            if token.sort is Sort.WORD:
                length, token.tags = self._vocabulary.longest(words, index)
                if length > 1:
                    token.text, token.end = " ".join(words[index : index + length]), pieces[index + length - 1].end
                elif token.text.isdecimal() and _continues_numbers(tokens, token.text, words[index + 1 : index + 2]):
                    token = Token(
                        Sort.REF, f"issues {token.text}", token.start, token.end, refs=(Ref(int(token.text)),)
                    )
            elif token.sort is Sort.REF and tokens and "numbered" in tokens[-1].tags:
                token = Token(Sort.CODE, token.text, token.start, token.end)
            elif token.sort is Sort.PATH and " " in token.text and not token.quoted:
                while tokens and tokens[-1].start >= token.end - len(token.text) - 1:
                    tokens.pop()  # the first words of its name
            tokens.append(token)
            index += length
        for index, token in enumerate(tokens):
            if token.sort is Sort.REF and _is_colour(tokens, index):
                tokens[index] = Token(Sort.CODE, token.text, token.start, token.end)
        return tokens


def _continues_numbers(before: Sequence[Token], number: str, after: Sequence[str]) -> bool:
    """As 2 and 3 do in "issues 1, 2 and 3", but not in "issues 1 and 2 days of work"."""
    last = next((token for token in before[:-4:-1] if token.text not in (",", "and", "&")), None)
    is_listed = last is not None and last.sort is Sort.REF and last.text.lower().startswith(("issues ", "tickets "))
    return is_listed and len(number) < 10 and not number.startswith("0") and set(after) <= {"", "and", "first", "to"}


def _is_colour(tokens: Sequence[Token], index: int) -> bool:
    """Tell "the border needs #333" from "blocked by #333 (borders)"."""
    if not _COLOUR.fullmatch(tokens[index].text):
        return False
    before, after = tokens[max(0, index - 5) : index], tokens[index + 1 : index + 5]
    if any_has(before, "depends_on", "blockers", "dependencies", "blocks", "parent") or any_has(
        after, "finished", "first"
    ):
        return False
    return any_has([*before, *takewhile(lambda token: token.sort is not Sort.MARK, after)], "colour") and bool(before)


def _without_emphasis(chunk: str) -> str:
    core = chunk.rstrip(".")
    if core.startswith("**") and core.endswith("/**") and not core.startswith("**/"):
        core = core[:-2]
    core = _STARS.sub("", core).rstrip(".")
    if len(core) > 2 and core[0] == core[-1] and core[0] in "*_":
        return core.strip(core[0]).rstrip(".")
    return core[:-1].rstrip(".") if core.endswith(("*", "_")) and core[-2:-1].isalnum() and "." in core else core


def nest(tokens: Sequence[Token]) -> list[Token]:
    """Make one token of each remark in brackets. Brackets around nothing but numbers or paths are dropped."""
    nested: list[Token] = []
    opened, depth = 0, 0
    for index, token in enumerate(tokens):
        if token.is_mark("("):
            opened, depth = opened if depth else index, depth + 1
        elif not depth:
            nested.append(token)
        elif token.is_mark(")"):
            depth -= 1
            if not depth:
                inner = [each for each in tokens[opened + 1 : index] if not each.is_mark("()")]
                named = any(each.sort in (Sort.REF, Sort.PATH) for each in inner)
                named &= not (nested and nested[-1].sort is Sort.REF)  # "#4 (PR #9)" is one dependency
                if named and all(each.sort is not Sort.WORD or each.has("filler", "and") for each in inner):
                    nested += inner
                else:
                    nested.append(Token(Sort.ASIDE, "", tokens[opened].start, token.end, inner=inner))
    return nested + list(tokens[opened + 1 :] if depth else ())
