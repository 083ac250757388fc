"""Committing what is staged in a builder's worktree, through the user's hooks."""

from collections.abc import Sequence

from parallel_issues.model.job import AgentResult, CommitRules, MessageOutcome
from parallel_issues.structs import Struct, field, replace
from parallel_issues.supervisor.collecting import take_index_and_objects
from parallel_issues.supervisor.commit_messages import MessageHook, commit_choices, signoff_line
from parallel_issues.supervisor.setup_files import SetupFiles, stage
from parallel_issues.system.hooks import COMMIT_HOOKS, Hooks
from parallel_issues.system.worktree import RunStep, Worktree

# Without --cleanup, a setting of the user's could drop a line that starts with an issue's number.
_COMMIT = ("commit", "--quiet", "--cleanup=whitespace")
_NO_HOOKS_TRAILER = "Parallel-Issues-Hooks: refused"


class CommitTarget(Struct, frozen=True, omit_defaults=True):
    """Where and how a builder's work is to be committed."""

    branch: str
    start: str
    base: str
    message: str
    setup: SetupFiles = field(default=SetupFiles(), name="residue")
    rules: CommitRules = CommitRules()


class Committer:
    def __init__(
        self, tree: Worktree, target: CommitTarget, run_step: RunStep, hooks: Hooks, others: Sequence[str]
    ) -> None:
        """`others` are arguments for rev-list that name other people's commits."""
        self._tree = tree
        self._target = target
        self._run_step = run_step
        self._hooks = hooks
        self._others = others
        self.message_hook = MessageHook(tree, hooks, run_step, target.branch)
        self.found = MessageOutcome()

    def commit(self, result: AgentResult, replaced: Sequence[str] = ()) -> str | None:
        """Gives what a hook said if it refused the change. That the message is refused is only noted."""
        if not self._has_something_to_commit():
            return None
        signoff = signoff_line(self._tree) if self._target.rules.signoff else ""
        choices = commit_choices(self._target.message, result, self.found.own, replaced, signoff)
        wanted, judged = self.message_hook.first_to_pass(choices, self._tree.line("rev-parse", "HEAD"))
        is_refused = judged.refusal is not None
        if is_refused:
            self.found = replace(self.found, refusal=judged.refusal)
        message, refusal = wanted, None
        if self._hooks.has(*COMMIT_HOOKS):
            before = self._tree.line("write-tree")
            message, refusal = self._run_commit_hooks(wanted, only_pre_commit=is_refused)
            if refusal is not None and self._tree.line("write-tree") != before:
                # A hook has rewritten files, so it gets one more go.
                if not self._has_something_to_commit():
                    return None
                message, refusal = self._run_commit_hooks(wanted, only_pre_commit=is_refused)
        self._commit_and_sign(message if refusal is None else _marked_as_refused(message))
        return refusal

    def judge_whole_change(self, head: str, result: AgentResult, *, has_own_commits: bool) -> str | None:
        """Gives what `pre-commit` said if it refused a part that it had not seen."""
        before = self._unjudged_from(head, has_own_commits)
        return self._judge_from(before, result) if before else None

    def _run_commit_hooks(self, message: str, *, only_pre_commit: bool) -> tuple[str, str | None]:
        """Make the commit in a git directory that is thrown away, and stage the files as the hooks leave them.

        Gives the message as they leave it, and what a hook said if it refused.
        """
        tree, target = self._tree, self._target
        head = tree.line("rev-parse", "HEAD")
        with self._hooks.staged(head, target.branch) as folder:
            if (tree.git_dir / "MERGE_HEAD").exists():
                (folder.path / "MERGE_HEAD").write_bytes((tree.git_dir / "MERGE_HEAD").read_bytes())
            file = folder.path / "PARALLEL_ISSUES_MESSAGE"
            file.write_bytes(_encoded(message))
            commit = [*_COMMIT, "--no-gpg-sign", "--file", str(file)]
            if only_pre_commit:
                commit = ["hook", "run", "--ignore-missing", "pre-commit"]
            status, output = self._hooks.git(self._run_step, commit, tree.fallback_identity)
            edited = folder.read("COMMIT_EDITMSG").decode(errors="replace")
            take_index_and_objects(tree, folder, head)
        stage(tree, tree.status(), target.setup, target.start)
        return (message, output) if status else (edited.strip() or message, None)

    def _commit_and_sign(self, message: str) -> None:
        """The commit that counts. It runs none of the job's code, so it needs no sandbox and can reach the key."""
        tree = self._tree
        tree.run(*_COMMIT, "--allow-empty", "--file=-", stdin=_encoded(message), env=tree.fallback_identity)

    def _unjudged_from(self, head: str, has_own_commits: bool) -> str | None:
        """Where the change begins, if part of it may not have passed the `pre-commit` hook.

        The agent may have committed without hooks. Or one refused an earlier job, and doing nothing would pass.
        """
        tree, target = self._tree, self._target
        if not has_own_commits:
            refused = ["rev-list", "-F", f"--grep={_NO_HOOKS_TRAILER}", head, "--not", *self._others]
            if target.start == target.base or not tree.line(*refused):
                return None
        return tree.merge_base(head, target.base) or target.start

    def _judge_from(self, before: str, result: AgentResult) -> str | None:
        """Show `pre-commit` all of it as staged, and commit what it rewrites. Gives what it said if it refused."""
        tree, target = self._tree, self._target
        for _ in range(2):
            files = tree.line("write-tree")
            status, output = self._hooks.run(self._run_step, before, target.branch, "pre-commit")
            stage(tree, tree.status(), target.setup, target.start)
            if not status or tree.line("write-tree") == files:
                break
        if status:  # marked, so that the next job is held to it
            self._commit_and_sign(_marked_as_refused(target.message))
            return output
        return self.commit(result)

    def _has_something_to_commit(self) -> bool:
        is_merging = (self._tree.git_dir / "MERGE_HEAD").exists()
        return is_merging or self._tree.run("diff-index", "--cached", "--quiet", "HEAD", "--", check=False).status != 0


def _marked_as_refused(message: str) -> str:
    return f"{message.rstrip()}\n\n{_NO_HOOKS_TRAILER}\n"


def _encoded(message: str) -> bytes:
    return message.replace("\0", "").encode(errors="replace")
