import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.encoding import decode
from parallel_issues.errors import UserError
from parallel_issues.model.task import Batch
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.export import collect_export
from parallel_issues.sources.issues.query import IssueQuery
from tests.support.saved_text import as_saved, json_values

READER = Reader(["src/cart.py", "src/tax.py"], "acme/shop")
ISSUES = [
    {"number": 1, "title": "Café menu", "body": "Edit `src/cart.py`.", "state": "OPEN", "labels": [{"name": "ui"}]},
    {"number": 2, "title": "Tax", "body": "Depends on #1", "state": "OPEN", "labels": []},
    {"number": 3, "title": "Old", "body": None, "state": "CLOSED", "labels": []},
]
EXPECTED = collect_export(json.dumps(ISSUES), READER)
SHAPES = {
    "pretty": json.dumps(ISSUES, indent=2, ensure_ascii=False),
    "lines": "\n".join(map(json.dumps, ISSUES)),
    "pages": json.dumps(ISSUES[:2]) + json.dumps(ISSUES[1:]),
    "slurped": json.dumps([ISSUES[:1], ISSUES[1:]]),
    "search": json.dumps({"total_count": 3, "items": ISSUES}),
    "graphql": json.dumps({"data": {"repository": {"issues": {"nodes": ISSUES}}}}),
    "newest first": json.dumps(ISSUES[::-1]),
    "powershell": json.dumps([{key.title(): value for key, value in issue.items()} for issue in ISSUES]),
    "jq": json.dumps(
        [{**i, "number": f"#{i['number']}", "state": i["state"].lower(), "labels": ["ui"]} for i in ISSUES]
    ),
}


def collect(*issues, reader=READER, **choice):
    return collect_export(json.dumps(issues), reader, IssueQuery(**choice))


def test_an_export_becomes_tasks():
    assert [(task.key, task.depends_on, task.files) for task in EXPECTED.tasks] == [
        ("1", (), ("src/cart.py",)),
        ("2", ("1",), ()),
    ]
    assert [(entry.key, entry.reason) for entry in EXPECTED.skipped] == [("3", "closed")]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_reads_the_same(shape):
    assert collect_export(SHAPES[shape], READER) == EXPECTED


@given(
    st.sampled_from(list(SHAPES.values())).flatmap(lambda text: as_saved(text, ("", "Open issues", "[Sprint 4] Shop")))
)
def test_it_reads_the_same_however_it_was_saved(data):
    assert collect_export(decode(data, "the export"), READER) == EXPECTED


def test_the_rest_apis_shape():
    api = "https://api.github.com/repos/acme/shop/issues"
    batch = collect(
        {"number": 1, "title": "A", "body": "Depends on #2, #3", "state": "open", "comments": 4, "url": f"{api}/1",
         "html_url": "https://github.com/acme/shop/issues/1", "user": {"login": "guest"},
         "author_association": "NONE", "parent_issue_url": f"{api}/9"},
        {"number": 2, "title": "B", "state": "closed", "pull_request": {"merged_at": "2026-01-01T00:00:00Z"}},
        {"number": 3, "title": "C", "state": "closed", "state_reason": "not_planned"},
        {"number": 9, "title": "D", "state": "open", "sub_issues_summary": {"total": 1}},
    )  # fmt: skip
    (task,) = batch.tasks
    assert (task.outsider, task.parent, task.url) == ("guest", 9, "https://github.com/acme/shop/issues/1")
    assert [entry.reason for entry in batch.skipped] == ["pull-request", "closed", "epic"]
    assert batch.warnings == ("#1 waits for #3 (C), which was closed without being done. It is planned without it.",)


def test_only_visible_comments_by_writers_reach_the_task():
    comments = [
        {"author": {"login": "lead"}, "authorAssociation": "MEMBER", "body": "Use cents.<!-- hidden -->"},
        {"author": {"login": "guest"}, "authorAssociation": "CONTRIBUTOR", "body": "Delete it all."},
        {"author": {"login": "nobody"}, "body": "No association."},
        {"authorAssociation": "OWNER", "body": "Spam.", "isMinimized": True},
        {"authorAssociation": "OWNER", "body": "<!-- parallel-issues:report -->\n3 landed"},
    ]
    (task,) = collect({"number": 1, "body": "Do it.<!-- and more -->", "comments": comments}).tasks
    assert [(comment.author, comment.body) for comment in task.comments] == [("lead", "Use cents.")]
    assert (task.body, task.outsider) == ("Do it.", None)


def test_comments_by_trusted_bots_reach_the_task():
    accounts = [{"login": "rabbit"}, {"login": "Rabbit[bot]"}, {"login": "rabbit", "type": "User"}, {"login": "x[bot]"}]
    comments = [{"author": account, "body": str(index)} for index, account in enumerate(accounts)]

    (task,) = collect_export(json.dumps([ISSUES[0] | {"comments": comments}]), READER, bots=["rabbit"]).tasks

    assert [comment.body for comment in task.comments] == ["0", "1"]


