import sys

import pytest

from parallel_issues.agents.registry import agent_for, installed, problem
from parallel_issues.config.settings import AgentSettings, Settings
from parallel_issues.errors import UserError

PRESENT = AgentSettings((sys.executable,))


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(UserError, match='Did you mean "claude"'):
        agent_for("cluade", {})
    assert 'Did you mean "mine"' in problem("mien", Settings(agents={"mine": PRESENT}))


def test_letter_case_does_not_matter():
    assert agent_for("Codex", {"codex": PRESENT}).command == PRESENT.command


def test_a_custom_agent_needs_a_command():
    assert "[agents.mine]" in problem("mine", Settings(agents={"mine": AgentSettings(model="m")}))


def test_a_missing_program_comes_with_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not installed("gemini", Settings())
    assert "npm install -g @google/gemini-cli" in problem("gemini", Settings())
    replaced = Settings(agents={"gemini": PRESENT})
    assert installed("gemini", replaced)
    assert problem("gemini", replaced) is None


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_an_agent_that_cannot_ask_may_only_review_without_auto_approval(name):
    agents = {name: PRESENT, "claude": PRESENT}
    assert "--no-auto-approve" in problem(name, Settings(agent=name, agents=agents, auto_approve=False))
    reviewing = Settings(agent="claude", reviewer=name, agents=agents, auto_approve=False)
    assert problem("claude", reviewing) is problem(name, reviewing) is None


def test_a_custom_agent_is_trusted_to_ask():
    assert problem("mine", Settings(agent="mine", agents={"mine": PRESENT}, auto_approve=False)) is None
