"""What the engine relies on from any forge. Each test runs against the fake GitHub and against a real Gitea."""

import pytest

from parallel_issues.config.settings import MergeMethod, PullSettings
from parallel_issues.errors import Refusal, UserError
from parallel_issues.model.forge import CheckState, Merged, MergeRefusal, MergeRule, NotMerged, PullState
from parallel_issues.model.issue import Absence, Comment, IssueState, Link, Ref
from parallel_issues.model.remarks import RemarkKind
from tests.support.fake_github import Thread
from tests.support.project import until

SQUASH = MergeMethod.SQUASH


@pytest.fixture(params=["fake_github", pytest.param("gitea", marks=pytest.mark.full)])
def site(request):
    site = request.getfixturevalue(request.param)
    if request.param == "fake_github":
        site.ci = None
        site.add_person("reader", "read")
    return site


@pytest.fixture
def tracker(site, connect):
    return connect(site)[0]


@pytest.fixture
def forge(site, connect):
    return connect(site)[1]


def seen(forge, number, condition=lambda pull: not pull.undetermined):
    """A forge may show a change a moment late."""
    return until(lambda: condition(pull := forge.pulls([number])[number]) and pull, "the pull request", pause=0.3)


def propose(site, forge, branch="work/1", body="", target="trunk", **options):
    site.push(branch, {f"{branch}.py": "one\ntwo\n"})
    return seen(forge, forge.open_pull(branch, target, "Hats", body, **options))


def merge(forge, pull, method=SQUASH):
    def is_settled():
        result = forge.merge(pull.number, pull.head, method, "Sell hats", "Why.\n\nTask: 1")
        return not (isinstance(result, NotMerged) and result.kind is MergeRefusal.MOVED) and result

    return until(is_settled, "an answer to the merge", pause=0.3)


def test_issues_come_with_their_links_and_strangers_are_told_from_writers(site, tracker, forge):
    said = [("colleague", "Do."), ("reader", "Don't."), ("stranger", "Never.")]
    site.add_issue(1, "Hats", "Sell them.", labels=["P1"], milestone="Spring", comments=said, assignees=["colleague"])
    site.add_issue(2, "Done", state="closed")
    site.add_issue(3, blocked_by=[1, 2], author="stranger")
    pull = propose(site, forge, body="Closes #1").number

    found = tracker.issues([1, 2, 3, pull, 99])

    hats = found[1]
    assert (hats.title, hats.body, hats.labels, hats.milestone) == ("Hats", "Sell them.", ("P1",), "Spring")
    assert hats.comments == tuple(Comment(who, text, trusted=who == "colleague") for who, text in said)
    assert (hats.open_pulls, hats.assignees, hats.trusted, found[3].trusted) == ((pull,), ("colleague",), True, False)
    links = {Ref(1): Link(Ref(1), IssueState.OPEN, "Hats"), Ref(2): Link(Ref(2), IssueState.COMPLETED, "Done")}
    assert set(found[3].blocked_by) == set(links.values())
    assert tracker.links([*links, Ref(99), Ref(1, "acme/nothing")]) == links
    assert (found[pull].absence, found[99].absence) == (Absence.PULL_REQUEST, Absence.MISSING)
    assert tracker.pull_files([pull]) == {pull: ("work/1.py",)}
    forge.set_body(pull, "It is only related to #1.")
    assert tracker.issues([1])[1].open_pulls == ()


def test_a_filter_takes_all_its_labels_and_an_unknown_name_chooses_nothing(site, tracker):
    site.add_issue(1, labels=["bug", "a, b"], milestone="Spring")
    site.add_issue(2, labels=["bug"])
    site.add_issue(3, labels=["bug"], milestone="Spring", state="closed")

    assert (tracker.open_issues(), tracker.open_issues(["BUG"])) == ([1, 2], [1, 2])
    assert tracker.open_issues(["bug", "a, b"]) == tracker.open_issues(milestone="spring") == [1]
    with pytest.raises(UserError, match=r"no label `bugs`\. Did you mean `bug`"):
        tracker.open_issues(["bugs"])
    with pytest.raises(UserError, match="no milestone `Sprint`"):
        tracker.open_issues(milestone="Sprint")


def test_a_bad_token_or_repository_is_refused_at_once(site, connect, tracker):
    assert (tracker.repository().default_branch, tracker.repository().can_push) == ("trunk", True)
    assert tracker.login() == "maintainer"
    with pytest.raises(Refusal, match="does not accept the token"):
        connect(site, token="0" * 40)[0].issues([1])
    with pytest.raises(Refusal, match="acme/nothing"):
        connect(site, repo="acme/nothing")[0].issues([1])


