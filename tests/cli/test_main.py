"""Errors become messages and exit statuses."""

import errno
import os

import pytest

from parallel_issues.cli.main import execute
from parallel_issues.errors import UserError
from tests.support.project import PROGRAM


def failing(number):
    return OSError(number, os.strerror(number))


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (failing(errno.EMFILE), "ulimit -n"),
        (ImportError("_ssl.so: cannot open shared object file: Too many open files"), "ulimit -n"),
        (failing(errno.ENFILE), "system has reached its limit on open files"),
        (failing(errno.EAGAIN), "ulimit -u"),
        (UserError(f"The job 1-1 could not start: {failing(errno.EAGAIN)}"), "ulimit -u"),
        (RuntimeError("can't start new thread"), "ulimit -u"),
        (MemoryError(), "ulimit -v"),
    ],
)
def test_a_limit_is_named_and_is_no_bug(monkeypatch, capsys, error, words):
    def dispatch(arguments):
        raise error

    monkeypatch.setattr("parallel_issues.cli.app.dispatch", dispatch)

    assert execute(["list"]) == 1
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("limit", [6, 10, 14, 20, 32])
def test_with_few_open_files_a_run_lands_or_names_the_limit_before_it_starts(project, limit):
    project.issue(1)
    project.program = ["sh", "-c", f'ulimit -n {limit}; exec "$@"', "sh", PROGRAM]

    result = project.run()

    if limit == 32:
        assert result.phases == {"1": "landed"}
    else:
        assert f"The limit of {limit} open files is too low" in result.err
        assert (result.status in (1, 2), project.starts(1)) == (True, 0)
