"""The real things behind the ports, for one run in one checkout. Each is made, and its client loaded, on first use."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_issues.config.settings import Land, Settings
from parallel_issues.engine.context import Ports
from parallel_issues.engine.loop import Engine
from parallel_issues.errors import UserError
from parallel_issues.forges.address import Address
from parallel_issues.forges.drivers import DRIVERS, ForgeAccess, ForgeDriver
from parallel_issues.ports import Operator, Runner, Tracker
from parallel_issues.render.templates import References
from parallel_issues.runners.cluster.extra import require_cluster_extra
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runners.push_hook import LocalPushHook
from parallel_issues.sources.task_files.board import TaskBoard
from parallel_issues.structs import Struct
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.clock import SystemClock
from parallel_issues.system.diffs import GitDiffs
from parallel_issues.system.git import Git
from parallel_issues.system.login import Login
from parallel_issues.system.references import load_references
from parallel_issues.system.remote import Remote, remote_name, token_credentials
from parallel_issues.system.secrets import Secrets
from parallel_issues.system.store import Store

if TYPE_CHECKING:  # it needs the extra `cluster`
    from parallel_issues.runners.cluster.runner import TemporalRunner

TRACKER_RETRY_SECONDS = 300  # nothing else is waiting while issues are collected
FORGE_RETRY_SECONDS = 3  # the engine has other tasks to see to, and does its own waiting


class Services(Struct, dict=True):
    git: Git
    settings: Settings
    run_id: str
    warn: Callable[[str], None] = lambda text: None

    def engine(self, store: Store, operator: Operator, *, needs_forge: bool) -> Engine:
        """For the stored run, whose lock the caller holds."""
        run, plan = store.run(self.run_id), store.plan(self.run_id)
        forge = None
        try:
            if run.settings.land is Land.PR or plan.has_live_issues:
                retry_for, bots = min(FORGE_RETRY_SECONDS, run.settings.ci_timeout), run.settings.trusted_bots
                access = ForgeAccess(self.address, self.login, bots, retry_for, fork=run.target.fork)
                _, forge = self.driver.connect(access)
        except UserError as error:
            if needs_forge and run.settings.land is Land.PR:
                raise
            operator.warn(f"{self.settings.forge.label} will not be told: {error}")
        ports = Ports(
            git=UserCheckout(self.git.root, runs_hooks=not run.settings.sandbox),
            store=store,
            runner=self.runner,
            operator=operator,
            clock=SystemClock(),
            references=self.references,
            diffs=self.diffs,
            forge=forge,
            remote=self.remote,
            fork=self.push_remote if self.settings.push_to else None,
            push_hook=self._push_hook,
            board=TaskBoard(Path(run.task_folder), run.id) if run.task_folder else None,
        )
        engine = Engine(ports, run.id)
        if forge:
            self.login.may_be_awaited = lambda: engine.watch.is_on
        return engine

    @property
    def driver(self) -> ForgeDriver:
        return DRIVERS[self.settings.forge]

    @cached_property
    def known_address(self) -> Address | None:
        return self.driver.locate(self.git, self.settings.repo)

    @property
    def address(self) -> Address:
        if self.known_address is None:
            forge = self.settings.forge.label
            raise UserError(
                f"This checkout's `origin` names no {forge} repository. Give --repo OWNER/NAME, or work without "
                f"{forge}: --issues FILE, --tasks DIR or --list FILE, with --land local."
            )
        return self.known_address

    @cached_property
    def login(self) -> Login:
        return Login(partial(self.driver.find_token, self.address.host))

    @property
    def token(self) -> str:
        return self.login.token

    @cached_property
    def tracker(self) -> Tracker:
        def on_wait(cause: str, seconds: float) -> None:
            if seconds >= 2:
                self.warn(f"{cause.rstrip('.')}. Trying again in {seconds:.0f} s.")

        retry_for = min(TRACKER_RETRY_SECONDS, self.settings.ci_timeout)
        access = ForgeAccess(self.address, self.login, self.settings.trusted_bots, retry_for, on_wait)
        return self.driver.connect(access)[0]

    @cached_property
    def remote(self) -> Remote | None:
        """The one that has the base and the target."""
        fork = self.settings.push_to
        name = self.driver.upstream_remote(self.git, self.address, fork) if fork else remote_name(self.git)
        return self._remote_named(name)

    @cached_property
    def push_remote(self) -> Remote | None:
        """The one that gets the tasks' branches."""
        return self._remote_named(self.settings.push_to) or self.remote

    def _remote_named(self, name: str | None) -> Remote | None:
        credentials = token_credentials(self.address.web_url, self._push_token) if name and self._push_token else {}
        return Remote(self.git, name, credentials, self.login if credentials else None) if name else None

    @property
    def shared_remote(self) -> Remote:
        if self.push_remote is None:
            raise UserError(
                "Code travels between machines through a git remote, and this checkout has none. Add one that every "
                "machine can push to: git remote add origin URL"
            )
        return self.push_remote

    @property
    def runner(self) -> Runner:
        return self.cluster if self.settings.temporal else self.local_runner

    @cached_property
    def local_runner(self) -> LocalRunner:
        # The token may have come from `gh`, and be exported under a name that we cannot guess.
        return LocalRunner(self.git, self.settings, self.run_id, secrets=self._secret_tokens)

    @cached_property
    def cluster(self) -> "TemporalRunner":
        require_cluster_extra()
        from parallel_issues.runners.cluster.connection import find_endpoint
        from parallel_issues.runners.cluster.runner import TemporalRunner

        return TemporalRunner(find_endpoint(self.settings), self.shared_remote, self.settings, self.run_id)

    @cached_property
    def diffs(self) -> GitDiffs:
        return GitDiffs(self.git, partial(Secrets, self.git.root, self.settings.copy, self._secret_tokens))

    @cached_property
    def references(self) -> References:
        return load_references(self.git.root)

    @property
    def _push_hook(self) -> LocalPushHook | None:
        """It is this clone's hook, so it runs here even if the jobs run on a cluster."""
        if self.push_remote is None or self.settings.land is not Land.PR:
            return None
        return LocalPushHook(self.push_remote, self.local_runner, has_setup=bool(self.settings.setup))

    @property
    def _secret_tokens(self) -> list[str]:
        return self.login.all_tokens if self._push_token else []

    @cached_property
    def _push_token(self) -> str | None:
        with suppress(UserError):  # whoever needs the token for the API says that it is missing
            if self.settings.land is Land.PR:
                return self.token
        return None
