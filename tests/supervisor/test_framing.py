"""What a supervisor is sent through the keeper's pipe, and what it writes down."""

import io
import os

from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.model.job import Ending, Outcome
from parallel_issues.supervisor import records
from parallel_issues.system import tmux

texts = st.sampled_from(["", "%1", "é\n", '"\\\r', "caf\udce9", "\0"])
seats = st.builds(tmux.Seat, texts, texts, st.integers(1, 2**22), st.none() | texts, texts)
parcels = st.sampled_from([b"", b"\n", b"\xff\0\r\n", b"[{}, 1]\nx"]) | st.binary(max_size=20)


def framed(seat, parcel):
    """The bytes that the real sender writes."""
    server, (reading, writing) = tmux.Tmux(None, "unused"), os.pipe()
    server._keeper = tmux._Keeper(0, "", writing)
    with os.fdopen(reading, "rb") as pipe:
        with os.fdopen(writing):
            server._send(seat, parcel)
        return pipe.read()


@settings(max_examples=50)
@given(st.lists(st.tuples(seats, parcels), min_size=1, max_size=3))
def test_wherever_the_stream_ends_exactly_the_whole_requests_are_read(sent):
    stream = b""
    for whole, request in enumerate(sent):
        frame = framed(*request)
        for end in range(len(frame)):
            assert list(tmux.requests(io.BytesIO(stream + frame[:end]))) == sent[:whole]
        stream += frame
    assert list(tmux.requests(io.BytesIO(stream))) == sent


outcomes = st.builds(Outcome, st.sampled_from(Ending), texts, cost_usd=st.none() | st.floats(0, 1e6))


@settings(max_examples=40)
@given(texts, st.dictionaries(st.integers(1, 2**22), texts, max_size=2), st.none() | outcomes, st.floats(0, 0.999))
def test_a_record_reads_back_whole_or_not_at_all(tmp_path_factory, mark, processes, outcome, share):
    path, journal = (
        tmp_path_factory.getbasetemp() / "journal.json",
        records.Journal(1, None, mark, processes, so_far=outcome),
    )
    records.write(path, journal)
    assert records.read(path, records.Journal) == journal
    os.truncate(path, int(path.stat().st_size * share))
    assert records.read(path, records.Journal) is None
