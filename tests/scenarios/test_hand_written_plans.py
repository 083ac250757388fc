"""A plan that was written from nothing, as the manual shows one."""

import json
import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs/issues.md").read_text()
PLAN = re.search(r"write one from nothing:\s+```json\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_on_github_its_numbers_are_issues_whose_text_the_agents_get(project, github):
    for number in (732, 733, 734):
        project.issue(number, f"The text of {number}.")

    result = project.cli("--plan", "-", "--yes", "--json", "--merge", "auto", "--check", "true", stdin=PLAN)

    assert set(result.phases.values()) == {"landed"} and all(result.each("pr").values())
    assert "The text of 734." in project.prompt(734)


def test_elsewhere_tasks_that_say_nothing_get_a_warning(project):
    result = project.cli("--plan", "-", "--dry-run", stdin=PLAN)
    assert "Nothing tells the agent what to do for #732, #733 and #734" in result.out


def test_tasks_with_their_own_words_are_not_looked_up(project, github):
    plan = {"waves": [[1]], "tasks": [{"key": 1, "title": "Tidy up"}]}
    result = project.cli("--plan", "-", "--dry-run", "--json", stdin=json.dumps(plan))
    assert (result.tasks["1"]["title"], github.requests) == ("Tidy up", [])