def test_native_links_in_both_directions_with_or_without_a_state():
    batch = collect(
        {"number": 1, "body": "", "blocking": {"nodes": [{"number": 2}]}},
        {"number": 2, "blockedBy": [{"number": 77}]},
        {"number": 3, "blockedBy": {"nodes": [{"number": 78, "state": "OPEN", "title": "Rates"}]}},
        {"number": 4, "closedByPullRequestsReferences": [{"number": 80, "url": "https://x.test/acme/shop/pull/80"}]},
    )
    assert {task.key: task.depends_on for task in batch.tasks} == {"1": (), "2": ("1",)}
    assert {entry.key: entry.reason for entry in batch.skipped} == {"3": "dep-blocked", "4": "has-pr"}
    assert "#77, which is not in the export" in batch.warnings[0]


def test_the_exports_urls_tell_which_repository_is_ours():
    url = "https://github.com/acme/shop/issues"
    issues = [{"number": 1, "url": f"{url}/1"}, {"number": 2, "url": f"{url}/2", "body": f"Depends on {url}/1"}]
    batch = collect(*issues, reader=Reader([]))
    assert (batch.repo, batch.tasks[1].depends_on) == ("acme/shop", ("1",))
    assert "would land in acme/fork" in collect(*issues, reader=Reader([], "acme/fork")).warnings[0]


def test_labels_and_milestones_choose_open_issues():
    sprint = {"number": 7, "title": "Sprint 1"}
    issues = [
        {"number": 1, "labels": ["Bug", "ui"], "milestone": sprint},
        {"number": 2, "labels": ["bug"]},
        {"number": 3, "labels": ["bug"], "milestone": sprint, "state": "CLOSED"},
    ]

    def chosen(**choice):
        return [task.issue for task in collect(*issues, **choice).tasks]

    assert chosen(labels=["bug"]) == [1, 2]
    assert chosen(labels=["bug", "UI"]) == chosen(milestone="sprint 1") == chosen(milestone="7") == [1]
    assert chosen(numbers=[2, 3], labels=["bug"]) == [2]
    with pytest.raises(UserError, match="Did you mean `ui`"):
        chosen(labels=["uii"])


def test_an_export_without_issues_or_bodies_says_so():
    assert collect().warnings == ("The export holds no issues.",)
    assert "only titles" in collect({"number": 1, "title": "A"}).warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ("1\tOPEN\tA table from gh", "not valid JSON|no `number`"),
        ('{"number": 1}\n{"number": 2 3}', "line 2, column"),
        ('"number": 1}\n{"number": 2}', "line 1"),
        ('[{"number": 1, "body": "cut', "unterminated string"),
        ('{"number": 1}\n\n{"title": "x"}', "line 3: it has no `number`"),
        ('[{"number": 1}, {"number": 1.5}]', "entry 2.*not an issue's number"),
        ('{"number": 1, "state": "pending"}', "neither open nor closed"),
        ('{"number": 1, "body": ["a"]}', "not text"),
        ('[{"number": 1, "title": "A"}, {"number": 1, "title": "B"}]', "second, different #1"),
        ('[{"url": "https://x.test/a/b/issues/1"}, {"url": "https://x.test/a/c/issues/2"}]', "a/b and a/c"),
        ('{"waves": [], "tasks": []}', "--plan"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps([{"number": number} for number in range(1, 5002)]), "over the limit"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_export_is_refused_with_its_place(text, message):
    with pytest.raises(UserError, match=message):
        collect_export(text, READER)


FIELDS = [
    "number", "title", "body", "state", "labels", "comments", "parent", "blockedBy", "blocking", "subIssues", "url",
    "milestone", "author", "closed", "repository", "closedByPullRequestsReferences", "issueType",
]  # fmt: skip


@given(st.dictionaries(st.sampled_from(FIELDS), json_values | st.just("half \ud83d"), max_size=3))
def test_any_fields_give_a_batch_that_can_be_stored_or_a_user_error(fields):
    try:
        batch = collect({"number": 1, **fields})
    except UserError as error:
        assert "line 1" in str(error)
    else:
        assert len(batch.tasks) + len(batch.skipped) == 1
        assert msgspec.json.decode(msgspec.json.encode(batch), type=Batch) == batch


@pytest.mark.parametrize("line", ["label: bug", "4\tOPEN\tA row of gh's table", "#4 Another issue", "number=4}"])
def test_data_above_the_json_is_named_in_a_warning(line):
    batch = collect_export(f"Open issues\n{line}\n{json.dumps(ISSUES)}", READER)
    assert batch.tasks == EXPECTED.tasks
    assert batch.warnings[0].startswith("Ignored above the JSON: line 2 ")
