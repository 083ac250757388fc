"""What is typed at `adjust>`."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.cli.approval import _apply_command
from parallel_issues.errors import UserError
from parallel_issues.paths import Claims
from parallel_issues.planning import adjust
from parallel_issues.planning.verify import violations
from tests.support.planned import plan_of, task

# Task files and planning agents choose keys freely, so some look like the words of a command.
PLAN = plan_of(
    task(1, "a"), task(2, "b", after=[1]), task("Login", "a"), task("my task", "src/"), task("a, b", "src/c"),
    task("wave", "d"), task("on", "e"), panes=3,
)  # fmt: skip
keys = st.sampled_from(list(PLAN.by_key))


def outcome(change, *arguments):
    try:
        return change(PLAN, *arguments)
    except UserError as error:
        return str(error)


WORDS = [*map(shlex.quote, PLAN.by_key), "#2", "3", "0", "²", "٢", "9" * 5000, "to", "and", ",", "'", "''", "\\", "*"]
verbs = st.sampled_from(["drop", "move", "file", "depends", "Files", "dance"])
lines = st.tuples(verbs, st.lists(st.sampled_from(WORDS), max_size=3)).map(lambda it: " ".join([it[0], *it[1]]))
commands = st.builds("{} {} {}".format, verbs, keys.map(shlex.quote), st.sampled_from(["1", "2", "3", "Login", "a"]))


@given(st.lists(lines | commands, min_size=1, max_size=4))
def test_any_lines_give_a_user_error_or_a_plan_that_passes_the_zero_conflict_check(typed):
    plan = PLAN
    for line in typed:
        try:
            plan = _apply_command(plan, line, Claims.of)
        except UserError:
            continue
        assert violations(plan) == []


@given(
    keys, keys, st.integers(1, 4), st.sampled_from(["b", "my notes.md", "it's", "a,b", "task", "src/*.py"]),
    st.sampled_from([str, str.upper, str.title]), st.sampled_from([" ", "   ", "\t", "\xa0"]), st.booleans(),
)  # fmt: skip
def test_a_command_means_the_same_however_it_is_typed(key, other, wave, path, case, gap, wordy):
    def typed(*words):
        return outcome(_apply_command, gap.join(word for word in words if word), Claims.of)

    name, blocker = (shlex.quote(case(each)) for each in (key, other))
    noun, to, on = map(case, ("task", f"to{gap}wave", "on") if wordy else ("", "", ""))
    assert typed(case("drop"), noun, name) == outcome(adjust.drop, key)
    assert typed(case("move"), noun, name, to, str(wave)) == outcome(adjust.move, key, wave)
    assert typed(case("file"), noun, name, shlex.quote(path)) == outcome(adjust.add_claims, key, Claims.of([path]))
    assert typed(case("depends"), noun, name, on, blocker) == outcome(adjust.add_dependency, key, other)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("file 1 task", (adjust.add_claims, "1", Claims.of(["task"]))),
        ("drop task\xa01", (adjust.drop, "1")),
        ("drop 'a, b'", (adjust.drop, "a, b")),
        ("move Login to wave 3", (adjust.move, "Login", 3)),
        ("move WAVE 3", (adjust.move, "wave", 3)),
        ("depends Login on 1", (adjust.add_dependency, "Login", "1")),
    ],
)
def test_names_and_fillers_are_told_apart(line, meant):
    assert _apply_command(PLAN, line, Claims.of) == outcome(*meant)
