"""The pieces that every view is made of. All text enters as `Text`, so none of it is ever read as markup."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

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


class Pairs(Struct, frozen=True):
    """Names and values, as many to a line as fit."""

    pairs: Sequence[tuple[str, str]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Hanging]:
        lines: list[Text] = []
        for name, value in self.pairs:
            pair = Text.assemble((f"{name} ", "dim"), sentence(value))
            if lines and lines[-1].cell_len + pair.cell_len + 5 <= options.max_width:
                lines[-1] += Text(" · ") + pair
            else:
                lines.append(pair)
        return (Hanging("  ", line) for line in lines)


def bulleted(lines: Iterable[str], most: int, mark: str = "•", style: str = "dim") -> Iterator[RenderableType]:
    lines = list(lines)
    yield from (Hanging(Text(f"  {mark} ", style), sentence(line)) for line in lines[:most])
    yield from more(len(lines) - most)


def more(number: int) -> Iterator[Text]:
    if number > 0:
        yield Text(f"  … and {number:,} more in the plan document", "dim")


class Column(Struct):
    header: str
    cells: Sequence[Text | str]
    style: str = ""  # of the cells that are plain strings
    least: int | None = None  # it may be cut down to this width
    spare: int = 0  # where the table is too wide, the column with the highest goes; 0 never does
    right: bool = False

    def fitted(self, width: int) -> Iterator[Text]:
        for cell in Text(self.header, "dim"), *self.cells:
            text = Text.assemble((cell, self.style) if isinstance(cell, str) else cell, overflow="ellipsis")
            text.align("right" if self.right else "left", width)
            yield text


class Grid(Struct, frozen=True):
    """A line per row at any width. rich's own table would squeeze every column alike."""

    columns: Sequence[Column]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        shown = [self.columns[index].fitted(width) for index, width in self._widths(options.max_width).items()]
        for row in zip(*shown, strict=True):
            line = Text(" " * _GAP, no_wrap=True, overflow="ellipsis").join(row)
            line.rstrip()
            yield line

    def _widths(self, room: int) -> dict[int, int]:
        """By the index of each column that is shown. One with nothing in it is not."""
        wanted, widths = {}, {}
        for index, column in enumerate(self.columns):
            if widest := max((cell_len(str(cell)) for cell in column.cells), default=0):
                wanted[index] = max(widest, len(column.header))
                widths[index] = min(wanted[index], column.least or wanted[index])
        free = room - sum(widths.values()) - _GAP * (len(widths) - 1)
        for index in sorted(widths, key=lambda index: -self.columns[index].spare):
            if free < 0 and self.columns[index].spare:
                free += widths.pop(index) + _GAP
        for _ in range(free):
            if short := [index for index in widths if widths[index] < wanted[index]]:
                widths[min(short, key=widths.__getitem__)] += 1
        return widths
