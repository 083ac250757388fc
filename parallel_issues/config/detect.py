"""A project's set-up and check commands, guessed from the files at its top. Nothing is run."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from parallel_issues.structs import Struct


class Project(Struct, frozen=True):
    """The committed files, which are all that a fresh worktree has."""

    files: Collection[str]
    read: Callable[[str], str | None]

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self.files), None)

    def text(self, *names: str) -> str:
        name = self.first(*names)
        return ((self.read(name) if name else None) or "").removeprefix("\ufeff")

    def table(self, name: str) -> Mapping[str, Any]:
        try:
            parsed = (tomllib.loads if name.endswith(".toml") else json.loads)(self.text(name))
        except (ValueError, RecursionError):
            return {}
        return _table(parsed)


class Commands(Struct, frozen=True):
    setup: str | None = None
    check: str | None = None


_VENV = "python3 -m venv .venv"
_PYTHON_TOOLS = (
    ("uv.lock", "uv", "uv sync"),
    ("poetry.lock", "poetry", "poetry install"),
    ("pdm.lock", "pdm", "pdm install"),
    ("Pipfile", "pipenv", "pipenv install --dev"),
)
_REQUIREMENTS = re.compile(r"(?:(?:dev|test)[-_])?requirements(?:[-_/](?:dev|tests?))?\.txt")
_NODE_TOOLS = (
    (("pnpm-lock.yaml",), "pnpm", "pnpm install --frozen-lockfile"),
    (("yarn.lock",), "yarn", "yarn install --frozen-lockfile"),
    (("bun.lock", "bun.lockb"), "bun", "bun install --frozen-lockfile"),
    (("package-lock.json", "npm-shrinkwrap.json"), "npm", "npm ci"),
)
# A row per language. The first entry of a row whose file exists gives the commands.
_OTHERS = (
    (("go.mod", Commands(None, "go test ./...")),),
    (("Cargo.toml", Commands(None, "cargo test")),),
    (
        ("gradlew", Commands(None, "./gradlew check")),
        ("mvnw", Commands(None, "./mvnw -B verify")),
        ("pom.xml", Commands(None, "mvn -B verify")),
        ("build.gradle", Commands(None, "gradle check")),
        ("build.gradle.kts", Commands(None, "gradle check")),
    ),
    (
        (".rspec", Commands("bundle install", "bundle exec rspec")),
        ("bin/rails", Commands("bundle install", "bin/rails test")),
        ("Gemfile", Commands("bundle install")),
    ),
    (
        ("phpunit.xml", Commands("composer install", "vendor/bin/phpunit")),
        ("phpunit.xml.dist", Commands("composer install", "vendor/bin/phpunit")),
        ("composer.json", Commands("composer install")),
    ),
    (("mix.exs", Commands("mix deps.get", "mix test")),),
    (("Package.swift", Commands(None, "swift test")),),
    (("deno.json", Commands(None, "deno test")),),
)


def detect(project: Project) -> Commands:
    found = [*_python(project), *_node(project), *_others(project)]
    setup = " && ".join(commands.setup for commands in found if commands.setup)
    check = " && ".join(commands.check for commands in found if commands.check)
    # A project's own test target wins, unless it would miss the virtual environment that our set-up makes.
    own = None if _VENV in setup and check else _own_check(project)
    return Commands(setup or None, own or check or None)


def _table(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _python(project: Project) -> Iterator[Commands]:
    pyproject = project.table("pyproject.toml")
    requirements = sorted(name for name in project.files if _REQUIREMENTS.fullmatch(name))
    has_tests = any(re.fullmatch(r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py", name) for name in project.files)
    configured = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "pytest.ini", *requirements]
    if not project.first(*configured) and not (has_tests and not project.first("package.json", "go.mod", "Cargo.toml")):
        return
    declared = "\n".join(map(project.text, configured))
    if "manage.py" in project.files and "pytest" not in declared:
        test = "python manage.py test"
    elif "pytest" in declared or has_tests or "pytest.ini" in project.files:
        test = "python -m pytest -q"
    else:
        test = ""
    for lock, tool, install in _PYTHON_TOOLS:
        if lock in project.files or tool in _table(pyproject.get("tool")):
            yield Commands(install, f"{tool} run {test.replace('python -m pytest', 'pytest')}" if test else None)
            return
    packages = [f"-r {name}" for name in requirements]
    if "project" in pyproject or "setup.py" in project.files:
        offered = _table(_table(pyproject.get("project")).get("optional-dependencies"))
        extras = ",".join(extra for extra in ("dev", "test", "tests", "testing") if extra in offered)
        packages.append(f"-e '.[{extras}]'" if extras else "-e .")
    if not packages:
        yield Commands(None, test.replace("python", "python3") or None)
        return
    # Each worktree needs its own environment: a shared editable install would test some other checkout's code.
    setup = f"{_VENV} && .venv/bin/pip install -q {' '.join(packages)}{' pytest' if 'pytest' in test else ''}"
    yield Commands(setup, f".venv/bin/{test}" if test else None)


def _node(project: Project) -> Iterator[Commands]:
    if "package.json" not in project.files:
        return
    package = project.table("package.json")
    pinned = str(package.get("packageManager", "")).partition("@")[0]
    locked = [(tool, install) for locks, tool, install in _NODE_TOOLS if project.first(*locks)]
    unlocked = [(tool, f"{tool} install") for _, tool, _ in _NODE_TOOLS if tool == pinned]
    choices = [*(choice for choice in locked if choice[0] == pinned), *unlocked, *locked, ("npm", "npm install")]
    tool, install = choices[0]
    if tool == "yarn" and ".yarnrc.yml" in project.files:
        install = install.replace("--frozen-lockfile", "--immutable")
    test = _table(package.get("scripts")).get("test")
    if not isinstance(test, str) or not test or "no test specified" in test:  # what `npm init` writes
        yield Commands(install)
    else:
        yield Commands(install, "bun run test" if tool == "bun" else f"{tool} test")


def _others(project: Project) -> Iterator[Commands]:
    for row in _OTHERS:
        yield from [commands for name, commands in row if name in project.files][:1]
    if any("/" not in name and name.endswith((".sln", ".slnx", ".csproj")) for name in project.files):
        yield Commands(None, "dotnet test")


def _own_check(project: Project) -> str | None:
    for tool, names in (("make", ("GNUmakefile", "makefile", "Makefile")), ("just", ("justfile", "Justfile"))):
        for target in ("test", "check"):
            if re.search(rf"^{target}[ \t]*:(?!:?=)", project.text(*names), re.MULTILINE):
                return f"{tool} {target}"
    script = project.first("scripts/test", "script/test")
    return f"./{script}" if script else None
