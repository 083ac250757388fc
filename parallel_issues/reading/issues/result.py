"""What the text of one issue says. Line numbers count from 1 in the original body; the title has none."""

from enum import Enum, IntEnum, auto
from functools import cache

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import Complexity, Evidence, Priority
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

MAX_DOUBTS = 30
THIS = Ref(0)  # the issue that is being read
Target = Ref | str  # a str is a title, plan id, stem or slug, for `TitleIndex` to match


class Guess(str):
    """Words such as "Phase 2" in prose, which count only if a task has that name."""


class RefRole(Enum):
    WAITS = auto()
    BLOCKS = auto()
    PARENT = auto()
    CHILD = auto()
    UNRELATED = auto()


ORDERING = (RefRole.WAITS, RefRole.BLOCKS)


class Certainty(IntEnum):
    """What a link rests on, from the weakest. All but the last are inferred."""

    TITLE = 1  # a part of a title
    LAYOUT = 2  # phases, or a list that is said to be in order
    WORDING = 3  # loose words: "builds on #4", "first #4, then #5"
    DRAWING = 4  # arrows, a graph or a tree
    STATED = 5


class Relation(Struct):
    """`subject` waits for, blocks or belongs to `targets`. No subject means the issue that is being read."""

    role: RefRole | None
    targets: tuple[Target, ...]
    offset: int
    subject: tuple[Target, ...] = ()
    firm: bool = False  # its direction was stated, so later words cannot reverse it
    unsure: bool = False
    is_choice: bool = False  # "#1 or #2"
    stated: bool = True  # False where loose words give the role


class Mention(Struct, frozen=True):
    """A dependency, and where the text gives it."""

    target: Target
    line: int | None
    quote: str
    certainty: Certainty = Certainty.STATED
    waiter: Target = THIS  # what waits for the target, in an order between two other issues


class Reading(Struct, frozen=True):
    waits_for: tuple[Mention, ...] = ()
    blocks: tuple[Mention, ...] = ()
    between: tuple[Mention, ...] = ()
    retracted: tuple[Ref, ...] = ()  # what a comment says that it does not wait for after all
    parent: Ref | None = None
    children: tuple[Ref, ...] = ()  # in the order listed
    is_epic: bool = False
    not_for_agents: str | None = None  # the label that says so

    files: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    file_evidence: tuple[Evidence, ...] = ()
    requested_files: tuple[str, ...] = ()
    keep_out: tuple[str, ...] = ()  # files and patterns
    mentioned: tuple[str, ...] = ()  # existing files that are named too weakly to be claimed

    goal: str = ""
    criteria: tuple[str, ...] = ()
    complexity: Complexity = Complexity.MEDIUM
    priority: Priority = Priority.NONE
    estimate: str | None = None
    doubts: tuple[str, ...] = ()
    body: str = ""  # without the text that GitHub hides


class Doubts:
    """The warnings that reading a text raised, each with the line that it is about. Line 0 is the title."""

    def __init__(self, text: str, title: str = "") -> None:
        self.lines = lines = [title, *text.split("\n")]
        self._doubts: dict[str, None] = {}
        self.quote = cache(lambda line: one_line(lines[min(line, len(lines) - 1)][:1000]))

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
