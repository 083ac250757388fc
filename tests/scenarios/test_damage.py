"""Every command, after the store or a run in it has been damaged."""

import shlex
import subprocess

import pytest

from parallel_issues.system.store import Store
from tests.support.stored_runs import damage


@pytest.mark.full
def test_a_damaged_run_shows_as_damaged_stops_nothing_and_can_be_cleaned(project):
    project.issue(1, does="echo hello; echo 1 >> a.py")
    project.issue(2)
    project.run(only=[1])
    bad = project.run(only=[2]).json
    damage(Store(project.root / ".git/parallel-issues"), bad["run"], "tasks: cut short")

    for command in "list", "status", "doctor":
        result = project.cli(command)
        assert (result.status, f"Run {bad['run']} is damaged" in result.out) == (0, True)
    assert [run["damaged"] for run in project.cli("list", "--json").json["runs"]] == [True, False]
    assert "hello" in project.cli("logs", "1").out
    assert project.resume().status == 2

    assert project.cli("clean", bad["run"]).status == 0
    assert project.status().phases == {"1": "landed"}
    assert project.git("show", f"{bad['target']}:file-2.txt") == "2"


@pytest.mark.full
def test_a_truncated_store_can_be_set_aside_as_the_message_says(project):
    project.issue(1)
    project.run()
    project.cli("list")
    for file in (project.root / ".git/parallel-issues").glob("state.db*"):
        file.write_bytes(file.read_bytes()[:1000])

    listed, doctor, refused = project.cli("list"), project.cli("doctor"), project.run()

    assert (listed.status, doctor.status, refused.status) == (1, 2, 1)
    for said in listed.err, doctor.out, refused.err:
        assert "Set it aside" in said and "work is on branches" in said
    subprocess.run(shlex.split(listed.err.splitlines()[1].partition(": ")[2]), check=True)
    assert project.run().phases == {"1": "landed"}
