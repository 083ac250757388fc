import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.runners.cluster import sealing, wire

JOB = Job("r1-1-1", "r1", "1", "A title", "a" * 40, Role.BUILD, "claude", prompt="caf\udce9")


def test_only_the_two_ends_can_open_a_request():
    ours, theirs, request = sealing.new_key(), sealing.new_key(), wire.JobRequest(JOB, 30)
    sealed = sealing.seal(request, JOB, ours, sealing.public_key(theirs))

    assert sealing.unseal(sealed, theirs, wire.JobRequest) == request
    with pytest.raises(wire.BadMessage, match="somebody else"):
        sealing.unseal(sealed, sealing.new_key(), wire.JobRequest)


@settings(max_examples=30)
@given(st.text(st.sampled_from('aé"\\\n\0\udce9'), max_size=5), st.binary(max_size=8), st.sampled_from(Ending))
def test_a_sealed_response_reads_back(text, log, ending):
    ours, theirs = "01" * 32, "02" * 32
    response = wire.JobResponse(Outcome(ending, text), {text: text}, log)
    assert (
        sealing.unseal(sealing.seal(response, JOB, ours, sealing.public_key(theirs)), theirs, wire.JobResponse)
        == response
    )
