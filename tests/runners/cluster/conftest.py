import pytest

from tests.scenarios.conftest import project  # noqa: F401
from tests.supervisor.conftest import bench  # noqa: F401
from tests.support.cluster import cluster_for


@pytest.fixture
def cluster(project):  # noqa: F811
    with cluster_for(project) as cluster:
        yield cluster
