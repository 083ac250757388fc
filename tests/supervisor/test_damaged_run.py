"""The commands, on a run whose job records are all damaged in one way."""

import pytest

from tests.supervisor.test_records import FOLDER, spoil
from tests.support.project import Project

DAMAGE = [FOLDER, *(pytest.param(data, marks=pytest.mark.full) for data in (b"", b"\xff{", b'{"format": 1}', b"[]"))]


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_command_works_and_the_run_finishes_with_one_agent(tmp_path, damage):
    with Project(tmp_path) as project:

        def spoil_records():
            for pattern in ("*.json", "log.txt", "events.log"):
                for file in list((project.root / ".git/parallel-issues/runs").rglob(pattern)):
                    if file.is_file():
                        spoil(file, damage)

        def statuses(*commands):
            return {command: project.cli(*command.split()).status for command in commands}

        project.issue(1, does="echo 1 >> a.py; release begun; await go")
        running = project.start()
        project.released("begun")
        running.kill()
        spoil_records()
        assert 3 not in statuses("status", "list", "logs 1", "attach 1", "clean --older-than 0s").values()

        project.release("go")
        assert (project.resume().status, project.starts(1), project.landed("a.py")) == (0, 1, ["a", "1"])
        spoil_records()
        assert 3 not in statuses("status", "logs 1", "attach", "resume", "cancel", "clean --older-than 0s").values()
