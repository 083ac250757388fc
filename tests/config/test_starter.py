import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.cli.commands.init import init
from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Gate, PullSettings, Settings
from parallel_issues.config.starter import Commands, Project, detect
from parallel_issues.errors import UserError

TESTED = '{"scripts": {"test": "vitest run"}}'
PIP = "python3 -m venv .venv && .venv/bin/pip install -q"


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({"README.md": ""}, None, None),
        ({"pyproject.toml": "", "uv.lock": "", "tests/test_a.py": ""}, "uv sync", "uv run pytest -q"),
        ({"pyproject.toml": "[tool.poetry]\n[tool.pytest]"}, "poetry install", "poetry run pytest -q"),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']", "Makefile": "test:"},
            f"{PIP} -e '.[test]' pytest",
            ".venv/bin/python -m pytest -q",
        ),
        ({"requirements.txt": "", "manage.py": ""}, f"{PIP} -r requirements.txt", ".venv/bin/python manage.py test"),
        ({"test_a.py": ""}, None, "python3 -m pytest -q"),
        ({"package.json": TESTED, "package-lock.json": ""}, "npm ci", "npm test"),
        ({"package.json": TESTED, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
        ({"package.json": TESTED, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"),
        ({"package.json": TESTED, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"),
        ({"package.json": '{"packageManager": "pnpm@9.0.0"}'}, "pnpm install", None),
        ({"package.json": '{"scripts": {"test": "echo no test specified && exit 1"}}'}, "npm install", None),
        ({"package.json": '{"scripts": {"test": null}}'}, "npm install", None),
        ({"package.json": "not JSON", "pyproject.toml": "not TOML"}, "npm install", None),
        ({"go.mod": "", "Cargo.toml": ""}, None, "go test ./... && cargo test"),
        ({"go.mod": "", "Makefile": "build:\ntest: build\n"}, None, "make test"),
        ({"Makefile": "test := 1\n"}, None, None),
        ({"gradlew": "", "build.gradle": ""}, None, "./gradlew check"),
    ],
)
def test_detection(files, setup, check):
    assert detect(Project(files, files.get)) == Commands(setup, check)


TEXTS = {
    "pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']\n",
    "package.json": '{"packageManager": "pnpm@9.0.0",\n"scripts": {"test": "vitest"}}\n',
    "Makefile": "test: build\nbuild:\n",
    "justfile": "build:\ncheck:\n",
    "requirements.txt": "pytest\n",
    "yarn.lock": "",
    "go.mod": "",
}
projects = st.lists(st.sampled_from(list(TEXTS)), min_size=1, max_size=4, unique=True)


@given(projects, st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n", " \t\n\n"]))
def test_the_order_of_files_and_how_they_were_saved_change_no_command(names, mark, newline):
    saved = {name: mark + TEXTS[name].replace("\n", newline) for name in names}
    assert detect(Project(saved, saved.get)) == detect(Project(sorted(names), TEXTS.get))


odd = st.sampled_from([None, False, 1, "", "pnpm@$(oops)", "$(oops)", ["test"], {}, {"test": None}, {"test": []}])
ODD_TOML = ["1", "'$(oops)'", "['test']", "{'$(oops)' = 1}", "{optional-dependencies = 1}", "[", "[" * 2000]


@given(odd, odd, st.sampled_from(["tool", "project", "project.optional-dependencies"]), st.sampled_from(ODD_TOML))
def test_odd_values_reach_no_command_and_make_up_no_check(manager, scripts, key, value):
    files = {
        "package.json": json.dumps({"packageManager": manager, "scripts": scripts}),
        "pyproject.toml": f"{key} = {value}",
    }
    found = detect(Project(files, files.get))
    assert (found.setup.endswith("npm install"), "oops" in found.setup, found.check) == (True, False, None)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    save = 'save() { git add .; git -c user.name=Test -c user.email=test@example.invalid commit -qm "$1"; }\n'
    return lambda script: subprocess.run(["sh", "-ec", save + script], check=True)


def test_init_writes_what_it_finds_at_the_top_of_the_checkout(shell, tmp_path, monkeypatch):
    shell("""git init -q; mkdir 'web é'; printf '.env*\\n*.local.md\\n.claude/' > .gitignore
    touch go.mod 'web é/a.go'
    mkdir -p .claude/skills; touch CLAUDE.local.md .claude/settings.local.json .claude/skills/a.md
    touch .env .env.production 'web é/.env.local'; save Start
    for n in $(seq 12); do echo $n >> CHANGELOG.md; echo $n >> main.go; echo $n > $n.go; save "Add $n"; done""")
    monkeypatch.chdir("web é")
    init()
    assert load_settings(tmp_path, {}) == Settings(
        check=(Gate("check", "go test ./..."),),
        copy=(".env", "CLAUDE.local.md", "web é/.env.local", ".claude/skills"),
        owned=("CHANGELOG.md",),
    )


def test_init_writes_the_keys_for_a_repositorys_conventions(shell, tmp_path):
    shell("""git init -q; touch PULL_REQUEST_TEMPLATE.md; save "$(printf 'Start\\n\\nSigned-off-by: Ann')"
    git update-ref refs/remotes/origin/feature/hats HEAD""")
    init()
    template = PullSettings(template="PULL_REQUEST_TEMPLATE.md")
    assert load_settings(tmp_path, {}) == Settings(branch_name="feature/{key}-{slug}", signoff=True, pr=template)


def test_in_an_empty_repository_it_writes_only_comments_and_never_a_second_time(shell, tmp_path):
    shell("git init -q")
    init()
    assert load_settings(tmp_path, {}) == Settings()
    (tmp_path / ".parallel-issues.toml").write_text("panes = 2")
    with pytest.raises(UserError, match="exists already"):
        init()
    assert load_settings(tmp_path, {}).panes == 2
