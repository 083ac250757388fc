"""Claude Code, headless."""

import json
import re
import shlex
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.agents import claude_hook
from parallel_issues.agents.base import Agent, ExitReport, JobPaths, Launch
from parallel_issues.agents.stream import EventPart, StreamReader, model_fault, with_new_paths
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.system.process import python_command
from parallel_issues.text import one_line

_READING = "Read,Grep,Glob,Skill"
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# The files and folders that it guards, at any depth. docs/agents.md lists them.
_GUARDED_NAMES = (
    r"\.(?:claude|vscode|idea|husky|lefthook|cargo|yarn|mvn|devcontainer|config/git)|\.(?:claude|mcp|devcontainer)\.json"
    r"|\.(?:gitconfig|gitmodules|profile|envrc|ripgreprc|bash(?:rc|_\w+)|z(?:shrc|shenv|profile|login|logout))"
    r"|\.npmrc|\.yarnrc(?:\.yml)?|\.pnp\.[\w.]+|\.pnpmfile\.[cm]js|\.?bunfig\.toml|\.bazel(?:rc|version|iskrc)"
    r"|\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook(?:-local)?\.(?:ya?ml|toml|jsonc?)"
    r"|(?:gradle|maven)-wrapper\.properties|pyrightconfig\.json"
)
# In a refused shell command. Others, such as a `git push` that the user's rules forbid, leave the change whole.
_GUARDED_PATH = re.compile(rf"(?<![\w~$/.-])(?:[\w./-]{{0,300}}/)?(?:{_GUARDED_NAMES})(?![\w.-])[\w./-]*")
_ENDINGS = {
    "authentication_failed": Ending.NO_LOGIN,
    "billing_error": Ending.NO_LOGIN,
    "rate_limit": Ending.LIMITED,
    "overloaded": Ending.OVERLOADED,
}
_PLAN_WINDOW = 6 * 3600  # five hours, and some room


_MESSAGE_ID = uuid.UUID("70617261-6c6c-4000-8000-000000000000").int  # plus the message's number, to know its echo by


class _StreamInput:
    def message(self, text: str, number: int) -> str:
        return _user_line([text], uuid=str(uuid.UUID(int=_MESSAGE_ID + number)))

    def interruption(self) -> str:
        request = {"type": "control_request", "request_id": uuid.uuid4().hex, "request": {"subtype": "interrupt"}}
        return json.dumps(request) + "\n"


def _is_wrapper(command: Sequence[str]) -> bool:
    """One may read its input to the end first. Claude Code itself is a binary, or a script in its own npm package."""
    program = Path(shutil.which(command[0]) or command[0])
    with suppress(OSError), program.open("rb") as file:
        if file.read(2) == b"#!" and "@anthropic-ai" not in program.resolve().parts:
            return True
    return len(command) > 1 and program.name != "claude"


def _user_line(texts: Iterable[str], **more: str) -> str:
    message = {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}
    return json.dumps({"type": "user", "message": message, **more}) + "\n"


