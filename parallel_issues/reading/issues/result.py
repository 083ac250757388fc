"""What the text of one issue says. Line numbers count from 1 in the original body; the title has none."""

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import Complexity, Evidence, Priority
from parallel_issues.structs import Struct

Target = Ref | str  # a str is a title, plan id, stem or slug, for `TitleIndex` to match


class Guess(str):
    """Words such as "Phase 2" in prose, which count only if a task has that name."""


class Mention(Struct, frozen=True):
    """A dependency of this issue or on it, and where the text states it."""

    target: Target
    line: int | None
    quote: str


class Edge(Struct, frozen=True):
    """An order between two other issues."""

    waiter: Target
    blocker: Target
    line: int | None
    quote: str


class Reading(Struct, frozen=True):
    waits_for: tuple[Mention, ...] = ()
    blocks: tuple[Mention, ...] = ()
    between: tuple[Edge, ...] = ()
    parent: Ref | None = None
    children: tuple[Ref, ...] = ()  # in the order listed
    is_epic: bool = False
    not_for_agents: str | None = None  # the label that says so

    files: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    file_evidence: tuple[Evidence, ...] = ()
    keep_out: tuple[str, ...] = ()  # files and patterns
    mentioned: tuple[str, ...] = ()  # existing files that are named too weakly to be claimed

    goal: str = ""
    criteria: tuple[str, ...] = ()
    complexity: Complexity = Complexity.MEDIUM
    priority: Priority = Priority.NONE
    estimate: str | None = None
    doubts: tuple[str, ...] = ()
    body: str = ""  # without the text that GitHub hides
