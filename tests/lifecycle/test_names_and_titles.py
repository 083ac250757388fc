import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.branches import free_names, wanted_branch
from parallel_issues.lifecycle.title_checks import is_title_check
from parallel_issues.model.forge import Check, CheckState
from parallel_issues.model.task import Task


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
