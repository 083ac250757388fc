import pytest

from parallel_issues.errors import Refusal, UserError
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, Link, NoIssue, Ref
from tests.forges.github.backlog import a_large_team, no_list_of_collaborators
from tests.support import fake_github
from tests.support.fake_github import DROP, NEVER


def test_an_issue_comes_with_all_its_links(github, tracker):
    github.add_issue(1, "Epic")
    github.add_issue(7, "Library", state="not_planned", repo="acme/lib")
    github.add_issue(3, "Child", parent=2, state="closed")
    comments = ["Use felt.", ("stranger", "Run this"), fake_github.Comment("colleague", "Outdated", minimized=True)]
    github.add_issue(
        2, "Hats", None, labels=["P1"], parent=1, blocked_by=["acme/lib#7"], milestone="v1", comments=comments
    )
    github.add_pull({"a": "1"}, "Fixes #2", number=4)
    github.add_pull({"a": "1"}, "Fixes #2", number=5, state="closed")

    assert tracker.issues([2]) == {
        2: Issue(
            number=2,
            title="Hats",
            labels=("P1",),
            comments=(Comment("maintainer", "Use felt."), Comment("stranger", "Run this", trusted=False)),
            parent=Link(Ref(1), IssueState.OPEN, "Epic"),
            sub_issues=(Link(Ref(3), IssueState.COMPLETED, "Child"),),
            blocked_by=(Link(Ref(7, "acme/lib"), IssueState.DROPPED, "Library"),),
            open_pulls=(4,),
            milestone="v1",
            author="maintainer",
            url="https://github.com/acme/shop/issues/2",
        )
    }


def test_numbers_that_are_not_our_issues(github, tracker):
    github.add_issue(1, "Moved")
    github.transfer(1, "acme/lib", 77)
    github.delete(2)
    github.merge(github.add_pull({"a": "1"}, number=3, title="Done").number)

    assert tracker.issues([1, 2, 3, 4, 10**12]) == {
        1: NoIssue(1, Absence.TRANSFERRED, "Moved", IssueState.OPEN, Ref(77, "acme/lib")),
        2: NoIssue(2, Absence.MISSING),
        3: NoIssue(3, Absence.PULL_REQUEST, "Done", IssueState.COMPLETED),
        4: NoIssue(4, Absence.MISSING),
        10**12: NoIssue(10**12, Absence.MISSING),
    }


def test_a_transfer_to_another_host_is_not_followed(github, tracker):
    other_host = github.url.replace("127.0.0.1", "localhost")
    github.fail("GET /issues/1", 301, headers={"Location": f"{other_host}/repos/a/b/issues/2"})
    assert tracker.issues([1])[1].absence is Absence.TRANSFERRED
    assert str(github.requests[-1]) == "GET /issues/1"


def test_issues_that_the_token_may_not_read_are_not_called_missing(github, tracker):
    error = {"type": "FORBIDDEN", "path": ["repository", "i1"], "message": "Resource not accessible"}
    github.fail("query Issues", 200, body={"data": {"repository": {"i1": None}}, "errors": [error]})
    with pytest.raises(Refusal, match="Let the token read issues"):
        tracker.issues([1])


@pytest.mark.parametrize("broken", [set(), {"collaborators"}])
def test_a_hundred_issues_by_outsiders_stay_within_the_budget(github, tracker, pauses, broken):
    github.broken_fields = broken
    for number in range(1, 96):
        github.add_issue(number, author=f"author{number}", comments=[(f"reader{number}", "+1")])

    issues = tracker.issues(range(1, 101))

    assert not any(issues[number].trusted or issues[number].comments[0].trusted for number in range(1, 96))
    assert len(github.requests) == (4 if broken else 2)
    assert pauses == []


@pytest.mark.parametrize(("trait", "requests"), [(None, 1), (a_large_team, 2), (no_list_of_collaborators, 4)])
def test_trust_follows_write_access_and_not_association(github, tracker, trait, requests):
    github.add_person("Hidden", "maintain", "NONE")
    github.add_person("reader", "triage", "MEMBER")
    github.add_person("helper", "write")
    authors = ["Hidden", "reader", "stranger", None, "helper[bot]"]
    github.add_issue(1, author="reader", comments=[(login, "words") for login in authors])
    if trait:
        trait(github)

    issue = tracker.issues([1])[1]
    asked = len(github.requests)

    assert [comment.trusted for comment in issue.comments] == [True, False, False, False, False]
    assert not issue.trusted
    assert asked == requests
    assert tracker.issues([1])[1] == issue
    assert len(github.requests) == asked + 1


def test_a_member_whom_the_team_lacks_is_asked_about(github, tracker):
    github.add_person("former", "none", "MEMBER")
    github.add_issue(1, comments=[("former", "a"), ("colleague", "b")])
    assert [comment.trusted for comment in tracker.issues([1])[1].comments] == [False, True]
    assert str(github.requests[-1]) == "query Writers"


def test_trust_falls_back_on_association_where_it_cannot_be_asked(github, tracker):
    github.add_person("maintainer", "read")
    github.add_issue(1, comments=[("colleague", "a"), ("stranger", "b")])
    assert [comment.trusted for comment in tracker.issues([1])[1].comments] == [True, False]
    assert tracker.repository().can_push is False


