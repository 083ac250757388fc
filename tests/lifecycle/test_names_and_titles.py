import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.branches import free_names, wanted_branch
from parallel_issues.lifecycle.events import Facts, JobEnded, MergeApproved, MessageDue, Published
from parallel_issues.lifecycle.machine import step
from parallel_issues.lifecycle.title_checks import is_title_check
from parallel_issues.model.forge import Check, CheckState
from parallel_issues.model.job import Ending, MessageOutcome, Outcome
from parallel_issues.model.stages import Publishing, Ready, Work
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Task
from parallel_issues.model.wording import Wording


@pytest.mark.parametrize(
    ("key", "title", "name"),
    [
        ("7", "Don't crash on `Café` {menus}", "f/7-dont-crash-on-cafe-menus"),
        ("SHOP-1.lock", "帽子", "f/SHOP-1-lock-task"),
        ("7", "word " * 20, "f/7" + "-word" * 8),
        ("7", "x" * 90, "f/7-" + "x" * 40),
    ],
)
def test_any_task_gives_a_name_that_git_takes(key, title, name):
    assert wanted_branch(Settings(branch_name="f/{key}-{slug}"), "run", Task(key, title)) == name


def test_a_name_is_taken_in_any_letter_case_as_a_folder_and_by_its_saved_work():
    assert next(free_names("f/a", ["F/A", "f/a-2/x", "f/a-3-attempt-1", "f/a-4b"])) == "f/a-4"


@pytest.mark.parametrize(
    ("name", "log", "is_one"),
    [
        ("Validate PR title", "", True),
        ("Semantic Pull Request", "", True),
        ("lint / commitlint", "", True),
        ("conventional-commits", "", True),
        ("main", "No release type found in pull request title", True),
        ("lint", "✖   subject may not be empty [subject-empty]", True),
        ("lint", "a.py:1: unused name `title`", False),
        ("semantic-release", "", False),
        ("test (page title)", "FAILED: the PR title is not shown", False),
    ],
)
def test_a_check_of_the_title_is_known_by_its_name_or_its_words(name, log, is_one):
    assert is_title_check(Check(name, CheckState.FAILED), log) is is_one


def test_a_message_that_a_person_wrote_is_judged_and_its_refusal_starts_no_agent():
    def after(task, event):
        return step(task, event, Facts(Settings(), 0))[0]

    ready = TaskState("1", 1, stage=Ready(Work("base", "head", "tree", ("a.py",)), 0), wording=Wording(has_hook=True))
    task = after(ready, MergeApproved("head", "Mine"))
    assert isinstance(task.stage, Publishing)
    task = after(after(task, Published(None)), MessageDue("job", ("Mine",)))
    task = after(task, JobEnded(Outcome(Ending.DONE, message=MessageOutcome(refusal="No type"))))
    assert (task.phase, task.stage.why.detail, task.message, task.permissions.merge) == ("held", "No type", None, False)
