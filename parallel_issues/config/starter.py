"""A first configuration file, with commands guessed from the files at the top of the project. Nothing is run."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from parallel_issues.config import conventions
from parallel_issues.config.forges import ForgeKind
from parallel_issues.structs import Struct
from parallel_issues.text import listing, one_line

_VENV = "python3 -m venv .venv"
_PYTHON_TOOLS = (
    ("uv.lock", "uv", "uv sync"),
    ("poetry.lock", "poetry", "poetry install"),
    ("pdm.lock", "pdm", "pdm install"),
    ("Pipfile", "pipenv", "pipenv install --dev"),
)
_REQUIREMENTS = re.compile(r"(?:(?:dev|test)[-_])?requirements(?:[-_/](?:dev|tests?))?\.txt")
_GUIDE = re.compile(r"(?:\.github/|docs/)?contributing(?:\.\w+)?", re.IGNORECASE)
_NODE_TOOLS = (
    (r"pnpm-lock\.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    (r"yarn\.lock", "yarn", "yarn install --frozen-lockfile"),
    (r"bun\.lockb?", "bun", "bun install --frozen-lockfile"),
    (r"(package-lock|npm-shrinkwrap)\.json", "npm", "npm ci"),
)
# A language, a file that shows it, the set-up and the check. A language's first row whose file exists counts.
_OTHERS = (
    ("go", r"go\.mod", None, "go test ./..."),
    ("rust", r"Cargo\.toml", None, "cargo test"),
    ("java", r"gradlew", None, "./gradlew check"),
    ("java", r"mvnw", None, "./mvnw -B verify"),
    ("java", r"pom\.xml", None, "mvn -B verify"),
    ("java", r"build\.gradle(\.kts)?", None, "gradle check"),
    ("ruby", r"\.rspec", "bundle install", "bundle exec rspec"),
    ("ruby", r"bin/rails", "bundle install", "bin/rails test"),
    ("ruby", r"Gemfile", "bundle install", None),
    ("php", r"phpunit\.xml(\.dist)?", "composer install", "vendor/bin/phpunit"),
    ("php", r"composer\.json", "composer install", None),
    ("elixir", r"mix\.exs", "mix deps.get", "mix test"),
    ("swift", r"Package\.swift", None, "swift test"),
    ("deno", r"deno\.json", None, "deno test"),
    (".net", r"[^/]*\.(slnx?|csproj)", None, "dotnet test"),
)


class Project(Struct, frozen=True):
    """The committed files, which are all that a fresh worktree has."""

    files: Collection[str]
    read: Callable[[str], str | None]
    forge: ForgeKind = ForgeKind.GITHUB

    def has(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).fullmatch, self.files))

    def text(self, *names: str) -> str:
        """Of the first of the files that exists."""
        texts = (self.read(name) or "" for name in names if name in self.files)
        return next(texts, "").removeprefix("\ufeff")

    def table(self, name: str, *keys: str) -> Mapping[str, Any]:
        """The table under those keys of a TOML or JSON file. Empty if there is none."""
        try:
            found = (tomllib.loads if name.endswith(".toml") else json.loads)(self.text(name))
            for key in keys:
                found = found[key]
        except (ValueError, RecursionError, KeyError, TypeError):
            return {}
        return found if isinstance(found, dict) else {}


class Commands(Struct, frozen=True):
    setup: str | None = None
    check: str | None = None


class ConventionKeys(Struct, frozen=True):
    """The settings that follow from a repository's conventions."""

    branch_name: str | None = None
    signoff: bool = False
    template: str | None = None


def convention_keys(
    project: Project, messages: Sequence[str], branches: Iterable[str], merges: Iterable[str]
) -> ConventionKeys:
    """`messages` are those of recent commits, `merges` the subjects of merges, and `branches` the remote's."""
    guide = project.text(*sorted(filter(_GUIDE.fullmatch, project.files)))
    folder = conventions.branch_folder(branches, merges, guide)
    signoff = project.has(r"\.github/dco\.ya?ml|DCO(?:\.\w+)?") or conventions.wants_signoff(messages, guide)
    return ConventionKeys(
        folder and f"{folder}/{{key}}-{{slug}}", signoff, conventions.find_template(project.files, project.forge)
    )


