"""A git repository: what it holds, and the changes to it that need no checkout."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.structs import Struct
from parallel_issues.system import process

_STAND_IN = {"NAME": "parallel-issues", "EMAIL": "parallel-issues@localhost"}
# A rename counts at both ends.
_CHANGED_FILES = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")


class Merge(Struct, frozen=True):
    tree: str
    conflicts: tuple[str, ...]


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
        variables = {**process.environment(), "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
        return process.run(["git", *args], cwd=self.root, env=variables, stdin=stdin, timeout=timeout, check=check)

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

    def config(self, key: str, kind: str | None = None) -> str | None:
        done = self.run("config", *([f"--type={kind}"] if kind else []), "--get", key, check=False)
        return None if done.status else done.text.strip()

    def resolve(self, revision: str, kind: str = "commit") -> str | None:
        done = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{{kind}}}", check=False)
        return None if done.status else done.text.strip()

    def resolve_each(self, *revisions: str) -> list[str | None]:
        """As `resolve`, in one call."""
        asked = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
        answers = self.run("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(asked)).text.splitlines()
        return [None if " " in answer else answer for answer in answers]

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def current_branch(self) -> str | None:
        ref = self.run("symbolic-ref", "--quiet", "HEAD", check=False).text.strip()
        return ref.removeprefix("refs/heads/") or None

    def contains(self, commit: str, ancestor: str) -> bool:
        ours = commit
        while ours != ancestor and ours in self._known and (parents := self._known[ours][1]):
            ours = parents[0]
        return ours == ancestor or not self.run("merge-base", "--is-ancestor", ancestor, commit, check=False).status

    def tree(self, commit: str) -> str:
        return self._known[commit][0] if commit in self._known else self.line("rev-parse", f"{commit}^{{tree}}")

    def merge_base(self, one: str, other: str) -> str | None:
        return self.run("merge-base", one, other, check=False).text.strip() or None

    def files(self, commit: str) -> tuple[str, ...]:
        return self.names("ls-tree", "-rz", "--name-only", "--full-tree", commit)

    def read(self, commit: str, path: str) -> str | None:
        done = self.run("cat-file", "blob", f"{commit}:{path}", check=False)
        return None if done.status else done.stdout.decode(errors="replace")

    def changed_files(self, old: str, new: str) -> tuple[str, ...]:
        return self.names(*_CHANGED_FILES, old, new)

    def change(self, base: str, head: str) -> tuple[str, tuple[str, ...]]:
        """Where `head` forked from `base`, and the files that it has changed since."""
        header, _, listed = self.run(*_CHANGED_FILES, "--always", "--format=%T %P", head).text.partition("\0")
        tree, _, parents = header.partition(" ")
        if parents == base:  # the usual case, for which that one question was enough
            self._known[head] = tree, [base]
            return base, tuple(filter(None, listed.removeprefix("\n").split("\0")))
        fork = self.merge_base(base, head) or base
        return fork, self.changed_files(fork, head)

    def patch(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        done = self.run("--literal-pathspecs", "diff-tree", "-r", "-p", old, new, "--", *paths)
        return done.stdout.decode(errors="replace")

    def merge(self, ours: str, theirs: str) -> Merge:
        done = self.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs, check=False)
        tree, *conflicts = done.text.split("\0")
        if done.status > 1 or not tree:  # status 1 is a conflict, or else a bad ref with no output
            raise process.CommandError(done)
        return Merge(tree, tuple(filter(None, conflicts)))

    def overlay(self, tree: str, source: str, paths: Sequence[str]) -> str:
        """`tree` with these paths as `source` has them, or lacks them."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_LITERAL_PATHSPECS": "1"}
            self.run("read-tree", tree, env=index)
            self.run("update-index", "--force-remove", "--", *paths, env=index)
            entries = self.run("ls-tree", "-rz", "--full-tree", source, "--", *paths, env=index).stdout
            self.run("update-index", "-z", "--index-info", stdin=entries, env=index)
            return self.run("write-tree", env=index).text.strip()

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        sign = ["-S"] if self._signs else []  # commit-tree ignores commit.gpgSign
        ancestry = [word for parent in parents for word in ("-p", parent)]
        text = message.encode(errors="replace")
        done = self.run("commit-tree", *sign, *ancestry, tree, stdin=text, env=self.stand_in)
        self._known[done.text.strip()] = tree, parents
        return done.text.strip()

    def set_branch(self, branch: str, commit: str, *, expect: str | None = None) -> None:
        """With `expect`, only from that commit; an empty one means that the branch must be new."""
        self.run("update-ref", f"refs/heads/{branch}", commit, *([] if expect is None else [expect]))

    def checkouts(self) -> dict[str, Path]:
        """The branches that are checked out, and where."""
        found, folder = {}, self.root
        for entry in self._worktree_list():
            name, _, value = entry.partition(" ")
            if name == "worktree":
                folder = Path(value)
            elif name == "branch":
                found[value.removeprefix("refs/heads/")] = folder
        return found

    def _worktree_list(self) -> tuple[str, ...]:
        """git fails if anybody adds or removes a worktree while it is reading them."""
        command = ("worktree", "list", "--porcelain", "-z")
        for pause in (0.01, 0.03, 0.1, 0.3, 1):
            with suppress(process.CommandError):
                return self.names(*command)
            time.sleep(pause)
        return self.names(*command)

    @cached_property
    def stand_in(self) -> dict[str, str]:
        """Variables that stand in for an author or committer whom git does not know."""
        unknown = [who for who in ("AUTHOR", "COMMITTER") if self.run("var", f"GIT_{who}_IDENT", check=False).status]
        return {f"GIT_{who}_{part}": value for who in unknown for part, value in _STAND_IN.items()}

    @cached_property
    def _known(self) -> dict[str, tuple[str, Sequence[str]]]:
        """The tree and parents of commits that were made or read here, which git need not be asked about."""
        return {}

    @cached_property
    def _signs(self) -> bool:
        return self.config("commit.gpgSign", "bool") == "true"
