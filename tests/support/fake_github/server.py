"""HTTP in front of the hub: the request log, faults and hooks."""

import json
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.fake_github import graph
from tests.support.fake_github.hub import Hub
from tests.support.fake_github.records import Rejected
from tests.support.fake_github.rest import Response, Rest
from tests.support.fake_github.shapes import MOMENT

DROP = "drop"  # as a fault's status, or a hook's result: hang up without an answer


@dataclass
class Request:
    """Prints as `POST /pulls`, `PUT /pulls/3/merge`, `query Poll` or `mutation Enqueue`."""

    verb: str
    path: str  # less the repository's prefix
    query: dict
    body: object
    authorization: str | None
    operation: str | None = None  # its path in the OpenAPI description
    response: Response | None = None

    def __str__(self):
        if self.path == "/graphql":
            return re.match(r"\s*(\w* ?\w*)", self.body["query"])[1]
        return f"{self.verb} {self.path}"

    @property
    def is_write(self):
        return str(self).startswith("mutation") if self.path == "/graphql" else self.verb != "GET"


@dataclass
class _Fault:
    matches: object
    respond: object
    times: float
    after: bool


class Server(Hub):
    def __init__(self, bare, repo):
        super().__init__(bare, repo)
        self.requests = []
        self.clock_offset = 0  # seconds by which its clock is ahead of this machine's
        self.down = False  # every request gets a 503
        # Called with the Request, outside the lock. If `before_write` returns DROP, the write never happens.
        self.before_write = self.after_write = lambda request: None
        self._faults, self._bugs = [], []

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self._origin = f"http://127.0.0.1:{self._http.server_address[1]}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        if self._bugs:
            raise AssertionError("The fake GitHub, or a function that the test gave it, raised.") from self._bugs[0]

    @property
    def url(self):
        return self._origin + ("/api/v3" if self.ghes else "")

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GH_TOKEN": self.token}

    @property
    def writes(self):
        return [str(request) for request in self.requests if request.is_write]

    def fail(self, match, status=502, *, times=1, after=False, message="Server Error", body=None, headers=None):
        """Answer the next `times` matching requests with `status`; with `after`, once they have taken effect.

        `match` is a function of the Request, or a regular expression that is searched for in how it prints.
        """
        response = (
            None if status == DROP else Response(status, {"message": message} if body is None else body, headers or {})
        )
        self._add_fault(match, lambda request: response, times, after)

    def rate_limit(self, kind="primary", *, seconds=1, match="", times=1):
        """`primary` names its reset, `secondary` has Retry-After, and `bare` is a 429 that says neither."""

        def respond(request):
            if kind == "bare":
                return Response(429, {"message": "Too Many Requests"})
            if kind == "secondary":
                return Response(403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": seconds})
            reset = math.floor(time.time() + self.clock_offset + seconds)
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
            error = {"message": "API rate limit exceeded for user ID 1."}
            if request.path == "/graphql":
                return Response(200, {"errors": [error | {"type": "RATE_LIMITED"}]}, headers)
            return Response(403, error, headers)

        self._add_fault(match, respond, times, after=False)

    def clear_faults(self):
        self._faults.clear()

    def _add_fault(self, match, respond, times, after):
        matches = match if callable(match) else lambda request: re.search(match, str(request))
        self._faults.append(_Fault(matches, respond, times, after))

    def serve(self, verb, target, body, authorization):
        parts = urlsplit(target)
        path = re.sub(r"^/api/v3(?!/graphql)|^/api(?=/graphql)", "", parts.path) if self.ghes else parts.path
        path = re.sub(rf"(?i)^/repos/{re.escape(self.repo)}(?=/)", "", path)
        request = Request(verb, path, dict(parse_qsl(parts.query)), body, authorization)
        self.requests.append(request)
        try:
            request.response = self._through_faults(request)
        except Exception as bug:
            self._bugs.append(bug)
            request.response = Response(400, {"message": f"The fake raised {bug!r}"})
        return request.response

    def _through_faults(self, request):
        if self.down:
            return Response(503, "<html>No server is currently available.</html>")
        with self.lock:
            fault = next((fault for fault in self._faults if fault.times > 0 and fault.matches(request)), None)
            if fault:
                fault.times -= 1
        if fault and not fault.after:
            return fault.respond(request)
        if request.is_write and self.before_write(request) == DROP:
            return None
        with self.lock:
            self.follow_branches()
            response = self._answer(request)
            self.count_polls()
        if request.is_write and self.after_write(request) == DROP:
            return None
        return fault.respond(request) if fault else response

    def _answer(self, request):
        rest = Rest(self, self.url, request)
        try:
            if request.path.startswith("/_logs/"):
                log = rest.job(int(request.path.removeprefix("/_logs/")))[1].log
                return Response(200, "\ufeff" + "".join(f"{MOMENT} {line}\n" for line in log.splitlines()))
            if request.authorization not in (f"token {self.token}", f"Bearer {self.token}"):
                raise Rejected(401, "Bad credentials")
            if request.path == "/graphql":
                return Response(200, graph.execute(self, request.body["query"], request.body.get("variables")))
            return rest.answer()
        except Rejected as rejected:
            detail = {"errors": [{"code": "custom", "message": rejected.detail}]} if rejected.detail else {}
            body = {"message": rejected.message, "documentation_url": "https://docs.github.com/rest"}
            return Response(rejected.status, body | detail)


class _Http(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind  # HTTPServer's looks up the host's name, which can take seconds


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # tests kill the client in mid-request
            super().handle()

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        sent = self.rfile.read(length)
        response = None
        if len(sent) == length:
            body = json.loads(sent) if sent else None
            response = self.server.fake.serve(self.command, self.path, body, self.headers.get("Authorization"))
        if response is None:
            self.close_connection = True
            return
        is_text = isinstance(response.body, str | None)
        content = ((response.body or "") if is_text else json.dumps(response.body)).encode()
        kind = "text/plain" if is_text else "application/json"
        self.send_response_only(response.status)
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(content)}
        headers["Date"] = self.date_time_string(time.time() + self.server.fake.clock_offset)
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