def starter(
    commands: Commands, copy: Sequence[str], owned: Mapping[str, float], usual: ConventionKeys, forge: ForgeKind
) -> str:
    """`owned` holds each path's share of recent changes. What was not detected is there as a comment."""
    shares = listing(f"{one_line(path)} is in {share:.0%}" for path, share in owned.items())
    sections = [
        "# Settings for parallel-issues. Flags win over them.",
        *([] if forge is ForgeKind.GITHUB else [f"# `origin` is on {forge.label}.\n" + _line("forge", forge, None)]),
        "# Must pass before a task lands.\n" + _line("check", commands.check, "make test"),
        "# Runs in each fresh worktree.\n" + _line("setup", commands.setup, "npm ci"),
        "# Ignored files to bring into each worktree, where agents can read them. Never committed.\n"
        + _line("copy", list(copy), [".env"]),
        "# Shared files that one closing task edits, from the others' notes.\n"
        + (f"# {shares} of recent changes.\n" if owned else "")
        + _line("owned", list(owned), ["CHANGELOG.md"]),
        "# Each task's branch.\n" + _line("branch_name", usual.branch_name, "feature/{key}-{slug}"),
        "# Adds Signed-off-by to commits, in your name.\n" + _line("signoff", usual.signoff, True),
        "# The template that agents fill in. `pr` also has draft, labels, reviewers and assignees.\n"
        + _line("pr.template", usual.template, ".github/pull_request_template.md"),
        '# agent = "claude"\n# panes = 4\n# timeout = "60m"',
    ]
    return "\n\n".join(sections) + "\n"


def _line(key: str, value: object, example: object) -> str:
    # JSON's strings and lists are TOML's too, but for the delete character.
    written = json.dumps(value or example, ensure_ascii=False).replace("\x7f", "\\u007f")
    return f"{'' if value else '# '}{key} = {written}"


def detect(project: Project) -> Commands:
    found = {"python": _python(project), "node": _node(project)}
    for language, file, *commands in _OTHERS:
        if project.has(file):
            found.setdefault(language, Commands(*commands))
    setup = " && ".join(each.setup for each in found.values() if each.setup)
    check = " && ".join(each.check for each in found.values() if each.check)
    # A project's own test target wins, unless it would miss the virtual environment that our set-up makes.
    own = None if _VENV in setup and check else _own_check(project)
    return Commands(setup or None, own or check or None)


def _python(project: Project) -> Commands:
    requirements = sorted(filter(_REQUIREMENTS.fullmatch, project.files))
    has_tests = project.has(r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py")
    configured = {"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "pytest.ini", *requirements}
    if configured.isdisjoint(project.files) and (not has_tests or project.has(r"package\.json|go\.mod|Cargo\.toml")):
        return Commands()
    names_pytest = any("pytest" in project.text(name) for name in configured)
    test = ""
    if "manage.py" in project.files and not names_pytest:
        test = "python manage.py test"
    elif names_pytest or has_tests or "pytest.ini" in project.files:
        test = "python -m pytest -q"
    for lock, tool, install in _PYTHON_TOOLS:
        if lock in project.files or tool in project.table("pyproject.toml", "tool"):
            return Commands(install, f"{tool} run {test.removeprefix('python -m ')}" if test else None)
    packages = [f"-r {name}" for name in requirements]
    if "project" in project.table("pyproject.toml") or "setup.py" in project.files:
        offered = project.table("pyproject.toml", "project", "optional-dependencies")
        extras = ",".join(extra for extra in ("dev", "test", "tests", "testing") if extra in offered)
        packages.append(f"-e '.[{extras}]'" if extras else "-e .")
    if not packages:
        return Commands(None, test.replace("python", "python3") or None)
    # Each worktree needs its own environment: a shared editable install would test some other checkout's code.
    setup = f"{_VENV} && .venv/bin/pip install -q {' '.join(packages)}{' pytest' if 'pytest' in test else ''}"
    return Commands(setup, f".venv/bin/{test}" if test else None)


def _node(project: Project) -> Commands:
    if "package.json" not in project.files:
        return Commands()
    tool = str(project.table("package.json").get("packageManager")).partition("@")[0]
    locked = {name: install for lock, name, install in _NODE_TOOLS if project.has(lock)}
    if tool not in (name for _, name, _ in _NODE_TOOLS):
        tool = next(iter(locked), "npm")
    install = locked.get(tool, f"{tool} install")
    if tool == "yarn" and ".yarnrc.yml" in project.files:
        install = install.replace("--frozen-lockfile", "--immutable")
    test = project.table("package.json", "scripts").get("test")
    if not isinstance(test, str) or not test or "no test specified" in test:  # what `npm init` writes
        return Commands(install)
    return Commands(install, "bun run test" if tool == "bun" else f"{tool} test")


def _own_check(project: Project) -> str | None:
    for tool, names in (("make", ("GNUmakefile", "makefile", "Makefile")), ("just", ("justfile", "Justfile"))):
        for target in ("test", "check"):
            if re.search(rf"^{target}[ \t]*:(?!:?=)", project.text(*names), re.MULTILINE):
                return f"{tool} {target}"
    return next((f"./{script}" for script in ("scripts/test", "script/test") if script in project.files), None)
