"""A git repository: what it holds, and the changes to it that need no checkout."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO

from parallel_issues.errors import UserError
from parallel_issues.model.commit import Merge, are_ids
from parallel_issues.structs import Struct
from parallel_issues.system import process

UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
# As `git -c` sets it. Unlike GIT_CONFIG_COUNT, nothing else of ours uses this variable.
_NO_HOOKS = f"'core.hooksPath={os.devnull}'"
PATCH_LIMIT = 100_000  # bytes; more is of no use in a prompt
FILE_LIMIT = 2_000_000  # of a manifest, a workflow or the like
_FALLBACK_IDENTITY = {"NAME": "parallel-issues", "EMAIL": "parallel-issues@localhost"}


def config_variables(env: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """The variables that give git these settings, on top of those that `env` gives it."""
    first = int(env.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return added


class Git(Struct, frozen=True, dict=True):
    root: Path  # the top of a checkout or worktree

    @classmethod
    def find(cls, folder: Path) -> "Git":
        done = process.run(["git", "rev-parse", "--show-toplevel"], cwd=folder, check=False)
        if done.status == process.NOT_STARTED:
            raise UserError("git is not installed, or not on PATH. Install it, then try again.")
        if done.status:
            raise UserError(f"{folder} is not in a git checkout ({done.complaint}). Run this inside your project.")
        return cls(Path(done.text.removesuffix("\n")))

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = 600,
        check: bool = True,
    ) -> process.Completed:
        variables = {**self.git_env, **(env or {})}
        return process.run(["git", *args], cwd=self.root, env=variables, stdin=stdin, timeout=timeout, check=check)

    def stream(self, *args: str, stdin: bytes = b"") -> AbstractContextManager[IO[bytes]]:
        """For output that may be too large to hold."""
        return process.stream(["git", *args], cwd=self.root, env=self.git_env, stdin=stdin)

    @property
    def git_env(self) -> dict[str, str]:
        """With no hooks: they are for what the user does, and may by now run files that an agent wrote."""
        env = process.environment()
        settings = f"{env.get('GIT_CONFIG_PARAMETERS', '')} {_NO_HOOKS}".strip()
        return {**env, **UNATTENDED, "GIT_CONFIG_PARAMETERS": settings}

    def line(self, *args: str) -> str:
        return self.run(*args).text.removesuffix("\n")

    def names(self, *args: str) -> tuple[str, ...]:
        """The NUL-separated output of a command that was given `-z`."""
        return tuple(filter(None, self.run(*args).text.split("\0")))

    @cached_property
    def common_dir(self) -> Path:
        return Path(self.line("rev-parse", "--path-format=absolute", "--git-common-dir"))

    @cached_property
    def remotes(self) -> tuple[str, ...]:
        return tuple(self.line("remote").split())

    @property
    def home(self) -> Path:
        """Where this tool keeps its state and caches for the repository."""
        return self.common_dir / "parallel-issues"

    def run_folder(self, run_id: str) -> Path:
        return self.home / "runs" / run_id

    def config(self, key: str, kind: str | None = None) -> str | None:
        done = self.run("config", *([f"--type={kind}"] if kind else []), "--get", key, check=False)
        return None if done.status else done.text.strip()

    def resolve(self, revision: str, kind: str = "commit") -> str | None:
        done = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{{kind}}}", check=False)
        return None if done.status else done.text.strip()

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def branches(self, pattern: str = "") -> dict[str, str]:
        """Names and commits."""
        listed = self.line("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", f"refs/heads/{pattern}")
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def current_branch(self) -> str | None:
        ref = self.run("symbolic-ref", "--quiet", "HEAD", check=False).text.strip()
        return ref.removeprefix("refs/heads/") or None

    def contains(self, commit: str, ancestor: str) -> bool:
        if commit == ancestor:
            return True
        try:
            self._line_about(commit, ancestor)("merge-base", "--is-ancestor", ancestor, commit)
        except process.CommandError:
            return False
        return True

    def tree(self, commit: str) -> str:
        return self._line_about(commit)("rev-parse", f"{commit}^{{tree}}")

    def _line_about(self, *revisions: str) -> Callable[..., str]:
        """What git has said of full ids stays true. A failure is not remembered: a commit may yet be fetched."""
        return self._remembered_line if are_ids(*revisions) else self.line

    @cached_property
    def _remembered_line(self) -> Callable[..., str]:
        return lru_cache(256)(self.line)

    def merge_base(self, one: str, other: str) -> str | None:
        return self.run("merge-base", one, other, check=False).text.strip() or None

    def files(self, commit: str, *under: str) -> tuple[str, ...]:
        return self.names("ls-tree", "-rz", "--name-only", "--full-tree", commit, *under)

    def read(self, commit: str, path: str) -> str | None:
        """The file's text, up to `FILE_LIMIT`."""
        try:
            with self.stream("cat-file", "blob", f"{commit}:{path}") as blob:
                return blob.read(FILE_LIMIT).decode(errors="replace")
        except process.CommandError:
            return None

    def messages(self, old: str | None, new: str, most: int = 500) -> tuple[str, ...]:
        """Of the commits that `new` has and `old` lacks, the newest first, without merges."""
        options = ("-z", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B", f"-{most}")
        log = self.run("log", *options, f"{old}..{new}" if old else new, "--").stdout.decode(errors="replace")
        return tuple(filter(None, map(str.strip, log.split("\0"))))

    def changed_files(self, old: str, new: str) -> tuple[str, ...]:
        """A rename counts at both ends."""
        return self.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", old, new)

    def patch(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        """Its start, up to `PATCH_LIMIT`."""
        with self.diff(old, new, "--", *paths) as patch:
            return patch.read(PATCH_LIMIT).decode(errors="replace")

    def diff(self, *args: str) -> AbstractContextManager[IO[bytes]]:
        # git would load both sides of a file of up to 512 MB. Above the threshold it only names the file.
        return self.stream("-c", "core.bigFileThreshold=8m", "--literal-pathspecs", "diff-tree", "-r", "-p", *args)

    def merge(self, ours: str, theirs: str) -> Merge:
        done = self.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs, check=False)
        tree, *conflicts = done.text.split("\0")
        if done.status > 1 or not tree:  # status 1 is a conflict, or else a bad ref with no output
            raise process.CommandError(done)
        return Merge(tree, tuple(filter(None, conflicts)))

    @property
    def signs_commits(self) -> bool:
        return self.config("commit.gpgSign", "bool") == "true"

    def commit(self, tree: str, parents: Sequence[str], message: str, env: Mapping[str, str] = {}) -> str:
        sign = ["-S"] if self.signs_commits else []  # commit-tree ignores commit.gpgSign
        ancestry = [word for parent in parents for word in ("-p", parent)]
        text = message.encode(errors="replace")
        done = self.run("commit-tree", *sign, *ancestry, tree, stdin=text, env={**self.fallback_identity, **env})
        return done.text.strip()

    def set_branch(self, branch: str, commit: str) -> None:
        self.run("update-ref", f"refs/heads/{branch}", commit)

    @cached_property
    def fallback_identity(self) -> dict[str, str]:
        """Variables that name an author or committer, for whichever of them git does not know."""
        unknown = [who for who in ("AUTHOR", "COMMITTER") if self.run("var", f"GIT_{who}_IDENT", check=False).status]
        return {f"GIT_{who}_{part}": value for who in unknown for part, value in _FALLBACK_IDENTITY.items()}
