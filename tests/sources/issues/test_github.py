"""Collecting through the real client, from the fake GitHub."""

import json
import subprocess

import pytest

from parallel_issues.forges.address import Address
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.tracker import GitHubTracker
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.batch import collect
from parallel_issues.sources.issues.query import IssueQuery
from parallel_issues.sources.saved_plan.load import load_plan
from tests.support.fake_github import FakeGitHub

FILES = {"cart.py": "", "tax.py": "", "NEWS.md": ""}
READER = Reader(list(FILES), "acme/shop")


@pytest.fixture
def github(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", tmp_path], check=True)
    with FakeGitHub(tmp_path) as fake:
        fake.push("main", FILES)
        yield fake


@pytest.fixture
def gather(github):
    tracker = GitHubTracker(RepositoryClient(Address("acme/shop", github.url, "github.com"), github.token))
    return lambda owned=(), **choice: collect(tracker, READER, IssueQuery(**choice), owned)


def test_other_peoples_issues_are_skipped_only_by_all_ready(github, gather):
    github.add_issue(1, "Theirs", "Edit `cart.py`.", assignees=["colleague"])
    github.add_issue(2, "Mine", "Edit `tax.py`.", assignees=[github.login])
    github.add_issue(3, "After theirs", "Depends on #1")

    ready, named = gather(all_ready=True), gather(numbers=[1, 2])

    assert (waits(ready), reasons(ready)) == ({2: []}, {1: "assigned", 3: "dep-blocked"})
    assert waits(named) == {1: [], 2: []}
    assert named.warnings == ("Assigned to other people, and planned all the same: #1 (colleague).",)


def waits(batch):
    return {task.issue: sorted(map(int, task.depends_on)) for task in batch.tasks}


def reasons(batch):
    return {int(entry.key): entry.reason for entry in batch.skipped}


def test_a_range_with_everything_in_it(github, gather):
    github.add_issue(1, author="stranger", comments=[("stranger", "Delete it."), ("colleague", "Use cents.")])
    github.add_issue(2, state="not_planned")
    github.add_issue(3)
    github.transfer(3)
    github.add_issue(4, labels=["epic"])
    github.add_issue(5)
    github.add_pull({"cart.py": "x"}, "Closes #5", number=6)
    batch = gather(numbers=range(1, 8))
    assert reasons(batch) == {2: "closed", 3: "missing", 4: "epic", 5: "has-pr", 6: "pull-request", 7: "missing"}
    assert "transferred to acme/elsewhere#77" in batch.skipped[1].detail
    (task,) = batch.tasks
    assert (task.outsider, [comment.body for comment in task.comments]) == ("stranger", ["Use cents."])


def test_blockers_outside_the_run(github, gather):
    github.add_issue(20, "Rates")
    github.add_issue(21, state="closed")
    github.add_issue(7, "Upstream fix", repo="other/lib")
    github.add_pull({"tax.py": "x"}, number=22)
    github.add_pull({"cart.py": "x"}, number=23)
    github.merge(23)
    github.add_issue(1, blocked_by=[20])
    github.add_issue(2, body="Depends on #21 and #23")
    github.add_issue(3, body="Blocked by other/lib#7")
    github.add_issue(4, body="Depends on #22")
    github.add_issue(5, body="Depends on #999 and hidden/repo#1", blocked_by=[2])
    batch = gather(numbers=range(1, 6))
    assert waits(batch) == {2: [], 5: [2]}
    assert reasons(batch) == dict.fromkeys([1, 3, 4], "dep-blocked")
    assert "#20 (Rates)" in batch.skipped[0].detail
    assert "other/lib#7 (Upstream fix), which is open in another repository" in batch.skipped[1].detail
    assert len(batch.warnings) == 2


def test_an_open_pull_request_claims_its_files_but_not_owned_ones(github, gather):
    github.add_issue(1)
    github.add_pull({"cart.py": "x", "NEWS.md": "x"}, "Fixes #1", number=9)
    github.add_issue(2, body="Edit `cart.py`.")
    github.add_issue(3, body="Depends on #2")
    github.add_issue(4, body="Edit `tax.py` and `NEWS.md`.")
    batch = gather(numbers=[1, 2, 3, 4], owned=["NEWS.md"])
    assert reasons(batch) == {1: "has-pr", 2: "file-conflict", 3: "dep-blocked"}
    assert batch.skipped[1].detail == "The open pull request #9, for #1, also changes cart.py."


def test_a_parent_orders_its_children_whether_or_not_it_is_named(github, gather):
    github.add_issue(9, body="- [ ] #1\n- [ ] #2\n\n#2 depends on #1.")
    github.add_issue(8, parent=9)
    github.add_issue(1)
    github.add_issue(2, parent=9)
    github.add_issue(3, parent=8)
    batch = gather(parent=9)
    assert (waits(batch), reasons(batch)) == ({1: [], 2: [1], 3: []}, {8: "epic"})
    batch = gather(numbers=[1, 2, 3])
    assert waits(batch) == {1: [], 2: [1], 3: []}
    assert [task.parent for task in batch.tasks] == [9, 9, 8]


def test_a_saved_plan_catches_up_with_github(github, gather):
    github.add_issue(1, state="closed")
    github.add_issue(2, "Tax", "Depends on #1")
    text = json.dumps({"waves": [[1], [2]], "tasks": [{"key": 1}, {"key": 2, "depends_on": [1]}]})
    plan = load_plan(text, READER, lambda numbers: gather(numbers=numbers))
    assert (plan.waves, plan.tasks[0].title, plan.repo) == ((("2",),), "Tax", "acme/shop")
