"""Foreseeing the files that tasks will change, from what the repository holds and how it has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Batch
from parallel_issues.system.git import Git


@dataclass(frozen=True)
class Foresight:
    batch: Batch
    hubs: Mapping[str, float] = field(default_factory=dict)


def foresee(
    batch: Batch, git: Git, base: str, settings: Settings, earlier: Sequence[tuple[str, tuple[str, ...]]] = ()
) -> Foresight:
    return Foresight(batch)
