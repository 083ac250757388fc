"""One of our linked worktrees: making it, looking at it without a lock, and removing it."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path

from parallel_issues.structs import Struct
from parallel_issues.system.git import UNATTENDED, Git, config_variables
from parallel_issues.system.locks import locked

# Runs a command that may take long, and gives its status and the end of its output.
RunStep = Callable[[Sequence[str], Path, Mapping[str, str]], tuple[int, str]]
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
# A commit would otherwise start maintenance in the background, which the end of the job would kill.
_NO_MAINTENANCE = {"gc.auto": "0", "maintenance.auto": "false", "core.fsmonitor": "false"}
_NO_LFS = {"filter.lfs.required": "false", "filter.lfs.process": "", "filter.lfs.smudge": "", "filter.lfs.clean": ""}
# The kinds of entry in `git status --porcelain=v2`: changed, unmerged, untracked and ignored.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class WorktreeStatus(Struct, frozen=True):
    head: str | None
    changed: tuple[str, ...]  # tracked, or staged to be
    unmerged: tuple[str, ...]
    untracked: tuple[str, ...]  # a repository inside the worktree is one entry, ending in `/`
    ignored: tuple[str, ...]  # so is a folder that is ignored as a whole


class Worktree(Git, frozen=True, dict=True):
    """Its git commands, and so the hooks, get exactly `env`."""

    shared: Path  # the repository's common directory
    env: Mapping[str, str]

    def at(self, folder: Path) -> "Worktree":
        return Worktree(folder, self.shared, self.env)

    @property
    def git_env(self) -> dict[str, str]:
        env = {**self.env, **UNATTENDED, "GIT_LFS_SKIP_SMUDGE": "1"}
        # Should `.git` be gone, git must not go on to some repository further up.
        return {**env, "GIT_CEILING_DIRECTORIES": str(self.root.parent), **config_variables(env, _NO_MAINTENANCE)}

    @cached_property
    def git_dir(self) -> Path:
        """A submodule's is not among the registered ones."""
        return next(iter(self.registrations()), None) or Path(self.line("rev-parse", "--absolute-git-dir"))

    def registrations(self) -> list[Path]:
        """The git directories that name this folder as theirs, whether or not it still exists."""
        found = []
        for git_dir in (self.shared / "worktrees").glob("*"):
            with suppress(OSError):
                pointer = os.fsdecode((git_dir / "gitdir").read_bytes()).rstrip("\n")
                if os.path.normpath(git_dir / pointer) == str(self.root / ".git"):
                    found.append(git_dir)
        return found

    def lock(self) -> AbstractContextManager[bool]:
        """git fails when it meets another worktree that is half made, or finds the shared configuration locked."""
        return locked(self.shared / "parallel-issues" / "worktrees.lock")

    def add(self, repository: Git, commit: str, branch: str | None, run_step: RunStep) -> None:
        """The files are checked out afterwards, so that the lock is held only briefly."""
        self.root.parent.mkdir(parents=True, exist_ok=True)
        self._unlock(branch)
        head = ["--no-track", "-B", branch] if branch else ["--detach"]
        with self.lock():
            repository.run("worktree", "add", "--quiet", "--no-checkout", *head, "--", str(self.root), commit)
        reset = ["git", "reset", "--quiet", "--hard", "--no-recurse-submodules"]
        status, output = run_step(reset, self.root, self.git_env)
        if status:
            raise OSError(output)

    def add_submodules(self, run_step: RunStep, modules: Path | None = None) -> list[str]:
        """Gives those that could not be fetched. The user's own clone of one is used where it has the commit."""
        missing = []
        for name, path in self.submodules().items():
            clone = (modules or self.shared / "modules") / name
            update = ["git", "submodule", "--quiet", "update", "--checkout", "--", path]
            from_clone = {f"submodule.{name}.url": str(clone), "protocol.file.allow": "always"}
            env = self.git_env | config_variables(self.git_env, from_clone)
            if not clone.is_dir() or run_step(update, self.root, env)[0]:
                remove_tree(self.root / path)
                remove_tree(self.git_dir / "modules" / name)
                (self.root / path).mkdir(parents=True)
                with self.lock():
                    self.run("submodule", "--quiet", "init", "--", path, check=False)
                run_step(update, self.root, self.git_env)
            if (self.root / path / ".git").exists():
                inner = self.at(self.root / path).add_submodules(run_step, clone / "modules")
                missing += [f"{path}/{below}" for below in inner]
            else:
                missing.append(path)
        return missing

    def submodules(self) -> dict[str, str]:
        """Names and paths, of those that are in the index."""
        if not (self.root / ".gitmodules").is_file():
            return {}
        pattern = r"^submodule\..*\.path$"
        listed = self.run("config", "-z", "--file", ".gitmodules", "--get-regexp", pattern, check=False)
        links = {entry.partition("\t")[2] for entry in self.names("ls-files", "-sz") if entry.startswith("160000")}
        entries = (entry.partition("\n") for entry in listed.text.split("\0"))
        paths = {key.removeprefix("submodule.").removesuffix(".path"): path for key, _, path in entries}
        return {name: path for name, path in paths.items() if path in links and ".." not in Path(name).parts}

    def cloned_submodules(self) -> dict[str, "Worktree"]:
        paths = self.submodules().values()
        return {path: self.at(self.root / path) for path in paths if (self.root / path / ".git").exists()}

    def update_index(self, entries: Iterable[str], *options: str, env: Mapping[str, str] | None = None) -> None:
        if listed := os.fsencode("".join(f"{entry}\0" for entry in entries)):
            self.run("update-index", "-z", *options, stdin=listed, env=env)

    def status(self, *, ignored: bool = False) -> WorktreeStatus:
        """Unlike `git diff`, this never refreshes the index, so it cannot get in the way of an agent's own git."""
        options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all"]
        options += ["--ignore-submodules=dirty", *(["--ignored=matching"] if ignored else [])]
        head = None
        found: dict[str, list[str]] = {kind: [] for kind in _FIELDS_BEFORE_PATH}
        for entry in self.names("status", *options):
            if entry.startswith("# branch.oid ") and not entry.endswith("(initial)"):
                head = entry.split()[2]
            elif entry[0] in found:
                found[entry[0]].append(entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1])
        return WorktreeStatus(head, (*found["1"], *found["u"]), tuple(found["u"]), tuple(found["?"]), tuple(found["!"]))

    def repair(self, branch: str | None) -> None:
        """Undo what a killed or careless program did to git's own files. Only for when none is running here."""
        link = self.root / ".git"
        if not link.is_file():
            remove_tree(link)
            self.root.mkdir(parents=True, exist_ok=True)
            link.write_bytes(b"gitdir: " + os.fsencode(self.git_dir) + b"\n")
        for lock in self.git_dir.glob("*.lock"):
            lock.unlink(missing_ok=True)
        self._unlock(branch)

    def _unlock(self, branch: str | None) -> None:
        if branch:
            (self.shared / f"refs/heads/{branch}.lock").unlink(missing_ok=True)

    def remove(self) -> None:
        """By hand: `git worktree remove` refuses submodules, and `prune` would also drop the user's absent ones."""
        remove_tree(self.root)
        for git_dir in self.registrations():
            # In one step, as other people's git commands read it without our lock.
            renamed = self.shared / "parallel-issues" / f"removing-{os.urandom(4).hex()}"
            with self.lock():
                git_dir.rename(renamed)
            remove_tree(renamed)


def tolerating_absent_lfs(repository: Git, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with the LFS filter turned off if it is configured but cannot run. Git would refuse to check out."""
    if not shutil.which("git-lfs", path=env.get("PATH")):
        commands = repository.run("config", "--get-regexp", r"^filter\.lfs\.(process|smudge|clean)$", check=False).text
        if " git-lfs" in commands or " git lfs" in commands:
            return {**env, **config_variables(env, _NO_LFS)}
    return dict(env)


def remove_tree(path: Path) -> None:
    """Read-only folders too, such as Go's module cache makes. A link is removed, never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
