"""The example on each source's page, through the real command, git and tmux."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.project import Project

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(?:^`(?P<path>[^`\n]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as made:
        yield made


def follow(project, page, first, second):
    """Lay out the page's files and run its command. The second task can only be built once the first has landed."""
    project.script(first, "echo hello > greeting.py")
    project.script(second, "cat greeting.py > main.py")
    blocks = list(BLOCK.finditer((DOCS / page).read_text(encoding="utf-8")))
    for block in blocks:
        if block["path"]:
            project.commit({block["path"]: block["text"]})
        elif block["language"] == "json":
            project.script("plan", f"result {shlex.quote(block['text'])}", role="plan")
    ((program, *arguments),) = [shlex.split(block["text"]) for block in blocks if block["language"] == "sh"]
    result = project.cli(*arguments, "--json")
    assert (program, result.status) == ("parallel-issues", 0)
    assert project.landed("main.py", f"parallel-issues/{result.json['run']}") == ["hello"]
    return result.phases


def test_task_files(project):
    phases = follow(project, "task-files.md", "01-greeting", "02-command")
    assert phases == {"01-greeting": "landed", "02-command": "landed"}
    assert sorted(project.root.glob("tasks/*/*")) == [project.root / f"tasks/done/{key}.md" for key in phases]
    assert project.git("diff", "--cached", "--name-only") == ""


def test_a_list(project):
    project.script(3, """result '{"summary": "Most use gettext."}'""", role="research")
    assert follow(project, "lists.md", 1, 2) == {"1": "landed", "2": "landed", "3": "reported"}
    (document,) = project.root.glob("docs/plans/*.md")
    assert all(words in document.read_text() for words in ("Most use gettext.", "routed", "--describe"))


def test_a_description(project):
    assert follow(project, "describe.md", "greeting", "command") == {"greeting": "landed", "command": "landed"}
