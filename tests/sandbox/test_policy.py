"""What a sandbox is given, from the settings and from what is installed in a home."""

import sys
from pathlib import Path

import pytest

from parallel_issues.agents.registry import agent_for
from parallel_issues.config.file import FILE_NAME, load_settings
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.supervisor.sandbox_policy import JobPlaces, environment_in, policy_for
from parallel_issues.system.sandbox import bubblewrap
from parallel_issues.system.sandbox.policy import SYSTEM, is_under
from parallel_issues.system.sandbox.programs import started_by
from parallel_issues.system.sandbox.running import Sandbox


@pytest.fixture
def home(tmp_path):
    return tmp_path.resolve() / "users/ann"


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            (folder / name).symlink_to(content)
        else:
            (folder / name).write_text(content)
            (folder / name).chmod(0o755)


def policy(home, agent=None, settings=None, **env):
    places = JobPlaces(home.parents[1] / "own-home", home.parents[1] / "own-tmp")
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", **env}
    return policy_for(settings or Settings(), agent and agent_for(agent, {}), home / "shop", env, places)


@pytest.mark.parametrize(
    ("command", "started"),
    [
        (["sh", "-e", "/a/agent.sh", "/a/secret"], ["sh", "/a/agent.sh"]),
        (["/usr/bin/env", "X=1", "python3.12", "-u", "/a/agent.py"], ["python3.12", "/a/agent.py"]),
        (["python", "-m", "pytest", "/a/secret"], ["python"]),
        (["sh", "-c", "cat /a/secret > /a/b && timeout 5m '/a b/c' /d\n. /e"], ["sh", "cat", "/a b/c", ".", "/e"]),
        (["sh", "-c", "echo 'unclosed"], ["sh", "echo"]),
    ],
)
def test_a_commands_programs_and_scripts_are_readable_and_its_other_arguments_are_not(command, started):
    assert [word for word, _ in started_by(command)] == started


def test_programs_in_the_home_are_readable_and_what_lies_beside_them_is_not(home):
    needed = {
        ".pyenv/shims/python": "",
        ".pyenv/versions/3.12/bin/python": "",
        ".nvm/versions/node/v22/bin/node": "",
        ".nvm/versions/node/v22/lib/node_modules/npm/cli.js": "",
        "shop/.venv/pyvenv.cfg": "",
        "shop/.venv/bin/python": home / "pythons/3.13/bin/python",
        "pythons/3.13/bin/python": "",
        "pythons/3.13/lib/os.py": "",
        ".local/bin/tool": Path("../share/pipx/tool/bin/tool"),
        ".local/share/pipx/tool/bin/tool": "",
        ".local/share/pipx/tool/pyvenv.cfg": "",
        ".cargo/bin/cargo": "",
        ".rustup/settings.toml": "",
        "loose-program": "",
    }
    private = (".cargo/credentials.toml", ".local/share/keyrings/login", "shop/.env", ".nvm/notes", "lib/notes")
    make(home, needed | dict.fromkeys(private, ""))
    folders = (".pyenv/shims", ".nvm/versions/node/v22/bin", "shop/.venv/bin", ".local/bin", ".cargo/bin", "bin", "")

    found = policy(home, PATH=":".join(str(home / folder) for folder in folders))

    assert [name for name in (*needed, *private) if is_under(home / name, found.readable)] == list(needed)
    assert found.home_files == {".rustup": str(home / ".rustup")}


def test_a_wrappers_programs_are_readable_unless_an_agent_could_have_written_it(home):
    def wrapper(name):
        return f'#!/bin/sh\n# it\'s a wrapper\ncat <<END\n{home}/diary\nEND\nexec python3 {home}/{name} "$@"\n'

    make(home, {"bin/claude": wrapper("real.py"), "cache/check": wrapper("other.py"), "real.py": "", "other.py": ""})
    (home / "diary").touch()
    settings = Settings(setup=f"{home}/cache/check", sandbox_write=("~/cache",))

    found = policy(home, "claude", settings, PATH=f"{home}/bin:/usr/bin")

    assert [name for name in ("real.py", "other.py", "diary") if is_under(home / name, found.readable)] == ["real.py"]


