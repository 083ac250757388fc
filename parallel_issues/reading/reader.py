"""Reads an issue's text against a repository's tree."""

import re
from collections.abc import Iterable, Mapping, Sequence

from parallel_issues.model.issue import Comment, Ref
from parallel_issues.paths import Claims, matches
from parallel_issues.reading.result import Mention, Reading
from parallel_issues.reading.visible import visible


class Reader:
    def __init__(
        self, tree: Sequence[str], repo: str | None = None, vocabulary: Mapping[str, Sequence[str]] = {}
    ) -> None:
        self.repo = repo
        self._tree = tree

    def read(
        self,
        title: str,
        body: str | None,
        *,
        labels: Sequence[str] = (),
        number: int | None = None,
        comments: Sequence[Comment] = (),
    ) -> Reading:
        text = visible(body or "")
        waits = [
            Mention(Ref(int(n)), index, line)
            for index, line in enumerate(text.split("\n"), 1)
            if re.search(r"(?i)depends on|blocked by", line)
            for n in re.findall(r"#(\d{1,9})", line)
        ]
        claims = self.resolve(re.findall(r"`([\w./*-]+[./][\w*]*)`", text))
        return Reading(
            waits_for=tuple(waits),
            files=tuple(sorted(claims.files)),
            patterns=tuple(sorted(claims.patterns)),
            goal=title,
            body=text,
            is_epic="epic" in labels,
        )

    def resolve(self, entries: Iterable[str]) -> Claims:
        claims = Claims.of(e for e in entries if ".." not in e.split("/") and not e.startswith("/"))
        return claims | Claims(frozenset(f for p in claims.patterns for f in self._tree if matches(p, f)))
