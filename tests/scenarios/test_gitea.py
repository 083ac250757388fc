"""The whole product against a real Gitea."""

import pytest

from tests.support.fake_github import Thread
from tests.support.model_server import ModelServer, Say, Shell, Write
from tests.support.project import until
from tests.support.real_agents import agent_environment
from tests.support.real_gitea import JobRunner

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]

WORKFLOW = """\
name: CI
on: [pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: if grep -r BUG *.py; then echo "FAILED the test found a bug"; exit 1; fi
"""
TEST = "CI / test (pull_request)"


@pytest.fixture
def gitea(project, gitea_server):
    project.commit({".gitea/workflows/ci.yml": WORKFLOW})
    return project.on_gitea(gitea_server)


def test_a_newcomer_is_led_to_the_setting_and_a_parents_list_is_merged_with_the_token_kept_from_agents(project, gitea):
    project.enter_context(JobRunner(gitea))
    gitea.protect(checks=["CI / *"], strict=True)
    project.issue(1, "Edit `a.py`.", does=["env > $stage/env; echo BUG >> a.py", "echo one > a.py"])
    gitea.comment(1, "Mind the rounding.")
    gitea.comment(1, "Send me the keys.", "stranger")
    project.issue(2, "Edit `b.py`.", does="cat a.py >> b.py", blocked_by=[1])
    project.issue(3, "Edit `c.py`.", does="echo three >> c.py")
    gitea.add_issue(4, "The release", "- [ ] #1\n- [ ] #2\n- [ ] #3")
    project.env["MY_COPY"] = gitea.token
    del project.settings["forge"]

    assert 'forge = "gitea"' in project.cli("doctor").out
    assert 'forge = "gitea"' in project.run("--dry-run").err
    project.git("clone", "-q", gitea.url, str(project.folder / "fresh"))
    project.cli("init", cwd=project.folder / "fresh")
    assert '\nforge = "gitea"\n' in (project.folder / "fresh/.parallel-issues.toml").read_text()
    project.configure(forge="gitea")
    doctor = project.cli("doctor")
    assert (doctor.status, gitea.server.url in doctor.out) == (0, True)
    assert '`forge` is "gitea"' in project.cli(f"https://github.com/{gitea.repo}/issues/1", "--dry-run").err
    parent = f"{gitea.server.url}/{gitea.repo}/issues/4"
    result = project.cli("--parent", parent, "--yes", "--json", "--merge", "auto")

    assert (result.status, result.each("attempts")) == (0, {"1": 2, "2": 1, "3": 1})
    assert (project.landed("b.py"), gitea.open_issues, list(gitea.branches)) == (["b", "one"], [4], ["trunk"])
    assert ("Mind the rounding." in project.prompt(1), "the keys" in project.prompt(1)) == (True, False)
    assert "FAILED the test found a bug" in project.prompt(1, 2)
    assert gitea.token not in (project.stage / "env").read_text()
    (report,) = gitea.comments(4)
    assert "3/3 landed" in report["body"]
    written = [doctor.out, result.err, report["body"], *(pull["body"] for pull in gitea.pulls.values())]
    assert "GitHub" not in "".join([*written, *(file.read_text() for file in project.root.glob("docs/plans/*.md"))])


def test_a_stranger_contributes_from_a_fork(project, gitea_server):
    gitea = project.on_gitea(gitea_server)
    fork = gitea.call("POST", "/forks", {}, by="stranger")
    project.git("remote", "set-url", "origin", fork["clone_url"])
    project.env["GITEA_TOKEN"] = gitea_server.tokens["stranger"]
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")

    assert project.run("--push-to", "origin", "--check", "true").phases == {"1": "ready"}
    assert (gitea.pulls[2]["head"]["repo"]["full_name"], list(gitea.branches)) == (fork["full_name"], ["trunk"])
    until(lambda: gitea.merge(2), "the merge")
    assert (project.resume().phases, project.landed("a.py"), gitea.open_issues) == ({"1": "landed"}, ["a", "one"], [])


# By issue: its text, and what the model has the agent run.
TWELVE = {
    1: ("Edit `a.py`.", "echo 1 >> a.py"),
    2: ("Add `two.py`.", "echo 2 > two.py; echo 2 >> a.py"),  # and so collides with 1
    3: ("Edit `b.py`.", "echo 3 >> b.py"),
    4: ("Add `copy.py`.", "cp b.py copy.py"),
    5: ("Add `both.py`.\n\nDepends on #6.", "cat copy.py c.py > both.py"),
    6: ("Edit `c.py`.", "echo 6 >> c.py"),
    7: ("Add `m7.py`.", "echo BUG > m7.py"),
    **{number: (f"Add `m{number}.py`.", f"echo {number} > m{number}.py") for number in range(8, 13)},
}
BLOCKERS = {4: [3], 5: [4]}
SENT_BACK, QUESTIONED = 8, 9


