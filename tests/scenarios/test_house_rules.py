"""Titles, messages, pull requests and branch names, in repositories that have rules for them."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.fake_github import Job

pytestmark = pytest.mark.full
MODULES = Path(__file__).parents[2] / ".tools/commitlint/node_modules"
SIGNED = "Signed-off-by: Test <test@example.invalid>"
NO_TYPE = "##[error]No release type found in pull request title"


def hands_in(**result):
    return f"result {shlex.quote(json.dumps(result))}"


def hook(project, script, name="commit-msg"):
    file = project.root / ".git/hooks" / name
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def message(project, result, key):
    where = project.bare if project.github else None
    return project.git("log", "-1", "--format=%B", result.tasks[key]["commit"], cwd=where)


def title_check(commit):
    is_good = commit.pull is None or commit.pull.title.startswith("fix: ")
    return [Job(), Job("Validate PR title", "success" if is_good else "failure", NO_TYPE)]


def test_commitlint_costs_one_start_and_no_repair_and_then_holds_with_its_rule(project):
    project.commit({".commitlintrc.json": '{"extends": ["@commitlint/config-conventional"]}'}, "build: add commitlint")
    project.configure(setup=f"ln -s {MODULES} node_modules", repairs=0, signoff=True)
    hook(project, f'exec {shutil.which("node")} node_modules/.bin/commitlint --edit "$1"')
    first = "echo 1 >> a.py; " + hands_in(summary="Hats are shown. " * 10)
    project.issue(1, "Edit `a.py`.", does=[first, hands_in(title="feat(cart): show hats", summary="Retitled")])
    project.issue(2, "Edit `b.py`.", does=["echo 2 >> b.py; git commit -qnam 'Sell Hats'", "true"])

    result = project.run("--merge", "auto")

    assert (result.phases, result.each("attempts")) == ({"1": "landed", "2": "held"}, {"1": 2, "2": 2})
    landed = message(project, result, "1")
    assert landed.startswith("feat(cart): show hats\n\nHats are shown.") and landed.count(SIGNED) == 1
    assert "build: add commitlint" in project.prompt(1) and "[type-empty]" in project.prompt(1, 2)
    assert "type may not be empty [type-empty]" in result.tasks["2"]["reason"]

    project.git("switch", "-q", result.tasks["2"]["branch"])
    project.git("commit", "-qns", "--amend", "-m", "feat: sell hats")
    project.git("switch", "-q", "trunk")
    assert project.resume("--accept", "2").each("attempts") == {"1": 2, "2": 2}
    assert project.log()[1:] == ["feat(cart): show hats", "feat: sell hats"]


def test_a_persons_title_is_judged_too_and_trailers_survive_the_squash(project, github):
    rule = """head -1 "$1" | grep -Eqx 'fix.{1,25}' || { echo 'Start with fix, and be brief'; exit 1; }"""
    hook(project, f"{rule}\necho '{SIGNED}' >> $1")
    own = "fix(repr): show the hats\n\nFixes #9\n\nCo-authored-by: Ann <ann@example.invalid>"
    project.issue(1, "Edit `a.py`.", does=f"echo 1 >> a.py; git commit -qam '{own}'")
    project.issue(2, "Edit `b.py`.", does="echo 2 >> b.py; " + hands_in(title="fix: two"))
    github.add_issue(9)
    assert project.run("--merge", "never").phases == {"1": "ready", "2": "ready"}
    first, second = github.pull_for(1), github.pull_for(2)
    assert (first.title, second.title) == ("fix(repr): show the hats", "fix: two")

    github.retitle(second.number, "Not so")
    result = project.resume("--merge", "auto")
    assert result.phases == {"1": "landed", "2": "held"} and "Start with fix" in result.tasks["2"]["reason"]
    github.retitle(second.number, "fix: better")
    result = project.resume()

    assert project.log() == ["fix(repr): show the hats", f"fix: better (#{second.number})"]
    trailers = message(project, result, "1").rpartition("\n\n")[2].splitlines()
    assert trailers[:2] == ["Co-authored-by: Ann <ann@example.invalid>", SIGNED] and len(trailers) == 3
    assert (github.issues[9].state, result.each("attempts")) == ("open", {"1": 1, "2": 1})


def test_a_title_check_gets_a_new_title_with_no_new_commit_and_then_a_persons(project, github):
    github.ci, github.ci_events = title_check, {"edited"}
    project.configure(repairs=0)
    project.issue(1, "Edit `a.py`.", does=["echo 1 >> a.py", hands_in(title="fix: one")])
    project.issue(2, "Edit `b.py`.", does=["echo 2 >> b.py", hands_in(title="Still bad")])

    result = project.run("--merge", "auto")
    assert result.phases == {"1": "landed", "2": "held"}
    assert "Validate PR title refuses its title: No release type" in result.tasks["2"]["reason"]
    github.retitle(github.pull_for(2).number, "fix: two")

    assert project.resume().each("attempts") == {"1": 2, "2": 2}
    assert [subject.partition(" (#")[0] for subject in project.log()] == ["fix: one", "fix: two"]
    assert [pull.previous_head for pull in github.merges] == [None, None]


def test_checks_that_no_edit_satisfies_get_a_commit(project, github):
    def ci(commit):
        if commit.pull is None or commit.pull.closes == [1]:
            return title_check(commit)
        subjects = commit.bare.git("log", "--format=%s", f"trunk..{commit.sha}").splitlines()
        return [Job(), Job("commitlint", "success" if subjects == ["fix: two"] else "failure", "✖ no [type-empty]")]

    github.ci = ci
    project.configure(ci_timeout="16s")
    project.issue(1, "Edit `a.py`.", does=["echo 1 >> a.py", hands_in(title="fix: one")])
    project.issue(2, "Edit `b.py`.", does=["echo 2 >> b.py", hands_in(title="fix: two")])
    result = project.run("--merge", "auto", "--rolling")
    assert (result.status, result.each("attempts")) == (0, {"1": 2, "2": 2})


def test_a_draft_with_the_template_filled_in_is_marked_ready_only_to_be_merged(project):
    workflow = "on:\n  pull_request:\n    types: [opened, ready_for_review]\n"
    project.commit({"docs/PULL_REQUEST_TEMPLATE.md": "## Why\n- [ ] Tested\n", ".github/workflows/ci.yml": workflow})
    github = project.on_github()
    github.ci_events = {"ready_for_review"}

    def ci(commit):
        if commit.pull and commit.pull.draft:
            return [Job(result="skipped")]
        return [Job(result="failure" if commit.read("a.py") == "a\n1\n" else "success", appears_after=1)]

    github.ci = ci
    project.configure(pr={"labels": ["agent"], "reviewers": ["colleague", "nobody"], "assignees": ["@me"]})
    description = "## Why\n**So** that @colleague can `@unittest.skipIf`.\n- [ ] Tested"
    repair = "echo 2 >> a.py; " + hands_in(description="Other words", cost_usd=2)
    project.issue(1, "Edit `a.py`.", does=["echo 1 >> a.py; " + hands_in(description=description), repair])

    result = project.run("--draft", "--merge", "never")
    pull = github.pull_for(1)
    assert (result.phases, pull.draft) == ({"1": "ready"}, True)
    assert (pull.labels, pull.requested, pull.assignees) == (["agent"], ["colleague"], ["maintainer"])
    assert "## Why\n- [ ] Tested" in project.prompt(1) and "`nobody` of `[pr]`" in result.out
    assert description.replace("@colleague", "@\u200bcolleague") in pull.body

    pull.body, pull.labels = pull.body.replace("[ ]", "[x]"), []
    assert project.resume("--merge", "auto").phases == {"1": "landed"}
    assert project.landed("a.py") == ["a", "1", "2"]
    assert "[x] Tested" in pull.body and "Other words" not in pull.body and "$2.00" in pull.body
    assert not pull.labels


def test_branches_follow_the_rule_and_leave_every_name_that_is_taken_alone(project, github):
    github.naming = lambda branch: [] if branch.startswith(("feature/", "trunk")) else [{"type": "creation"}]
    project.issue(1, "Edit `a.py`.", title="Show hats", does="release began; await pushed; echo 1 >> a.py")
    refused = project.run()
    assert (refused.status, project.starts(1)) == (2, 0) and "branch_name" in refused.err

    project.configure(branch_name="feature/{key}-{slug}")
    name = "feature/1-show-hats"
    project.git("branch", name)
    github.merge(github.add_pull({"c.py": "old\n"}, branch=f"{name}-2").number)
    github.bare.git("branch", "-D", f"{name}-2")
    running = project.start("--merge", "auto")
    project.released("began")
    theirs = github.push(f"{name}-3", {"b.py": "theirs\n"})
    project.release("pushed")

    assert running.wait().each("branch") == {"1": f"{name}-4"}
    assert (project.landed("a.py"), project.landed("b.py")) == (["a", "1"], ["b"])
    assert github.bare.branches().keys() == {"trunk", f"{name}-3"} and github.branches[f"{name}-3"] == theirs
    project.git("branch", f"{name}-4-attempt-1")
    project.cli("clean", "--older-than", "0")
    assert project.git("branch", "--format=%(refname:short)").split() == [name, "trunk"]
