"""How one issue can stand to others."""

from enum import Enum, auto

from parallel_issues.reading.issues.result import Target
from parallel_issues.structs import Struct


class Role(Enum):
    WAITS = auto()
    BLOCKS = auto()
    PARENT = auto()
    CHILD = auto()
    UNRELATED = auto()


ORDERING = (Role.WAITS, Role.BLOCKS)
REVERSE = {Role.WAITS: Role.BLOCKS, Role.BLOCKS: Role.WAITS}


class Relation(Struct):
    """`subject` waits for, blocks or belongs to `targets`. No subject means the issue that is being read."""

    role: Role | None
    targets: tuple[Target, ...]
    offset: int
    subject: tuple[Target, ...] = ()
    firm: bool = False  # its direction was stated, so words in the reason after it cannot turn it
    unsure: bool = False
    either: bool = False  # "#1 or #2"
    lifted: bool = False  # "no longer blocked by"
