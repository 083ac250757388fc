"""The cells of a table as sentences, labelled by their column or by the key that opens their row."""

from collections.abc import Iterator
from itertools import takewhile

from parallel_issues.reading.issues.outline.lines import Line
from parallel_issues.reading.issues.outline.scope import (
    RATINGS,
    Scope,
    Sentence,
    first_number,
    is_bare_label,
    under,
    with_remark,
)
from parallel_issues.reading.issues.prose.path_intent import Stance
from parallel_issues.reading.issues.prose.roles import ORDERING, Role
from parallel_issues.reading.issues.prose.tokens import Scanner, Sort, Token, any_has
from parallel_issues.reading.issues.result import Target


class Table:
    def __init__(self, scanner: Scanner) -> None:
        self._scan = scanner.scan
        self._columns: list[list[Token]] = []
        self._column_scopes: list[Scope] = []

    def row(self, line: Line, scope: Scope) -> Iterator[Sentence]:
        cells = [self._scan(cell) for cell in line.cells]
        is_pair = len(cells) >= 2 and is_bare_label(cells[0], line)
        if line.opens_block:
            self._columns = cells
            self._column_scopes = [under(cell, Scope(), line, title=True) for cell in cells]
            is_rating = is_pair and len(cells) == 2 and any_has(cells[1][:1], *RATINGS)  # | Priority | P0 |
            if not is_rating and not any(token.sort in (Sort.REF, Sort.PATH) for cell in cells for token in cell):
                return
            self._columns = []
        columns = self._column_scopes if self._columns else []
        has_order = any(column.role in ORDERING for column in columns[1:])
        if is_pair and not has_order:
            inner = under(cells[0], scope, line)
            for text, tokens in zip(line.cells[1:], cells[1:], strict=True):
                yield Sentence(line, text, tokens, inner, [Token(Sort.MARK, ":", 0, 0)])
                inner = inner._replace(role=None, topic="")
            return
        yield from self._columns_of(line, cells, columns, scope)

    def _columns_of(
        self, line: Line, cells: list[list[Token]], columns: list[Scope], scope: Scope
    ) -> Iterator[Sentence]:
        columns = [*columns[: len(cells)], *[Scope()] * (len(cells) - len(columns))]
        ordering = [column.role in ORDERING for column in columns]
        own = next(
            (i for i, cell in enumerate(cells) if columns[i].role in (None, Role.CHILD) and any(t.refs for t in cell)),
            None,
        )
        subject: tuple[Target, ...] = () if own is None else tuple(ref for t in cells[own] for ref in t.refs)
        if own is None and any(ordering[1:]) and not ordering[0] and not columns[0].topic and columns[0].role is None:
            subject = (line.cells[0].strip("*` "),)
        for header, cell in zip(self._columns, cells, strict=False):
            if any_has(header[:1], "wave") or any_has(cell[:1], "wave"):
                scope = scope._replace(wave=first_number(cell))
        for cell in cells:
            scope = with_remark(scope, list(takewhile(lambda token: not token.is_mark("(,-;"), cell)))
        for index, (text, tokens, column) in enumerate(zip(line.cells, cells, columns, strict=True)):
            inner = scope._replace(topic=column.topic or scope.topic, role=scope.role if index == own else None)
            if ordering[index] or column.role is Role.PARENT:
                inner = inner._replace(
                    role=column.role,
                    firm=True,
                    is_field=True,
                    subject=subject,
                    declared_on=line.number,
                    wave=None,
                )
            elif index == own and not scope.firm and (any(ordering) or scope.wave is not None):
                inner = inner._replace(role=Role.CHILD)
            if column.stance is not None and scope.stance not in (Stance.KEEP_OUT, Stance.REFERENCE):
                inner = inner._replace(stance=column.stance)
            label = [Token(Sort.MARK, ":", 0, 0)] if ordering[index] or column.topic else []
            yield Sentence(line, text, tokens, inner, label)
