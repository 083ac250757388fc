"""Predicts the files that tasks will change, from the repository's content and history."""

from collections.abc import Mapping, Sequence

from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.model.task import Batch
from parallel_issues.planning.prediction.likelihood import predict
from parallel_issues.planning.prediction.repository import IndexedRepository, PastChange, hub_shares
from parallel_issues.structs import replace
from parallel_issues.system import prediction_index
from parallel_issues.system.git import Git

_MOST_EARLIER = 300
_MOST_TEXT = 3000


def predict_files(
    batch: Batch, git: Git, base: str, settings: Settings, earlier: Sequence[tuple[str, tuple[str, ...]]] = ()
) -> tuple[Batch, Mapping[str, float]]:
    """The batch with predictions, and the `hubs`. `earlier` holds earlier tasks' text and files, newest first."""
    commit = git.resolve(base) if batch.tasks else None
    if commit is None:
        return batch, {}
    if settings.unknown is not Unknown.PREDICT:
        return batch, hubs(git, commit)
    found = prediction_index.load(git, commit)
    changes = [PastChange(text[:_MOST_TEXT], files) for text, files in earlier[:_MOST_EARLIER]]
    repository = IndexedRepository(found, changes, len(batch.tasks))
    return replace(batch, tasks=predict(batch.tasks, repository)), hub_shares(found.past.files)


def hubs(git: Git, base: str) -> Mapping[str, float]:
    """The files that are in many recent changes, each with its share of them, the greatest first."""
    return hub_shares([change.files for change in prediction_index.recent_changes(git, base)])
