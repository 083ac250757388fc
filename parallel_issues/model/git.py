"""What git answers."""

from parallel_issues.structs import Struct


class Merge(Struct, frozen=True):
    tree: str
    conflicts: tuple[str, ...]
