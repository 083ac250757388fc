"""Makes the Tracker and the Forge of one GitHub repository."""

from parallel_issues.forges.github.address import Address
from parallel_issues.forges.github.api import Api, OnWait
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.forge import GitHubForge
from parallel_issues.forges.github.tracker import GitHubTracker
from parallel_issues.forges.github.trust import Trust
from parallel_issues.ports import Forge, Tracker


def connect(address: Address, token: str, patience: float = 20, on_wait: OnWait | None = None) -> tuple[Tracker, Forge]:
    """Nothing is sent until first use.

    A read or write that meets an outage is retried for `patience` seconds, and then raises Outage.
    `on_wait(cause, seconds)` is called before each pause.
    """
    client = RepositoryClient(Api(address, token, patience, on_wait))
    trust = Trust(client)
    return GitHubTracker(client, trust), GitHubForge(client, trust)
