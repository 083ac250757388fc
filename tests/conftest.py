import psutil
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


def pytest_xdist_auto_num_workers():
    """Two for each core, since a scenario waits about as long as it computes."""
    process = psutil.Process()
    return min(2 * (len(process.cpu_affinity()) if psutil.LINUX else psutil.cpu_count()), 12)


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
