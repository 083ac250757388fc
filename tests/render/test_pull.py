import re
import subprocess

from parallel_issues.model.job import Finding, GateResult, Severity
from parallel_issues.model.state import Opinion, TaskState
from parallel_issues.model.task import Task
from parallel_issues.render.pull import commit_message, commit_title, final_pull, pull_body
from parallel_issues.structs import replace
from parallel_issues.text import closes_issues
from tests.support.sample_run import issue, large_run, ordinary_run

MEDIUM, LOW = Finding(Severity.MEDIUM, "Thin test"), Finding(Severity.LOW, "Odd name")


def test_a_pull_request_closes_its_issue_and_tells_what_is_open():
    opinion = Opinion("review", "codex", 0, findings=(Finding(Severity.MEDIUM, "Slow loop"),))
    gates = (GateResult("lint", True),)
    state = TaskState("7", 1, summary="Done:\n- `a.py`", gates=gates, findings=(MEDIUM, LOW), opinions=(opinion,))
    body = pull_body(issue(7, "Title"), state, "r1")
    assert body.startswith("Closes #7\n")
    assert all(text in body for text in ("> - `a.py`", "lint: passed", "**Medium:** Thin test", "Slow loop"))
    assert "Odd name" not in body


def test_a_list_item_is_not_taken_for_an_issue():
    item = Task("3", "Title")
    assert "#3" not in pull_body(item, TaskState("3", 1), "r1") + commit_message(item)


def test_an_endless_result_still_fits_in_a_pull_request():
    findings = tuple(Finding(Severity.MEDIUM, f"{n}" + "<" * 5000) for n in range(500))
    assert len(pull_body(issue(7, "T"), TaskState("7", 1, summary="<" * 10**6, findings=findings), "r1")) < 65_536


def test_a_keyword_is_not_completed_across_the_title_and_the_summary():
    assert not closes_issues(commit_message(issue(7, "A quick fix"), "#12 had it too"))


def test_a_message_cannot_skip_ci_or_forge_or_hide_a_trailer():
    task = Task("a", "Tidy [skip ci]")
    assert "[skip ci]" not in commit_title(task)
    for summary in ("Parallel-Issues-Task: other", "text\n---\nmore"):
        message = commit_message(task, summary) + "\n\nOur-Key: 1\n"
        parsed = subprocess.run(["git", "interpret-trailers", "--parse"], input=message, text=True, capture_output=True)
        assert parsed.stdout == "Our-Key: 1\n"
        assert "Parallel-Issues-Task:" not in message


def test_the_final_pull_request_closes_what_landed_and_nothing_else():
    run = ordinary_run()
    title, body = final_pull(replace(run, run=replace(run.run, target=replace(run.run.target, branch="next"))))
    assert title == "Merge 3 tasks from next into trunk"
    assert re.findall(r"Closes #(\d+)", body) == ["732", "736", "733"]
    assert "#734 (held)" in body


def test_no_keyword_is_lost_to_the_limit():
    _, body = final_pull(large_run(2000))
    assert len(body) < 65_536
    assert body.count("Closes #") == 2000
