import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.model.job import Job, Role, Session
from parallel_issues.runners.cluster import wire
from parallel_issues.structs import replace

JOB = Job("r1-1-1", "r1", "1", "A title", "a" * 40, Role.BUILD, "claude", prompt="caf\udce9")


@pytest.mark.parametrize(
    "change",
    [{"id": "../x"}, {"run": ""}, {"start": "HEAD"}, {"base": "-x"}, {"session": Session("--flag")}, {"task": "\0"}],
)
def test_fields_that_become_paths_refs_or_arguments_are_checked(change):
    wire.check_request(wire.JobRequest(JOB, 30))
    with pytest.raises(wire.BadMessage, match=f"not valid: {next(iter(change))}"):
        wire.check_request(wire.JobRequest(replace(JOB, **change), 30))


@given(
    st.sampled_from(list(wire.pack(JOB))),
    st.sampled_from([None, True, -1, 1e400, 10**400, "", "secret/", "é", "\udce9", ["secret"], {"id": "secret/"}]),
)
def test_a_request_with_any_field_can_be_passed_on_or_is_refused_without_being_quoted(key, value):
    message = wire.pack(wire.JobRequest(JOB, 30))
    (message if key == "format" else message["job"])[key] = value
    try:
        request = wire.unpack(message, wire.JobRequest)
        wire.check_request(request)
    except wire.BadMessage as error:
        assert "secret" not in str(error)
    else:
        assert wire.unpack(json.loads(json.dumps(wire.pack(request))), wire.JobRequest) == request


def test_a_role_that_is_not_unicode_is_refused_like_any_other():
    message = wire.pack(wire.JobRequest(JOB, 30))
    message["job"]["role"] = "\udce9"
    with pytest.raises(wire.BadMessage):
        wire.unpack(message, wire.JobRequest)
