"""The pinned agents in real tmux panes and worktrees. Only their model is scripted."""

import subprocess
import time
from itertools import count

import pytest

from parallel_issues.agents.claude import ClaudeCode
from parallel_issues.config.settings import AgentSettings, Settings
from parallel_issues.model.job import Ending, Finding, Job, JobStage, Outcome, Role, Session, Severity
from parallel_issues.runners.local import LocalRunner
from parallel_issues.system.git import Git
from tests.support.model_server import Fail, Hang, ModelServer, Say, Shell, Tool, Write
from tests.support.real_agents import AGENTS, agent_environment, enter

pytestmark = pytest.mark.full
every_agent = pytest.mark.parametrize("agent", AGENTS)
BRANCH = "parallel-issues/run/1"


class Desk:
    """A repository, a runner and a model."""

    def __init__(self, root, model, settings):
        self.root, self.model, self._numbers = root, model, count(1)
        root.mkdir()
        self.git("init", "-q", "-b", "trunk")
        self.commit("README.md", "A project\n")
        self.runner = LocalRunner(Git(root), settings, "run")
        self.started = []

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        self.git("add", path)
        self.git("commit", "-qm", f"Add {path}")

    def start(self, agent, *steps, role=Role.BUILD, start="trunk", task="1", **fields):
        name = f"job-{next(self._numbers)}"
        self.model.script(f"Do {name}.", *steps)
        start, base = self.git("rev-parse", start, "trunk").split()
        branch = BRANCH if role is Role.BUILD else None
        fields |= {"prompt": f"Do {name}.", "branch": branch, "base": base, "message": "The rest", "timeout": 200}
        self.runner.start(Job(name, "run", task, "A task", start, role, agent, **fields))
        self.started.append(name)

    def until(self, condition):
        while not condition(seen := self.runner.observe(self.started[-1])):
            assert not isinstance(seen, Outcome), seen
            self.runner.wait(0.2)
        return seen

    def outcome(self):
        return self.until(lambda seen: isinstance(seen, Outcome))

    def run(self, *arguments, **fields):
        self.start(*arguments, **fields)
        return self.outcome()

    def answer(self, question, key):
        seen = self.until(lambda seen: getattr(seen, "stage", None) is JobStage.WAITING and question in seen.activity)
        attach = self.runner.attach_command()
        socket = attach[attach.index("-S") + 1]
        subprocess.run(["tmux", "-S", socket, "send-keys", "-t", seen.pane, key, "Enter"], check=True)

    def changed(self):
        return self.git("diff", "--name-only", "trunk", BRANCH).split()

    def close(self):
        if self.started:
            self.runner.stop(self.started[-1])
            self.outcome()
        self.runner.close()


@pytest.fixture
def desk(request, tmp_path, monkeypatch):
    options = getattr(request, "param", {})
    with ModelServer() as model:
        enter(monkeypatch, agent_environment(tmp_path, model.url, subscription=options.get("subscription", False)))
        desk = Desk(tmp_path / "a projéct", model, Settings(agents=options.get("agents", {})))
        yield desk
        desk.close()


@every_agent
def test_it_builds_commits_and_hands_in_a_result_then_resumes_elsewhere(desk, agent):
    first = desk.run(
        agent,
        Write("first.txt", "one\n"),
        Shell("git add -A && git commit -qm 'Its own commit'"),
        Shell("""echo '{"summary": "From the file"}' > "$PARALLEL_ISSUES_RESULT" """),
        Say("From the message"),
    )
    assert (first.ending, first.result.summary) == (Ending.DONE, "From the file")
    assert desk.git("log", "-1", "--format=%s", BRANCH) == "Its own commit\n"

    reply = Say('```json\n{"reply": "Added it."}\n```')
    second = desk.run(agent, Write("second.txt", "two\n"), reply, start=BRANCH, task="elsewhere", session=first.session)
    assert [answer.text for answer in second.result.reply] == ["Added it."]
    assert (second.ending, desk.changed()) == (Ending.DONE, ["first.txt", "second.txt"])
    assert "From the message" in desk.model.asked("Do job-2.")[0].text
    if agent == "claude":  # four answers, then two
        assert second.cost_usd == pytest.approx(first.cost_usd / 2)
        assert second.cost_usd > 0
    else:
        assert first.cost_usd is second.cost_usd is None


@pytest.mark.parametrize(("agent", "folder"), [("claude", "."), ("codex", "outbox"), ("gemini", "outbox")])
def test_its_editing_tool_may_write_the_result(desk, agent, folder):
    result = desk.runner.log_file("job-1").parent / folder / "result.json"
    outcome = desk.run(agent, Write(str(result), '{"status": "blocked", "summary": "Which colour?"}\n'))
    assert (outcome.ending, outcome.detail) == (Ending.BLOCKED, "Which colour?")


