"""The workflow that docs/github-actions.md offers."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.conda_tools import program
from tests.support.project import Project

(WORKFLOW,) = re.findall(r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/github-actions.md").read_text(), re.S)
SCRIPTS = [step["run"] for step in yaml.safe_load(WORKFLOW)["jobs"]["run"]["steps"] if "run" in step]


@pytest.mark.full
def test_actionlint_passes_it_and_would_not_pass_an_issues_title_in_a_script():
    def lint(text):
        return subprocess.run([program("actionlint"), "-"], input=text, capture_output=True, text=True)

    assert (done := lint(WORKFLOW)).returncode == 0, done.stdout
    assert "untrusted" in lint(WORKFLOW.replace("--label agent", "${{ github.event.issue.title }}")).stdout


def test_nothing_is_pasted_into_its_scripts_and_its_command_merges_the_labelled_issues(tmp_path_factory):
    assert not any("${{" in script for script in SCRIPTS)
    (command,) = (shlex.split(script) for script in SCRIPTS if script.startswith("parallel-issues"))
    with Project(tmp_path_factory.mktemp("a")) as project:
        github = project.on_github()
        project.env["GITHUB_ACTIONS"] = "true"
        project.issue(1, labels=["agent"])
        project.issue(2)

        assert project.cli(*command[1:]).status == 0
        assert [pull.closes for pull in github.merges] == [[1]]