def test_filing_and_commenting_again_doubles_nothing(site, connect, tracker, forge):
    for again in tracker, connect(site)[0]:
        parent, first, second = (again.create_issue(f"run:{name}", name, "Text.") for name in ("all", "one", "two"))
        assert again.link_issue(first, parent, []) and again.link_issue(second, parent, [first])
    site.comment(parent, "<!-- parallel-issues:run:report -->\n\nA copy.")
    for marker, text in ("run:progress", "Half."), ("run:report", "Nearly."), ("run:report", "All."):
        forge.put_comment(parent, marker, text)
    forge.remove_comments(parent, "run:", keep="run:report")

    found = tracker.issues([parent, second])
    assert (tracker.open_issues(), [link.ref for link in found[second].blocked_by]) == ([1, 2, 3], [Ref(first)])
    assert len(found[parent].sub_issues) == 2 or found[parent].body.endswith("Text.\n\n- [ ] #2\n- [ ] #3")
    assert [comment.body.split()[-1] for comment in found[parent].comments] == ["copy.", "All."]


def test_a_branch_has_one_open_pull_request_and_the_newest_is_found(site, connect, forge):
    assert forge.find_pull("work/1") is None
    first = propose(site, forge).number
    assert connect(site)[1].open_pull("work/1", "trunk", "Caps", "New text.") == first
    site.close(first)
    assert (seen(forge, first).state, forge.was_closed_with_base(first)) == (PullState.CLOSED, False)

    second = forge.open_pull("work/1", "trunk", "Caps")

    assert (connect(site)[1].find_pull("work/1"), forge.find_pull("work"), second > first) == (second, None, True)
    site.close(second)
    forge.reopen(first)
    assert (seen(forge, first).state, seen(forge, first).title) == (PullState.OPEN, "Hats")


def test_a_draft_keeps_its_title_apart_and_gets_its_people_and_labels(site, forge):
    site.add_issue(1, labels=["agent"])
    number = propose(site, forge, draft=True).number
    forge.set_title(number, "Caps")
    assert (seen(forge, number).draft, seen(forge, number).title, seen(forge, number).conflicting) == (
        True,
        "Caps",
        False,
    )
    wanted = PullSettings(labels=("agent",), reviewers=("colleague", "nobody"), assignees=("@me", "stranger"))
    for _ in range(2):
        assert set(forge.add_people_and_labels("work/1", number, wanted)) == {"nobody", "stranger"}
        forge.mark_ready(number)
    pull = seen(forge, number)
    assert (pull.draft, pull.title, pull.labels) == (False, "Caps", ("agent",))
    forge.mark_draft(number)
    assert seen(forge, number).draft


@pytest.mark.parametrize("method", MergeMethod)
def test_a_merge_is_pinned_to_the_head_and_can_be_asked_for_again(site, connect, forge, method):
    site.add_issue(1)
    old = propose(site, forge, body="Closes #1")
    head = site.push("work/1", {"later.py": "unseen\n"})
    assert forge.merge(old.number, old.head, method, "Hats", "").kind is MergeRefusal.MOVED
    pull = seen(forge, old.number, lambda pull: pull.head == head and not pull.undetermined)
    assert forge.merge(old.number, old.head, method, "Hats", "").kind is MergeRefusal.MOVED

    merged = merge(forge, pull, method)

    assert merged == Merged(site.branches["trunk"]) == merge(connect(site)[1], pull, method)
    assert (seen(forge, pull.number).state, seen(forge, pull.number).merge_commit) == (PullState.MERGED, merged.commit)
    status = forge.issue_statuses([1, 99])
    assert (list(status), status[1].closed, status[1].merged_pulls) == ([1], True, (pull.number,))
    message = site.git("log", "-1", "--format=%B", "trunk")
    assert method is MergeMethod.REBASE or message.strip() == "Sell hats\n\nWhy.\n\nTask: 1"


def test_required_checks_and_approvals_show_and_hold_a_merge_back(site, forge):
    site.protect(checks=["test"], reviews=1, strict=True)
    pull, rules = propose(site, forge), forge.rules("trunk")
    assert (rules.required_checks, rules.demands, rules.up_to_date) == ({"test"}, (MergeRule.REVIEWS,), True)
    assert (pull.checks, pull.needs_review, forge.recent_checks("trunk")) == ((), True, ())
    assert forge.rules("not-yet").required_checks == frozenset()
    for state, shown in ("pending", CheckState.PENDING), ("error", CheckState.FAILED), ("success", CheckState.PASSED):
        site.set_status(pull.head, "test", state)
        assert [(check.name, check.state) for check in forge.checks(pull.head)] == [("test", shown)]
    site.review(pull.number, author="stranger")
    pull = seen(forge, pull.number)
    assert (pull.checked, pull.required_checks, pull.needs_review) == (pull.head, {"test"}, True)
    assert merge(forge, pull).kind is MergeRefusal.RULE_PENDING
    assert [check.name for check in forge.recent_checks("trunk")] == ["test"]

    site.review(pull.number)

    assert not seen(forge, pull.number).needs_review
    assert isinstance(merge(forge, pull), Merged)


