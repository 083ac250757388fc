"""A body as sentences, each with what the headings, labels, list items and table columns above it say."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from parallel_issues.reading.issues.outline import scope as scopes
from parallel_issues.reading.issues.outline.lines import BOLD_LEVEL, BodyLine, LineKind
from parallel_issues.reading.issues.outline.scope import Scope, Sentence, is_bare_label, scope_under
from parallel_issues.reading.issues.prose.path_intent import Intent
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_path, any_ref, any_text, refs_in
from parallel_issues.reading.issues.result import ORDERING, RefRole, Target

_BOLD_LABEL = re.compile(r"\*\*[^*\n]{1,40}+(?:(?<=[:：])\*\*|\*\*[:：])")
_LEADING_BOLD = re.compile(r"[^\w*`]{0,4}\*\*[^*\n]{1,40}+\*\*")
_LONGEST_LABEL = 8


class Outline:
    def __init__(self, scanner: Scanner) -> None:
        self._scan = scanner.scan
        self._headings = [(0, Scope())]  # by level
        self._parents: list[tuple[int, Scope]] = []  # labels and parent items, by depth in lists
        self._parent_has_content = False  # a line has come under the last label
        self._section_has_content = False  # a line has come under the last heading
        self._columns: list[tuple[list[Token], Scope]] = []  # the header of the last table

    def sentences(self, lines: Sequence[BodyLine]) -> Iterator[Sentence]:
        for line in lines:
            if line.kind in (LineKind.HEADING, LineKind.BREAK):
                yield from self._heading(line)
                continue
            scope = self._scope_of(line)
            if line.kind is LineKind.CODE:
                yield Sentence(line, line.text, (), scope)
            elif line.kind is LineKind.ROW:
                yield from self._row(line, scope)
            else:
                yield from self._prose(line, scope)
            self._section_has_content = True

    def _heading(self, line: BodyLine) -> Iterator[Sentence]:
        self._headings = [entry for entry in self._headings if entry[0] < line.level]
        self._parents, self._section_has_content = [], False
        if line.kind is LineKind.HEADING:
            outer = self._headings[-1][1]
            tokens = self._scan(line.text)
            if any_ref(tokens) or any_path(tokens) or any_text(tokens[:-1], ":"):
                yield from self._split(line, tokens, outer._replace(role=None))
            else:
                yield Sentence(line, line.text, tokens, outer, announces=True)
            is_document_title = line.level == 1 and len(tokens) > 4
            inner = outer if is_document_title or any_ref(tokens) else scope_under(tokens, outer, line, title=True)
            self._headings.append((line.level, inner))

    def _scope_of(self, line: BodyLine) -> Scope:
        own_depth = line.depth - (line.kind is LineKind.ITEM)
        self._parents = [entry for entry in self._parents if entry[0] <= own_depth]
        if line.opens_paragraph:
            if self._parent_has_content:
                self._parents = []
            level, heading = self._headings[-1]
            if self._section_has_content and level == BOLD_LEVEL and heading.topic != "criteria":
                self._headings.pop()
        self._parent_has_content = True
        return (self._parents or self._headings)[-1][1]

    def _prose(self, line: BodyLine, scope: Scope) -> Iterator[Sentence]:
        sentences = list(self._split(line, self._scan(line.text), scope))
        if not sentences:
            return
        last = sentences[-1]
        whole = last.words
        announces = whole[-1].is_mark(":") or (len(sentences) == 1 and is_bare_label(whole, line))
        if line.opens_paragraph and self._section_has_content and not self._parents:
            sentences = [s._replace(binding=s.scope.intent is not scope.intent or bool(s.label)) for s in sentences]
        if announces:
            if line.kind is LineKind.PROSE and self._parents and self._parents[-1][0] == line.depth:
                self._parents.pop()
                scope = self._scope_of(line._replace(opens_block=False))
            inner = _below_item(sentences[0]) if any_ref(whole) else scope_under(whole, scope, line)
            self._parents.append((line.depth, inner))
            self._parent_has_content = False
            sentences[-1] = sentences[-1]._replace(announces=not any_ref(whole))
        elif line.kind is LineKind.ITEM:
            self._parents.append((line.depth, _below_item(sentences[0])))
        yield from sentences

    def _split(self, line: BodyLine, tokens: list[Token], scope: Scope) -> Iterator[Sentence]:
        current, opens = scope, True
        for part, ending in _parts(line.text, tokens):
            length = _label_length(part, line.text if part[0] is tokens[0] else "")
            inner = scope_under(part[:length], scope, line) if length else scope
            if inner == scope and not scopes.is_known_label(part[:length]):
                yield Sentence(line, line.text, part, current, opens=opens)
            else:
                current = inner
                yield Sentence(line, line.text, part[length:], current, part[:length])
            opens = ending in (";", "|")
            if ending != ";" and current is not scope:
                current = scope._replace(role=None)

    def _row(self, line: BodyLine, scope: Scope) -> Iterator[Sentence]:
        """The cells of a table's row, labelled by their columns or by the key that opens the row."""
        cells = [self._scan(cell) for cell in line.cells]
        is_pair = len(cells) >= 2 and is_bare_label(cells[0], line)
        if line.opens_block:
            is_rating = is_pair and len(cells) == 2 and any_has(cells[1][:1], *scopes.RATINGS)  # | Priority | P0 |
            if not is_rating and not any(any_ref(cell) or any_path(cell) for cell in cells):
                self._columns = [(cell, scope_under(cell, Scope(), line, title=True)) for cell in cells]
                return
            self._columns = []
        if is_pair and not any(column.role in ORDERING for _, column in self._columns[1:]):
            inner = scope_under(cells[0], scope, line)
            for text, tokens in zip(line.cells[1:], cells[1:], strict=True):
                yield Sentence(line, text, tokens, inner, [scopes.COLON])
                inner = inner._replace(role=None, topic="")
        else:
            yield from self._cells(line, cells, scope)

    def _cells(self, line: BodyLine, cells: list[list[Token]], scope: Scope) -> Iterator[Sentence]:
        headers = [*self._columns, *[([], Scope())] * len(cells)][: len(cells)]
        columns = [column for _, column in headers]
        for (header, _), text, cell in zip(headers, line.cells, cells, strict=True):
            if any_has(header[:1], "wave", "sequence") and cell and not any_ref(cell):  # it acts as the row's label
                yield Sentence(line, text, cell, Scope(), [] if cell[0].has("wave") else [scopes.PHASE])
        for cell in cells:
            scope = scopes.with_remark(scope, list(takewhile(lambda token: not token.is_mark("(,-;"), cell)))
        has_order = any(column.role in ORDERING for column in columns)
        numbered = (i for i, cell in enumerate(cells) if columns[i].role in (None, RefRole.CHILD) and refs_in(cell))
        subject_column = next(numbered, None)
        subject: tuple[Target, ...] = ()
        if subject_column is not None:
            subject = refs_in(cells[subject_column])
        elif has_order and columns[0].role is None and not columns[0].topic:
            subject = (line.cells[0].strip("*` "),)
        for index, (text, tokens, column) in enumerate(zip(line.cells, cells, columns, strict=True)):
            inner = scope._replace(topic=column.topic or scope.topic)
            if column.role in (*ORDERING, RefRole.PARENT):
                inner = inner._replace(role=column.role, firm=True, is_field=True, declared_on=line.number)
                inner = inner._replace(subject=subject)
            elif index != subject_column:
                inner = inner._replace(role=None)
            elif not scope.firm and has_order:
                inner = inner._replace(role=RefRole.CHILD)
            if column.intent is not None and scope.intent not in (Intent.KEEP_OUT, Intent.REFERENCE):
                inner = inner._replace(intent=column.intent)
            yield Sentence(line, text, tokens, inner, [scopes.COLON] if column.role in ORDERING or column.topic else [])


