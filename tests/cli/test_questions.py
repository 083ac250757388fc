import pytest

from parallel_issues.cli.terminal import Terminal
from parallel_issues.config.settings import Settings
from parallel_issues.paths import Claims
from tests.support.planned import layout, plan_of, task

PLAN = plan_of(task(1, "a"), task(2, "b"), task(3, "a"))


def approved(terminal, revise=None):
    return terminal.approve(PLAN, Settings(), Claims.of, revise, lambda plan: plan)


@pytest.mark.parametrize(
    ("lines", "mode"),
    [(["AUTO "], "auto"), (["n"], "never"), (["a", "what", "au"], "auto"), ([""], "ask"), ([], "ask")],
)
def test_an_answer_is_a_word_or_its_start_and_silence_is_safe(typing, lines, mode):
    assert typing(*lines).choose("Merge:", ("auto", "ask", "never"), "ask") == mode


def test_without_a_terminal_nobody_is_asked(capsys):
    terminal = Terminal(json=False)
    assert not terminal.interactive
    assert (terminal.confirm("Merge?"), terminal.ask("Message?", "same")) == (False, "same")
    assert capsys.readouterr() == ("", "")


def test_under_json_stdout_stays_empty_and_text_stays_text(capsys):
    terminal = Terminal(json=True)
    terminal.say("[bold]a[/] :smile: \x1b[2Jb\udcff")
    terminal.warn("[/oops]")
    assert capsys.readouterr() == ("", "[bold]a[/] :smile: b\nWarning: [/oops]\n")


@pytest.mark.parametrize(
    ("lines", "result"), [(["y"], PLAN), (["", "Yes"], PLAN), (["c"], None), ([], None), (["a", "drop 1"], None)]
)
def test_only_yes_approves(typing, lines, result):
    assert approved(typing(*lines)) == result


@pytest.mark.parametrize(
    ("command", "waves"),
    [("drop #3", "1 2"), ("Drop 1, 2", "3"), ("move 2 to wave 2", "1 | 2 3"), ("depends 2 on 3", "3 | 1 2")],
)
def test_adjust_changes_the_plan_and_shows_it_again(typing, capsys, command, waves):
    assert layout(approved(typing("adjust", command, "done", "yes")).waves) == waves
    assert "Zero-Conflict Check passed" in capsys.readouterr().out


def test_an_added_file_keeps_tasks_apart(typing):
    plan = approved(typing("a", "file 2 a 'my notes.md'", "", "y"))
    assert plan.by_key["2"].files == ("b", "a", "my notes.md")
    assert len(plan.waves) == 3


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("move 3 1", "Iron Rule"),
        ("drop 9", "'9' is not in this plan"),
        ("drop 1 2 3", "nothing to run"),
        ("move 2 ²", "move TASK WAVE"),
        ("file 2 it's", "quotes"),
        ("dance", "no command"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(typing, capsys, command, why):
    assert approved(typing("a", command, "done", "y")) == PLAN
    assert why in capsys.readouterr().out.split("Not changed.")[1]


def test_words_are_feedback_where_the_plan_can_be_thought_again(typing):
    heard, other = [], plan_of(task(7, "z"))
    lines = ["drop 9", "move the tests to a unit of their own", "it's too fine"]
    plan = approved(typing("a", *lines, "done", "y"), lambda _, words: heard.append(words) or other)
    assert (plan, heard) == (other, lines[1:])
