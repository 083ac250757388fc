import re

import pytest
from markdown_it import MarkdownIt

from parallel_issues.model.job import Finding, GateResult, Severity
from parallel_issues.model.state import Opinion, TaskState
from parallel_issues.model.task import Task
from parallel_issues.model.wording import Wording
from parallel_issues.render.agent_markdown import rendered
from parallel_issues.render.message import commit_message
from parallel_issues.render.pull import final_pull, pull_evidence, pull_text
from parallel_issues.structs import replace
from parallel_issues.text import ZERO_WIDTH_SPACE
from tests.support.sample_run import issue, large_run, ordinary_run

MEDIUM, LOW = Finding(Severity.MEDIUM, "Thin test"), Finding(Severity.LOW, "Odd name")


def test_a_pull_request_closes_its_issue_and_tells_what_is_open():
    opinion = Opinion("review", "codex", 0, findings=(Finding(Severity.MEDIUM, "Slow loop"),))
    gates = (GateResult("lint", True),)
    state = TaskState("7", 1, summary="Done:\n- `a.py`", gates=gates, findings=(MEDIUM, LOW), opinions=(opinion,))
    assert pull_text(issue(7, "Title"), state) == "Closes #7\n\nDone:\n- `a.py`"
    shown, folded = pull_evidence(issue(7, "Title"), state, "r1").split("<details>")
    assert "**Medium:** Thin test" in shown and "Slow loop" in shown and "Odd name" not in shown + folded
    assert "lint: passed" in folded


def test_a_template_is_replaced_by_the_description_and_otherwise_left_unticked():
    task, state, template = Task("a", "T"), TaskState("a", 1, summary="Done"), "## Why\n- [ ] Tested"
    assert pull_text(task, state, template) == f"Done\n\n{template}"
    assert pull_text(task, replace(state, wording=Wording(description="## Why\nSo")), template) == "## Why\nSo"


def test_a_list_item_is_not_taken_for_an_issue():
    item, state = Task("3", "Title"), TaskState("3", 1)
    assert "#3" not in pull_text(item, state) + pull_evidence(item, state, "r1") + commit_message(item, state)


def test_an_endless_result_still_fits_in_a_pull_request():
    findings = tuple(Finding(Severity.MEDIUM, f"{n}" + "<" * 5000) for n in range(500))
    task, state = issue(7, "T"), TaskState("7", 1, summary="<" * 10**6, findings=findings)
    assert len(pull_text(task, state) + pull_evidence(task, state, "r1")) < 65_000


@pytest.mark.parametrize(
    "text",
    [
        "**Bold** and `@unittest.skipIf`, ``fixes #3 ` @x``",
        "```python\n@skip  # fixes #3\n```",
        "- item\n\n  ~~~\n  @skip\n  ~~~",
        "    @indented",
        "> `@a\n> @b`",
        "See https://example.org/@me/fixes#3 and [this](https://example.org/@me), a@example.org",
        "<!-- a template's hint -->\n- [x] Done",
    ],
)
def test_markdown_on_which_github_would_not_act_stays_exact(text):
    assert rendered(f"Text\n\n{text}", 1000) == f"Text\n\n{text}"


@pytest.mark.parametrize(
    "text",
    [
        "`code` @team `more`",
        "\\`@team`",
        "`open\n\n@team`",
        "_@team_",
        "&#64;team",
        "| `a | @team` |\n|---|---|",
        "<details>\n```\n@team\n```\n</details>",
        "> ```\n@team",
        "**Fixes** \\#3",
        "Closes [that](https://github.com/a/b/issues/3)",
        "resolves: a/b#3",
        "Reopens !3",
    ],
)
def test_a_mention_or_a_keyword_that_only_looks_like_code_is_disabled(text):
    assert rendered(text, 1000).count(ZERO_WIDTH_SPACE) == 1
    assert rendered(text, 1000).replace(ZERO_WIDTH_SPACE, "") == text


@pytest.mark.parametrize("text", ["````sh\nls", "<!-- hint", "<pre>\nx", "- a\n  ```\n  b", "```\n" + "x" * 2000])
def test_what_an_agent_leaves_open_hides_nothing_below_it(text):
    assert MarkdownIt().render(rendered(text, 1000) + "\n\n# Below").endswith("<h1>Below</h1>\n")


def test_not_even_code_carries_one_of_our_markers():
    assert "<!--" not in rendered("`<!-- parallel-issues:part-0-00000000 -->`", 1000)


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
