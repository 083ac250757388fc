"""The way in to GitHub. Importing this loads PyGithub, which is slow."""

from parallel_issues.forges.github.address import Address
from parallel_issues.forges.github.api import Api, OnWait
from parallel_issues.forges.github.forge import GitHubForge
from parallel_issues.forges.github.session import Session
from parallel_issues.forges.github.tracker import GitHubTracker
from parallel_issues.forges.github.trust import Trust
from parallel_issues.ports import Forge, Tracker


def connect(address: Address, token: str, patience: float = 20, on_wait: OnWait | None = None) -> tuple[Tracker, Forge]:
    """Nothing is sent until first use.

    A read or write that meets passing faults is retried for `patience` seconds, then raises Outage.
    `on_wait(cause, seconds)` is called before each pause.
    """
    session = Session(Api(address, token, patience, on_wait))
    trust = Trust(session)
    return GitHubTracker(session, trust), GitHubForge(session, trust)