def _parts(text: str, tokens: list[Token]) -> Iterator[tuple[list[Token], str]]:
    """Sentences and fields, each with the mark that ends it."""
    labels = [found.start() for found in _BOLD_LABEL.finditer(text)][::-1]
    last_close = max((index for index, token in enumerate(tokens) if token.is_mark(")")), default=-1)
    part: list[Token] = []
    depth = 0
    for index, token in enumerate(tokens):
        while labels and labels[-1] <= token.start:
            labels.pop()
            if part and not depth:
                yield part, "|"
                part = []
        if token.kind is TokenKind.MARK:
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
        if token.kind not in (TokenKind.WORD, TokenKind.MARK):
            break
    bold = _LEADING_BOLD.match(line_text)
    inside = [token for token in part[:_LONGEST_LABEL] if bold and token.end <= bold.end()]
    return len(inside) if inside and all(token.kind is TokenKind.WORD and token.tags for token in inside) else 0


def _below_item(item: Sentence) -> Scope:
    """The scope of the lines under a list item. They are about its number, or inside its folder."""
    scope, first = item.scope, item.tokens[0] if item.tokens else None
    if first and first.kind is TokenKind.PATH:
        if first.text.endswith("/"):
            return scope._replace(folder=scope.folder + first.text.removeprefix(scope.folder))
        return scope._replace(intent=Intent.PLAIN) if scope.intent is Intent.LISTED else scope
    refs = refs_in(item.tokens)
    if refs and first and first.refs and scope.role in (None, RefRole.CHILD) and not item.label:
        return scope._replace(subject=first.refs)
    if scope.role not in ORDERING:
        return scope
    return scope._replace(role=None) if refs else scope._replace(is_field=False)
