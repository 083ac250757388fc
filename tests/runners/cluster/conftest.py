import pytest

from tests.supervisor.conftest import bench  # noqa: F401
from tests.support.cluster import cluster_for


@pytest.fixture
def cluster(project):
    with cluster_for(project) as cluster:
        yield cluster
