"""The way to each kind of forge. Its HTTP client is loaded only on first use."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from parallel_issues.config.forges import ForgeKind
from parallel_issues.forges.address import Address
from parallel_issues.forges.gitea import address as gitea
from parallel_issues.forges.github import address as github
from parallel_issues.ports import Forge, Tracker
from parallel_issues.structs import Struct
from parallel_issues.system.git import Git
from parallel_issues.system.login import Login

if TYPE_CHECKING:
    from parallel_issues.forges.retries import OnWait


class ForgeAccess(Struct, frozen=True):
    address: Address
    login: Login
    trusted_bots: Collection[str]
    retry_for: float  # seconds for which an outage is retried, before it is raised
    on_wait: "OnWait | None" = None
    fork: str | None = None  # the OWNER/NAME that has the tasks' branches


class ForgeDriver(Struct, frozen=True):
    locate: Callable[[Git, str | None], Address | None]  # by `--repo`, or else by `origin`
    remote_address: Callable[[Git, str], Address | None]
    has_origin: Callable[[Git], bool]  # as far as is known without asking any server
    find_token: Callable[[str], str]  # for a host
    connect: Callable[[ForgeAccess], tuple[Tracker, Forge]]  # it sends nothing
    token_warning: Callable[[str], str | None] = lambda token: None

    def upstream_remote(self, git: Git, address: Address, fork: str) -> str:
        """The remote from which a fork's work starts. If the checkout has none, its URL."""
        named = {name: self.remote_address(git, name) for name in git.remotes if name != fork}
        exact = [name for name, found in named.items() if found and found.repo.lower() == address.repo.lower()]
        usual = [name for name in ("upstream", "origin") if name in named and named[name] is None]
        if found := [*exact, *usual]:
            return found[0]
        # In the form of the fork's own, for which the user has credentials.
        url, own = git.config(f"remote.{fork}.url") or "", self.remote_address(git, fork)
        start, slash, end = url.rpartition(own.repo) if own else ("", "", "")
        return start + address.repo + end if slash else f"{address.web_url}/{address.repo}.git"


def recognise(git: Git) -> ForgeKind | None:
    """What `origin` is on, if that can be told. Unless its name does, the server is asked, with no token."""
    if github.on_github(git):
        return ForgeKind.GITHUB
    address = gitea.remote_address(git, "origin")
    if address is None:
        return None
    from parallel_issues.forges.gitea.api import answers_as_gitea

    is_gitea = "gitea" in address.host or (not github.is_other_forge(address.host) and answers_as_gitea(address))
    return ForgeKind.GITEA if is_gitea else None


def public_forge(host: str | None) -> ForgeKind | None:
    return {github.GITHUB: ForgeKind.GITHUB, "gitea.com": ForgeKind.GITEA}.get(host or "")


def _connect_to_github(access: ForgeAccess) -> tuple[Tracker, Forge]:
    from parallel_issues.forges.github import client, forge, tracker

    made = client.RepositoryClient(access.address, access.login, access.retry_for, access.on_wait, access.trusted_bots)
    return tracker.GitHubTracker(made), forge.GitHubForge(made, access.fork)


def _connect_to_gitea(access: ForgeAccess) -> tuple[Tracker, Forge]:
    from parallel_issues.forges.gitea import api, forge, project, tracker

    made = api.GiteaApi(access.address, access.login, access.retry_for, access.on_wait)
    found = project.GiteaProject(made, access.trusted_bots)
    return tracker.GiteaTracker(found), forge.GiteaForge(found, access.fork)


DRIVERS = {
    ForgeKind.GITHUB: ForgeDriver(
        github.locate,
        github.remote_address,
        github.on_github,
        github.find_token,
        _connect_to_github,
        github.token_warning,
    ),
    ForgeKind.GITEA: ForgeDriver(
        gitea.locate, gitea.remote_address, gitea.has_origin, gitea.find_token, _connect_to_gitea
    ),
}
