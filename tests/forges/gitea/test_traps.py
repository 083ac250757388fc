"""Where a real Gitea does the wrong thing silently, or shows a token less than GitHub would."""

import pytest

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Outage
from parallel_issues.forges.gitea.api import GiteaApi
from parallel_issues.model.forge import CheckState, Merged, MergeRefusal
from parallel_issues.render.agent_markdown import rendered
from parallel_issues.text import escape_for_github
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


def test_a_title_that_starts_like_a_drafts_makes_none(gitea, connect):
    gitea.push("work/1", {"hats.py": "hats\n"})
    forge = connect(gitea)[1]
    number = forge.open_pull("work/1", "trunk", "WIP: hats")
    first = forge.pulls([number])[number]
    forge.mark_draft(number)
    forge.set_title(number, "[wip] caps")
    forge.mark_ready(number)
    second = forge.pulls([number])[number]

    assert [(pull.draft, pull.title) for pull in (first, second)] == [(False, "WIP: hats"), (False, "[wip] caps")]


def test_an_agents_words_neither_close_nor_reopen_an_issue(gitea, connect):
    gitea.add_issue(1)
    gitea.add_issue(2, state="closed")
    forge, said = connect(gitea)[1], f"Fixes !1, reopens #2 and closes {gitea.server.url}/{gitea.repo}/pulls/1"
    number, head = propose(gitea, forge, body=rendered(said, 1000))

    title = escape_for_github(said)
    until(lambda: isinstance(forge.merge(number, head, MergeMethod.SQUASH, title, ""), Merged), pause=0.3)

    assert gitea.open_issues == [1]


def test_milestones_of_one_title_count_together(gitea, connect):
    for number in 1, 2:
        gitea.add_issue(number)
        milestone = gitea.call("POST", "/milestones", {"title": "Spring"})["id"]
        gitea.call("PATCH", f"/issues/{number}", {"milestone": milestone})
    tracker = connect(gitea)[0]

    assert (tracker.open_issues(milestone="Spring"), tracker.open_issues(milestone=str(milestone))) == ([1, 2], [2])


def test_a_blocked_issue_gets_its_link_back_though_every_answer_to_a_write_is_lost(gitea, connect, monkeypatch):
    def unanswered(*arguments):
        write(*arguments)
        raise Outage("Gitea answered 502.")

    gitea.add_issue(1)
    gitea.add_issue(2, blocked_by=[1])
    write = GiteaApi.write
    monkeypatch.setattr(GiteaApi, "write", unanswered)

    connect(gitea)[1].close_issue(2, landed_on="trunk")

    assert (gitea.open_issues, len(gitea.call("GET", "/issues/2/dependencies"))) == ([1], 1)


def test_a_strangers_workflow_awaits_approval_and_a_job_that_needs_another_does_not(gitea, connect):
    def states(commit):
        return until(lambda: len(found := forge.checks(commit)) == 2 and {check.state for check in found}, pause=0.3)

    forge = connect(gitea)[1]
    _, head = propose(gitea, forge, {".gitea/workflows/ci.yml": WORKFLOW.replace("test: {", "test: {needs: lint, ")})
    assert states(head) == {CheckState.PENDING}
    fork = gitea.call("POST", "/forks", {}, by="stranger")["full_name"]
    file = {"branch": "work/1", "content": ""}
    theirs = gitea.server.call("POST", f"/repos/{fork}/contents/caps.py", file, by="stranger")["commit"]["sha"]

    connect(gitea, token=gitea.server.tokens["stranger"], fork=fork)[1].open_pull("work/1", "trunk", "Caps")

    assert states(theirs) == {CheckState.UNAPPROVED}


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