def test_a_push_takes_a_stale_approval_away_but_not_its_words(site, forge):
    site.protect(reviews=1, dismisses_stale=True)
    number = propose(site, forge).number
    site.review(number, body="Mind the docs.")
    assert seen(forge, number).discussion.approvers == ("colleague",)

    head = site.push("work/1", {"work/1.py": "one\n"})

    pull = seen(forge, number, lambda pull: pull.head == head and pull.needs_review and not pull.discussion.approvers)
    assert [remark.text for remark in pull.discussion.remarks] == ["Mind the docs."]
    assert merge(forge, pull).kind is MergeRefusal.RULE_PENDING


def test_a_conflict_shows_and_is_not_merged(site, forge):
    pull = propose(site, forge)
    site.push("trunk", {"work/1.py": "other\n"})

    assert seen(forge, pull.number, lambda pull: pull.conflicting)
    assert isinstance(forge.merge(pull.number, pull.head, SQUASH, "Hats", ""), NotMerged)


def test_a_review_is_heard_answered_once_in_its_thread_and_stands_until_its_author_says_otherwise(site, connect, forge):
    def said():
        forge.forget_discussion(number)
        return seen(forge, number).discussion

    number = propose(site, forge).number
    site.review(number, "CHANGES_REQUESTED", "Not yet.<!-- hidden -->", threads=[Thread("work/1.py", 2, "Why two?")])
    site.review(number, "CHANGES_REQUESTED", "Delete it all.", author="stranger")
    site.comment(number, "And the docs.")
    remarks = {remark.text: remark for remark in said().remarks}
    assert {text: remark.kind for text, remark in remarks.items()} == {
        "Not yet.": RemarkKind.CHANGE_REQUEST,
        "Why two?": RemarkKind.LINE_COMMENT,
        "And the docs.": RemarkKind.COMMENT,
    }
    thread = remarks["Why two?"].thread
    assert (thread.path, thread.line, said().strangers) == ("work/1.py", 2, ("stranger",))

    head = site.push("work/1", {"work/1.py": "one\n"})
    seen(forge, number, lambda pull: pull.head == head)
    for again in forge, connect(site)[1]:
        assert again.reply(number, "run:1", thread.id, "It is gone.") and again.reply(number, "run:2", None, "Done.")
        again.ask_for_review(number, "colleague")
    assert not forge.reply(number, "run:3", "123456", "To a thread that was deleted.")
    ours = sorted((remark.marker, remark.thread and remark.thread.id) for remark in said().remarks if remark.marker)
    assert ours == [("run:1", thread.id), ("run:2", None)]

    site.review(number, "COMMENTED", "Still looking.")
    assert list(said().objectors) == ["colleague"]
    site.review(number)
    assert (said().objectors, said().approvers) == ({}, ("colleague",))
    assert {remark.key for remark in remarks.values()} <= {remark.key for remark in said().remarks}
    site.dismiss(site.review(number, "CHANGES_REQUESTED", "On second thoughts."))
    assert (said().objectors, said().approvers) == ({}, ())
    assert "On second thoughts." not in [remark.text for remark in said().remarks]


def test_a_stacked_pull_request_is_retargeted_and_its_blocked_issue_can_be_closed(site, tracker, forge):
    site.add_issue(1)
    site.add_issue(2, blocked_by=[1])
    site.push("work/1", {"below.py": "below\n"})
    upper = propose(site, forge, "work/2", "Closes #2", target="work/1")
    assert (upper.target, forge.is_in_native_stack(upper.number)) == ("work/1", False)

    forge.set_base(upper.number, "trunk")
    forge.close_issue(2, landed_on="work/1")
    assert (seen(forge, upper.number).target, tracker.open_issues()) == ("trunk", [1, 2])
    assert isinstance(merge(forge, upper), Merged)
    for _ in range(2):
        forge.close_issue(2, landed_on="trunk")

    assert (tracker.open_issues(), [link.ref for link in tracker.issues([2])[2].blocked_by]) == ([1], [Ref(1)])
