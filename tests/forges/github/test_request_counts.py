"""How many requests a dry run and a poll take, and that sharing requests changes no answer."""

import graphql
import pytest

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.batch import collect
from parallel_issues.sources.issues.query import IssueQuery
from tests.forges.github import backlog as b
from tests.support.fake_github import NEVER, graph
from tests.support.fake_github.records import Pull
from tests.support.project import Project

READER = Reader(list(b.FILES), "acme/shop")
HUNDRED = IssueQuery(range(1, 101))


def sent(github):
    return [str(request) for request in github.requests]


@pytest.mark.parametrize("way", b.WAYS)
@pytest.mark.full
def test_a_dry_run_of_a_hundred_issues_with_everything_in_them(tmp_path, way):
    with Project(tmp_path / "p", b.FILES) as project:
        github = project.on_github()
        b.backlog(github, *b.USUAL, b.a_long_thread, b.nested_epics, b.a_rename, b.a_large_team)
        plan = project.cli(*b.WAYS[way], "--dry-run", "--json")

    assert len(github.requests) <= 5, sent(github)
    skipped = {int(entry["key"]): entry["reason"] for entry in plan.json["skipped"] if int(entry["key"]) <= 100}
    waits = {int(key): list(map(int, keys)) for key, keys in plan.each("depends_on").items() if keys}
    order = {17: [16], 19: [18], 21: [24], 25: [26]}
    assert waits == ({} if way == "all-ready" else order)
    assert skipped == {
        **dict.fromkeys([1, *range(31, 36)], "has-pr"),
        **dict.fromkeys([51, *range(41, 46)], "file-conflict"),
        **dict.fromkeys([11, 12, 13, 15, 20, *(order if way == "all-ready" else ())], "dep-blocked"),
    }
    queries = [request.body["query"] for request in github.requests if request.path == "/graphql"]
    assert 10_000 < max(graph.node_count(graphql.parse(query)) for query in queries) < graph.NODE_LIMIT / 5


@pytest.mark.parametrize(
    ("choice", "traits", "most"),
    [
        (IssueQuery(parent=200), (b.nested_epics, b.task_lists, b.comments), 3),
        (IssueQuery(labels=["ready"], milestone="V1"), (b.comments, b.a_read_only_token), 3),
        (IssueQuery(milestone="1"), (), 3),
        (HUNDRED, (b.comments, b.no_list_of_collaborators), 4),
    ],
    ids=["task lists", "read-only token", "milestone by number", "no list of collaborators"],
)
def test_other_shapes_and_tokens(github, tracker, choice, traits, most):
    b.backlog(github, *traits)
    assert len(collect(tracker, READER, choice).tasks) == 100
    assert len(github.requests) <= most, sent(github)


def test_narrowing_named_issues_lists_nothing(github, tracker):
    github.add_issue(1, labels=["Bug"], milestone="v1")
    github.add_issue(2, labels=["Bug"])
    github.add_issue(3, milestone="v1")
    assert [task.issue for task in collect(tracker, READER, IssueQuery([1, 2, 3], None, ["bug"], "V1")).tasks] == [1]
    assert sent(github) == ["query Issues"]
    assert [task.issue for task in collect(tracker, READER, IssueQuery([1, 2, 3], milestone="1")).tasks] == [1, 3]


def test_a_milestone_is_not_mistaken_for_one_whose_title_holds_its_own(github, tracker):
    github.add_issue(1, milestone="v1.1")
    github.add_issue(2, milestone="v1")
    assert tracker.open_issues(milestone="v1") == [2]
    assert sent(github) == ["query Open"] * 2


@pytest.mark.parametrize("trouble", ["too heavy", "unknown", "second page"])
def test_a_list_that_cannot_be_had_in_full_is_had_by_number(github, tracker, trouble):
    for number in range(1, 102):
        github.add_issue(number, labels=["bug"], milestone="v1")
    if trouble == "unknown":
        github.broken_fields = {"issues", "milestones"}
    else:
        mark = "after:" if trouble == "second page" else "query Open"
        github.fail(lambda request: mark in str(request.body), 502, times=NEVER)
    assert tracker.open_issues(["bug"], "v1") == list(range(1, 102))
    assert "GET /issues" in sent(github)


def test_an_issue_does_not_bring_its_siblings_along(github, tracker):
    github.add_issue(9, body="#1 depends on #20.")
    for number in (1, 2):
        github.add_issue(number, parent=9)
    github.add_issue(20)
    assert collect(tracker, READER, IssueQuery([1])).skipped[0].reason == "dep-blocked"
    assert not any("(number: 2)" in request.body["query"] for request in github.requests)


def test_what_came_along_serves_once(github, tracker):
    github.add_issue(9)
    github.add_issue(7, repo="other/lib")
    github.add_issue(1, body="See other/lib#7", parent=9)
    tracker.issues([1])
    tracker.issues([9])
    github.elsewhere["other/lib#7"].state = "closed"
    ref = Ref(7, "Other/Lib")
    assert [tracker.links([ref])[ref].state for _ in range(2)] == ["open", "completed"]
    assert sent(github) == ["query Issues", "query Issues", "query Links"]


def test_only_open_issues_have_their_threads_read_to_the_end(github, tracker):
    for number, state in ((1, "open"), (2, "closed")):
        github.add_issue(number, state=state, comments=["words"] * (250 * number))
    assert len(tracker.issues([1, 2])[1].comments) == 250
    assert sent(github) == ["query Issues", "query More", "query More"]


def test_long_lists_of_files_share_their_requests(github, tracker):
    files = {f"f{n:03}": "" for n in range(101)}
    first = github.add_pull(files)
    github.pulls[2] = Pull(2, "Again", "", first.branch, first.base, first.head, "colleague")
    assert tracker.pull_files([1, 2]) == {1: tuple(files), 2: tuple(files)}
    assert sent(github) == ["query Files", "query More"]


@pytest.mark.parametrize(("count", "requests"), [(50, 1), (51, 2), (101, 3)])
def test_a_poll_takes_one_request_per_fifty(github, forge, pull, count, requests):
    numbers = range(100, 100 + count)
    for number in numbers:
        github.pulls[number] = Pull(number, "Work", "", pull.branch, pull.base, pull.head, "maintainer")
    github.requests.clear()
    assert [len(each.checks) for each in forge.pulls(numbers).values()] == [1] * count
    assert sent(github) == ["query Poll"] * requests


def test_those_who_object_to_pull_requests_are_looked_up_together_and_once(github, forge, pull):
    for number in (10, 11, 12):
        github.pulls[number] = Pull(number, "Work", "", pull.branch, pull.base, pull.head, "maintainer")
        github.add_person(f"reviewer{number}")
        github.review(number, "CHANGES_REQUESTED", author=f"reviewer{number}")
    github.requests.clear()
    for _ in range(2):
        assert all(each.discussion.objectors for each in forge.pulls([10, 11, 12]).values())
    assert sent(github) == ["query Poll", "query Discussion", "query Writers", "query Poll"]
