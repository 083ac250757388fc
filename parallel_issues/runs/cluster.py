"""A Temporal cluster, as a run sees it. Importing this needs the extra `cluster`."""

import asyncio
import sys
from collections.abc import Callable
from functools import cached_property

from parallel_issues.config.settings import Settings
from parallel_issues.model.run import Run
from parallel_issues.runners.cluster.connection import find_endpoint
from parallel_issues.runners.cluster.inspector import Inspector
from parallel_issues.runners.cluster.job_folder import cluster_folder
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.runners.cluster.runner import TemporalRunner
from parallel_issues.runners.cluster.worker_registry import WorkerRegistry
from parallel_issues.runners.local import LocalRunner
from parallel_issues.system.git import Git
from parallel_issues.system.remote import Remote
from parallel_issues.text import printable


class ClusterAccess:
    def __init__(self, settings: Settings, remote: Callable[[], Remote]) -> None:
        self.endpoint = find_endpoint(settings)
        self._repo = settings.repo
        self._remote = remote

    @cached_property
    def workers(self) -> WorkerRegistry:
        """Listed once, because a worker that is away makes each listing slow."""
        registry = WorkerRegistry(self.endpoint, identify(self._remote(), self._repo), "listing")
        asyncio.run(registry.ask_once())
        return registry

    def runner(self, settings: Settings, run_id: str) -> TemporalRunner:
        return TemporalRunner(self.endpoint, self._remote(), settings, run_id, _tell)


def inspector(git: Git, run: Run, local: LocalRunner) -> Inspector:
    return Inspector(find_endpoint(run.settings), cluster_folder(git, run.id), run.id, local)


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
