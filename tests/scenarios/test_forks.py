"""A contributor with no write access pushes to a fork, and opens pull requests upstream."""

import pytest

from tests.support.fake_github.bare import Bare

pytestmark = pytest.mark.full


@pytest.fixture
def fork(project, github):
    """`origin` is the fork, and no remote names the project. Both have GitHub's addresses."""
    path = project.folder / "fork.git"
    project.git("clone", "-q", "--bare", str(project.bare), str(path))
    for name, bare in (("ana/shop", path), ("acme/shop", project.bare)):
        project.git("config", f"url.{bare}.insteadOf", f"git@github.com:{name}.git")
    project.git("remote", "set-url", "origin", "git@github.com:ana/shop.git")
    del project.settings["repo"]
    github.login, github.forks["ana/shop"] = "ana", Bare(path)
    return github.forks["ana/shop"]


def test_the_plan_offers_the_fork(project, github, fork):
    project.issue(1)

    assert "ana/shop is a fork of acme/shop" in project.run("--dry-run").json["warnings"][0]
    refused = project.run("--repo", "acme/shop")
    assert (refused.status, "`--push-to origin`" in refused.err) == (2, True)
    unknown = project.run("--push-to", "mine")
    assert (unknown.status, "git remote add mine URL" in unknown.err) == (2, True)


def test_work_goes_to_the_fork_and_nothing_is_tried_that_needs_write_access(project, github, fork):
    github.push("trunk", {"news.txt": "the fork lacks this\n"})
    github.add_issue(9, "The parent")
    project.configure(pr={"labels": ["agent"]})
    project.issue(1, does=["cp news.txt copy.txt", "echo renamed > copy.txt"], parent=9)
    project.issue(2, "Depends on #1", parent=9)

    first = project.run("--push-to", "origin", "--merge", "auto")

    pull = github.pull_for(1)
    assert (first.phases, pull.fork) == ({"1": "ready", "2": "queued"}, "ana/shop")
    assert "no write access to acme/shop" in first.err
    assert (list(github.branches), pull.branch in fork.branches()) == (["trunk"], True)

    github.review(pull.number, "CHANGES_REQUESTED", "Say renamed.", author="maintainer")
    project.resume("--merge", "auto")
    assert fork.git("show", f"{pull.branch}:copy.txt") == "renamed"

    github.merge(pull.number, by="maintainer")
    assert project.resume().phases == {"1": "landed", "2": "ready"}
    assert pull.branch not in fork.branches()
    own_pull = f"POST /issues/{pull.number}/comments", f"PATCH /pulls/{pull.number}"
    assert [write for write in github.writes if write not in own_pull] == ["POST /pulls"] * 2
