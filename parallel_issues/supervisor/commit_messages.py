"""Commit messages in a job: what the commit-msg hook makes of them, and the one for a builder's work."""

from collections.abc import Sequence

from parallel_issues.model.commit_messages import split, trailers_of
from parallel_issues.model.job import AgentResult, MessageOutcome
from parallel_issues.render import message as text
from parallel_issues.structs import Struct
from parallel_issues.system.hooks import Hooks
from parallel_issues.system.worktree import RunStep, Worktree

_FILE = "COMMIT_EDITMSG"  # some hooks read it by this name, and not by their argument


class MessageHook(Struct, frozen=True):
    tree: Worktree
    hooks: Hooks
    run_step: RunStep
    branch: str | None  # as the hook sees it

    def first_to_pass(self, messages: Sequence[str], head: str, *, prepare: bool = True) -> tuple[str, MessageOutcome]:
        """Gives that message, or else the first, with what the hook said of the last, which is the barest."""
        if not self.hooks.has("commit-msg"):
            return messages[0], MessageOutcome(passed=messages[0])
        file, env = f".git/{_FILE}", self.tree.fallback_identity
        for message in messages:
            with self.hooks.staged(head, self.branch) as folder:
                (folder.path / _FILE).write_bytes(message.rstrip().encode(errors="replace") + b"\n")
                status, output = 0, ""
                if prepare and self.hooks.has("prepare-commit-msg"):
                    hook = ["hook", "run", "prepare-commit-msg", "--", file, "message"]
                    status, output = self.hooks.git(self.run_step, hook, env)
                if not status:
                    status, output = self.hooks.git(self.run_step, ["hook", "run", "commit-msg", "--", file], env)
                left = folder.read(_FILE).decode(errors="replace").replace("\0", "").strip()
            if not status:
                return message, MessageOutcome(has_hook=True, passed=left or message)
        return messages[0], MessageOutcome(has_hook=True, refusal=output or f"It ended with status {status}.")

    def refuses_any(self, messages: Sequence[str], head: str) -> bool:
        """Of commits that have been made, perhaps with `--no-verify`."""
        judged = (self.first_to_pass([message], head, prepare=False)[1] for message in dict.fromkeys(messages))
        return any(outcome.refusal is not None for outcome in judged)


def commit_choices(given: str, result: AgentResult, own: str, replaced: Sequence[str], signoff: str) -> list[str]:
    """The best first. `own` is the message of the agent's commit, and `replaced` are those of commits that go."""
    subject, _, reference = given.partition("\n")
    agents = split(own)
    title = text.subject(result.title or agents.subject) or subject
    trailers = [*text.carried(trailers_of(reversed(replaced))), *filter(None, [signoff])]
    bodies = dict.fromkeys([text.body(result.summary or agents.body), ""])
    return [text.joined(title, body, reference.strip(), trailers=trailers) for body in bodies]


def signoff_line(tree: Worktree) -> str:
    identity = tree.run("var", "GIT_COMMITTER_IDENT", env=tree.fallback_identity).text
    return f"Signed-off-by: {identity.rpartition('>')[0]}>"
