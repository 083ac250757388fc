"""A planning agent's answer, from its text to the units that are accepted."""

import json
from graphlib import TopologicalSorter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.agents.result import read_result
from parallel_issues.model.job import Unit
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.describe.validate import problems_of, tidied
from parallel_issues.text import printable

TREE = ["src/a.js", "readme.md"]
READER = Reader(TREE)
KEYS = ["a", "Login", "7", "é-1", "v1.2"]
PIECES = ["src", "a.js", "new", "/", "/", "./", "\\", "..", ".git", "*", "~", "C:", " ", "\n", "\x85", "\u200b", "é"]
paths = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


def read(tasks):
    return tidied(read_result(json.dumps({"tasks": tasks})).result.tasks or ())


@given(
    st.lists(st.sampled_from(KEYS), min_size=1, max_size=4, unique=True),
    st.sampled_from(["{}", "./{}", " {} ", "././{}"]),
    st.sampled_from(["/", "\\", "//", "/./"]),
    st.sampled_from(["{}", "#{}", " {}\r\n"]),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_a_sound_answer_reads_back_whatever_its_slips(keys, path_form, slash, key_form, case):
    units = [Unit(key, "T", "B", (f"src/{key}.js", "docs/"), tuple(keys[:n])) for n, key in enumerate(keys)]
    tasks = [
        {
            "key": unit.key, "title": "T", "body": "B",
            "files": [path_form.format(path.replace("/", slash)) for path in unit.files],
            "depends_on": [key_form.format(case(key)) for key in unit.depends_on],
        }
        for unit in units
    ]  # fmt: skip
    assert read(tasks) == units
    assert problems_of(units, TREE) == []


@given(paths)
def test_a_path_is_refused_in_one_line_or_else_becomes_a_claim_inside_the_repository(path):
    (unit,) = units = read([{"title": "T", "files": [path]}])
    if problems := problems_of(units, TREE):
        assert all(problem.splitlines() == [printable(problem)] for problem in problems)
    elif unit.files:
        claims = READER.resolve(unit.files)
        assert claims
        assert all({"", "..", ".git"}.isdisjoint(file.split("/")) for file in claims.files)


names = st.sampled_from(["a", "A", "b", "#b", "c", 1, "../a", "", None])


@given(st.lists(st.tuples(names, st.lists(names, max_size=2)), max_size=3))
def test_accepted_units_have_keys_of_their_own_and_can_all_be_run(rows):
    units = read([{"key": key, "title": "T", "depends_on": after} for key, after in rows])
    if not problems_of(units, TREE):
        order = list(TopologicalSorter({unit.key: unit.depends_on for unit in units}).static_order())
        assert len(order) == len({unit.key.lower() for unit in units}) == len(rows) > 0
        assert all(key.isalnum() for key in order)


@pytest.mark.parametrize("path", ["src//new.js", "././src/new.js", "src/./new.js"])
def test_spare_slashes_and_dots_lose_no_claim(path):
    assert READER.resolve(read([{"title": "T", "files": [path]}])[0].files).files == {"src/new.js"}


@pytest.mark.parametrize("path", ["src/\u200bnew.js", "src/.", "https://h.invalid/a.js"])
def test_a_path_that_would_claim_nothing_is_a_problem(path):
    assert len(problems_of(read([{"title": "T", "files": [path]}]), TREE)) == 1


def test_a_file_that_exists_may_have_an_odd_name():
    assert problems_of(read([{"title": "T", "files": ["9\u202fam.png"]}]), ["9\u202fam.png"]) == []
