"""The steps of a model's script, and how each vendor's API spells them."""

import json
import time
from dataclasses import dataclass
from uuid import uuid4

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100  # reported for every answer


@dataclass(frozen=True)
class Say:
    """Ends the agent's turn."""

    text: str


@dataclass(frozen=True)
class Write:
    """Create or replace a file with the agent's own editing tool."""

    path: str
    text: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Tool:
    """Call any tool by the name that this agent gives it."""

    name: str
    arguments: dict | str


@dataclass(frozen=True)
class Fail:
    """A 429 with `reset_at` is a plan's usage limit. With `times`, the script goes on after that many failures."""

    status: int
    message: str = "The scripted model refuses."
    reset_at: float | None = None
    code: str | None = None
    times: int | None = None


@dataclass(frozen=True)
class Hang:
    """No answer until the server closes."""

    times: int | None = None


def protocol_for(path):
    endings = {"/messages": _Anthropic, "/responses": _Responses, "/completions": _Chat, "GenerateContent": _Gemini}
    return next((protocol() for ending, protocol in endings.items() if path.endswith(ending)), None)


def _stream(events):
    named = [(f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events]
    return "text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in named)


def _words(content):
    """The text in a message, without what tools printed."""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or [])


def _speaker(role):
    return {"assistant": "model"}.get(role, role)


class _Protocol:
    def conversation(self, body):
        return [(_speaker(message["role"]), _words(message.get("content"))) for message in body["messages"]]

    def is_aside(self, body):
        """Agents also ask for titles and summaries, with no tools."""
        return not body.get("tools")

    def spell(self, step):
        """The step as a call of this agent's own tool."""
        if isinstance(step, Write):
            return self.write(step)
        return self.shell(step.command) if isinstance(step, Shell) else step

    def failure(self, fail):
        kind = "usage_limit_reached" if fail.reset_at else fail.code or "error"
        return {}, {"error": {"type": kind, "code": fail.code, "message": fail.message} | self._reset(fail)}

    def _reset(self, fail):
        return {"resets_at": int(fail.reset_at), "plan_type": "plus"} if fail.reset_at else {}


class _Anthropic(_Protocol):
    def write(self, step):
        return Tool("Write", {"file_path": step.path, "content": step.text})

    def shell(self, command):
        return Tool("Bash", {"command": command})

    def failure(self, fail):
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        error = {"type": "error", "error": {"type": kinds.get(fail.status, "api_error"), "message": fail.message}}
        if not fail.reset_at:
            return {}, error
        limit = {"status": "rejected", "representative-claim": "five_hour", "reset": int(fail.reset_at)}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        return headers | {"retry-after": int(fail.reset_at - time.time())}, error

    def answer(self, step, body):
        if isinstance(step, Say):
            opening, stop = {"type": "text", "text": ""}, "end_turn"
            whole, delta = {"text": step.text}, {"type": "text_delta", "text": step.text}
        else:
            opening, stop = (
                {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": step.name, "input": {}},
                "tool_use",
            )
            whole = {"input": step.arguments}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        message = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "model": body["model"]}
        message["usage"] = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        if not body.get("stream"):
            return "application/json", json.dumps(message | {"content": [opening | whole], "stop_reason": stop})
        return _stream([
            {"type": "message_start", "message": message | {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": opening},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": message["usage"]},
            {"type": "message_stop"},
        ])  # fmt: skip


class _Responses(_Protocol):
    """Codex, configured with a model name that it does not know, so that it offers plain function tools."""

    def conversation(self, body):
        return [
            (
                "model" if item.get("type", "").endswith("_call") else _speaker(item.get("role")),
                _words(item.get("content")),
            )
            for item in body["input"]
        ]

    def write(self, step):
        added = "".join(f"+{line}\n" for line in step.text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step.path}\n{added}*** End Patch"
        return self.shell(f"apply_patch <<'PATCH'\n{patch}\nPATCH")

    def shell(self, command):
        return Tool("exec_command", {"cmd": command, "login": False})

    def answer(self, step, body):
        if isinstance(step, Say):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        else:
            item = {"type": "function_call", "call_id": uuid4().hex, "name": step.name}
            item["arguments"] = json.dumps(step.arguments)
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        response = {"id": f"resp_{uuid4().hex}", "usage": usage | {"total_tokens": sum(usage.values())}}
        return _stream([
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ])  # fmt: skip


class _Gemini(_Protocol):
    def conversation(self, body):
        return [(content["role"], _words(content.get("parts"))) for content in body["contents"]]

    def is_aside(self, body):
        return not any(tool.get("functionDeclarations") for tool in body.get("tools", []))

    def write(self, step):
        return Tool("write_file", {"file_path": step.path, "content": step.text})

    def shell(self, command):
        return Tool("run_shell_command", {"command": command})

    def failure(self, fail):
        status = {401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}.get(fail.status, "INTERNAL")
        error = {"code": fail.status, "status": status, "message": fail.message}
        if fail.reset_at:
            delay = f"{int(fail.reset_at - time.time())}s"
            error["message"] += f" Please retry in {delay}."
            error["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
        return {}, {"error": error}

    def answer(self, step, body):
        said = isinstance(step, Say)
        part = {"text": step.text} if said else {"functionCall": {"name": step.name, "args": step.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        return _stream([{"candidates": [candidate], "usageMetadata": usage}])


class _Chat(_Protocol):
    """Chat Completions, for trying opencode and aider as custom agents. Aider has no tools: script it with Say."""

    def is_aside(self, body):
        return False

    def write(self, step):
        return Tool("write", {"filePath": step.path, "content": step.text})

    def shell(self, command):
        return Tool("bash", {"command": command, "description": "A scripted command"})

    def answer(self, step, body):
        if isinstance(step, Say):
            message, stop = {"role": "assistant", "content": step.text}, "stop"
        else:
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": uuid4().hex, "type": "function", "function": function}
            message, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        reply = {"id": uuid4().hex, "model": body["model"], "created": int(time.time()), "usage": usage}
        choice = {"index": 0, "finish_reason": stop}
        if not body.get("stream"):
            return "application/json", json.dumps(reply | {"choices": [choice | {"message": message}]})
        kind, text = _stream([reply | {"choices": [choice | {"delta": message}]}])
        return kind, text + "data: [DONE]\n\n"
