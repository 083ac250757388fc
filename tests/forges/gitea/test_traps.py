"""Where a real Gitea does the wrong thing silently, or shows a token less than GitHub would."""

import pytest

from parallel_issues.config.settings import MergeMethod
from parallel_issues.model.forge import CheckState, Merged, MergeRefusal
from tests.support.project import until
from tests.support.real_gitea import JobRunner

pytestmark = pytest.mark.full

WORKFLOW = """\
on: [pull_request]
jobs:
  lint: {runs-on: ubuntu-latest, steps: [run: echo tidy]}
  test: {runs-on: ubuntu-latest, steps: [run: echo the hats are gone; exit 1]}
"""


def propose(gitea, forge, files=None, body=""):
    head = gitea.push("work/1", files or {"hats.py": "hats\n"})
    number = forge.open_pull("work/1", "trunk", "Hats", body)
    until(lambda: not forge.pulls([number])[number].undetermined, pause=0.3)
    return number, head


def test_a_read_only_team_can_be_assigned_and_is_not_trusted(gitea, connect):
    def trusted(reader):
        comments = connect(gitea, token=server.tokens[reader], bots=bots)[0].issues([1])[1].comments
        return [comment.author for comment in comments if comment.trusted]

    server, bots = gitea.server, ()
    gitea.add_issue(1, comments=[(name, "Mine.") for name in ("maintainer", "colleague", "reader", "stranger")])
    for member, access in ("reader", "write"), ("stranger", "read"):
        units = {"repo.code": access, "repo.issues": access, "repo.pulls": access}
        team = server.call("POST", "/orgs/acme/teams", {"name": access, "units_map": units}, by="admin")
        for path in f"members/{member}", f"repos/{gitea.repo}":
            server.call("PUT", f"/teams/{team['id']}/{path}", by="admin")

    assert "stranger" in [person["login"] for person in gitea.call("GET", "/assignees")]
    assert trusted("admin") == ["maintainer", "colleague", "reader"]
    assert trusted("maintainer")[:2] == ["maintainer", "colleague"] and "stranger" not in trusted("maintainer")
    assert trusted("reader") == ["reader"]
    bots = ("stranger",)
    assert trusted("reader") == ["reader", "stranger"]


def test_in_a_persons_own_repository_a_mere_writer_can_tell_who_else_writes(gitea, connect):
    moved = gitea.call("POST", "/transfer", {"new_owner": "maintainer"}, by="admin")
    gitea.repo = moved["full_name"]
    gitea.add_issue(1, comments=[(name, "Mine.") for name in ("maintainer", "colleague", "reader", "stranger")])

    comments = connect(gitea, token=gitea.server.tokens["colleague"])[0].issues([1])[1].comments

    assert [comment.author for comment in comments if comment.trusted] == ["maintainer", "colleague"]


def test_a_merge_into_any_branch_closes_an_issue_unless_it_is_blocked(gitea, connect):
    gitea.add_issue(1)
    gitea.add_issue(2)
    gitea.add_issue(3, blocked_by=[2])
    gitea.push("next", {"next.py": "next\n"})
    gitea.push("work/1", {"hats.py": "hats\n"})
    forge = connect(gitea)[1]
    number = forge.open_pull("work/1", "next", "Hats", "Closes #1\n\nCloses #3")

    until(lambda: gitea.merge(number), pause=0.3)

    assert (gitea.open_issues, forge.issue_statuses([1])[1].merged_pulls) == ([2, 3], (number,))


def test_a_failed_jobs_log_is_read_as_far_as_the_token_may(gitea, connect):
    forge, as_owner = connect(gitea)[1], connect(gitea, token=gitea.server.tokens["admin"])[1]
    _, head = propose(gitea, forge, {".gitea/workflows/ci.yml": WORKFLOW})
    with JobRunner(gitea):
        until(lambda: {check.state for check in forge.checks(head)} == {CheckState.PASSED, CheckState.FAILED}, pause=1)
    _, failed = forge.checks(head)

    assert failed.url.startswith(f"{gitea.server.url}/{gitea.repo}/actions/") and failed.is_from_workflow
    assert forge.log(failed).startswith("the hats are gone")
    gitea.call("PATCH", "", {"private": True}, by="admin")
    assert as_owner.log(failed).startswith("the hats are gone")
    assert "only for an owner's token" in forge.log(failed)


def test_a_writer_learns_from_refusals_what_only_an_admin_can_read(gitea, connect):
    def refusal():
        return forge.merge(number, head, MergeMethod.SQUASH, "Hats", "")

    forge = connect(gitea, token=gitea.server.tokens["colleague"])[1]
    gitea.add_issue(1)
    number, head = propose(gitea, forge)
    gitea.push("trunk", {"other.py": "other\n"})
    gitea.protect(strict=True)
    gitea.call("POST", f"/issues/{number}/dependencies", {"owner": "acme", "repo": gitea.repo[5:], "index": 1})
    assert (refusal().kind, "depends on #1" in refusal().reason) == (MergeRefusal.RULE_PENDING, True)
    gitea.close(1)

    until(lambda: "behind" in refusal().reason, pause=0.3)

    assert (forge.rules("trunk").up_to_date, forge.pulls([number])[number].behind) == (False, True)


def test_a_pull_request_is_told_from_a_forks_and_found_once_its_branch_is_gone(gitea, connect):
    forge = connect(gitea)[1]
    number, head = propose(gitea, forge)
    fork = gitea.call("POST", "/forks", {}, by="stranger")["full_name"]
    as_stranger = connect(gitea, token=gitea.server.tokens["stranger"], fork=fork)[1]
    theirs = as_stranger.open_pull("work/1", "trunk", "The same name")
    gitea.protect(checks=["*"])
    for state in "skipped", "warning":
        gitea.set_status(head, state, state)
    assert {check.state for check in forge.checks(head)} == {CheckState.PASSED}
    until(lambda: isinstance(forge.merge(number, head, MergeMethod.SQUASH, "Hats", ""), Merged), pause=0.3)
    gitea.call("DELETE", "/branches/work/1")

    assert (connect(gitea)[1].find_pull("work/1"), as_stranger.find_pull("work/1")) == (number, theirs)


def test_long_lists_are_read_to_their_end_under_a_former_name_too(gitea, connect):
    head, former = gitea.branches["trunk"], gitea.repo
    for number in range(1, 53):
        gitea.add_issue(number)
        gitea.comment(1, f"Remark {number}.")
        gitea.set_status(head, f"check {number}", "success")
    gitea.call("PATCH", "", {"name": f"{former[5:]}-renamed"}, by="admin")
    tracker, forge = connect(gitea)

    forge.put_comment(1, "run:report", "All.")

    assert (len(tracker.open_issues()), len(tracker.issues([1])[1].comments), len(forge.checks(head))) == (52, 53, 52)
