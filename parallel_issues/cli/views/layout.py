"""The pieces that every view is made of. All text enters as `Text`, so none of it is ever read as markup."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from parallel_issues.model.run import RunState
from parallel_issues.model.stages import Phase
from parallel_issues.render.markdown import CODE_SPAN
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

_GAP = 2
_NO_BREAK = "\ufdd0"  # a noncharacter, as rich breaks lines even at a no-break space
# Each has a mark of its own, so that nothing rests on colour.
_PHASES = {
    Phase.QUEUED: ("·", "dim"),
    Phase.RUNNING: ("▸", "cyan"),
    Phase.WAITING: ("?", "bold yellow"),
    Phase.CHECKING: ("◦", "blue"),
    Phase.READY: ("◆", "green"),
    Phase.LANDED: ("✓", "green"),
    Phase.REPORTED: ("≡", "green"),
    Phase.HELD: ("!", "bold yellow"),
    Phase.FAILED: ("✗", "bold red"),
    Phase.BLOCKED: ("⊘", "red"),
    Phase.CANCELLED: ("–", "dim"),
}
STATE_STYLES = {RunState.RUNNING: "cyan", RunState.PAUSED: "yellow", RunState.FINISHED: "", RunState.CANCELLED: "dim"}


def plain(text: str, style: str = "", limit: int = 300) -> Text:
    return Text(one_line(text, limit), style)


def sentence(text: str, style: str = "") -> Text:
    """Colour what stands in backticks. A command keeps them, to show where it ends when there is no colour."""
    result = Text(style=style)
    for index, part in enumerate(CODE_SPAN.split(one_line(text, 4000))):
        result.append(f"`{part}`" if index % 2 and " " in part else part, "cyan" if index % 2 else None)
    return result


def phase_text(phase: Phase) -> Text:
    mark, style = _PHASES[phase]
    return Text(f"{mark} {phase}", style)


def heading(text: str, note: str = "") -> Text:
    return Text.assemble("\n", (text, "bold"), (f"  {note}" if note else "", "dim"))


class Hanging(Struct, frozen=True):
    """Text that wraps under itself, behind a label."""

    label: Text | str
    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        label = Text.assemble(self.label)
        width = max(10, options.max_width - label.cell_len)
        text = self.text.copy()
        # A command that fits on a line is kept on one, so that it can be copied.
        text.plain = CODE_SPAN.sub(lambda s: s[0].replace(" ", _NO_BREAK) if len(s[0]) < width else s[0], text.plain)
        for index, line in enumerate(text.wrap(console, width, overflow="fold")):
            line.rstrip()
            line.plain = line.plain.replace(_NO_BREAK, " ")
            yield Text.assemble(" " * label.cell_len if index else label, line)


def labelled(pairs: Sequence[tuple[str, str]]) -> Iterator[Hanging]:
    width = max(len(name) for name, _ in pairs)
    return (Hanging(Text(f"  {name:<{width}}  ", "dim"), sentence(value)) for name, value in pairs)


def bulleted(lines: Iterable[str], most: int, mark: str = "•", style: str = "dim") -> Iterator[RenderableType]:
    lines = list(lines)
    yield from (Hanging(Text(f"  {mark} ", style), sentence(line)) for line in lines[:most])
    yield from more(len(lines) - most)


def more(number: int) -> Iterator[Text]:
    if number > 0:
        yield Text(f"  … and {number:,} more in the plan document", "dim")


class Column(Struct, frozen=True):
    header: str
    least: int | None = None  # it may be cut down to this width
    spare: int = 0  # where the table is too wide, the column with the highest goes; 0 never does
    right: bool = False


class Grid(Struct, frozen=True):
    """A line per row at any width. rich's own table would squeeze every column alike."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        widths = self._widths(options.max_width)
        headers = [Text(column.header, "dim") for column in self.columns]
        for row in [headers, *self.rows] if self.rows else []:
            line = Text(" " * _GAP, no_wrap=True, overflow="ellipsis").join(
                _fitted(row[index], width, right=self.columns[index].right) for index, width in widths.items()
            )
            line.rstrip()
            yield line

    def _widths(self, room: int) -> dict[int, int]:
        """By the index of each column that is shown. One with nothing in it is not."""
        wanted = {
            index: max(widest, len(column.header))
            for index, column in enumerate(self.columns)
            if (widest := max((row[index].cell_len for row in self.rows), default=0))
        }
        widths = {
            index: min(width, max(self.columns[index].least or width, len(self.columns[index].header)))
            for index, width in wanted.items()
        }

        def free() -> int:
            return room - sum(widths.values()) - _GAP * (len(widths) - 1)

        for index in sorted(widths, key=lambda index: -self.columns[index].spare):
            if free() < 0 and self.columns[index].spare:
                del widths[index]
        while free() > 0 and (short := [index for index in widths if widths[index] < wanted[index]]):
            widths[min(short, key=widths.__getitem__)] += 1
        return widths


def _fitted(cell: Text, width: int, *, right: bool) -> Text:
    cell = cell.copy()
    cell.truncate(width, overflow="ellipsis")
    padding = " " * (width - cell.cell_len)
    return Text.assemble(padding, cell) if right else Text.assemble(cell, padding)
