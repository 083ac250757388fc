"""The cells of a table as sentences, labelled by their column or by the key that opens their row."""

from collections.abc import Iterator
from itertools import takewhile

from parallel_issues.reading.issues.outline.lines import BodyLine
from parallel_issues.reading.issues.outline.scope import (
    RATINGS,
    Scope,
    Sentence,
    first_number,
    is_bare_label,
    scope_under,
    with_remark,
)
from parallel_issues.reading.issues.prose.path_intent import Intent
from parallel_issues.reading.issues.prose.roles import ORDERING, RefRole
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_path, any_ref, refs_in
from parallel_issues.reading.issues.result import Target


class TableReader:
    def __init__(self, scanner: Scanner) -> None:
        self._scan = scanner.scan
        self._columns: list[list[Token]] = []
        self._column_scopes: list[Scope] = []

    def row(self, line: BodyLine, scope: Scope) -> Iterator[Sentence]:
        cells = [self._scan(cell) for cell in line.cells]
        is_pair = len(cells) >= 2 and is_bare_label(cells[0], line)
        if line.opens_block:
            self._columns = cells
            self._column_scopes = [scope_under(cell, Scope(), line, title=True) for cell in cells]
            is_rating = is_pair and len(cells) == 2 and any_has(cells[1][:1], *RATINGS)  # | Priority | P0 |
            if not is_rating and not any(any_ref(cell) or any_path(cell) for cell in cells):
                return
            self._columns = []
        columns = self._column_scopes if self._columns else []
        has_order = any(column.role in ORDERING for column in columns[1:])
        if is_pair and not has_order:
            inner = scope_under(cells[0], scope, line)
            for text, tokens in zip(line.cells[1:], cells[1:], strict=True):
                yield Sentence(line, text, tokens, inner, [Token(TokenKind.MARK, ":", 0, 0)])
                inner = inner._replace(role=None, topic="")
            return
        yield from self._columns_of(line, cells, columns, scope)

    def _columns_of(
        self, line: BodyLine, cells: list[list[Token]], columns: list[Scope], scope: Scope
    ) -> Iterator[Sentence]:
        columns = [*columns[: len(cells)], *[Scope()] * (len(cells) - len(columns))]
        ordering = [column.role in ORDERING for column in columns]
        numbered = (i for i, cell in enumerate(cells) if columns[i].role in (None, RefRole.CHILD) and refs_in(cell))
        subject_column = next(numbered, None)
        subject: tuple[Target, ...] = ()
        if subject_column is not None:
            subject = refs_in(cells[subject_column])
        elif any(ordering) and columns[0].role is None and not columns[0].topic:
            subject = (line.cells[0].strip("*` "),)
        for header, cell in zip(self._columns, cells, strict=False):
            if any_has(header[:1], "wave") or any_has(cell[:1], "wave"):
                scope = scope._replace(wave=first_number(cell))
        for cell in cells:
            scope = with_remark(scope, list(takewhile(lambda token: not token.is_mark("(,-;"), cell)))
        for index, (text, tokens, column) in enumerate(zip(line.cells, cells, columns, strict=True)):
            role = scope.role if index == subject_column else None
            inner = scope._replace(topic=column.topic or scope.topic, role=role)
            if ordering[index] or column.role is RefRole.PARENT:
                inner = inner._replace(role=column.role, firm=True, is_field=True, declared_on=line.number)
                inner = inner._replace(subject=subject, wave=None)
            elif index == subject_column and not scope.firm and (any(ordering) or scope.wave is not None):
                inner = inner._replace(role=RefRole.CHILD)
            if column.intent is not None and scope.intent not in (Intent.KEEP_OUT, Intent.REFERENCE):
                inner = inner._replace(intent=column.intent)
            label = [Token(TokenKind.MARK, ":", 0, 0)] if ordering[index] or column.topic else []
            yield Sentence(line, text, tokens, inner, label)
