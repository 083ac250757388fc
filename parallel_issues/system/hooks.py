"""The user's hooks in a job: bringing them along, and running them as they stood before the agent started."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from parallel_issues.system.files import remove_tree
from parallel_issues.system.git import Git
from parallel_issues.system.git_config import UserConfig, config_text
from parallel_issues.system.git_folder import GitFolder
from parallel_issues.system.private_git import PrivateGit
from parallel_issues.system.worktree import RunStep

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_STAND_IN = ".parallel-issues-hooks"
_Files = dict[str, tuple[int, bytes] | Path]  # the mode and content of each, or where it leads


class Hooks:
    def __init__(self, private: PrivateGit) -> None:
        self._private = private
        self._tree = private.tree

    def bring(self, checkout: Git, config: UserConfig) -> bool:
        """Put the user's hooks into the template. Gives whether that added files to the worktree."""
        root, setting = self._tree.root, config.get("core.hookspath")
        source = users_hooks(config, self._tree.shared)
        inside = _inside(source, checkout.root)
        added = bool(inside) and self._bring_ignored(checkout, source)
        if inside and (root / inside).is_dir():
            path = str(inside)
        else:
            path = str(self._private.path / "hooks")
            self._copy_hooks(source, checkout.root)
            self._link_worktree_files()
        (self._private.template / "hooks").mkdir(exist_ok=True)
        if setting is not None:  # otherwise it stays unset, or `pre-commit install` would refuse
            with (self._private.template / "config").open("ab") as file:
                file.write(config_text([("core.hooksPath", path)]))
        return added

    def freeze(self, base: str, start: str) -> None:
        """Keep a copy of the hooks that the template names, as they now stand but for the task's earlier edits."""
        template, frozen = self._private.template, self._frozen
        remove_tree(frozen)
        frozen.mkdir()
        config = GitFolder(template).text("config").lower()
        path = ""
        if "hookspath" in config:
            lookup = ["config", "--file", str(template / "config"), "--type=path", "--get", "core.hooksPath"]
            path = self._tree.run(*lookup, check=False).text.removesuffix("\n")
        folder = Path(os.path.normpath(self._tree.root / path))
        if not path or folder == self._private.path / "hooks":
            folder, path = template / "hooks", ".git/hooks"
        elif inside := _inside(folder, self._tree.root):
            path = str(inside)
        (frozen / "path").write_bytes(os.fsencode(path))
        names = [file.name for file in folder.glob("*") if os.access(file, os.X_OK)]
        if folder == template / "hooks" or _inside(folder, self._tree.root):
            whole = _with_scripts(folder)
            files = _read(whole, self._tree.root)
            if start != base and _inside(whole, self._tree.root):
                files = self._without_edits(files, whole, base, start)
            _write(frozen / "files", files)
            kept = frozen / "files" / folder.relative_to(whole)
            names = [file.name for file in kept.glob("*") if file.is_symlink() or os.access(file, os.X_OK)]
        if "[hook " in config:  # from git 2.54, a hook may also be a setting
            events = ["config", "--file", str(template / "config"), "--get-regexp", r"^hook\..*\.event$"]
            names += [line.rpartition(" ")[2] for line in self._tree.run(*events, check=False).text.splitlines()]
        (frozen / "names").write_bytes(os.fsencode("\n".join(names)))

    def has(self, *names: str) -> bool:
        return not set(names).isdisjoint(GitFolder(self._frozen).text("names").split("\n"))

    @contextmanager
    def staged(self, head: str, branch: str | None) -> Iterator[GitFolder]:
        """Give the worktree a fresh `.git` folder, with the tool's index and the frozen hooks, for `git` to run in.

        With a real folder, git gives hooks no GIT_DIR, so one that makes a repository elsewhere works as it does in
        the user's checkout.
        """
        tree, private = self._tree, self._private
        git_dir = tree.root / ".git"
        remove_tree(git_dir)
        stand_in = None
        try:
            borrowed = [place / "objects" for place in (tree.shared, private.path) if (place / "objects").is_dir()]
            private.fill(git_dir, head, branch, borrowed)
            folder = tree.root / GitFolder(self._frozen).text("path")
            whole = _with_scripts(folder)
            frozen = _read(self._frozen / "files", self._frozen)
            if frozen and _read(whole, tree.root) != frozen:
                # At the same depth, since hooks find their scripts by relative paths.
                within_reach = Path(os.path.realpath(whole.parent)).is_relative_to(tree.root)
                stand_in = (whole.parent if within_reach and whole.parent.is_dir() else git_dir) / _STAND_IN
                remove_tree(stand_in)
                _write(stand_in, {".gitignore": (0o644, b"*\n")})
                _write(stand_in, {name: file for name, file in frozen.items() if name != ".gitignore"})
                folder = stand_in / folder.relative_to(whole)
            if folder != git_dir / "hooks" or "hookspath" in GitFolder(git_dir).text("config").lower():
                settings = GitFolder(git_dir).read("config") + b"\n" + config_text([("core.hooksPath", str(folder))])
                remove_tree(git_dir / "config")
                (git_dir / "config").write_bytes(settings)
            yield GitFolder(git_dir)
        finally:
            if stand_in and os.path.realpath(stand_in.parent) == str(stand_in.parent):
                remove_tree(stand_in)
            tree.point_at(private.path)

    def run(self, run_step: RunStep, head: str, branch: str | None, *hook_and_options: str) -> tuple[int, str]:
        """`git hook run`. What the hook does to git is thrown away."""
        with self.staged(head, branch):
            return self.git(run_step, ["hook", "run", "--ignore-missing", *hook_and_options])

    def git(self, run_step: RunStep, args: Sequence[str], env: Mapping[str, str] | None = None) -> tuple[int, str]:
        """A git command that runs hooks. Only for use within `staged`."""
        tree = self._tree
        own = {"GIT_CONFIG_GLOBAL": str(tree.root / ".git/global-config")}
        return run_step(["git", *args], tree.root, {**tree.hook_env, **own, **(env or {})})

    @property
    def _frozen(self) -> Path:
        return self._tree.git_dir / "frozen-hooks"

    def _without_edits(self, files: _Files, folder: Path, base: str, start: str) -> _Files:
        """Or an agent that disarmed a hook would get past it on its next attempt."""
        tree, files = self._tree, dict(files)
        words = tree.names("--literal-pathspecs", "diff-tree", "-r", "-z", base, start, "--", str(folder))
        for change, path in zip(words[::2], words[1::2], strict=True):
            mode, _, blob, *_ = change.removeprefix(":").split()
            name = os.path.relpath(tree.root / path, folder)
            if mode == "000000":
                files.pop(name, None)
            elif mode.startswith("100") and name != ".":
                files[name] = (int(mode, 8) & 0o777, tree.run("cat-file", "blob", blob).stdout)
        return files

    def _bring_ignored(self, checkout: Git, source: Path) -> bool:
        """husky keeps part of itself in a folder that git ignores."""
        folder = str(_with_scripts(source).relative_to(checkout.root))
        options = ["-z", "--others", "--ignored", "--exclude-standard"]
        added = False
        for name in checkout.names("--literal-pathspecs", "ls-files", *options, "--", folder):
            file, target = checkout.root / name, self._tree.root / name
            if file.is_file() and not os.path.lexists(target) and os.path.realpath(target) == str(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, target)
                added = True
        return added

    def _copy_hooks(self, source: Path, checkout: Path) -> None:
        """Never as a link to the user's file, through which an installer would write."""
        target = self._private.template / "hooks"
        target.mkdir()
        for file in source.glob("*"):
            if file.suffix == ".sample" or not file.exists():
                continue
            inside = _inside(file.resolve(), checkout)
            if inside and (self._tree.root / inside).exists():
                (target / file.name).symlink_to(self._tree.root / inside)
            elif file.is_dir():
                if file.name != ".git":
                    shutil.copytree(file, target / file.name, ignore_dangling_symlinks=True)
            elif file.resolve().is_relative_to(checkout) or file.resolve().is_relative_to(self._tree.shared):
                shutil.copy(file, target / file.name)
            elif os.access(file, os.X_OK):  # it may need the files around it
                quoted = os.fsencode(file).replace(b"'", b"'\\''")
                _write(target, {file.name: (0o755, b"#!/bin/sh\nexec '" + quoted + b'\' "$@"\n')})

    def _link_worktree_files(self) -> None:
        """In the agent's own commits, a hook that looks for `../../scripts` is to find the worktree's."""
        copied = GitFolder(self._private.template / "hooks")
        if any(b"../.." in copied.read(name) for name in copied.names(".")):
            self._private.path.parent.mkdir(exist_ok=True)
            for entry in self._tree.root.iterdir():
                link = self._private.path.with_name(entry.name)
                if entry.name != ".git" and not link.is_symlink():
                    link.symlink_to(entry)