@every_agent
def test_a_read_only_role_changes_nothing_and_answers_in_its_last_message(desk, agent):
    review = 'One fault.\n```json\n{"findings": [{"severity": "High", "text": "No test"}]}\n```'
    outcome = desk.run(
        agent,
        Tool("enter_plan_mode", {}),  # Gemini's way out of its own read-only mode
        Tool("exit_plan_mode", {"plan_filename": "plan.md"}),
        Write("by-tool.txt", "x\n"),
        Shell("touch by-shell.txt"),
        Shell("git log --format=subject:%s"),
        Shell("git status --short --branch"),
        Say(review),
        role=Role.REVIEW,
    )
    assert (outcome.ending, outcome.result.summary) == (Ending.DONE, "One fault.")
    assert outcome.result.findings == (Finding(Severity.HIGH, "No test"),)
    seen = desk.model.asked("Do job-1.")[-1].text
    assert "subject:Add README.md" in seen
    assert "## HEAD" in seen
    assert "?? by-" not in seen


@every_agent
def test_a_conversation_that_is_gone_starts_afresh(desk, agent):
    gone = Session("11111111-1111-4111-8111-111111111111", 5.0)
    outcome = desk.run(agent, Write("a.txt", "a\n"), session=gone)
    assert (outcome.ending, desk.changed()) == (Ending.DONE, ["a.txt"])
    assert outcome.session.id != gone.id


@every_agent
def test_a_refused_key_ends_it_at_once(desk, agent):
    assert desk.run(agent, Fail(401)).ending is Ending.NO_LOGIN
    assert len(desk.model.asked("Do job-1.")) < 8  # Claude Code would make eleven requests, over minutes


@pytest.mark.parametrize(
    ("agent", "failure"),
    [
        ("claude", Fail(400, "Your credit balance is too low to access the API.")),
        ("codex", Fail(429, code="insufficient_quota")),
    ],
)
def test_no_credit_counts_as_no_login(desk, agent, failure):
    assert desk.run(agent, failure).ending is Ending.NO_LOGIN


OVERLOADS_AND_CAPS = {
    "claude": (Fail(529, "Overloaded"), Fail(400, "You have reached your specified API usage limits.")),
    "codex": (Fail(503, code="server_is_overloaded"), Fail(429, code="project_spend_limit_exceeded")),
    "gemini": (Fail(503, "The model is overloaded."), Fail(429, "Your project has exceeded its monthly spending cap.")),
}


