"""Gemini CLI, headless. It reports tokens but no cost."""

import os
import re
import signal
import time
from collections.abc import Iterable
from pathlib import Path

from parallel_issues.agents.base import INBOX, Agent, ExitReport, JobPaths, Launch, with_skill
from parallel_issues.agents.stream import EventPart, StreamReader, isolated_result_file, model_fault, with_new_paths
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.text import one_line

# It exits with the HTTP status, cut to a byte, or with a status of its own.
_ENDINGS = {401 % 256: Ending.NO_LOGIN, 403 % 256: Ending.NO_LOGIN, 41: Ending.NO_LOGIN, 429 % 256: Ending.LIMITED}
_OVERLOADS = {status % 256 for status in (502, 503, 504, 529)}
_NO_LOGIN = re.compile(r"API.key.(?:not.valid|invalid|expired)|UNAUTHENTICATED|credits are depleted", re.IGNORECASE)
_LIMITED = re.compile(r"RESOURCE_EXHAUSTED|quota|rate limit|exhausted your capacity", re.IGNORECASE)
_DELAY = re.compile(r"(?:retry|reset) (?:after|in) (?:(\d+)h)?(?:(\d+)m(?!s))?(?:(\d+(?:\.\d+)?)s)?", re.IGNORECASE)
_EDITORS = ("write_file", "replace")

# Not plan mode: a headless agent may leave that by itself, and may then do anything.
_READ_ONLY_POLICY = r"""
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode", "write_file", "replace"]
decision = "deny"
priority = 900

[[rule]]
toolName = "activate_skill"
decision = "allow"
priority = 900

[[rule]]
toolName = "run_shell_command"
commandPrefix = ["git diff", "git log", "git show", "git status", "git blame", "git ls-files"]
decision = "allow"
priority = 900

[[rule]]
toolName = "run_shell_command"
argsPattern = "--output"
decision = "deny"
priority = 910
"""


class _GeminiReader(StreamReader):
    login_advice = "run `gemini` once to sign in, or check GEMINI_API_KEY and its credit"
    cannot_resume = "Error (?:resuming|importing) session"
    _arriving = ""  # a message comes in pieces

    def read(self, event: EventPart) -> Iterable[str]:
        if event["type"].text == "message":
            if event["role"].text == "assistant":
                self._arriving += event["content"].text
            return []
        said = self.say(self._arriving) if self._arriving else []
        self._arriving = ""
        return [*said, self._follow(event)]

    def diagnose(self, status: int, stderr: str) -> ExitReport | None:
        if not (failure := super().diagnose(status, stderr)):
            return None
        said = self.failure.detail if self.failure else ""
        if ending := model_fault(said):
            return ExitReport(ending, failure.detail)
        if _NO_LOGIN.search(said) or _ENDINGS.get(status) is Ending.NO_LOGIN:
            return ExitReport(Ending.NO_LOGIN, failure.detail)
        if _LIMITED.search(said) or _ENDINGS.get(status) is Ending.LIMITED:
            return ExitReport(Ending.LIMITED, failure.detail, reset_at=_reset_time(said))
        return ExitReport(Ending.OVERLOADED, failure.detail) if said and status in _OVERLOADS else failure

    def _follow(self, event: EventPart) -> str:
        error = event["error"]
        match event["type"].text:
            case "init":
                self.session = Session(event["session_id"].text)
            case "tool_use":
                subject = event["parameters"].first_text("command", "file_path", "pattern", "dir_path", "name")
                if event["tool_name"].text in _EDITORS:
                    self.edits[event["tool_id"].text] = subject
                return self.action(event["tool_name"].text, subject)
            case "tool_result":
                path = self.edits.pop(event["tool_id"].text, "")
                refused = error["type"].text in ("policy_violation", "tool_not_registered", "permission_denied")
                if refused or not error.value:
                    self.note_write(path, refused=refused)
                return one_line(f"! {error['message'].text}") if error.value else ""
            case "error":
                return one_line(f"! {event['message'].text}")
            case "result" if event["status"].text == "success":
                self.completed = True
            case "result":
                self.failure = ExitReport(Ending.CRASHED, error["message"].text or "its turn failed")
        return ""


class GeminiCli(Agent):
    default_command = ("gemini",)
    install_command = "npm install -g @google/gemini-cli"
    asks_approval = False
    stop_signal = signal.SIGKILL  # an interrupted turn is erased from its conversation, and a job is one turn
    reader = _GeminiReader

    def launch(self, job: Job, paths: JobPaths) -> Launch:
        builds = job.role is Role.BUILD
        argv = [*self.command, "--output-format", "stream-json", "--skip-trust"]
        argv += self.option("--approval-mode", "yolo" if builds else "default", "--yolo", "-y")
        # Where either says that this is GitHub Actions, its shell gets almost no variables, and so none of ours.
        env = {"GITHUB_SHA": "", "SURFACE": ""}
        if builds:
            result = isolated_result_file(paths)
            env["PARALLEL_ISSUES_RESULT"] = str(result)
            if "," not in str(result):  # it would split the path there, and its shell can still write the file
                argv += ["--include-directories", str(result.parent)]
        else:
            policy = paths.job_dir / INBOX / "gemini-read-only.toml"
            policy.parent.mkdir(exist_ok=True)
            policy.write_text(_READ_ONLY_POLICY)
            argv += ["--admin-policy", str(policy)]  # added to the user's policies, which --policy would replace
        argv += self.option("--model", self.model(job), "-m")
        if job.session:
            saved = _saved_conversation(job.session.id, paths.sandbox_home)
            argv += ["--session-file", str(saved)] if saved else ["--resume", job.session.id]
        return Launch((*argv, *self.settings.args), env, with_new_paths(job, paths, with_skill(job)))

    def conversation(self, session: Session, paths: JobPaths) -> tuple[str, ...]:
        return (*self.command, "--skip-trust", "--resume", session.id)


def _saved_conversation(session: str, home: Path | None) -> Path | None:
    """--resume finds only conversations that began in the same folder, and every job has a new one."""
    home = home or Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    return max(home.glob(f".gemini/tmp/*/chats/session-*-{session[:8]}.json*"), default=None)


def _reset_time(message: str) -> float | None:
    delays = (
        sum(float(part or 0) * unit for part, unit in zip(parts, (3600, 60, 1), strict=True))
        for parts in _DELAY.findall(message)
    )
    return next((time.time() + delay for delay in delays if delay), None)