class _ClaudeReader(StreamReader):
    login_advice = "sign in with `claude auth login`, or check ANTHROPIC_API_KEY and its credit"
    _error = ""
    _reset_at: float | None = None

    def read(self, event: EventPart) -> Iterable[str]:
        if (session := event["session_id"].text) and not self.session:
            self.session = Session(session, self.job.session.cost_usd if self.job.session else None)
        match event["type"].text, event["subtype"].text:
            case "system", "init":
                self._check_skill(event["slash_commands"])
            case "system", "api_retry":
                return [self._retry(event)]
            case "rate_limit_event", _ if event["rate_limit_info"]["status"].text == "rejected":
                self._reset_at = event["rate_limit_info"]["resetsAt"].number
            case "assistant", _:
                return self._assistant(event)
            case "user", _ if event["isReplay"].value:
                self._note_echo(event["uuid"].text)
            case "user", _:
                return self._tool_results(event)
            case "result", _:
                self._count_cost(event["total_cost_usd"].number)
                self._conclude(event)
                self.is_idle = True
        return []

    def lost_session(self, stderr: str) -> bool:
        return "No conversation found" in stderr + (self.failure.detail if self.failure else "")

    def _note_echo(self, message_id: str) -> None:
        self.is_idle = False
        with suppress(ValueError):
            if 0 < (number := uuid.UUID(message_id).int - _MESSAGE_ID) < 1 << 32:
                self.messages = max(self.messages, number)

    def _check_skill(self, commands: EventPart) -> None:
        # It would pass an unknown skill's name to the model as plain text, and carry on without it.
        names = {name for item in commands.items for name in (item.text, item.text.rpartition(":")[2])}
        if self.job.skill and names and self.job.skill.lstrip("/") not in names:
            advice = "Commit it under .claude/skills/, or install it in ~/.claude/skills/"
            self.failure = ExitReport(Ending.BLOCKED, f'Claude Code has no skill "{self.job.skill}". {advice}.')
            self.fatal = True

    def _retry(self, event: EventPart) -> str:
        error, attempt = event["error"].text, int(event["attempt"].number or 1)
        # The first refusal may only mean that a token needs refreshing. It would go on trying for minutes.
        if _ENDINGS.get(error) is Ending.NO_LOGIN and attempt > 1:
            self.failure = ExitReport(Ending.NO_LOGIN, f"the model's API keeps answering {error}")
            self.fatal = True
        return f"! {error or 'no answer'}: retry {attempt}"

    def _assistant(self, event: EventPart) -> Iterator[str]:
        self._error = event["error"].text
        for block in event["message"]["content"].items:
            if block["type"].text == "text":
                yield from self.say(block["text"].text)
            elif block["type"].text == "tool_use":
                subject = block["input"].first_text("command", "file_path", "notebook_path", "pattern", "description")
                if block["name"].text in _EDITORS:
                    self.edits[block["id"].text] = subject
                yield self.action(block["name"].text, subject)

    def _tool_results(self, event: EventPart) -> Iterator[str]:
        for block in event["message"]["content"].items:
            path = self.relative_path(self.edits.pop(block["tool_use_id"].text, "")) or ""
            if not block["is_error"].value:
                self.note_write(path, refused=False)
                continue
            if not self.refused.get(path, True):  # only the result says whether this failure was a refusal
                del self.refused[path]
            yield one_line(f"! {block['content'].text or 'failed'}")

    def _count_cost(self, total: float | None) -> None:
        if total is None:
            return
        before = (self.job.session.cost_usd if self.job.session else None) or 0
        # A resumed conversation reports its running total, unless that was lost with a killed process.
        self.cost_usd = round(total - before if total >= before else total, 6)
        if self.session:
            self.session = Session(self.session.id, total)

    def _conclude(self, event: EventPart) -> None:
        """`subtype` says "success" for failed requests too."""
        if self.fatal:
            return
        for denial in event["permission_denials"].items:
            tool, arguments = denial["tool_name"].text, denial["tool_input"]
            edited = [arguments.first_text("file_path", "notebook_path")] if tool in _EDITORS else []
            for path in edited or _GUARDED_PATH.findall(arguments["command"].text):
                self.note_write(path, refused=self.refused.get(self.relative_path(path) or "", True))
        said = event["result"].text or "; ".join(error.text for error in event["errors"].items)
        self.completed = not event["is_error"].value and not event["terminal_reason"].text.startswith("aborted")
        if self.completed:
            self.message, self.failure = said, None
        elif event["subtype"].text == "error_max_budget_usd":
            self.failure = ExitReport(Ending.OVER_BUDGET, said)
        else:
            ending = self._ending(said, event["api_error_status"].number)
            reset_at = self._reset_at if ending is Ending.LIMITED else None
            self.failure = ExitReport(ending, said or "it was interrupted", reset_at=reset_at)

    def _ending(self, said: str, status: float | None) -> Ending:
        fault = model_fault(said) if self._error or status else None
        # On a plan, the cap is on what is bought beyond it, and work can go on when the plan's window begins anew.
        if fault is Ending.CAPPED and self._reset_at and self._reset_at - time.time() < _PLAN_WINDOW:
            return Ending.LIMITED
        return fault or _ENDINGS.get(self._error, Ending.CRASHED)


class ClaudeCode(Agent):
    default_command = ("claude",)
    install_command = "npm install -g @anthropic-ai/claude-code"
    reports_cost = True
    guarded = re.compile(rf"(?:^|/)(?:{_GUARDED_NAMES})(?:/|$)")
    reader = _ClaudeReader

    def launch(self, job: Job, paths: JobPaths) -> Launch:
        argv = [*self.command, "-p", "--output-format", "stream-json", "--verbose", *self._permissions(job, paths)]
        argv += self.option("--model", self.model(job))
        if job.budget_usd is not None:
            argv += ["--max-budget-usd", f"{max(job.budget_usd, 0.0001):.4f}"]  # it refuses 0
        if job.session:
            argv += ["--resume", job.session.id]
        prompt = with_new_paths(job, paths, job.prompt)
        listens = job.takes_messages and not _is_wrapper(self.command)
        if listens:
            argv += ["--replay-user-messages"]
        if job.skill or listens:
            argv += ["--input-format", "stream-json"]
            # The skill's command is a block of its own, as an issue's text would be expanded as its argument.
            prompt = _user_line([prompt, f"/{job.skill.lstrip('/')} Do the task above."] if job.skill else [prompt])
        listening = _StreamInput() if listens else None
        return Launch((*argv, *self.settings.args), prompt=prompt, listening=listening)

    def conversation(self, session: Session, paths: JobPaths) -> tuple[str, ...]:
        return (*self.command, "--resume", session.id)

    def _permissions(self, job: Job, paths: JobPaths) -> list[str]:
        """Not bypassPermissions, which is refused to root and lifts the limit of edits to the worktree."""
        if job.role is not Role.BUILD:
            tools = ["--tools", f"{_READING},Bash", "--allowedTools", _READING, "--strict-mcp-config"]
            return ["--permission-mode", "dontAsk", *tools]
        hook = python_command(claude_hook.__name__, str(paths.result_file))
        if job.auto_approve:
            mode, allowed = "acceptEdits", f"{_READING},Bash,WebFetch,WebSearch"
        else:
            mode, allowed, hook = "default", "Skill", [*hook, *paths.approval_command]
        handler = {"type": "command", "command": shlex.join(hook), "timeout": claude_hook.LONGEST_WAIT}
        settings = json.dumps({"hooks": {"PermissionRequest": [{"hooks": [handler]}]}})
        return ["--permission-mode", mode, "--allowedTools", allowed, "--settings", settings]