@every_agent
def test_an_overload_and_a_spending_cap_are_told_apart(desk, agent, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
    endings = [desk.run(agent, failure).ending for failure in OVERLOADS_AND_CAPS[agent]]
    assert endings == [Ending.OVERLOADED, Ending.CAPPED]


@every_agent
@pytest.mark.parametrize("desk", [{"subscription": True}], indirect=True)
def test_a_usage_limit_keeps_the_work_and_says_when_it_ends(desk, agent):
    reset_at = time.time() + 3600
    outcome = desk.run(agent, Write("a.txt", "a\n"), Fail(429, reset_at=reset_at))
    assert (outcome.ending, desk.changed()) == (Ending.LIMITED, ["a.txt"])
    assert outcome.reset_at == pytest.approx(reset_at, abs=120)


@every_agent
def test_any_other_failure_of_the_model_is_a_crash(desk, agent):
    outcome = desk.run(agent, Fail(422, "Beyond repair."))
    assert outcome.ending is Ending.CRASHED
    assert "Beyond repair." in outcome.detail


@pytest.mark.parametrize(
    ("agent", "path"), [("claude", ".claude/commands/x.md"), ("codex", ".codex/x.md"), ("codex", ".agents/x.md")]
)
def test_a_refused_write_is_not_done_whatever_the_agent_says(desk, agent, path):
    outcome = desk.run(agent, Write("a.txt", "a\n"), Write(path, "x\n"), Say('{"status": "done"}'))
    assert (outcome.ending, desk.changed()) == (Ending.BLOCKED, ["a.txt"])
    assert f"refused permission to write {path}" in outcome.detail


@pytest.mark.parametrize(
    ("agent", "folder"), [("claude", ".claude/skills"), ("codex", ".agents/skills"), ("gemini", ".gemini/skills")]
)
def test_a_skill_reaches_the_model(desk, agent, folder):
    desk.commit(f"{folder}/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\n---\nSort the socks by size.\n")
    # Gemini offers skills as a tool, so there the prompt can only ask.
    steps = [Tool("activate_skill", {"name": "tidy"})] if agent == "gemini" else []
    assert desk.run(agent, *steps, skill="tidy").ending is Ending.DONE
    assert "Sort the socks by size." in desk.model.asked("Do job-1.")[-1].text


def test_claude_does_not_go_on_without_the_skill(desk):
    outcome = desk.run("claude", Hang(), skill="absent")
    assert outcome.ending is Ending.BLOCKED
    assert 'no skill "absent"' in outcome.detail


def test_claude_stops_itself_at_the_budget(desk):
    outcome = desk.run("claude", *[Shell("true")] * 20, budget_usd=0.01)
    assert outcome.ending is Ending.OVER_BUDGET
    assert outcome.cost_usd >= 0.01
    assert len(desk.model.asked("Do job-1.")) < 20


def test_a_stopped_claude_still_reports_its_cost(desk):
    desk.start("claude", Write("a.txt", "a\n"), Hang())
    desk.until(lambda _: len(desk.model.asked("Do job-1.")) == 2)
    desk.runner.stop("job-1")
    outcome = desk.outcome()
    assert (outcome.ending, desk.changed()) == (Ending.STOPPED, ["a.txt"])
    assert outcome.cost_usd > 0


def test_a_person_answers_claudes_questions_in_the_pane(desk):
    result = desk.runner.log_file("job-1").with_name("result.json")
    steps = [Write("yes.txt", "y\n"), Shell("touch no.txt"), Write(".claude/x.md", "x\n")]
    desk.start("claude", *steps, Write(str(result), '{"summary": "Unasked"}'), auto_approve=False)
    desk.answer("Write: yes.txt", "y")
    desk.answer("Bash: touch no.txt", "n")
    desk.answer("Write: .claude/x.md", "y")
    outcome = desk.outcome()
    assert (outcome.ending, outcome.result.summary) == (Ending.DONE, "Unasked")
    assert desk.changed() == [".claude/x.md", "yes.txt"]


def test_codex_cannot_write_the_jobs_records_or_the_users_branch(desk):
    record = desk.runner.log_file("job-1").with_name("stray.json")
    before = desk.git("rev-parse", "trunk")
    desk.run(
        "codex", Shell(f"touch '{record}' a.txt; git add a.txt; git commit -qm A; git update-ref refs/heads/trunk HEAD")
    )
    assert (record.exists(), desk.git("rev-parse", "trunk"), desk.changed()) == (False, before, ["a.txt"])


@every_agent
@pytest.mark.parametrize(
    "desk", [{"agents": {name: AgentSettings(("env", name), "chosen-model") for name in AGENTS}}], indirect=True
)
def test_the_chosen_model_is_asked(desk, agent):
    assert desk.run(agent).ending is Ending.DONE
    request = desk.model.asked("Do job-1.")[0]
    assert "chosen-model" in request.body.get("model", request.path)


def test_claude_code_guards_the_files_that_the_plan_warns_of(desk):
    paths = [
        ".claude/a",
        ".vscode/a",
        ".idea/a",
        ".husky/a",
        ".lefthook/a",
        "sub/.cargo/a",
        ".yarn/a",
        ".mvn/a",
        ".devcontainer/a",
        ".config/git/a",
        ".claude.json",
        ".mcp.json",
        ".devcontainer.json",
        ".gitconfig",
        ".gitmodules",
        ".ripgreprc",
        "pyrightconfig.json",
        "prek.toml",
        ".envrc",
        ".profile",
        ".pre-commit-config.yaml",
        "lefthook.yml",
        ".lefthook-local.yml",
        "sub/.npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        ".pnp.cjs",
        ".pnpmfile.cjs",
        ".bashrc",
        "bunfig.toml",
        ".bazelrc",
        ".bazelversion",
        ".bazeliskrc",
        "gradle-wrapper.properties",
        "maven-wrapper.properties",
        ".zshenv",
        ".github/workflows/a.yml",
        ".gitignore",
        ".huskyrc",
        "a.bazelrc",
        "CLAUDE.md",
        "gradle.properties",
        "package.json",
        ".githooks/a",
    ]

    outcome = desk.run("claude", *(Write(path, "\n") for path in paths))

    assert outcome.ending is Ending.BLOCKED
    assert set(desk.changed()) == {path for path in paths if not ClaudeCode.guarded.search(path)}


def test_geminis_shell_has_our_variables_under_github_actions(desk, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "0" * 40)

    outcome = desk.run("gemini", Shell("""echo '{"summary": "From the file"}' > "$PARALLEL_ISSUES_RESULT" """))

    assert outcome.result.summary == "From the file"
