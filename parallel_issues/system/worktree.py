"""One of our worktrees, as the tool's own commands see it: through its registration, whatever its `.git` says."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path

from parallel_issues.structs import Struct, replace
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git import UNATTENDED, Git, config_variables
from parallel_issues.system.git_config import UserConfig
from parallel_issues.system.locks import locked
from parallel_issues.system.process import CommandError, Completed

# Runs a command that may take long, and gives its status and the end of its output.
RunStep = Callable[[Sequence[str], Path, Mapping[str, str]], tuple[int, str]]
RunConfined = Callable[[Sequence[str], Path, Mapping[str, str], bytes, float], Completed]
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
# A commit would otherwise start maintenance in the background, which the end of the job would kill.
_NO_MAINTENANCE = {"gc.auto": "0", "maintenance.auto": "false", "core.fsmonitor": "false"}
# A hook would get a GIT_DIR in the user's repository, and a submodule's settings are the agent's.
_OWN_SETTINGS = {**_NO_MAINTENANCE, "core.hooksPath": os.devnull, "submodule.recurse": "false"}
_OWN_SETTINGS["core.splitIndex"] = "false"  # the index is copied, as one file
_NO_LFS = {"filter.lfs.required": "false", "filter.lfs.process": "", "filter.lfs.smudge": "", "filter.lfs.clean": ""}
# The kinds of entry in `git status --porcelain=v2`: changed, unmerged, untracked and ignored.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class WorktreeStatus(Struct, frozen=True):
    head: str | None
    branch: str | None
    changed: tuple[str, ...]  # tracked, or staged to be
    unmerged: tuple[str, ...]
    untracked: tuple[str, ...]  # a repository inside the worktree is one entry, ending in `/`
    ignored: tuple[str, ...]  # so is a folder that is ignored as a whole


class UserRepository(Git, frozen=True, dict=True):
    """The user's repository, for a job's own commands. They run no hook."""

    shared: Path  # its common directory
    env: Mapping[str, str]  # of the job's programs
    user_env: Mapping[str, str] | None = None  # the same, before git's variables were set for the job
    user_config: UserConfig | None = None

    @property
    def own_env(self) -> Mapping[str, str]:
        return self.env if self.user_env is None else self.user_env

    @property
    def git_env(self) -> dict[str, str]:
        settings = dict(_OWN_SETTINGS)
        if self.user_config:
            settings |= self.user_config.identity
            hooks = self.user_config.matching(r"hook\..+\.event")  # from git 2.54, a hook may also be a setting
            settings |= {f"{key.removesuffix('.event')}.enabled": "false" for key in hooks}
        return _unattended(self.own_env, settings)

    @cached_property
    def fallback_identity(self) -> dict[str, str]:
        if self.user_config and self.user_config.get("user.name") and self.user_config.get("user.email"):
            return {}
        return super().fallback_identity

    def object_folders(self) -> list[Path]:
        """Its own, and those that it borrows from in turn."""
        folders = [self.shared / "objects"]
        for folder in folders:
            with suppress(OSError):
                listed = (os.fsdecode(line) for line in (folder / "info/alternates").read_bytes().splitlines())
                folders += [path for line in listed if line and (path := (folder / line).resolve()) not in folders]
        return folders

    @property
    def lfs_store(self) -> Path:
        return self.shared / ((self.user_config and self.user_config.get("lfs.storage")) or "lfs")


class Worktree(UserRepository, frozen=True, dict=True):
    own_dir: Path | None = None  # a submodule's git directory, which is not among the registered ones
    run_confined: RunConfined | None = None  # set if the job has a sandbox

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = 600,
        check: bool = True,
    ) -> Completed:
        """A submodule's git directory is the agent's to write, so its commands are confined as the agent is."""
        if not self.run_confined or not self.own_dir or self.own_dir.is_relative_to(self.shared):
            return super().run(*args, stdin=stdin, env=env, timeout=timeout, check=check)
        inside = replace(self, user_env=None).git_env | dict(env or {})
        done = self.run_confined(["git", *args], self.root, inside, stdin, timeout)
        if check and done.status:
            raise CommandError(done)
        return done

    @property
    def git_env(self) -> dict[str, str]:
        """Never for a command that runs hooks."""
        return {**super().git_env, "GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}

    @property
    def hook_env(self) -> dict[str, str]:
        """For the tool's git commands that go through `.git`, and so may run the job's code."""
        return _unattended(self.env, _NO_MAINTENANCE)

    @cached_property
    def git_dir(self) -> Path:
        if found := self.own_dir or next(iter(self.registrations()), None):
            return found
        raise OSError(f"{self.root} is not a worktree that git knows")

    def anew(self) -> "Worktree":
        """The next worktree at this path. Its registration may have another name."""
        return replace(self)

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

    def add(self, repository: Git, commit: str, branch: str | None) -> None:
        """With no files yet, so that the lock is held only briefly."""
        self.root.parent.mkdir(parents=True, exist_ok=True)
        self._unlock(branch)
        head = ["--no-track", "-B", branch] if branch else ["--detach"]
        # Locked, or the user's `git worktree prune` would drop it whenever its `.git` is missing.
        options = ["--quiet", "--no-checkout", "--lock", "--reason=in use by parallel-issues", *head]
        with self.lock():
            repository.run("worktree", "add", *options, "--", str(self.root), commit)
        (self.git_dir / "info/sparse-checkout").unlink(missing_ok=True)  # the user's, which would hide files

    def check_out(self, timeout: float) -> None:
        self.run("reset", "--quiet", "--hard", "--no-recurse-submodules", timeout=timeout)

    def submodules(self) -> dict[str, str]:
        """Names and paths, of those that are in the index."""
        if not (self.root / ".gitmodules").is_file():
            return {}
        pattern = r"^submodule\..*\.path$"
        listed = self.run("config", "-z", "--file", ".gitmodules", "--get-regexp", pattern, check=False)
        links = {entry.partition("\t")[2] for entry in self.names("ls-files", "-sz") if entry.startswith("160000")}
        entries = (entry.partition("\n") for entry in listed.text.split("\0"))
        paths = {key.removeprefix("submodule.").removesuffix(".path"): path for key, _, path in entries}
        return {name: path for name, path in paths.items() if path in links and not {"..", "/"} & {*Path(name).parts}}

    def update_index(self, entries: Iterable[str], *options: str, env: Mapping[str, str] | None = None) -> None:
        if listed := os.fsencode("".join(f"{entry}\0" for entry in entries)):
            self.run("update-index", "-z", *options, stdin=listed, env=env)

    def status(self, *, ignored: bool = False) -> WorktreeStatus:
        """Unlike `git diff`, this never refreshes the index, so it cannot get in the way of an agent's own git."""
        options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all"]
        options += ["--ignore-submodules=dirty", *(["--ignored=matching"] if ignored else [])]
        head = branch = None
        found: dict[str, list[str]] = {kind: [] for kind in _FIELDS_BEFORE_PATH}
        for entry in self.names("status", *options):
            if entry.startswith("# branch.oid ") and not entry.endswith("(initial)"):
                head = entry.split()[2]
            elif entry.startswith("# branch.head ") and not entry.endswith(" (detached)"):
                branch = entry.removeprefix("# branch.head ")
            elif entry[0] in found:
                found[entry[0]].append(entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1])
        changed = (*found["1"], *found["u"])
        return WorktreeStatus(head, branch, changed, tuple(found["u"]), tuple(found["?"]), tuple(found["!"]))

    def point_at(self, git_dir: Path) -> None:
        """Make that the git directory of whatever else runs here."""
        remove_tree(self.root / ".git")
        (self.root / ".git").write_bytes(b"gitdir: " + os.fsencode(git_dir) + b"\n")

    def hand_over(self) -> None:
        """Make it an ordinary worktree of the user's repository, for a person to work in."""
        self.point_at(self.git_dir)
        (self.git_dir / "locked").unlink(missing_ok=True)

    def repair(self, branch: str | None) -> None:
        """Remove the locks of a command that was killed. Only for when none is running here."""
        for lock in self.git_dir.glob("*.lock"):
            lock.unlink(missing_ok=True)
        self._unlock(branch)

    def _unlock(self, branch: str | None) -> None:
        if branch:
            with suppress(FileNotFoundError, NotADirectoryError):  # with reftable, refs/heads is a file
                (self.shared / f"refs/heads/{branch}.lock").unlink()

    def remove(self) -> None:
        """By hand: `git worktree remove` refuses submodules, and `prune` would also drop the user's absent ones."""
        remove_tree(self.root)
        for git_dir in self.registrations():
            # In one step, as other people's git commands read it without our lock.
            renamed = self.shared / "parallel-issues" / f"removing-{os.urandom(4).hex()}"
            with self.lock():
                git_dir.rename(renamed)
            remove_tree(renamed)


def _unattended(env: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    return {**env, **UNATTENDED, "GIT_LFS_SKIP_SMUDGE": "1", **config_variables(env, settings)}


def tolerating_absent_lfs(config: UserConfig, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with the LFS filter turned off if it is configured but cannot run. Git would refuse to check out."""
    commands = config.matching(r"filter\.lfs\.(process|smudge|clean)").values()
    needed = any(command.startswith(("git-lfs", "git lfs")) for command in commands)
    if needed and not shutil.which("git-lfs", path=env.get("PATH")):
        return {**env, **config_variables(env, _NO_LFS)}
    return dict(env)
