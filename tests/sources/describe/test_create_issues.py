import subprocess

import pytest

from parallel_issues.forges.address import Address
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.tracker import GitHubTracker
from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.describe.create_issues import file_issues
from parallel_issues.text import closes_issues
from tests.support.fake_github import FakeGitHub
from tests.support.planned import layout, plan_of, task

PLAN = plan_of(
    task("ui", "ui.js", after=["api"], body="Fixes #1, says @dana.\n```\nnever closed"),
    task("api", "api.js"),
    owned=("CHANGES",),
)


@pytest.fixture
def github(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", "-b", "trunk", tmp_path], check=True)
    with FakeGitHub(tmp_path) as fake:
        fake.push("trunk", {"api.js": ""})
        fake.add_issue(1)
        yield fake


@pytest.fixture
def tracker(github):
    return GitHubTracker(RepositoryClient(Address("acme/shop", github.url, "github.com"), github.token))


def test_units_are_filed_once_as_linked_sub_issues(github, tracker):
    github.fail("POST /issues", 502, after=True)
    plan = file_issues(tracker, PLAN, "Move to React", "r1")
    assert file_issues(tracker, PLAN, "Move to React", "r1") == plan
    assert [issue.title for issue in github.issues.values()][1:] == ["Move to React", "Task api", "Task ui"]
    assert (layout(plan.waves), plan.repo, plan.warnings) == ("3 | 4 | owned-files", "acme/shop", ())
    assert [(each.issue, each.parent, each.depends_on) for each in plan.tasks[:2]] == [(4, 2, ("3",)), (3, 2, ())]
    ui = tracker.issues([4])[4]
    assert (ui.parent.ref, [link.ref for link in ui.blocked_by]) == (Ref(2), [Ref(3)])
    assert not closes_issues(ui.body)
    assert "@dana" not in ui.body


def test_without_native_links_the_text_holds_the_order_and_the_files(github, tracker):
    github.ghes = True
    assert "native links" in file_issues(tracker, PLAN, "Move to React", "r1").warnings[0]
    reading = Reader(["api.js"]).read("Task ui", github.issues[4].body)
    assert ([mention.target for mention in reading.waits_for], reading.files) == ([Ref(3)], ("ui.js",))
