import time

import pytest

from parallel_issues.forges.address import Address
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.forge import GitHubForge
from parallel_issues.forges.github.tracker import GitHubTracker


@pytest.fixture
def github(fake_github):
    return fake_github


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Sleeping is recorded, and moves the clocks on at once."""
    taken = []
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + sum(taken))
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: real() + sum(taken))
    # subprocess polls in sleeps of up to 50 ms, which have to stay real.
    monkeypatch.setattr(time, "sleep", lambda span, real=time.sleep: taken.append(span) if span > 0.05 else real(span))
    return taken


@pytest.fixture
def client(github):
    def make(repo="acme/shop", token=None, **options):
        made = RepositoryClient(Address(repo, github.url, "github.com"), token or github.token, **options)
        return GitHubTracker(made), GitHubForge(made)

    return make


@pytest.fixture
def tracker(client):
    return client()[0]


@pytest.fixture
def forge(client):
    return client()[1]


@pytest.fixture
def pull(github, forge):
    """Our own pull request, which closes issue 1."""
    github.add_issue(1)
    github.push("work/1", {"hats.py": "hats\n"})
    return github.pulls[forge.open_pull("work/1", "trunk", "Hats", "Closes #1")]
