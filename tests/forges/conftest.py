"""A repository on either forge, with both of our ports to it."""

import subprocess

import pytest

from parallel_issues.config.forges import ForgeKind
from parallel_issues.forges.address import Address
from parallel_issues.forges.drivers import DRIVERS, ForgeAccess
from parallel_issues.forges.gitea.address import from_url
from parallel_issues.system.login import Login
from tests.support.fake_github import FakeGitHub
from tests.support.real_gitea import GiteaRepository


@pytest.fixture
def fake_github(tmp_path):
    bare = tmp_path / "shop.git"
    subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", "trunk", bare], check=True)
    with FakeGitHub(bare) as fake:
        fake.push("trunk", {"shop.py": "one\n"})
        yield fake


@pytest.fixture
def gitea(gitea_server, tmp_path):
    (tmp_path / "shop.py").write_text("one\n")
    for command in "init -qb trunk", "add shop.py", "-c user.name=T -c user.email=t@example.com commit -qm Start":
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    return GiteaRepository(gitea_server, tmp_path)


@pytest.fixture
def connect(monkeypatch):
    """Gives a tracker and a forge that know nothing yet, as after a restart."""
    monkeypatch.delenv("GITEA_URL", raising=False)

    def ports(site, token=None, repo=None, bots=(), **options):
        is_gitea = isinstance(site, GiteaRepository)
        if is_gitea:
            address = from_url(f"{site.server.url}/{repo or site.repo}.git")
        else:
            address = Address(repo or site.repo, site.url, "github.com")
        access = ForgeAccess(address, Login(lambda: token or site.token), bots, retry_for=20, **options)
        return DRIVERS[ForgeKind.GITEA if is_gitea else ForgeKind.GITHUB].connect(access)

    return ports
