import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Project

# Property tests are seeded, keep nothing between runs, and do not fail because the machine is busy.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=80,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("p")) as project:
        yield project


@pytest.fixture
def github(project):
    return project.on_github()


@pytest.fixture(scope="session")
def gitea_server():
    from tests.support.real_gitea import GiteaServer

    with GiteaServer() as server:
        yield server
