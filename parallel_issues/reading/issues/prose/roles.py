"""The relations that a text can state between issues."""

from enum import Enum, auto

from parallel_issues.reading.issues.result import Target
from parallel_issues.structs import Struct


class RefRole(Enum):
    WAITS = auto()
    BLOCKS = auto()
    PARENT = auto()
    CHILD = auto()
    UNRELATED = auto()


ORDERING = (RefRole.WAITS, RefRole.BLOCKS)
REVERSE = {RefRole.WAITS: RefRole.BLOCKS, RefRole.BLOCKS: RefRole.WAITS}


class Relation(Struct):
    """`subject` waits for, blocks or belongs to `targets`. No subject means the issue that is being read."""

    role: RefRole | None
    targets: tuple[Target, ...]
    offset: int
    subject: tuple[Target, ...] = ()
    firm: bool = False  # its direction was stated, so later words cannot reverse it
    unsure: bool = False
    is_choice: bool = False  # "#1 or #2"
    lifted: bool = False  # "no longer blocked by"
