import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import fields

from parallel_issues.config.file import FILE_NAME, KEYS, load_settings
from parallel_issues.config.settings import AgentSettings, Gate, Land, Settings, Unknown
from parallel_issues.errors import UserError
from tests.support.saved_text import as_saved, json_values

MANUAL = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
SAMPLE = """\
check = "pytest -q"
copy = [".env"]
owned = ["docs/Été.md"]
ci_timeout = "5m"
rolling = true
land = "pr"
agent = "mine"
[agents.mine]
command = ["my-agent", "--headless"]"""
EXPECTED = Settings(
    check=(Gate("check", "pytest -q"),), copy=(".env",), owned=("docs/Été.md",), ci_timeout=300, rolling=True,
    land=Land.PR, agent="mine", agents={"mine": AgentSettings(("my-agent", "--headless"))},
)  # fmt: skip


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")

    def load(text="", **flags):
        (folder / FILE_NAME).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(folder, flags)

    return load


def test_no_file_gives_the_defaults(tmp_path):
    assert load_settings(tmp_path, {}) == Settings()


@given(data=as_saved(SAMPLE, titles=("", "Shop settings", "Our set-up\n==========", "# Title")))
def test_a_file_reads_the_same_however_it_was_saved(load, data):
    assert load(data) == EXPECTED


def test_letter_case_dashes_and_pasted_spaces_do_not_matter(load):
    text = SAMPLE.replace("ci_timeout", "CI-Timeout").replace("true", "True").replace('"pr"', '" PR "')
    text = text.replace("agents.mine", "Agents.Mine").replace('"mine"', '"MINE"').replace("copy = ", "copy\xa0=\xa0")
    assert load(text) == EXPECTED


def test_text_pasted_from_a_web_page(load):
    settings = load('```toml\nsetup = "echo\xa0True"\nyes = TRUE\n```\n')
    assert settings == Settings(setup="echo True", yes=True)


TITLES = [
    "Shop", "shop", "Sprint 4", "Bob's shop (staging)", "=== Shop ===", "-- Shop --", "*** Shop ***", "// for the shop",
    "my project settings", "parallel-issues config", "Settings: Acme shop", 'Settings for "shop"', "Saved at 10:30",
    "Shop [staging]", "See https://example.com/wiki", "商店设置", "Acme shop\nLast changed in May",
]  # fmt: skip
NO_TITLES = [
    "verify: pytest -q", "verify: ./go", "verify:go", "Verify: lint", "Test command: lint", "verify：lint", "verify:",
    "check: x", "chek: x", "check pytest -q", "Check lint", "panes 3", "Max panes 3", "workers 3", "3 panes", "rolling",
    "check := x", "check =", "CHECK=x", "verify = lint", "export CHECK=x", "export CHECK x", "set verify lint",
    "--check x", "--verify", "- verify: lint", "- verify lint", "TEST_COMMAND lint", 'Verify "lint"', "Verify pytest",
    "verify -> lint", "verify\tlint", "pytest -q", "config: other.toml", "verify: lint config", '"verify": "lint"',
    "[check", "check]", "agents.mine]", "pr]", "(check)", "<check>", '{"check": "x"}',
]  # fmt: skip


@pytest.mark.parametrize("title", TITLES)
def test_a_title_is_ignored(load, title):
    assert load(f"{title}\n{SAMPLE}") == EXPECTED


@pytest.mark.parametrize("line", NO_TITLES)
@pytest.mark.parametrize(("above", "below"), [("", ""), ("", "\nyes = true"), ("Shop\n\n# Ours\n", "\nlint: x\n")])
def test_a_setting_in_another_syntax_is_refused_with_its_line(load, above, line, below):
    with pytest.raises(UserError, match=f"line {len(above.splitlines()) + 1}:"):
        load(above + line + below)


def test_text_in_strings_and_comments_is_left_as_it_is(load):
    settings = load('yes = True # don\'t\nskill = """\nTrue "x" \\""" FALSE\n"""\nnotify = \'TRUE\'\njson = TRUE')
    assert settings == Settings(yes=True, skill='True "x" """ FALSE', notify="TRUE", json=True)


def test_flags_win(load):
    settings = load(SAMPLE, check="make", owned=["NEWS"], land="local", timeout="2h", budget="5", no_auto_approve=True)
    assert settings.check == (Gate("check", "make"),)
    assert (settings.owned, settings.land, settings.timeout, settings.budget) == (("NEWS",), Land.LOCAL, 7200, 5)
    assert not settings.auto_approve
    assert load(SAMPLE, check="").check == ()


def test_a_bot_is_named_in_any_of_its_spellings(load):
    assert load('trusted_bots = ["Rabbit[bot]", "app/copilot", "@lint"]').trusted_bots == ("rabbit", "copilot", "lint")
    with pytest.raises(UserError, match=r"line 1.*login"):
        load('trusted_bots = "rabbit, copilot"')


