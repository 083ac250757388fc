"""Knowing a task's commits in real git, after people have rewritten them."""

import os

import pytest

from parallel_issues.engine import work as works
from parallel_issues.model.stages import Landed
from parallel_issues.model.state import TaskState
from parallel_issues.system.checkout import UserCheckout
from tests.support.project import Project

LINES = [f"line {number}\n" for number in range(9)]
NOT_UTF_8 = os.fsdecode(b":caf\xe9\n.txt")


class Target:
    """A task has landed its last line in `long.py`, and a file with an awkward name."""

    def __init__(self, project):
        self.project, self.git = project, UserCheckout(project.root)
        self.base = self.commit({"long.py": "".join(LINES)})
        landed = self.commit({"long.py": "".join([*LINES, "last\n"]), NOT_UTF_8: "1\n"}, "Work")
        work = works.read(self.git, landed, self.base)
        self.task = TaskState("1", 1, branch="tasks/1", stage=Landed(work, landed, 0))

    def commit(self, files, message="By a person"):
        for name, text in files.items():
            (self.project.root / name).write_text(text)
        self.project.git("add", "-A")
        self.project.git("commit", "-qm", message)
        return self.git.resolve("HEAD")

    def history(self):
        return self.git.history(self.base, "HEAD")

    def carriers(self):
        return [commit.id for commit in works.carriers(self.git, self.task, self.history())]

    def start_over(self):
        self.project.git("reset", "-q", "--hard", self.base)


@pytest.fixture
def target(tmp_path, monkeypatch):
    with Project(tmp_path) as project:
        monkeypatch.setenv("HOME", project.env["HOME"])
        yield Target(project)


def test_a_commit_is_known_by_its_blobs_after_the_old_one_is_pruned(target):
    target.project.git("commit", "-q", "--amend", "-m", "Other words")
    target.project.git("reflog", "expire", "--expire=now", "--all")
    target.project.git("gc", "-q", "--prune=now")

    assert target.git.resolve(target.task.commit) is None
    assert target.carriers() == [target.git.resolve("HEAD")]
    assert set(target.history()[0].files) == {"long.py", NOT_UTF_8}


def test_a_commit_that_was_rebased_over_edits_of_all_its_files_is_known_by_its_patch(target):
    base, landed = target.task.commit, target.commit({"long.py": "".join([*LINES, "last\n", "more\n"])}, "More work")
    target.task = TaskState("2", 1, branch="tasks/2", stage=Landed(works.read(target.git, landed, base), landed, 0))
    target.project.git("reset", "-q", "--hard", base)
    target.commit({"long.py": "".join(["first\n", *LINES, "last\n"])})
    target.project.git("cherry-pick", landed)

    assert target.carriers() == [target.git.resolve("HEAD")]


@pytest.mark.parametrize(
    "message",
    ["Squash\n\n    Parallel-Issues-Task: tasks/1\n\n* More", "Work\n\nParallel-Issues-Task:\n tasks/1"],
)
def test_a_trailer_counts_wherever_a_squash_puts_it(target, message):
    target.start_over()
    target.commit({"a.py": "a person's\n"})
    commit = target.commit({"long.py": "amended beyond recognition\n"}, message)

    assert target.carriers() == [commit]


def test_a_persons_own_edit_of_the_same_file_is_no_tasks(target):
    target.start_over()
    target.commit({"long.py": "".join([*LINES, "other\n"]), NOT_UTF_8: "2\n"})

    assert target.carriers() == []


def test_only_a_whole_revert_by_a_person_takes_work_off(target):
    def reverted(of_tasks=()):
        return works.reverted_by(target.git, target.task, target.history(), of_tasks)

    target.commit({"long.py": "".join(LINES)})
    assert reverted() is None
    (target.project.root / NOT_UTF_8).unlink()
    last = target.commit({})
    assert (reverted(), reverted(of_tasks={last})) == (last, None)
    target.project.git("cherry-pick", target.task.commit)
    assert reverted() is None


def test_a_revert_is_known_by_its_patch_after_an_edit_and_under_any_message(target):
    edited = ["first\n", *LINES]
    target.commit({"long.py": "".join([*edited, "last\n"])})
    (target.project.root / NOT_UTF_8).unlink()
    revert = target.commit({"long.py": "".join(edited)}, "Back that out")

    assert works.reverted_by(target.git, target.task, target.history(), ()) == revert
    target.commit({"long.py": "".join([*edited, "last\n"]), NOT_UTF_8: "1\n"}, "Put it back")
    assert works.reverted_by(target.git, target.task, target.history(), ()) is None
