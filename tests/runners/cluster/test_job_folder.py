"""The cluster's stored records keep their names, and damage reads as absence."""

import json

import msgspec
import pytest

from parallel_issues.model.job import Job, Role
from parallel_issues.runners.cluster import sealing
from parallel_issues.runners.cluster.hosted_job import AcceptedJob
from parallel_issues.runners.cluster.job_folder import Placement, RemoteJobFolder
from parallel_issues.runners.cluster.wire import JobRequest

KEY = "01" * 32


def test_a_placement_is_stored_under_the_names_of_format_1(tmp_path):
    folder, placement = RemoteJobFolder(tmp_path, "j1"), Placement("queue", "w1", KEY, KEY)
    folder.save(placement)
    stored = json.loads((folder.path / "placement.json").read_text())
    assert stored == {"format": 1, "data": {"desk": "queue", "worker": "w1", "worker_key": KEY, "key": KEY}}
    assert folder.placement() == placement


def test_an_accepted_job_is_stored_under_the_names_of_format_1():
    request = JobRequest(Job("j1", "r1", "1", "A title", "a" * 40, Role.BUILD), 30)
    assert set(msgspec.to_builtins(AcceptedJob(request, KEY, {}))) == {"order", "sender", "gates"}


@pytest.mark.parametrize("text", ["", '{"format": 1, "da', "[]", "{}", '{"format": 1, "data": "zz"}'])
def test_a_damaged_key_is_replaced_once(tmp_path, text):
    (file := tmp_path / "key.json").write_text(text)
    key = sealing.stored_key(file)
    assert sealing.public_key(key) == sealing.public_key(sealing.stored_key(file))
