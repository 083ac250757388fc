"""Quotes from a text, and the doubts that reading it raised."""

from parallel_issues.text import one_line

MAX_DOUBTS = 30


class Notes:
    def __init__(self, text: str, title: str = "") -> None:
        """Line 0 is the title."""
        self._lines = [title, *text.split("\n")]
        self._quotes: dict[int, str] = {}
        self._doubts: dict[str, None] = {}

    def quote(self, line: int) -> str:
        if line not in self._quotes:
            self._quotes[line] = one_line(self._lines[min(line, len(self._lines) - 1)][:1000])
        return self._quotes[line]

    def doubt(self, line: int, what: str) -> None:
        self.add(f'{f"Line {line}" if line else "The title"} ("{one_line(self.quote(line), 80)}"): {what}.')

    def add(self, sentence: str) -> None:
        self._doubts[sentence] = None

    @property
    def doubts(self) -> tuple[str, ...]:
        doubts = tuple(self._doubts)
        extra = len(doubts) - MAX_DOUBTS
        return doubts if extra <= 0 else (*doubts[:MAX_DOUBTS], f"{extra} more doubts are not shown.")
