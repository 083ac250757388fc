"""A worktree's submodules. Their git directories are inside the job's private one, so they are not trusted either."""

import os
from pathlib import Path

from parallel_issues.structs import replace
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git import config_variables
from parallel_issues.system.git_config import config_text, no_pushing
from parallel_issues.system.git_folder import GitFolder
from parallel_issues.system.private_git import private_path
from parallel_issues.system.worktree import NO_HOOKS, RunStep, Worktree

_HARMLESS = (
    r"^(core\.(repositoryformatversion|filemode|ignorecase|symlinks)|extensions\.(objectformat|refstorage)"
    r"|remote\..*\.(url|fetch))$"
)


def add_submodules(tree: Worktree, run_step: RunStep, clones: Path | None = None) -> list[str]:
    """Gives those that could not be fetched. The user's own clone of one is used where it has the commit."""
    missing = []
    for name, path in tree.submodules().items():
        clone = (clones or tree.shared / "modules") / name
        git_dir = (tree.own_dir or private_path(tree.root)) / "modules" / name
        update = ["git", *NO_HOOKS, "submodule", "--quiet", "update", "--checkout"]
        from_clone = {f"submodule.{name}.url": str(clone), "protocol.file.allow": "always"}
        env = tree.hook_env | config_variables(tree.hook_env, from_clone)
        if not clone.is_dir() or run_step([*update, "--", path], tree.root, env)[0]:
            remove_tree(tree.root / path)
            remove_tree(git_dir)
            (tree.root / path).mkdir(parents=True)
            run_step([*update, "--init", "--", path], tree.root, tree.hook_env)
        if not ((tree.root / path / ".git").exists() and GitFolder(git_dir).file("config")):
            missing.append(path)
            continue
        with (git_dir / "config").open("ab") as file:  # its origin may be the user's clone
            file.write(config_text(no_pushing(["origin"])))
        inner = replace(tree, root=tree.root / path, own_dir=git_dir)
        missing += [f"{path}/{below}" for below in add_submodules(inner, run_step, clone / "modules")]
    return missing


def cloned_submodules(tree: Worktree) -> dict[str, Worktree]:
    """By path, each with its settings reset. Only for when none of the job's programs is running."""
    found = {}
    for name, path in tree.submodules().items():
        root = tree.root / path
        if not os.path.lexists(root / ".git") or os.path.realpath(root) != str(root):
            continue
        # The last is where a worktree without a private git directory has them.
        places = (root / ".git", private_path(tree.root) / "modules" / name, tree.git_dir / "modules" / name)
        if git_dir := next((place for place in places if GitFolder(place).file("HEAD")), None):
            found[path] = replace(tree, root=root, own_dir=git_dir)
            _reset_settings(found[path], tree)
    return found


def _reset_settings(inner: Worktree, outer: Worktree) -> None:
    """Leave a submodule only the settings that say how its files are stored, and where they came from."""
    git_dir = inner.git_dir
    listed = outer.run("config", "-z", "--file", str(git_dir / "config"), "--get-regexp", _HARMLESS, check=False)
    kept = [entry.partition("\n")[::2] for entry in listed.text.split("\0") if entry]
    if not kept and (git_dir / "reftable").is_dir():
        kept = [("core.repositoryformatversion", "1"), ("extensions.refstorage", "reftable")]
    for name in ("config", "commondir", *(lock.name for lock in git_dir.glob("*.lock"))):
        remove_tree(git_dir / name)
    settings = [*kept, ("core.worktree", str(inner.root)), *no_pushing(["origin"])]
    (git_dir / "config").write_bytes(config_text(settings))