def test_hosts_follow_the_agents_address_and_the_users_mirrors_whose_tokens_stay_outside(home):
    files = {
        ".npmrc": "registry=https://npm.corp.test/\n//npm.corp.test/:_authToken=SECRET\n# https://comment.test\n",
        ".config/pip/pip.conf": "[global]\nindex-url = https://ann:SECRET@pip.corp.test:8443/simple\n",
        ".condarc": "envs_dirs:\n  - /SECRET\nchannels:\n  - https://conda.corp.test/a\n  - defaults\n",
        ".codex/config.toml": '[model_providers.x]\nbase_url = "http://localhost:11434/v1"\n',
        ".codex/auth.json": '{"tokens": {"access_token": "short-lived", "refresh_token": "SECRET"}}',
    }
    make(home, files)
    env = {"ANTHROPIC_BASE_URL": "https://gateway.test", "GOPROXY": "https://go.corp.test,direct"}

    codex, claude, check = (policy(home, agent, **env) for agent in ("codex", "claude", None))

    everyones = set(map(str, check.hosts))
    assert {"pypi.org:443", "npm.corp.test:443", "pip.corp.test:8443", "go.corp.test:443"} <= everyones
    assert "comment.test:443" not in everyones
    assert set(map(str, claude.hosts)) - everyones == {"api.anthropic.com:443", "gateway.test:443"}
    assert set(map(str, codex.hosts)) - everyones == {"api.openai.com:443", "chatgpt.com:443", "localhost:11434"}
    assert (set(codex.home_files), set(claude.home_files)) == (set(files), set(list(files)[:3]))
    assert codex.home_files[".condarc"] == b"channels:\n  - https://conda.corp.test/a\n  - defaults\n"
    assert not any(b"SECRET" in data for data in codex.home_files.values())


def test_variables_that_name_a_cache_out_of_reach_are_dropped(home):
    found = policy(home, settings=Settings(sandbox_write=("~/uv",)))
    env = {"UV_CACHE_DIR": f"{home}/uv", "PIP_CACHE_DIR": f"{home}/pip", "CODEX_HOME": "/a", "NO_CACHE": "1"}
    assert env.keys() & environment_in(found, env).keys() == {"UV_CACHE_DIR", "NO_CACHE"}


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="it uses bubblewrap")
def test_a_home_under_a_system_folder_is_hidden_and_the_sandbox_outlasts_a_kill(home, monkeypatch):
    make(home, {"diary": "", "shop/.env": "", "bin/tool": "#!/bin/sh\necho tool", "../public": ""})
    monkeypatch.setattr(bubblewrap, "SYSTEM", (*SYSTEM, home.parent))
    env = {"PATH": f"/usr/bin:/bin:{home}/bin"}
    found = policy(home, **env)
    found.home.mkdir()
    found.temporary.mkdir()

    with Sandbox(found, env, print) as sandbox:
        listed = sandbox.run(["sh", "-c", "find . -type f | sort; tool"], home.parent, env, b"", 60)
        assert listed.text.split() == ["./ann/bin/tool", "./public", "tool"]
        sandbox.run(["sh", "-c", '[ "$PPID" = 1 ] && kill -9 1'], found.home, env, b"", 60)
        assert sandbox.run(["cat"], found.home, env, b"still here", 60).text == "still here"


@pytest.mark.parametrize(
    "line",
    [
        'sandbox_hosts = ["a.test, b.test"]',
        'sandbox_hosts = ["*"]',
        'sandbox_hosts = ["10.0.0.0/8"]',
        'sandbox_hosts = ["a.test:http"]',
        'sandbox_read = ["~/*.txt"]',
        'sandbox_write = ["$CACHE/x"]',
    ],
)
def test_an_entry_that_would_match_nothing_is_refused(tmp_path, line):
    (tmp_path / FILE_NAME).write_text(line)
    with pytest.raises(UserError, match=r"sandbox_\w+` .*line 1"):
        load_settings(tmp_path, {})


def test_a_gate_may_still_be_called_sandbox(tmp_path):
    (tmp_path / FILE_NAME).write_text('[check]\nsandbox = "make sandbox"')
    settings = load_settings(tmp_path, {})
    assert (settings.check[0].name, settings.sandbox) == ("sandbox", False)
