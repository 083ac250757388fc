"""The unmerged work that a task is built on under `--stack`."""

from parallel_issues.structs import Struct


class Layer(Struct, frozen=True):
    """Another task's change, as it was when it was built on."""

    key: str
    branch: str
    base: str
    head: str
    files: tuple[str, ...]


class Stack(Struct, frozen=True):
    """With no layers, the task is on the target."""

    layers: tuple[Layer, ...] = ()  # the lowest first. One that has landed stays until the base has its landing.
    parents: tuple[str, ...] = ()  # the layers that no other is built on
    branch: str | None = None  # its one parent's, or one that was made to merge several
    base: str | None = None  # a commit. It stays as it is while the parents move on, until the task is restacked.
    wanted: tuple[str, ...] = ()  # tasks that it has been admitted on top of, and is yet to be put on

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(layer.key for layer in self.layers)
