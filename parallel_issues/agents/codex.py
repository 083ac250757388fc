"""Codex, headless. It reports tokens but no cost, and its failures only in prose."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from parallel_issues.agents.base import Agent, ExitReport, JobPaths, Launch, with_skill
from parallel_issues.agents.stream import EventPart, StreamReader, isolated_result_file, model_fault, with_new_paths
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.text import one_line

_NO_LOGIN = re.compile(
    r"status:? 40[12]\b|quota exceeded|missing environment variable|(?:log|sign) in again|not logged in|out of credits",
    re.IGNORECASE,
)
_LIMITED = re.compile(r"usage limit|rate limit|status:? 429\b", re.IGNORECASE)
_RESET = re.compile(r"try again at (?:(\w{3}) (\d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)", re.IGNORECASE)
_SANDBOX_FLAGS = ("-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo")


class _CodexReader(StreamReader):
    login_advice = "sign in with `codex login`, or check its key and credit"
    cannot_resume = "thread/resume"
    _last_error = ""

    def read(self, event: EventPart) -> Iterable[str]:
        item = event["item"]
        match event["type"].text, item["type"].text:
            case "thread.started", _:
                self.session = Session(event["thread_id"].text)
            case "turn.completed", _:
                self.completed, self.failure = True, None
            case "turn.failed", _:
                self.failure = _failure(event["error"]["message"].text)
            case "error", _ if event["message"].text != self._last_error:
                # It repeats one line for as long as the network is down.
                self._last_error = event["message"].text
                return [one_line(f"! {self._last_error}", 300)]
            case "item.started", "command_execution" | "mcp_tool_call" | "web_search":
                return [self.action("Run", item.first_text("command", "tool", "query"))]
            case "item.completed", "agent_message":
                return self.say(item["text"].text)
            case "item.completed", "reasoning":
                return [one_line(item["text"].text)]
            case "item.completed", "file_change":
                paths = [change["path"].text for change in item["changes"].items]
                refused = item["status"].text != "completed"
                for path in paths:
                    self.note_write(path, refused=refused)
                return [self.action("Could not edit" if refused else "Edit", path) for path in paths]
        return []

    def diagnose(self, status: int, stderr: str) -> ExitReport | None:
        # Where a user's settings forbid asking, this line is the only trace of a refusal.
        if "patch rejected: writing" in stderr and not any(self.refused.values()):
            self.refused["a file outside its sandbox"] = True
        return super().diagnose(status, stderr)


class Codex(Agent):
    default_command = ("codex",)
    install_command = "npm install -g @openai/codex"
    asks_approval = False
    guarded = re.compile(r"^\.(?:codex|agents)/")
    reader = _CodexReader

    def launch(self, job: Job, paths: JobPaths) -> Launch:
        builds = job.role is Role.BUILD
        # Without --cd, a resumed conversation goes on in the folder where it began.
        argv = [*self.command, "exec", "--json", "--cd", str(paths.worktree)]
        mode = "workspace-write" if builds else "read-only"
        if paths.sandbox_home:  # inside our sandbox its own could not commit, and on macOS could not start
            mode = "danger-full-access"
        argv += self.option("--sandbox", mode, *_SANDBOX_FLAGS)
        # `exec` turns down every request at once. Letting it ask is what makes a refused edit show as an event.
        argv += ["-c", f'approval_policy="{"on-request" if builds else "never"}"']
        env = {}
        if builds:
            result = isolated_result_file(paths)
            env["PARALLEL_ISSUES_RESULT"] = str(result)
            argv += [f"--add-dir={folder}" for folder in (result.parent, paths.git_dir)]
        argv += [*self.option("--model", self.model(job), "-m"), *self.settings.args]
        if job.session:
            argv += ["resume", job.session.id]
        return Launch((*argv, "-"), env, with_new_paths(job, paths, with_skill(job, "${}")))

    def conversation(self, session: Session, paths: JobPaths) -> tuple[str, ...]:
        access = ["--sandbox", "danger-full-access"] if paths.sandbox_home else []
        return (*self.command, "--no-daemon", "resume", "--cd", str(paths.worktree), *access, session.id)


def _failure(message: str) -> ExitReport:
    if ending := model_fault(message):
        return ExitReport(ending, message)
    if _NO_LOGIN.search(message):
        return ExitReport(Ending.NO_LOGIN, message)
    if _LIMITED.search(message):
        return ExitReport(Ending.LIMITED, message, reset_at=reset_time(message, datetime.now()))
    return ExitReport(Ending.CRASHED, message or "its turn failed")


def reset_time(message: str, now: datetime) -> float | None:
    """It names the minute in local time, with the date unless that is today. The limit is over when that minute is."""
    if not (match := _RESET.search(message)):
        return None
    month, day, year, clock = match.groups()
    try:
        date = datetime.strptime(f"{month} {day} {year}", "%b %d %Y") if month else now
        moment = datetime.combine(date, datetime.strptime(clock, "%I:%M %p").time())
    except ValueError:
        return None
    return (moment + timedelta(minutes=1)).timestamp()
