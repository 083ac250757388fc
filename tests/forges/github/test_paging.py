"""PyGithub's objects cost one request a page, and none for an item."""

from parallel_issues.config.settings import MergeMethod
from tests.support.fake_github import Thread


def rest_requests(github):
    return [str(request) for request in github.requests if request.path != "/graphql"]


def test_listed_issues_are_not_fetched_to_tell_them_from_pull_requests(github, tracker):
    for number in range(1, 102):
        github.add_issue(number, labels=["a", "b"])
    assert tracker.open_issues(["a", "b"]) == list(range(1, 102))
    assert rest_requests(github) == ["GET /issues"] * 2


def test_inline_comments_are_not_fetched_to_see_what_they_reply_to(github, forge, pull):
    github.broken_fields = {"reviewThreads"}
    github.review(2, "CHANGES_REQUESTED", threads=[Thread("hats.py", 1, "Rename")])
    github.requests.clear()
    assert forge.pulls([2])[2].discussion.remarks[-1].text == "Rename"
    assert rest_requests(github) == ["GET /issues/2/comments", "GET /pulls/2/reviews", "GET /pulls/2/comments"]


def test_a_write_does_not_fetch_what_it_is_written_to(github, forge, pull):
    github.requests.clear()
    for text in "ab":
        forge.put_comment(1, "report", text)
    forge.merge(2, pull.head, MergeMethod.SQUASH, "Hats", "")
    assert rest_requests(github) == [
        "GET /issues/1/comments",
        "POST /issues/1/comments",
        "GET /issues/1/comments",
        f"PATCH /issues/comments/{github.comments(1)[0].id}",
        "PUT /pulls/2/merge",
    ]


def test_the_next_page_is_asked_for_where_the_first_was(github, forge):
    """Behind a proxy, GitHub's links have another prefix than the address that we use."""
    github.add_issue(1)
    link = f'<{github.url}/behind/repositories/7/issues/1/comments?page=2>; rel="next"'
    github.fail("GET /issues/1/comments", 200, body=[{"id": 1, "body": "+1"}], headers={"Link": link})
    forge.remove_comments(1, "run:", keep="")
    assert (str(github.requests[-1]), github.requests[-1].query) == (
        "GET /issues/1/comments",
        {"page": "2", "per_page": "100"},
    )