def users_hooks(config: UserConfig, shared: Path) -> Path:
    setting = config.get("core.hookspath")
    if setting is None:
        return shared / "hooks"
    return Path(os.path.realpath(config.checkout / os.path.expanduser(setting or os.devnull)))  # noqa: PTH111


def _inside(path: Path, root: Path) -> Path | None:
    """Its place among the files of a checkout."""
    if root not in path.parents or ".git" in path.relative_to(root).parts:
        return None
    return path.relative_to(root)


def _with_scripts(hooks: Path) -> Path:
    """husky 9's hooks are in `.husky/_`, and only start the scripts in the folder above."""
    return hooks.parent if hooks.name == "_" else hooks


def _read(folder: Path, root: Path) -> _Files:
    """Links are followed only to files within `root`."""
    found: _Files = {}
    real = Path(os.path.realpath(folder))
    for name in GitFolder(folder).names(".") if real == folder or real.is_relative_to(root) else ():
        file = folder / name
        if file.is_symlink() and not (file.is_file() and file.resolve().is_relative_to(root)):
            found[name] = file.readlink()
        elif file.is_file() and name != ".gitignore":
            found[name] = (file.stat().st_mode & 0o777, file.read_bytes())
    return found


def _write(folder: Path, files: _Files) -> None:
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            file.symlink_to(content)
        else:
            file.write_bytes(content[1])
            file.chmod(content[0])
