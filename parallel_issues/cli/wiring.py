"""The real things behind the ports, for one checkout. Each is made, and its library loaded, on first use."""

import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_issues.config.settings import Land, Settings
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct, replace
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import printable

if TYPE_CHECKING:
    from collections.abc import Callable

    from parallel_issues.forges.github.address import Address
    from parallel_issues.ports import Forge, Tracker
    from parallel_issues.render.templates import References
    from parallel_issues.runners.cluster.connection import Endpoint
    from parallel_issues.runners.cluster.inspector import Inspector
    from parallel_issues.runners.cluster.runner import TemporalRunner
    from parallel_issues.runners.cluster.worker_registry import WorkerListing
    from parallel_issues.runners.local import LocalRunner
    from parallel_issues.system.remote import Remote

COLLECTING_PATIENCE = 300  # seconds; nothing else is waiting then


def here() -> tuple[Git, Store]:
    git = Git.find(Path.cwd())
    return git, Store(git.home)


def require_cluster_extra() -> None:
    from importlib.util import find_spec

    if not find_spec("temporalio"):
        raise UserError(
            "Running on several machines needs the extra `cluster`. Install it: pip install 'parallel-issues[cluster]'"
        )


class Wiring(Struct, frozen=True, dict=True):
    git: Git
    settings: Settings
    run_id: str
    say: "Callable[[str], None]" = lambda text: None

    @cached_property
    def known_address(self) -> "Address | None":
        from parallel_issues.forges.github.address import locate

        return locate(self.git, self.settings.repo)

    @property
    def address(self) -> "Address":
        if self.known_address is None:
            raise UserError(
                "This checkout's `origin` names no GitHub repository. Give --repo OWNER/NAME, or work without GitHub: "
                "--issues FILE, --tasks DIR or --list FILE, with --land local."
            )
        return self.known_address

    @cached_property
    def token(self) -> str:
        from parallel_issues.forges.github.address import find_token

        return find_token(self.address.host)

    @cached_property
    def tracker(self) -> "Tracker":
        from parallel_issues.forges.github.connect import connect

        def on_wait(cause: str, seconds: float) -> None:
            if seconds >= 2:
                self.say(f"{cause.rstrip('.')}. Trying again in {seconds:.0f} s.")

        patience = min(COLLECTING_PATIENCE, self.settings.ci_timeout)
        return connect(self.address, self.token, patience=patience, on_wait=on_wait)[0]

    @cached_property
    def forge(self) -> "Forge":
        """Impatient, because the engine has other tasks to see to, and does its own waiting."""
        from parallel_issues.forges.github.connect import connect

        return connect(self.address, self.token, patience=min(3, self.settings.ci_timeout))[1]

    @cached_property
    def remote(self) -> "Remote | None":
        from parallel_issues.system.remote import Remote, remote_name, token_credentials

        if (name := remote_name(self.git)) is None:
            return None
        if self.settings.land is not Land.PR or self.known_address is None:
            return Remote(self.git, name)
        try:
            return Remote(self.git, name, token_credentials(self.address.host, self.token))
        except UserError:  # whoever needs the token for the API says that it is missing
            return Remote(self.git, name)

    @cached_property
    def runner(self) -> "LocalRunner | TemporalRunner":
        if not self.settings.temporal:
            return self.local_runner
        endpoint = self.endpoint
        from parallel_issues.runners.cluster.runner import TemporalRunner

        return TemporalRunner(endpoint, self.shared_remote, self.settings, self.run_id, _tell)

    @cached_property
    def local_runner(self) -> "LocalRunner":
        from parallel_issues.runners.local import LocalRunner

        # The token may have come from `gh`, and be exported under a name that we cannot guess.
        return LocalRunner(self.git, self.settings, self.run_id, secrets=self._secrets)

    @property
    def _secrets(self) -> list[str]:
        with suppress(UserError):
            return [self.token] if self.settings.land is Land.PR else []
        return []

    @cached_property
    def inspector(self) -> "Inspector":
        """For the jobs of a run on a cluster."""
        endpoint = self.endpoint
        from parallel_issues.runners.cluster.inspector import Inspector
        from parallel_issues.runners.cluster.job_folder import cluster_folder

        return Inspector(endpoint, cluster_folder(self.git, self.run_id), self.run_id, self.local_runner)

    @cached_property
    def endpoint(self) -> "Endpoint":
        require_cluster_extra()
        from parallel_issues.runners.cluster.connection import find_endpoint

        return find_endpoint(self.settings)

    @property
    def shared_remote(self) -> "Remote":
        if self.remote is None:
            raise UserError(
                "Code travels between machines through a git remote, and this checkout has none. Add one that every "
                "machine can push to: git remote add origin URL"
            )
        return self.remote

    @cached_property
    def workers(self) -> "WorkerListing":
        endpoint = self.endpoint
        import asyncio

        from parallel_issues.runners.cluster.repository_identity import identify
        from parallel_issues.runners.cluster.worker_registry import list_workers

        return asyncio.run(list_workers(endpoint, identify(self.shared_remote, self.settings.repo)))

    def as_wide_as_the_workers(self) -> "Wiring":
        """For planning. With none up, the plan keeps its usual width, and is made again when some join."""
        panes = sum(card.panes for card in self.workers.with_agent(self.settings.agent)) or self.settings.panes
        wider = replace(self, settings=replace(self.settings, panes=min(panes, self.settings.max_panes or panes)))
        vars(wider)["workers"] = self.workers  # a worker that is away makes each look slow
        return wider

    @cached_property
    def references(self) -> "References":
        from parallel_issues.system.references import load_references

        return load_references(self.git.root)


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
