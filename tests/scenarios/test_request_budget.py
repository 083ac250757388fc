"""A dry run over 100 issues takes at most 5 requests, whatever is among them."""

import pytest

CHOICES = [("1-100",), ("--label", "ready"), ("--parent", "200")]


@pytest.fixture
def backlog(github):
    github.add_person("planner")
    github.add_issue(200, "Epic", "#11 depends on #10.", author="planner")
    github.add_issue(300, state="closed")
    github.add_issue(301)
    github.add_issue(7, "Upstream", repo="other/lib")
    bodies = {2: "Edit `a.py`.", 3: "Depends on #301", 4: "Blocked by other/lib#7", 5: "Depends on #300 and #999"}
    for number in range(1, 101):
        body = bodies.get(number, f"Add `new{number}.py`.")
        github.add_issue(number, body=body, labels=["ready"], parent=200, comments=[("colleague", "Soon.")])
    github.add_pull({"a.py": "x"}, "Closes #1", number=400)
    return github


def dry_run(project, *choice):
    plan = project.cli(*choice, "--dry-run", "--json")
    skipped = {entry["key"]: entry["reason"] for entry in plan.json["skipped"]}
    assert skipped == {"1": "has-pr", "2": "file-conflict", "3": "dep-blocked", "4": "dep-blocked"}
    assert (len(plan.tasks), plan.tasks["11"]["depends_on"]) == (96, ["10"])


@pytest.mark.parametrize("choice", CHOICES, ids=" ".join)
def test_with_a_parent_outside_blockers_and_an_open_pull_request(project, backlog, choice):
    dry_run(project, *choice)
    assert len(backlog.requests) <= 5, [str(request) for request in backlog.requests]


def test_a_server_that_refuses_merged_queries_gives_the_same_plan(project, backlog):
    def is_merged(request):
        text = request.body["query"] if request.path == "/graphql" else ""
        return sum(part in text for part in ("viewerPermission", "fragment I", "collaborators(", "files(")) > 1

    backlog.fail(is_merged, 200, times=99, body={"errors": [{"message": "Not understood."}]})
    dry_run(project, "1-100")
    assert any(map(is_merged, backlog.requests))


def test_a_hundred_issues_on_enterprise_server(project, backlog):
    backlog.ghes = True
    assert len(project.cli("1-100", "--dry-run", "--json").tasks) >= 96
    assert len(backlog.requests) <= 5, [str(request) for request in backlog.requests]
