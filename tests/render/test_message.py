import subprocess

import pytest

from parallel_issues.model.commit_messages import the_meaningful_one, trailers_of
from parallel_issues.model.stages import Ready, Work
from parallel_issues.model.state import Publication, TaskState
from parallel_issues.model.task import Task
from parallel_issues.model.wording import Wording
from parallel_issues.render.message import commit_message, landing_choices, landing_message, subject, title_of
from parallel_issues.structs import replace
from parallel_issues.text import ZERO_WIDTH_SPACE, closes_issues
from tests.support.sample_run import issue

SIGNED, OURS = "Signed-off-by: A <a@example.org>", "Parallel-Issues-Task: work"


def state(*trailers, **fields):
    stage = Ready(Work("base", "head", "tree", ("a.py",), trailers=trailers), 0)
    return TaskState("7", 1, **{"stage": stage, "branch": "work", **fields})


def trailers(message):
    command = ["git", "interpret-trailers", "--parse"]
    return subprocess.run(command, input=message, text=True, capture_output=True, check=True).stdout.splitlines()


def test_a_persons_title_comes_before_the_agents_and_that_before_the_issues():
    wordings = Wording(), Wording("Agent"), Wording("Agent", edited_title="Person")
    assert [title_of(issue(7, "Issue"), state(wording=each)) for each in wordings] == ["Issue", "Agent", "Person"]


@pytest.mark.parametrize("title", ["fix(@shop/cart): add hats", "net-http: close idle links", "feat!: drop 3.9"])
def test_a_subject_in_a_house_style_stays_exact(title):
    assert subject(title) == title


def test_a_message_closes_and_mentions_nothing_even_in_code_or_across_its_parts():
    assert subject("fix: #12 crashes").startswith("fix: ") and not closes_issues(subject("fix: #12 crashes"))
    for summary in ("#12 had it too", "`fixes #12` by `@team`"):
        message = commit_message(issue(7, "A quick fix"), state(summary=summary))
        assert not closes_issues(message) and "@team" not in message
        assert summary in message.replace(ZERO_WIDTH_SPACE, "")


@pytest.mark.parametrize(
    "summary", ["Parallel-Issues-Task: other", "text\n---\nmore", "word " * 14 + "Signed-off-by: B"]
)
def test_a_message_cannot_skip_ci_or_forge_or_hide_a_trailer(summary):
    carried = SIGNED, "Parallel-Issues-Task: other", "skip-checks: true", "Fixes: #3"
    message = landing_message(Task("a", "Tidy [skip ci]"), state(*carried, summary=summary))
    assert "[skip ci]" not in message and message.count("Parallel-Issues-Task:") == 1
    assert trailers(message) == [SIGNED, OURS]


def test_a_trailer_keeps_its_address_exact_and_mentions_nobody():
    bot = "Co-authored-by: renovate[bot] <29139614+renovate[bot]@users.noreply.github.com>"
    kept = trailers(landing_message(issue(7, "T"), state(bot, "Signed-off-by: B <b-@example.org>", "Acked-by: <@ann>")))
    assert kept == [bot, "Signed-off-by: B <b-@example.org>", f"Acked-by: <@{ZERO_WIDTH_SPACE}ann>", OURS]


def test_no_line_is_too_long_for_a_linter():
    message = landing_message(issue(7, "T"), state(summary="word " * 100, branch="b" * 70))
    assert max(map(len, message.splitlines())) <= 72
    assert trailers(message) == [f"Parallel-Issues-Task: {'b' * 70}"]


def test_what_a_hook_passed_lands_until_the_message_changes():
    task, ready = issue(7, "T"), state(SIGNED, publication=Publication(pr=9))
    wanted = landing_choices(task, ready)[0]
    ready = replace(ready, wording=Wording(judged=wanted, passed=f"{wanted}{SIGNED}\n\nSeen: yes\n"))
    assert landing_message(task, ready) == f"T (#9)\n\nRefs #7\n\n{SIGNED}\n{OURS}\nSeen: yes\n"
    assert landing_message(task, replace(ready, message="Mine")) == f"Mine\n\n{SIGNED}\n{OURS}\n"


def test_trailers_are_found_however_a_hook_appended_them():
    messages = [f"fix: a\n{SIGNED}", f"b\n\nNote: not last\nText\n\nCo-authored-by: B\nRefs #7\n\n{SIGNED}\nTicket: 5"]
    assert trailers_of(messages) == (SIGNED, "Co-authored-by: B", "Ticket: 5")


@pytest.mark.parametrize(
    ("subjects", "chosen"),
    [
        (["fix(repr): show hats"], "fix(repr): show hats"),
        (["WIP hats", "Show hats", "fixup! Show hats", "fix tests", "x"], "Show hats"),
        (["Show hats", "Rename the cart"], ""),
        (["修复帽子"], "修复帽子"),
        (["update files"], ""),
    ],
)
def test_only_one_meaningful_commit_speaks_for_a_change(subjects, chosen):
    assert the_meaningful_one(subjects) == chosen