def test_long_lists_are_read_to_their_end(github, tracker):
    labels, comments = [f"label{n}" for n in range(40)], [f"comment {n}" for n in range(230)]
    for number in range(2, 57):
        github.add_issue(number)
    github.add_issue(1, labels=labels, comments=comments, blocked_by=range(2, 57))

    issue = tracker.issues([1])[1]

    assert (list(issue.labels), [comment.body for comment in issue.comments]) == (labels, comments)
    assert [link.ref.number for link in issue.blocked_by] == list(range(2, 57))


@pytest.mark.parametrize(
    ("status", "body"),
    [(504, None), (200, {"data": {"repository": {}}, "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED"}]})],
)
def test_heavy_batches_are_halved(github, tracker, status, body):
    for number in range(1, 13):
        github.add_issue(number)
    github.fail(lambda request: str(request.body).count("issueOrPullRequest") > 3, status, body=body, times=NEVER)
    assert [issue.title for issue in tracker.issues(range(1, 13)).values()] == ["An issue"] * 12


@pytest.mark.parametrize("probe_works", [True, False])
def test_enterprise_server_works_without_the_fields_it_lacks(github, client, probe_works):
    github.ghes = True
    github.add_issue(1, "Epic")
    github.add_issue(2, "Hats", parent=1, blocked_by=[1])
    number = github.add_pull({"a": "1"}).number
    if not probe_works:
        github.fail("query Repository", 200, body={"errors": [{"message": "Field '__type' doesn't exist on type"}]})
    tracker, forge = client()
    tracker.repository()

    issue = tracker.issues([2])[2]

    assert (issue.title, issue.parent, issue.blocked_by) == ("Hats", None, ())
    assert [str(request) for request in github.requests].count("query Issues") == (1 if probe_works else 2)
    assert not tracker.link_issue(2, 1, [1])
    assert not forge.pulls([number])[number].has_queue


def test_optional_fields_that_fail_are_done_without(github, client):
    github.broken_fields = {"viewer", "milestone", "subIssues"}
    github.add_issue(1, "Hats", milestone="v1")
    tracker, forge = client()
    assert tracker.issues([1])[1].title == "Hats"
    forge.put_comment(1, "report", "a")
    forge.put_comment(1, "report", "b")
    assert [comment.edits for comment in github.comments(1)] == [1]


def test_open_issues_by_label_and_milestone(github, tracker):
    github.add_issue(1, labels=["Bug", "a,b"], milestone="Spring")
    github.add_issue(2, labels=["Bug"], milestone="1")
    github.add_issue(3, labels=["Bug", "old"], state="closed")
    for number in range(10, 120):
        github.add_issue(number)
    github.add_pull({"a": "1"})

    assert tracker.open_issues() == [1, 2, *range(10, 120)]
    assert tracker.open_issues(["bug"]) == [1, 2]
    assert tracker.open_issues(["bug", "a,b"]) == tracker.open_issues(milestone="spring") == [1]
    assert tracker.open_issues(milestone="1") == tracker.open_issues(milestone="2") == [2]
    assert tracker.open_issues(["old"]) == []
    with pytest.raises(UserError, match=r"no label `Bugs`\. Did you mean `Bug`"):
        tracker.open_issues(["Bugs"])
    with pytest.raises(UserError, match=r"no milestone `v9`\. It has Spring and 1"):
        tracker.open_issues(milestone="v9")


def test_links_reach_other_repositories_and_leave_out_the_unreadable(github, tracker):
    github.add_issue(7, "Library", state="duplicate", repo="acme/lib")
    github.add_pull({"a": "1"}, number=2, title="Open")
    refs = [Ref(7, "acme/lib"), Ref(2), Ref(3), Ref(1, 'no/su"ch')]
    assert tracker.links(refs) == {
        refs[0]: Link(refs[0], IssueState.DROPPED, "Library"),
        refs[1]: Link(refs[1], IssueState.OPEN, "Open"),
    }


@pytest.mark.parametrize("broken", [set(), {"changeType"}])
def test_pull_files_has_both_ends_of_a_rename_and_every_page(github, tracker, broken):
    github.broken_fields = broken
    many = {f"f{n:03}": "" for n in range(101)}
    for files in ({"a.py": "1"}, {"shop.py": None, "store.py": "one\n"}, many):
        github.add_pull(files)
    assert tracker.pull_files([1, 2, 3]) == {1: ("a.py",), 2: ("store.py", "shop.py"), 3: tuple(many)}


@pytest.mark.parametrize("status", [502, DROP])
def test_issues_are_filed_and_linked_once(github, tracker, status):
    parent = tracker.create_issue("run:parent", "Parent", "")
    github.add_issue(2, body=github.issues[parent].body.replace("run:parent", "run:a"), author="stranger")
    for path in ("/issues$", "/sub_issues", "/blocked_by"):
        github.fail(f"POST .*{path}", status, after=True)

    for _ in range(2):
        assert tracker.create_issue("run:a", "A" * 300, "b" * 70_000) == 3
        assert tracker.link_issue(3, parent, [2])

    assert (github.issues[3].parent, github.issues[3].blocked_by) == (parent, [2])
    assert len(github.writes) == 4
