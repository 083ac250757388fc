"""The user's checkout, as the engine uses it: its branches, its plan document and its `notify` command."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from parallel_issues.errors import Refusal
from parallel_issues.model.commit import Commit, FileChange, Header, are_ids
from parallel_issues.system import documents, process
from parallel_issues.system.git import Git
from parallel_issues.text import one_line

COMMAND_SECONDS = 20
MOST_COMMITS = 20_000  # the newest, for when all of a long history has been rewritten
_LOG = (
    "log", "--topo-order", "--reverse", f"--max-count={MOST_COMMITS}", "--ignore-missing",
    "--format=%H %T %P%n%B", "--no-show-signature", "--no-color", "--encoding=UTF-8",
)  # fmt: skip
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")


class UserCheckout(Git, frozen=True):
    runs_hooks: bool = True  # for a fast-forward, after which a hook would run what the agent wrote

    def commits(self, old: str, new: str) -> tuple[str, ...]:
        return tuple(self.line("rev-list", f"{old}..{new}").split())

    def history(self, old: str, new: str) -> list[Commit]:
        read = self._last_history if are_ids(old, new) else self._read_history
        return list(read(old, new))

    @cached_property
    def _last_history(self) -> Callable[[str, str], list[Commit]]:
        """The target's is asked for before every start and landing, and has mostly not changed."""
        return lru_cache(1)(self._read_history)

    def _read_history(self, old: str, new: str) -> list[Commit]:
        words = self.names(*_LOG, *_RAW, "--root", "--diff-merges=first-parent", new, f"^{old}", "--")
        return [Commit.of(_read_header(header), changes) for header, changes in _read_raw(words)[1:]]

    def headers(self, head: str, others: Sequence[str]) -> list[Header]:
        return list(map(_read_header, self.names(*_LOG, "-z", head, "--not", *others, "--")))

    def recommit(self, commit: Header) -> str:
        author = self.line("log", "-1", "--no-show-signature", "--date=raw", "--format=%an%n%ae%n@%ad", commit.id)
        env = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"), author.split("\n"), strict=True))
        return self.commit(commit.tree, commit.parents, commit.message, env)

    def changes(self, old: str, new: str) -> tuple[FileChange, ...]:
        [(_, changes)] = _read_raw(self.names("diff-tree", "-r", *_RAW, old, new))
        return tuple(changes)

    def patch_id(self, old: str, new: str, paths: Sequence[str]) -> str | None:
        """Not `git patch-id`, which ignores whitespace and holds each line in memory."""
        digest = hashlib.sha256()
        try:
            with self.diff("--unified=0", "--full-index", old, new, "--", *paths) as patch:
                blobs = b""
                for line in iter(partial(patch.readline, 1 << 16), b""):
                    if line.startswith(b"index "):
                        blobs = line
                    elif not line.startswith(b"@@"):
                        digest.update(blobs if line.startswith(b"Binary files ") else line)
        except process.CommandError:
            return None
        return digest.hexdigest()

    def overlay(self, tree: str, source: str, paths: Sequence[str]) -> str:
        """`tree` with these paths as `source` has them, or lacks them."""
        with TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_LITERAL_PATHSPECS": "1"}
            self.run("read-tree", tree, env=index)
            self.run("update-index", "--force-remove", "--", *paths, env=index)
            entries = self.run("ls-tree", "-rz", "--full-tree", source, "--", *paths, env=index).stdout
            self.run("update-index", "-z", "--index-info", stdin=entries, env=index)
            return self.run("write-tree", env=index).text.strip()

    # git fails if anybody adds or removes a worktree while it is reading them.
    @retry(
        retry=retry_if_exception_type(process.CommandError),
        stop=stop_after_attempt(6),
        wait=wait_exponential(0.01, exp_base=3),
        reraise=True,
    )
    def checkouts(self) -> dict[str, Path]:
        """The branches that are checked out, and where."""
        found, folder = {}, self.root
        for entry in self.names("worktree", "list", "--porcelain", "-z"):
            name, _, value = entry.partition(" ")
            if name == "worktree":
                folder = Path(value)
            elif name == "branch":
                found[value.removeprefix("refs/heads/")] = folder
        return found

    def fast_forward(self, branch: str, old: str, new: str) -> bool:
        folder = self.checkouts().get(branch)
        hooks = {"GIT_CONFIG_PARAMETERS": os.environ.get("GIT_CONFIG_PARAMETERS", "")} if self.runs_hooks else {}
        if folder is None:
            self._refuse_mid_rebase(branch)
            done = self.run("update-ref", f"refs/heads/{branch}", new, old, env=hooks, check=False)
        elif self.tip(branch) == old:
            flags = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet")
            done = Git(folder).run("merge", *flags, new, env=hooks, check=False)
        else:
            return False  # a fast-forward would undo a reset made this moment
        if done.status and self.tip(branch) == old:
            where = f", which is checked out in {folder}," if folder else ""
            raise Refusal(f"{branch}{where} could not be fast-forwarded: {one_line(done.complaint, 400)}")
        return not done.status

    def has_been_at(self, branch: str, commit: str) -> bool:
        return commit in self.run("rev-list", "--walk-reflogs", f"refs/heads/{branch}", "--", check=False).text.split()

    def delete_branches(self, commits: Mapping[str, str]) -> None:
        tips, checkouts = self.branches(), self.checkouts()
        deletions = [
            f"delete refs/heads/{branch} {commit}\n"
            for branch, commit in commits.items()
            if tips.get(branch) == commit and branch not in checkouts
        ]
        self.run("update-ref", "--stdin", stdin="".join(deletions).encode())

    def set_ref(self, ref: str, commit: str | None) -> None:
        self.run("update-ref", *([ref, commit] if commit else ["-d", ref]))

    def run_command(self, command: str, stdin: str) -> str | None:
        argv = ["sh", "-c", command]
        done = process.run(argv, cwd=self.root, stdin=stdin.encode(), timeout=COMMAND_SECONDS, check=False)
        return f"status {done.status}: {one_line(done.complaint)}" if done.status else None

    def append_results(self, document: str, report: str, folder: str) -> None:
        documents.append_results(self.root, document, report, folder)

    def _refuse_mid_rebase(self, branch: str) -> None:
        """A branch that is being rebased counts as not checked out, and the rebase would then undo our commit."""
        common = self.common_dir
        # Worktrees come and go meanwhile, which `Path.glob` does not survive.
        for folder in (common, *(common / name for name in glob("worktrees/*", root_dir=common))):  # noqa: PTH207
            for note in (folder / "rebase-merge/head-name", folder / "rebase-apply/head-name"):
                with suppress(FileNotFoundError, NotADirectoryError):
                    if note.read_text(errors="replace").strip() == f"refs/heads/{branch}":
                        raise Refusal(f"{branch} is being rebased")


def _read_header(text: str) -> Header:
    ids, _, message = text.partition("\n")
    commit, tree, *parents = ids.split()
    return Header(commit, tree, tuple(parents), message)


def _read_raw(output: Iterable[str]) -> list[tuple[str, list[FileChange]]]:
    """Each commit's header with its changes, after the changes that come before any header."""
    found: list[tuple[str, list[FileChange]]] = [("", [])]
    words = iter(output)
    for word in words:
        if not word.lstrip("\n").startswith(":"):
            found.append((word, []))
            continue
        old_mode, new_mode, old, new, status = word.lstrip("\n:").split()
        before, after = "" if status == "A" else f"{old_mode} {old}", "" if status == "D" else f"{new_mode} {new}"
        found[-1][1].append(FileChange(next(words), before, after))
    return found
