import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.config.settings import MergeMethod, PullSettings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges import bodies
from parallel_issues.model.forge import Merged, MergeRefusal, NotMerged, PullState
from tests.support.fake_github import DROP, Comment

unclear = pytest.mark.parametrize(("status", "after"), [(502, True), (DROP, True), (502, False)])


def merge(forge, pull, method=MergeMethod.SQUASH, head=None):
    return forge.merge(pull.number, head or pull.head, method, "Hats", "Why")


@unclear
def test_an_unclear_answer_doubles_nothing(github, forge, status, after):
    github.add_issue(1)
    github.push("work/1", {"a": "1"})
    for write in ("POST /pulls", "PUT", "POST /issues"):
        github.fail(write, status, after=after)

    pull = github.pulls[forge.open_pull("work/1", "trunk", "Hats", "Closes #1")]
    assert merge(forge, pull) == Merged(github.branches["trunk"])
    forge.put_comment(1, "report", "Done")

    assert (len(github.pulls), len(github.merges), len(github.comments(1))) == (1, 1, 1)
    assert len(github.writes) == (3 if after else 6)


def test_a_write_that_ended_in_an_outage_can_be_called_again(github, client):
    github.push("work/1", {"a": "1"})
    github.fail("POST /pulls", after=True)
    with pytest.raises(Outage):
        client(retry_for=0)[1].open_pull("work/1", "trunk", "Hats", "old")
    assert client()[1].open_pull("work/1", "trunk", "Hats", "new") == 1
    assert (github.writes, github.pulls[1].body.split()[0]) == (["POST /pulls", "PATCH /pulls/1"], "new")


def test_a_pull_closed_during_an_unclear_answer_is_not_opened_again(github, forge):
    github.push("work/1", {"a": "1"})
    github.after_write = lambda request: github.close(1) or DROP
    assert forge.open_pull("work/1", "trunk", "Hats", "") == 1
    assert github.writes == ["POST /pulls"]


@pytest.mark.parametrize("has_drafts", [True, False])
def test_a_draft_is_opened_where_there_are_drafts_and_marked_ready_once(github, forge, has_drafts):
    github.has_drafts = has_drafts
    github.push("work/1", {"a": "1"})
    pull = github.pulls[forge.open_pull("work/1", "trunk", "Hats", "", draft=True)]
    assert pull.draft is has_drafts
    forge.mark_ready(pull.number)
    forge.mark_ready(pull.number)
    assert (pull.draft, len(github.writes)) == (False, 2)


def test_only_the_parts_of_a_description_that_nobody_has_edited_are_brought_up_to_date(github, forge):
    def shown(*parts):
        forge.open_pull("work/1", "trunk", "Hats", *parts)
        return re.sub("<!--.*?-->", "", github.pulls[1].body).split()

    github.push("work/1", {"a": "1"})
    assert shown("one\ntwo", "$1") == ["one", "two", "$1"]
    pull = github.pulls[1]
    pull.body = pull.body.replace("\n", "\r\n") + "\r\nPS"
    assert shown("three", "$2") == ["three", "$2", "PS"]
    pull.body = pull.body.replace("three", "mine")
    assert shown("four", "$3") == ["mine", "$3", "PS"]
    pull.body = "Rewritten"
    assert shown("five", "$4") == ["Rewritten"]


@pytest.mark.parametrize(
    "old",
    [
        "## Summary\n\n> Mine\n\n## Checks\n\n- check: passed\n\n<sub>Written by a coding agent for #1.</sub>\n",
        "The work that parallel-issues run `r` landed on `out`.\r\n\r\n## Landed\r\n\r\n- Closes #1 · One\r\n",
    ],
)
def test_a_description_by_an_earlier_release_stays_and_the_tools_part_follows_it(old):
    body = bodies.resealed(bodies.resealed(old, ["text", "Closes #2"]), ["text", "Closes #3"])

    assert re.sub("<!--.*?-->", "", body).split() == [*old.split(), "Closes", "#3"]


def test_labels_and_people_are_added_once_and_those_refused_are_named(github, forge, pull):
    github.teams.add("core")
    github.add_person("early")
    github.review(pull.number, author="early")
    reviewers = ("maintainer", "colleague", "early", "nobody", "acme/core", "acme/gone")
    wanted = PullSettings(("agent",), reviewers, ("@me", "stranger"))
    github.fail("POST /pulls", 502, after=True)
    for _ in range(2):
        refused = forge.add_people_and_labels("work/1", pull.number, wanted)
        assert list(refused) == ["maintainer", "nobody", "acme/gone", "stranger"]
    assert (pull.labels, pull.requested, pull.assignees) == (["agent"], ["colleague", "acme/core"], ["maintainer"])


def test_a_forks_branch_of_the_same_name_is_not_ours(github, forge):
    github.add_pull({"a": "1"}, branch="work/1", fork="acme/shop-fork")
    assert forge.find_pull("work/1") is None
    github.push("work/1", {"b": "1"})
    assert forge.open_pull("work/1", "trunk", "Hats", "") == 2
    github.close(2)
    assert forge.find_pull("work/1") == 2


def test_a_pull_without_commits_is_refused_in_githubs_words(github, forge):
    github.bare.git("branch", "empty", "trunk")
    with pytest.raises(Refusal, match="No commits between trunk and empty"):
        forge.open_pull("empty", "trunk", "Hats", "")