def test_max_is_rolling_with_panes(load):
    assert load("panes = 2", max=3) == Settings(panes=3, rolling=True)
    assert load("max = 3", panes=2) == Settings(panes=2, rolling=True)


def test_an_agent_command_is_split_as_a_shell_would_and_yields_to_a_flag(load):
    text = """agent_command = 'sh "my agent.sh" $HOME'"""
    assert load(text).agent == "custom"
    assert load(text).agents["custom"].command == ("sh", "my agent.sh", "$HOME")
    assert load(text, agent="codex").agent == "codex"
    assert load('agent = "codex"', agent_command="x").agent == "custom"


def test_model_and_args_go_to_the_chosen_agent_but_never_to_another_vendors(load):
    assert load('model = "m"\nargs = "-a 1"', agent="codex").agents == {"codex": AgentSettings((), "m", ("-a", "1"))}
    assert load('agent = "claude"\nmodel = "opus"', agent="codex").agents == {"claude": AgentSettings(model="opus")}
    assert load('model = "a"\n[agents.claude]\nmodel = "b"').agents["claude"].model == "b"


def test_named_gates_keep_their_order(load):
    assert load('[check]\ntypes = "mypy"\n"Smoke test" = "./go"').check == (
        Gate("types", "mypy"),
        Gate("Smoke test", "./go"),
    )


def test_shorthands_and_tables(load):
    settings = load('mode = "production"\nno_route = true\nlease = "1m"\n[vocabulary]\nx = "b"')
    assert settings == Settings(full_power=True, route=False, lease=60, vocabulary={"x": ("b",)})


def test_take_changes_only_the_default_of_unknown(load):
    assert load(take=2).unknown is Unknown.SKIP
    assert load('unknown = "alone"', take=2).unknown is Unknown.ALONE


def test_the_default_panes_fit_under_a_lower_maximum(load):
    assert load("max_panes = 2").panes == 2
    assert load("max_panes = 9").panes == 4


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("\n\nchek = 'x'", {}, r"`chek` \(.parallel-issues.toml line 3\) is not a setting. Did you mean `check`"),
        ("[agents.a]\ncommand = 'x'\n[agents.b]\ncomand = 'x'", {}, r"line 4.*Did you mean `command`"),
        ("[agents.a]\npanes = 2", {}, "line 2.*above the first"),
        ("[check]\ntests = 'x'\nsetup = 'y'", {}, "line 3.*not a gate"),
        ("[check]\ntests = ''", {}, "could never fail"),
        ("check = ['pytest', '-q']", {}, "is a list"),
        ("label = 'x'", {}, "`--label` on the command line"),
        ("panes: 3", {}, "line 1"),
        ("yes = true\ntimeout = 60m", {}, "line 2.*quotes"),
        ("timeout = 60", {}, "line 1.*no unit"),
        ("check = “x”", {}, "straight quotes"),
        ("owned = [\n'a',\n", {}, "line 2"),
        ("panes = 2\nPanes = 3", {}, "twice"),
        ("panes = true", {}, "whole number"),
        ("merge = 'atuo'", {}, "Did you mean `auto`"),
        ("copy = ['../.env']", {}, "inside the repository"),
        ("x = " + "[" * 5000, {}, "too deeply nested"),
        ("max_panes = 5", {"panes": 6}, "--panes is 6, above the 5"),
        ("max_panes = 5", {"max": 6}, "--max is 6, above the 5"),
        ("max_panes = 5", {"take": 6}, "--take is 6, above the 5"),
        ("", {"take": 0}, "at least 1"),
        ("", {"panes": -1}, "at least 1"),
        ("", {"max": 3, "panes": 2}, "--max and --panes disagree"),
        ("", {"agent": "codex", "agent_command": "x"}, "disagree"),
        ("", {"agent_command": "sh 'x"}, "Check its quotes"),
        ("", {"agent_command": " "}, "is empty"),
        ("", {"repo": "shop"}, "OWNER/NAME"),
        ("", {"base": "--force"}, "branch"),
        ("", {"timeout": "0s"}, "is zero"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_place(load, text, flags, message):
    with pytest.raises(UserError, match=message):
        load(text, **flags)


@given(key=st.sampled_from(sorted(KEYS)), value=json_values)
def test_any_value_gives_settings_that_a_run_can_store_or_an_error_with_the_line(load, key, value):
    try:
        settings = load(f"\n{key} = {json.dumps(value).replace(': ', ' = ')}")
    except UserError as error:
        assert "line 2" in str(error)
    else:
        assert msgspec.json.decode(msgspec.json.encode(settings), type=Settings) == settings


@pytest.mark.parametrize("field", fields(Settings), ids=lambda field: field.name)
def test_every_setting_can_be_read_and_is_in_the_manual(load, field):
    with pytest.raises(UserError, match=field.name.replace("_", "-")):
        load(**{field.name: object()})
    assert re.search(rf"`\[?{field.name}\b", MANUAL)


def test_the_manuals_examples_load(load):
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    assert all(load(example) != Settings() for example in examples)
