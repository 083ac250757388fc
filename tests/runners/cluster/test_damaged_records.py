"""Damaged records, on the orchestrator or on a worker, cause no second start and no crash."""

import json
import shutil

import psutil
import pytest

from tests.support.project import until

pytestmark = pytest.mark.full
AUTO = ("--merge", "auto")


def cut_short(*files):
    for file in files:
        file.write_bytes(file.read_bytes()[:20])


def with_a_bad_key(file):
    record = json.loads(file.read_text())
    record["data"]["key"] = "not a key"
    file.write_text(json.dumps(record))


DAMAGE = {
    "1": lambda folder: cut_short(folder / "placement.json"),
    "2": lambda folder: cut_short(folder / "job.json"),
    "3": lambda folder: with_a_bad_key(folder / "placement.json"),
    "4": lambda folder: [file.write_text("[]") for file in folder.iterdir()],
    "5": lambda folder: (folder / "ended.json").write_text('{"format": 1, "data": {}}'),
    "6": shutil.rmtree,
}


def folder_of(project, key):
    (folder,) = project.root.glob(f".git/parallel-issues/runs/*/cluster/*-{key}-1")
    return folder


def test_damage_on_the_orchestrator_is_made_good_from_the_server(project, cluster):
    for key in DAMAGE:
        project.issue(int(key), f"Add `file-{key}.txt`.", does=f"release {key}; await go; echo {key} > file-{key}.txt")
    cluster.worker("w1", panes=len(DAMAGE))
    run = project.start(*cluster.flags, *AUTO)
    for key in DAMAGE:
        project.released(key)
    run.kill()
    for key, damage in DAMAGE.items():
        damage(folder_of(project, key))

    assert [project.cli(*command).status for command in (["status"], ["logs", "1"], ["logs", "4"])] == [0, 0, 0]
    project.release("go")
    result = project.resume()

    assert (result.phases, set(result.each("host").values())) == (dict.fromkeys(DAMAGE, "landed"), {"w1"})
    assert [project.starts(key) for key in DAMAGE] == [1] * len(DAMAGE)


def test_cancel_stops_an_agent_whose_job_record_is_damaged(project, cluster):
    project.issue(1, does="echo $$ > $stage/pid; release working; await never")
    cluster.worker("w1")
    run = project.start(*cluster.flags)
    project.released("working")
    run.kill()
    cut_short(folder_of(project, 1) / "job.json")

    assert project.cli("cancel").status == 0
    until(lambda: not psutil.pid_exists(int((project.stage / "pid").read_text())), "the agent to stop")


def test_a_restarted_worker_adopts_a_job_whose_record_is_damaged(project, cluster):
    project.issue(1, does="release working; await go; echo 1 > file-1.txt")
    worker = cluster.worker("w1")
    run = project.start(*cluster.flags, *AUTO)
    project.released("working")
    worker.running.kill()
    (record,) = worker.root.glob(".git/parallel-issues/workers/w1/jobs/*.json")
    record.write_text('{"format": 1, "data": {"order": 7}}')
    worker.start()
    worker.running.said("taken up again")
    project.release("go")

    assert (run.wait().phases, project.starts(1)) == ({"1": "landed"}, 1)