@pytest.mark.parametrize(("method", "parents"), [("squash", 1), ("merge", 2), ("rebase", 1)])
def test_merging_lands_the_change_and_closes_the_issue(github, forge, pull, method, parents):
    github.push("trunk", {"other.py": "1"})
    merged = merge(forge, pull, MergeMethod(method))
    seen = forge.pulls([pull.number])[pull.number]

    assert github.bare.git("ls-tree", "--name-only", "trunk").split() == ["hats.py", "other.py", "shop.py"]
    assert len(github.bare.git("log", "-1", "--format=%P", merged.commit).split()) == parents
    assert (seen.state, seen.merge_commit, github.issues[1].state) == (PullState.MERGED, merged.commit, "closed")
    assert merge(forge, pull) == merged


def test_closing_keywords_act_only_on_the_default_branch(github, forge):
    github.add_issue(1)
    github.push("staging", {"a": "1"})
    merge(forge, github.add_pull({"b": "1"}, "Closes #1", base="staging"))
    assert github.issues[1].state == "open"
    github.push("trunk", {"c": "1"}, "Fixes #1")
    assert github.issues[1].state == "closed"


def test_only_a_moved_head_or_base_is_a_passing_refusal(github, forge, pull):
    old = pull.head
    github.push(pull.number, {"more": "1"})
    assert merge(forge, pull, head=old).kind is MergeRefusal.MOVED
    github.base_modified = 1
    assert merge(forge, pull).kind is MergeRefusal.MOVED
    github.merge_methods = ["merge"]
    assert merge(forge, pull).kind is MergeRefusal.OTHER
    github.push("trunk", {"hats.py": "caps\n"})
    assert merge(forge, pull, MergeMethod.MERGE).kind is MergeRefusal.OTHER
    github.close(pull.number)
    assert "closed" in merge(forge, pull).reason
    assert github.merges == []


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("At least 1 approving review is required by reviewers with write access.", MergeRefusal.RULE_PENDING),
        ('Required status check "test" is in progress.', MergeRefusal.RULE_PENDING),
        ("Merge already in progress", MergeRefusal.MOVED),
        ("You're not authorized to push to this branch.", MergeRefusal.OTHER),
    ],
)
def test_githubs_words_give_the_kind_of_a_refusal(github, forge, pull, message, kind):
    github.fail("PUT", 405, message=message)
    assert merge(forge, pull) == NotMerged(message, kind)


def test_a_comment_that_is_deleted_just_before_its_edit_is_posted_again(github, forge):
    github.add_issue(1)
    forge.put_comment(1, "report", "old")
    github.before_write = lambda request: github.comments(1).clear()
    forge.put_comment(1, "report", "new")
    assert [comment.body for comment in github.comments(1)] == [bodies.marked("report", "new")]


def test_a_person_who_merges_first_counts_as_merged(github, forge, pull):
    github.before_write = lambda request: github.merge(pull.number)
    assert merge(forge, pull) == Merged(pull.merge_commit)
    assert pull.merged_by == "colleague"


def test_the_merge_queue(github, forge, pull):
    github.protect(queue=True)
    assert "merge queue" in merge(forge, pull).reason
    assert forge.enqueue(pull.number, "0" * 40).kind is MergeRefusal.MOVED
    github.fail("mutation", after=True)
    assert forge.enqueue(pull.number, pull.head) is None
    assert github.writes.count("mutation Enqueue") == 2
    assert forge.pulls([2])[2].queued
    github.eject(2)
    assert (forge.pulls([2])[2].has_queue, forge.pulls([2])[2].queued) == (True, False)
    forge.enqueue(2, pull.head)
    github.drain_queue()
    assert forge.pulls([2])[2].state is PullState.MERGED


def test_a_marker_counts_only_on_our_own_comment_on_any_page(github, forge):
    forged = [Comment(author, bodies.marked("run:progress", "forged")) for author in ("stranger", "colleague")]
    quoted = Comment("maintainer", "> " + bodies.marked("run:progress", "quoted"))
    github.add_issue(1, comments=[*forged, quoted, *["chat"] * 150])

    for text in ("1 of 2", "2 of 2", "2 of 2"):
        forge.put_comment(1, "run:progress", text)
    assert [comment.edits for comment in github.comments(1)[153:]] == [1]
    forge.put_comment(1, "other:progress", "Another run")
    forge.put_comment(1, "run:report", "Done")
    github.fail("DELETE", after=True)
    forge.remove_comments(1, "run:", keep="run:report")

    assert [bodies.marker_of(comment.body) for comment in github.comments(1)[153:]] == ["other:progress", "run:report"]
    assert github.comments(1)[:3] == [*forged, quoted]
    assert not any(comment.edits for comment in github.comments(1))


def test_long_bodies_are_shortened_and_keep_both_ends(github, forge, pull):
    body = "Summary\n```\n" + "🎩 log\n" * 30_000 + "```\nCloses #1"
    forge.open_pull("work/1", "trunk", "Hats", body)
    forge.put_comment(1, "report", body)
    assert pull.body.startswith("Summary")
    assert pull.closes == [1]
    assert "```\n\n*… shortened to fit the size limit …*\n\n```" in github.comments(1)[0].body


@settings(max_examples=40)
@given(marker=st.text(), piece=st.text(st.characters()), times=st.sampled_from([1, 30_000]))
def test_any_marker_survives_any_body(marker, piece, times):
    text = bodies.marked(marker, piece * times)
    assert bodies.marker_of(text) == marker
    assert len(text.encode("utf-16-le")) <= 2 * bodies.BODY_LIMIT
