import pytest

from tests.support.project import Project


@pytest.fixture
def project(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("p")) as project:
        yield project


@pytest.fixture
def github(project):
    return project.on_github()
