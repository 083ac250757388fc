"""Addresses and messages, as text alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runners.cluster.connection import _parse

JOB = Job("r1-1-1", "r1", "1", "A title", "a" * 40, Role.BUILD, "claude")
PIECES = ["localhost", "A.invalid", "[::1]", ":7233", ":", "0", "99999", "[", "]", "/", "@", "?", " ", "\t", "℀"]


@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join))
def test_any_text_gives_a_user_error_or_an_address_that_reads_back_in_any_case_and_padding(text):
    try:
        address = _parse(text)
    except UserError:
        return
    assert _parse(f" {address.upper()}\r\n") == address
    assert 0 < int(address.rpartition(":")[2]) < 65536


@settings(max_examples=30)
@given(st.text(st.sampled_from('aé"\\\n\0\udce9'), max_size=5), st.binary(max_size=8), st.sampled_from(Ending))
def test_a_sealed_response_reads_back(text, log, ending):
    ours, theirs = "01" * 32, "02" * 32
    response = wire.JobResponse(Outcome(ending, text), {text: text}, log)
    assert (
        sealing.unseal(sealing.seal(response, JOB, ours, sealing.public_key(theirs)), theirs, wire.JobResponse)
        == response
    )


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
