from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.ci_gate import Green, Pending, Red, judge, without_ignored
from parallel_issues.lifecycle.events import ExpectedCi
from parallel_issues.model.forge import Check, CheckState, Pull, PullState
from parallel_issues.structs import replace

GREEN = Pull(1, "url", PullState.OPEN, "new", "main", checked="new", checks=(Check("test", CheckState.PASSED),))
EMPTY = replace(GREEN, checks=())
NOTHING_KNOWN = ExpectedCi()


def verdict(pull, expected=NOTHING_KNOWN, waited=999, steady=999, **settings):
    return type(judge(pull, "new", expected, Settings(**settings), waited=waited, steady=steady))


def test_green_needs_a_settled_set_of_checks_on_the_pushed_commit():
    assert verdict(GREEN) is Green
    assert verdict(GREEN, steady=1) is Pending
    assert verdict(replace(GREEN, checked="old")) is Pending
    assert verdict(replace(GREEN, head="theirs", checked="theirs")) is Pending


def test_a_red_check_of_an_earlier_commit_is_not_red():
    red = replace(GREEN, checks=(Check("test", CheckState.FAILED),))
    assert (verdict(red), verdict(replace(red, checked="old"))) == (Red, Pending)


def test_a_usual_check_gets_a_short_wait_and_a_required_one_all_the_time():
    usual = ExpectedCi(usual=frozenset({"slow"}))
    assert (verdict(GREEN, usual, waited=5), verdict(GREEN, usual)) == (Pending, Green)
    assert verdict(GREEN, ExpectedCi(required=frozenset({"slow"}))) is Pending


def test_no_checks_is_no_ci_only_where_none_is_expected_and_after_a_wait():
    assert (verdict(EMPTY, waited=1), verdict(EMPTY)) == (Pending, Green)
    assert verdict(EMPTY, ExpectedCi(has_ci=True)) is Pending


def test_a_cancelled_check_is_red_only_once_nothing_else_can_explain_it():
    cancelled = Check("a", CheckState.FAILED, cancelled=True)
    alone = replace(GREEN, checks=(cancelled,))
    assert (verdict(alone, steady=1), verdict(alone)) == (Pending, Red)
    assert verdict(replace(GREEN, checks=(cancelled, Check("b", CheckState.PENDING)))) is Pending


def test_ignored_checks_are_left_out_unless_they_are_required():
    names = ["preview", "preview-rule", "preview-pull", "docs", "e2e [mac]", "test"]
    checks = tuple(Check(name, CheckState.FAILED, workflow="preview site") for name in names)
    pull = replace(GREEN, checks=checks, required_checks=frozenset({"preview-pull"}))

    left = without_ignored(pull, ["preview*", "* site / docs", "e2e [mac]"], {"preview-rule"}).checks

    assert [check.name for check in left] == ["preview-rule", "preview-pull", "test"]


def test_a_short_time_limit_shortens_the_pauses():
    assert verdict(GREEN, steady=2, ci_timeout=4) is Green


names, commits = st.sampled_from("abc"), st.sampled_from(["new", "old"])
checks = st.lists(
    st.builds(Check, names, st.sampled_from(CheckState), summary=st.just(""), workflow=st.just("")), max_size=3
).map(tuple)


@given(checks, st.frozensets(names), commits, st.none() | commits, st.booleans())
def test_where_there_is_ci_only_passed_checks_on_the_head_are_green(checks, required, head, checked, has_ci):
    pull = replace(GREEN, head=head, checked=checked, checks=checks)
    passed = {check.name for check in checks if check.state is CheckState.PASSED}
    proved = head == checked == "new" and checks and required <= passed
    proved = proved and all(check.state is CheckState.PASSED for check in checks)
    no_ci = head == "new" and checked != "old" and not (checks or required or has_ci)

    assert (verdict(pull, ExpectedCi(required, has_ci=has_ci)) is Green) == bool(proved or no_ci)
