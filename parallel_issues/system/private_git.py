"""The git directory that a job's programs see. It borrows the user's objects, and shares nothing else.

A worktree has three git directories:

- Its registration in the user's repository, `Worktree.git_dir`. Only the tool's own commands use it, with no hooks.
- A template inside that, which holds the settings, hooks and refs that the job is given.
- The private one, a copy of the template. The worktree's `.git` leads there, and nothing in it is trusted.
"""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from parallel_issues.system.files import remove_tree
from parallel_issues.system.git_config import UserConfig, config_text, global_files
from parallel_issues.system.git_folder import GitFolder
from parallel_issues.system.worktree import Worktree

UNFINISHED = ("rebase-merge", "rebase-apply", "sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
_FROM_USER = ("info/attributes", "info/exclude", "info/grafts", "shallow")
_FILTER_KEYS = ("git-crypt", "crypt")  # git-crypt and transcrypt look for these in the git directory in use
_SET_UP = ("config", "global-config", "hooks", "info", "shallow")
_STATE = ("HEAD", "index", "refs", "packed-refs", "reftable", "logs", "commondir", "config.worktree", "MERGE_HEAD")


def private_path(root: Path) -> Path:
    """It is called `.git`, or a hook's `git init`, which inherits GIT_DIR, would turn it bare."""
    return root.parent.with_name(f"{root.parent.name}.{root.name}.git") / ".git"


def job_variables(root: Path, env: Mapping[str, str]) -> dict[str, str]:
    """They keep `git config --global`, and a git that finds no `.git`, away from what is the user's."""
    ceilings = filter(None, (str(root.parent), env.get("GIT_CEILING_DIRECTORIES")))
    variables = {
        "GIT_CONFIG_GLOBAL": str(private_path(root) / "global-config"),
        "GIT_CEILING_DIRECTORIES": os.pathsep.join(ceilings),
    }
    if git := _git_on_path(env):  # just ahead of it, so that all other programs are found as before
        entries = env["PATH"].split(os.pathsep)
        entries.insert(list(map(Path, entries)).index(git.parent), str(_wrapper_path(root).parent))
        variables["PATH"] = os.pathsep.join(entries)
    return variables


def _git_on_path(env: Mapping[str, str]) -> Path | None:
    found = shutil.which("git", path=env.get("PATH", ""))
    return Path(found) if found and found.startswith("/") else None


def _wrapper_path(root: Path) -> Path:
    return private_path(root).with_name(".parallel-issues-bin") / "git"


class PrivateGit:
    def __init__(self, tree: Worktree) -> None:
        self.tree = tree
        self.path = private_path(tree.root)
        self.folder = GitFolder(self.path)

    @property
    def template(self) -> Path:
        return self.tree.git_dir / "template"

    def make_template(self, config: UserConfig, commit: str, base_names: Sequence[str], shown: str | None) -> None:
        """Each of `base_names` is to mean `commit`, as a branch and on every remote. The last is their HEAD.

        Of the user's branches, only the one that is `shown` is there.
        """
        tree, template = self.tree, self.template
        remove_tree(template)
        (template / "info").mkdir(parents=True)
        for name in _FROM_USER:
            if (tree.shared / name).is_file():
                shutil.copyfile(tree.shared / name, template / name)
        for name in _FILTER_KEYS:
            if keys := _filter_keys(config.checkout, tree.shared, name):
                shutil.copytree(keys, template / name)
                remove_tree(tree.git_dir / name)
                (tree.git_dir / name).symlink_to(keys)
        (template / "config").write_bytes(config_text(config.for_job(sha256=len(commit) > 40)))
        # `git config --global user.email`, which hooks ask, follows no include.
        author = [(s.key, s.value) for s in config.settings if s.scope == "global" and s.key.startswith("user.")]
        includes = [("include.path", file) for file in global_files(tree.own_env)]
        (template / "global-config").write_bytes(config_text([*author, *includes]))
        wanted = ["refs/tags", "refs/replace", *([f"refs/heads/{shown}"] if shown else [])]
        listed = tree.line("for-each-ref", "--format=%(refname) %(objectname)", *wanted)
        refs = dict(line.split(" ") for line in listed.split("\n") if line)
        for place in ("heads", *(f"remotes/{remote}" for remote in config.remotes)):
            refs |= {f"refs/{place}/{name}": commit for name in base_names}
        _write_refs(template, refs)
        for remote in config.remotes if base_names else ():
            (template / "refs/remotes" / remote).mkdir(parents=True, exist_ok=True)
            head = f"ref: refs/remotes/{remote}/{base_names[-1]}\n"
            (template / "refs/remotes" / remote / "HEAD").write_bytes(os.fsencode(head))

    def write_wrapper(self, home: Path | None) -> None:
        """A `git` for PATH. A test that sets HOME wants global settings of its own, which ours would override."""
        if not (git := _git_on_path(self.tree.own_env)):
            return
        wrapper = _wrapper_path(self.tree.root)
        wrapper.parent.mkdir(parents=True, exist_ok=True)
        script = f"""#!/bin/sh
if [ "$GIT_CONFIG_GLOBAL" = {shlex.quote(str(self.path / "global-config"))} ]; then
  [ "$HOME" -ef {shlex.quote(str(home or self.tree.env.get("HOME", "")))} ] || unset GIT_CONFIG_GLOBAL
fi
exec {shlex.quote(str(git))} "$@"
"""
        wrapper.write_bytes(os.fsencode(script))
        wrapper.chmod(0o755)

    def adopt_setup(self) -> None:
        """What `setup` did to the settings, hooks and refs is to last, whatever the agent does."""
        for name in _SET_UP:
            if os.path.lexists(self.path / name):
                _replace(self.template / name, self.path / name)
        _write_refs(self.template, {ref: commit for ref, commit in self.folder.refs().items() if ref != "refs/stash"})

    def reset(self, head: str, branch: str | None) -> None:
        """Make it, or put all but its objects back as the template has them, and lead the worktree there."""
        if self.path.is_symlink() or not self.path.is_dir():
            remove_tree(self.path)
        for name in (*_STATE, *UNFINISHED, "shallow", *(lock.name for lock in self.path.glob("*.lock"))):
            remove_tree(self.path / name)
        self.fill(self.path, head, branch, [self.tree.shared / "objects"])
        self.tree.point_at(self.path)

    def fill(self, folder: Path, head: str, branch: str | None, borrowed: Sequence[Path]) -> None:
        """Make a git directory from the template, with the tool's own index."""
        for made in (folder, *(folder / name for name in ("objects", "objects/info", "objects/pack", "refs"))):
            if made.is_symlink() or not made.is_dir():
                remove_tree(made)
                made.mkdir(parents=True)
        for entry in self.template.iterdir():
            _replace(folder / entry.name, entry)
        alternates = folder / "objects/info/alternates"
        remove_tree(alternates)
        alternates.write_bytes(b"".join(os.fsencode(path) + b"\n" for path in borrowed))
        (folder / "refs/heads").mkdir()
        (folder / "refs/tags").mkdir()
        if branch:
            ref = folder / "refs/heads" / branch
            ref.parent.mkdir(parents=True, exist_ok=True)
            ref.write_text(f"{head}\n")
        (folder / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n" if branch else f"{head}\n"))
        if (self.tree.git_dir / "index").exists():
            # With its time, by which git tells the entries that it must compare by content.
            shutil.copy2(self.tree.git_dir / "index", folder / "index")

    def remove(self) -> None:
        remove_tree(self.path.parent)


def _filter_keys(checkout: Path, shared: Path, name: str) -> Path | None:
    """If the user's checkout is itself a linked worktree, they may be in its own git directory."""
    pointer = GitFolder(checkout).text(".git").removeprefix("gitdir: ").rstrip("\n")
    places = [checkout / pointer / name] if pointer else []
    return next((place for place in (*places, shared / name) if place.is_dir()), None)


def _write_refs(git_dir: Path, refs: Mapping[str, str]) -> None:
    """As files, even where the user has reftable, so that they can be read without git."""
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(f"{commit} {ref}\n" for ref, commit in refs.items())))


def _replace(target: Path, source: Path) -> None:
    """Never through a link, at either end."""
    remove_tree(target)
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy(source, target, follow_symlinks=False)