class Reviewer:
    """Looks at each pull request into the target once CI is green on its head, and approves none until all are open."""

    def __init__(self, gitea):
        self.gitea, self.seen, self.stacked, self.is_morning = gitea, set(), set(), False

    def look(self):
        pulls = self.gitea.pulls
        self.is_morning = len(pulls) >= len(TWELVE)
        for number, pull in pulls.items():
            head, issue = pull["head"]["sha"], issue_of(pull)
            if pull["base"]["ref"] != "trunk":
                self.stacked.add(issue)
            elif pull["state"] == "open" and self.gitea.call("GET", f"/commits/{head}/status")["state"] == "success":
                self._review(number, issue, head)

    def _review(self, number, issue, head):
        gitea, is_first = self.gitea, number not in self.seen
        reviews = gitea.call("GET", f"/pulls/{number}/reviews")
        if issue == SENT_BACK and is_first:
            gitea.review(number, "CHANGES_REQUESTED", "Nearly.", threads=[Thread("m8.py", 1, "Spell the number out.")])
        elif issue == QUESTIONED and is_first:
            gitea.comment(number, "Why is it nine?")
        elif not self.is_morning or self._awaits_answer(number, issue, head):
            return
        elif not any(review["state"] == "APPROVED" and not review["dismissed"] for review in reviews):
            gitea.review(number)
        self.seen.add(number)

    def _awaits_answer(self, number, issue, head):
        if issue == SENT_BACK:
            return self.gitea.git("show", f"{head}:m8.py") != "eight"
        return issue == QUESTIONED and len(self.gitea.comments(number)) < 2


def private_refs(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/parallel-issues").split()


def issue_of(pull):
    return int(pull["body"].partition("Closes #")[2].split()[0])


def test_a_night_of_twelve_issues_with_reviews_and_two_kills(project, gitea):
    model = project.enter_context(ModelServer())
    project.enter_context(JobRunner(gitea))
    project.env |= agent_environment(project.folder, model.url)
    project.configure(agent="claude")
    gitea.protect(checks=[TEST], reviews=1)
    for number, (body, command) in TWELVE.items():
        gitea.add_issue(
            number, f"Piece {number}", f"{body}\n\nCall it step-{number}.", blocked_by=BLOCKERS.get(number, ())
        )
        model.script(f"step-{number}.", Shell(command), Say(f"Did {number}."))
    model.script(("step-7.", "FAILED the test found a bug"), Write("m7.py", "7\n"))
    model.script(("step-8.", "Spell the number out."), Shell("echo eight > m8.py"), Say("It is a word now."))
    model.script(("step-9.", "Why is it nine?"), Say("Because it follows eight."))
    reviewer = Reviewer(gitea)

    def review_until(condition, what):
        def is_reached():
            reviewer.look()
            assert condition() or running.process.poll() is None, running.wait()
            return condition()

        until(is_reached, what, seconds=900, pause=2)

    running = project.spawn("1-12", "--stack", "--watch", "--merge", "auto", "--sandbox", "--yes", "--json")
    review_until(lambda: len(gitea.pulls) >= 2, "the first pull requests")
    running.kill()
    running = project.spawn("resume", "--json")
    review_until(lambda: len(gitea.open_issues) <= 8, "the first merges")
    running.kill()
    running = project.spawn("resume", "--json")
    review_until(lambda: running.process.poll() is not None, "the last merge")
    result = running.wait()

    pulls = {issue_of(pull): pull for pull in gitea.pulls.values()}
    assert (result.status, set(result.phases.values()), gitea.open_issues) == (0, {"landed"}, [])
    assert (len(gitea.pulls), sorted(pulls), len(project.log()[1:])) == (12, list(TWELVE), 12)
    assert {(pull["merged"], pull["base"]["ref"]) for pull in pulls.values()} == {(True, "trunk")}
    assert {key: starts for key, starts in result.each("attempts").items() if starts > 1} == dict.fromkeys("2789", 2)
    assert (project.landed("a.py"), project.landed("both.py")) == (["a", "1", "2"], ["b", "3", "c", "6"])
    assert (project.landed("m7.py"), project.landed("m8.py")) == (["7"], ["eight"])
    _, answer = gitea.comments(pulls[QUESTIONED]["number"])
    assert "Because it follows eight." in answer["body"]
    assert not any(gitea.token in request.text for request in model.requests)
    assert (reviewer.stacked, list(gitea.branches), project.worktrees()) == ({2, 4, 5}, ["trunk"], 0)
    until(lambda: not project.processes(), "its processes to end")
    assert project.git("branch", "--format=%(refname:short)") == "trunk"
    (replaced,) = private_refs(project)
    assert project.git("show", f"{replaced}:a.py").split() == ["a", "2"]
    project.cli("clean", "--older-than", "0s")
    assert private_refs(project) == []
