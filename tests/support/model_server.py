"""A scripted model on loopback, for driving real agents with no account and no network.

    with ModelServer() as model:
        model.script("Add a greeting", Write("hello.txt", "hello\\n"), Shell("git status"), Say("Added it."))

The newest user message that holds a script's cue picks the script, and the number of model turns since then picks
the step. So agents that run side by side share one server, and a resumed conversation starts a script afresh.
"""

import json
import threading
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_server_protocols import Fail, Hang, Say, Shell, Tool, Write, protocol_for

__all__ = ["Fail", "Hang", "ModelServer", "Request", "Say", "Shell", "Tool", "Write"]


@dataclass(frozen=True)
class Request:
    path: str
    body: dict
    cues: tuple[str, ...] | None  # of the script that answered
    prompt: str  # the user message that held them
    turn: int  # model turns since that message

    @property
    def text(self):
        """Every string in the request: the system prompt, the conversation and the tools' output."""
        return "\n".join(_strings(self.body))


class ModelServer:
    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._used = Counter()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, cue, *steps):
        """`cue` is a text, or a tuple of texts that must all be in one message.

        Of several scripts that fit, the one with the most cues wins, then the one given last. After its last step the
        model says "Done.". A conversation that fits no script is told so in words, and changes nothing.
        """
        cues = (cue,) if isinstance(cue, str) else tuple(cue)
        with self._lock:
            self._scripts.pop(cues, None)
            self._scripts[cues] = steps

    def asked(self, cue):
        """The requests that scripts with this cue answered."""
        return [request for request in self.requests if cue in (request.cues or ())]

    def _next_step(self, path, body, protocol):
        with self._lock:
            cues, prompt, turn = self._position(protocol.conversation(body))
            aside = protocol.is_aside(body)
            self.requests.append(Request(path, body, None if aside else cues, prompt, turn))
            if aside or cues is None:
                return Say("No script fits this prompt.")
            steps = [
                (position, step)
                for position, step in enumerate(self._scripts[cues])
                if getattr(step, "times", None) is None or self._used[cues, position] < step.times
            ]
            if turn >= len(steps):
                return Say("Done.")
            position, step = steps[turn]
            self._used[cues, position] += 1
            return protocol.spell(step)

    def _position(self, conversation):
        cues, prompt, turn, previous = None, "", 0, None
        for speaker, text in conversation:
            fitting = [key for key in self._scripts if speaker == "user" and all(cue in text for cue in key)]
            if fitting:
                cues, prompt, turn = max(reversed(fitting), key=len), text, 0
            turn += speaker == "model" and previous != "model"
            previous = speaker
        return cues, prompt, turn


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        path = self.path.partition("?")[0]
        protocol = protocol_for(path)
        if protocol is None:
            return self.do_GET()
        step = model._next_step(path, body, protocol)
        if isinstance(step, Hang):
            return model._closing.wait()
        if isinstance(step, Fail):
            headers, error = protocol.failure(step)
            return self._send(step.status, "application/json", json.dumps(error), headers)
        return self._send(200, *protocol.answer(step, body))

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def _send(self, status, kind, text, headers=None):
        data = text.encode()
        try:
            self.send_response(status)
            for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # tests end agents in the middle of a request

    def log_message(self, *_):
        pass


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
