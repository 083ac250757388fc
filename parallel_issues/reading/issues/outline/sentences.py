"""A body as sentences, each with what the headings, labels, list items and table columns above it say."""

import re
from collections.abc import Iterator, Sequence

from parallel_issues.reading.issues.outline.lines import BOLD_LEVEL, Line, Shape
from parallel_issues.reading.issues.outline.scope import Scope, Sentence, is_bare_label, is_known, under
from parallel_issues.reading.issues.outline.tables import Table
from parallel_issues.reading.issues.prose.path_intent import Stance
from parallel_issues.reading.issues.prose.roles import ORDERING, Role
from parallel_issues.reading.issues.prose.tokens import Scanner, Sort, Token

_BOLD_LABEL = re.compile(r"\*\*[^*\n]{1,40}+(?:(?<=[:：])\*\*|\*\*[:：])")
_LEADING_BOLD = re.compile(r"[^\w*`]{0,4}\*\*[^*\n]{1,40}+\*\*")
_LONGEST_LABEL = 8


class Outline:
    def __init__(self, scanner: Scanner) -> None:
        self._scan = scanner.scan
        self._headings: list[tuple[int, Scope]] = []
        self._leads: list[tuple[int, Scope]] = []  # labels and parent items, by depth in lists
        self._lead_used = False
        self._section_used = False
        self._table = Table(scanner)

    def sentences(self, lines: Sequence[Line]) -> Iterator[Sentence]:
        for line in lines:
            if line.shape in (Shape.HEADING, Shape.BREAK):
                yield from self._heading(line)
                continue
            scope = self._scope_of(line)
            if line.shape is Shape.CODE:
                yield Sentence(line, line.text, (), scope)
            elif line.shape is Shape.ROW:
                yield from self._table.row(line, scope)
            else:
                yield from self._prose(line, scope)
            self._section_used = True

    def _heading(self, line: Line) -> Iterator[Sentence]:
        self._headings = [entry for entry in self._headings if entry[0] < line.level]
        self._leads, self._section_used = [], False
        if line.shape is Shape.HEADING:
            outer = self._headings[-1][1] if self._headings else Scope()
            tokens = self._scan(line.text)
            says_more = any(token.sort in (Sort.REF, Sort.PATH) for token in tokens)
            has_value = any(token.is_mark(":") for token in tokens[:-1])
            if says_more or has_value:
                yield from self._split(line, line.text, tokens, outer._replace(role=None))
            else:
                yield Sentence(line, line.text, tokens, outer, announces=True)
            inner = outer if any(token.sort is Sort.REF for token in tokens) else under(tokens, outer, line, title=True)
            if line.level == 1 and len(tokens) > 4:  # the document's title
                inner = outer
            self._headings.append((line.level, inner))

    def _scope_of(self, line: Line) -> Scope:
        own_depth = line.depth - (line.shape is Shape.ITEM)
        self._leads = [entry for entry in self._leads if entry[0] <= own_depth]
        if line.shape is Shape.PROSE and line.opens_block and not line.depth:
            if self._lead_used:
                self._leads = []
            level, heading = self._headings[-1] if self._headings else (0, Scope())
            if self._section_used and level == BOLD_LEVEL and heading.topic != "criteria":
                self._headings.pop()
        self._lead_used = True
        return self._leads[-1][1] if self._leads else self._headings[-1][1] if self._headings else Scope()

    def _prose(self, line: Line, scope: Scope) -> Iterator[Sentence]:
        tokens = self._scan(line.text)
        sentences = list(self._split(line, line.text, tokens, scope))
        if not sentences:
            return
        last = sentences[-1]
        whole = [*last.label, *last.tokens]
        announces = whole[-1].is_mark(":") or (len(sentences) == 1 and is_bare_label(whole, line))
        if line.shape is Shape.PROSE and line.opens_block and not line.depth and self._section_used and not self._leads:
            sentences = [
                each._replace(binding=each.scope.stance is not scope.stance or bool(each.label)) for each in sentences
            ]
        if announces:
            if line.shape is Shape.PROSE and self._leads and self._leads[-1][0] == line.depth:
                self._leads.pop()
                scope = self._scope_of(line._replace(opens_block=False))
            named = [token for token in whole if token.sort is Sort.REF]
            inner = under(whole, scope, line) if not named else _below_item(sentences[0])
            self._leads.append((line.depth, inner))
            self._lead_used = False
            sentences[-1] = sentences[-1]._replace(announces=not named)
        elif line.shape is Shape.ITEM:
            self._leads.append((line.depth, _below_item(sentences[0])))
        yield from sentences

    def _split(self, line: Line, text: str, tokens: list[Token], scope: Scope) -> Iterator[Sentence]:
        current, opens = scope, True
        for part, ending in _parts(text, tokens):
            length = _label_length(part, text if part[0] is tokens[0] else "")
            inner = under(part[:length], scope, line) if length else scope
            if inner == scope and not is_known(part[:length]):
                yield Sentence(line, text, part, current, opens=opens)
            else:
                current = inner
                yield Sentence(line, text, part[length:], current, part[:length])
            opens = ending in (";", "|")
            if ending != ";" and current is not scope:
                current = scope._replace(role=None)


def _parts(text: str, tokens: list[Token]) -> Iterator[tuple[list[Token], str]]:
    """Sentences and fields, each with the mark that ends it."""
    labels = [found.start() for found in _BOLD_LABEL.finditer(text)][::-1] if "**" in text else []
    last_close = max((index for index, token in enumerate(tokens) if token.is_mark(")")), default=-1)
    part: list[Token] = []
    depth = 0
    for index, token in enumerate(tokens):
        while labels and labels[-1] <= token.start:
            labels.pop()
            if part and not depth:
                yield part, "|"
                part = []
        if token.sort is Sort.MARK:
            depth = max(0, depth + (token.text == "(") - (token.text == ")")) if index <= last_close else 0
            if token.text in ".!?;|" and not depth:
                if part:
                    yield part, token.text
                part = []
                continue
        part.append(token)
    if part:
        yield part, ""


def _label_length(part: Sequence[Token], line_text: str) -> int:
    for index, token in enumerate(part[: _LONGEST_LABEL + 1]):
        if token.is_mark(":"):
            return index + 1 if index else 0
        if token.sort not in (Sort.WORD, Sort.MARK):
            break
    bold = _LEADING_BOLD.match(line_text)
    inside = [token for token in part[:_LONGEST_LABEL] if bold and token.end <= bold.end()]
    return len(inside) if inside and all(token.sort is Sort.WORD and token.tags for token in inside) else 0


def _below_item(item: Sentence) -> Scope:
    """Lines under a list item explain it: they are about its number, or inside its folder."""
    scope, first = item.scope, item.tokens[0] if item.tokens else None
    if first and first.sort is Sort.PATH:
        if first.text.endswith("/"):
            return scope._replace(folder=scope.folder + first.text.removeprefix(scope.folder))
        return scope._replace(stance=Stance.PLAIN) if scope.stance is Stance.LISTED else scope
    refs = tuple(ref for token in item.tokens for ref in token.refs)
    if refs and first and first.refs and scope.role in (None, Role.CHILD) and not item.label:
        return scope._replace(subject=first.refs)
    if scope.role not in ORDERING:
        return scope
    return scope._replace(role=None) if refs else scope._replace(is_field=False)
