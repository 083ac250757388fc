"""Running a program to its end."""

import pytest

from parallel_issues.system import process


@pytest.mark.parametrize("script", ["sleep 600", "exec >&- 2>&-; sleep 600"])
def test_the_time_limit_holds_even_for_a_program_that_closes_its_output(script):
    assert process.run(["sh", "-c", script], timeout=0.2, check=False).status == process.TIMED_OUT


def test_a_program_that_closes_its_output_early_still_gives_its_status():
    done = process.run(["sh", "-c", "cat; exec >&- 2>&-; sleep 0.1; exit 7"], stdin=b"said", check=False)
    assert (done.status, done.text) == (7, "said")
