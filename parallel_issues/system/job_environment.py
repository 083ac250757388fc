"""The caller's environment, less what would make a job test or change the user's checkout."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from parallel_issues.structs import Struct
from parallel_issues.system.git import Git
from parallel_issues.system.private_git import private_path
from parallel_issues.system.python_environments import has_editable_install, is_virtual

# Where programs look for code, or for the project. Any other variable that names the checkout may mean to.
_PROJECT_PATHS = (
    "PYTHONPATH", "MYPYPATH", "PYTHONUSERBASE", "NODE_PATH", "RUBYLIB", "GEM_PATH", "GEM_HOME", "PERL5LIB", "PERLLIB",
    "CLASSPATH", "GOPATH", "GOBIN", "GOWORK", "LUA_PATH", "LUA_CPATH", "JULIA_LOAD_PATH", "JULIA_PROJECT", "R_LIBS",
    "ERL_LIBS", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
    "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH", "AMENT_PREFIX_PATH", "BUNDLE_GEMFILE", "BUNDLE_PATH", "BUNDLE_BIN",
    "PIPENV_PIPFILE", "UV_PROJECT", "UV_WORKING_DIR", "PDM_PROJECT", "PIXI_PROJECT_MANIFEST", "PIXI_PROJECT_ROOT",
    "CARGO_MANIFEST_DIR", "COMPOSE_FILE", "NX_WORKSPACE_ROOT_PATH", "npm_config_local_prefix", "npm_package_json",
    "INIT_CWD", "PROJECT_CWD", "CLAUDE_PROJECT_DIR", "GITHUB_WORKSPACE", "CI_PROJECT_DIR", "CDPATH",
)  # fmt: skip
# One for all checkouts, unless it is a relative path inside each.
_BUILD_FOLDERS = (
    "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "UV_PROJECT_ENVIRONMENT", "TOX_WORK_DIR",
    "MIX_BUILD_PATH", "MIX_BUILD_ROOT", "MIX_DEPS_PATH", "DUNE_BUILD_DIR", "CABAL_BUILDDIR", "KBUILD_OUTPUT",
    "SWIFTPM_BUILD_DIR", "COVERAGE_FILE",
)  # fmt: skip
_CARGO_FOLDERS = {"target-dir": "CARGO_BUILD_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}
# All jobs would share the user's containers; `cd -` would lead to their folder; a shell's hook would undo our PATH.
_NEVER = ("COMPOSE_PROJECT_NAME", "OLDPWD", "DIRENV_DIR", "DIRENV_FILE", "DIRENV_DIFF", "DIRENV_WATCHES")
# A variable that names an active environment, and those that go with it.
_ACTIVATION = {
    "VIRTUAL_ENV": ("VIRTUAL_ENV_PROMPT", "PIPENV_ACTIVE", "POETRY_ACTIVE"),
    "CONDA_PREFIX": ("CONDA_DEFAULT_ENV", "CONDA_PROMPT_MODIFIER", "CONDA_SHLVL"),
}


class JobEnvironment(Struct, frozen=True, dict=True):
    git: Git
    inherited: Mapping[str, str]
    has_setup: bool

    def for_worktree(self, worktree: Path) -> dict[str, str]:
        """A path into the checkout becomes the same path in the worktree."""
        env = {name: value for name, value in self.inherited.items() if name not in self._left_out}
        for name in env.keys() & {"PATH", *_PROJECT_PATHS}:
            separator = ";" if name.startswith("LUA_") else os.pathsep
            entries = [entry for entry in env.pop(name).split(separator) if not self._is_dropped(entry)]
            if entries:
                env[name] = separator.join(self._moved(name, entry, worktree) for entry in entries)
        own = {_CARGO_FOLDERS[key]: str(private_path(worktree) / f"cargo-{key}") for key in self._shared_by_cargo}
        return own | env

    @cached_property
    def dropped(self) -> tuple[Path, ...]:
        """The virtual environments that jobs do not get."""
        return tuple(
            prefix
            for prefix in self._prefixes
            if is_virtual(prefix) and (self._imports_checkout(prefix) or (self.has_setup and self._relative(prefix)))
        )

    def other_editable_installs(self) -> Iterator[Path]:
        """Installations of Python that import the checkout, and that cannot be left out."""
        return (prefix for prefix in self._prefixes if not is_virtual(prefix) and self._imports_checkout(prefix))

    @cached_property
    def _shared_by_cargo(self) -> set[str]:
        """The build folders that the user's Cargo settings name for all projects, unless this one has its own."""
        homes = [Path(self.inherited["HOME"], ".cargo")] if self.inherited.get("HOME") else []
        homes += [Path(self.inherited["CARGO_HOME"])] if self.inherited.get("CARGO_HOME") else []
        shared = {key for home in homes for key in _cargo_folders(home)}
        return shared - _cargo_folders(self.git.root / ".cargo")

    @cached_property
    def _left_out(self) -> set[str]:
        names = {*_NEVER, *(name for name in _BUILD_FOLDERS if self.inherited.get(name, "").startswith(("/", "..")))}
        for name in (*_ACTIVATION, "UV_PYTHON", "PYTHONHOME"):
            if self._is_dropped(self.inherited.get(name, "")):
                names.update((name, *_ACTIVATION.get(name, ())))
        return names

    @cached_property
    def _prefixes(self) -> list[Path]:
        """An environment is also active if it is merely on PATH."""
        on_path = (Path(entry).parent for entry in self.inherited.get("PATH", "").split(os.pathsep))
        named = (Path(self.inherited.get(name, "")) for name in _ACTIVATION)
        return list(dict.fromkeys(Path(os.path.realpath(path)) for path in (*named, *on_path) if path.is_absolute()))

    @cached_property
    def _checkouts(self) -> list[Path]:
        """Where we were started in a linked worktree, the main one too."""
        common = self.git.common_dir
        return list(dict.fromkeys([self.git.root, *([common.parent] if common.name == ".git" else [])]))

    def _imports_checkout(self, prefix: Path) -> bool:
        return any(has_editable_install(prefix, checkout) for checkout in self._checkouts)

    def _is_dropped(self, entry: str) -> bool:
        # Not the entry's own target: an environment's `python` is a link that leads out of it.
        paths = (Path(os.path.realpath(path)) for path in (entry, Path(entry).parent) if entry.startswith("/"))
        return any(path.is_relative_to(prefix) for path in paths for prefix in self.dropped)

    def _relative(self, path: Path) -> Path | None:
        return next((path.relative_to(root) for root in self._checkouts if path.is_relative_to(root)), None)

    def _moved(self, name: str, entry: str, worktree: Path) -> str:
        """Programs that git does not track stay, unless there is a `setup` to install them in the worktree."""
        relative = self._relative(Path(os.path.realpath(entry))) if entry.startswith("/") else None
        if relative is None:
            return entry
        # Where the home folder is itself a checkout, what it does not track is no part of the project.
        may_stay = (name == "PATH" and not self.has_setup) or self._relative(Path.home())
        if may_stay and Path(entry).exists() and not self.git.run("ls-files", "--", f":(literal){relative}").stdout:
            return entry
        return str(worktree / relative)


def _cargo_folders(folder: Path) -> set[str]:
    for name in ("config", "config.toml"):
        with suppress(OSError, ValueError, TypeError):
            return set(tomllib.loads((folder / name).read_text("utf-8-sig")).get("build", ())) & set(_CARGO_FOLDERS)
    return set()
