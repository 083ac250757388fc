"""The warnings that reading a text raised, each with the line that it is about."""

from functools import cache

from parallel_issues.text import one_line

MAX_DOUBTS = 30


class Doubts:
    def __init__(self, text: str, title: str = "") -> None:
        """Line 0 is the title."""
        self._lines = [title, *text.split("\n")]
        self._doubts: dict[str, None] = {}
        self.quote = cache(self._quote)

    def _quote(self, line: int) -> str:
        return one_line(self._lines[min(line, len(self._lines) - 1)][:1000])

    def add_at(self, line: int, what: str) -> None:
        where = f"Line {line}" if line else "The title"
        self.add(f'{where} ("{one_line(self.quote(line), 80)}"): {what}.')

    def add(self, sentence: str) -> None:
        self._doubts[sentence] = None

    @property
    def sentences(self) -> tuple[str, ...]:
        doubts = tuple(self._doubts)
        extra = len(doubts) - MAX_DOUBTS
        return doubts if extra <= 0 else (*doubts[:MAX_DOUBTS], f"{extra} more doubts are not shown.")
