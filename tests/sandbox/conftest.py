import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.project import until


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.requestline, self.headers.get("Proxy-Authorization"), body))
        self.send_response(200)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"hello\n")

    do_POST = do_GET

    def do_CONNECT(self):
        """As a proxy would, but the tunnel leads back here."""
        self.server.seen.append((self.requestline, self.headers.get("Proxy-Authorization"), b""))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Starts a web server on loopback that says hello to all, and keeps what it has `seen`."""

    def start(address="127.0.0.1"):
        server = stack.enter_context(ThreadingHTTPServer((address, 0), _Handler))
        server.seen, server.host = [], f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def confined(project):
    """A project whose scripted agent can reach its stage from a sandbox."""
    if sys.platform != "linux":
        pytest.skip("these tests use bubblewrap")
    project.configure(sandbox_write=[str(project.stage)])
    return project


@pytest.fixture
def allow(project):
    """Waits for a question of the run's only job, and types yes into its pane."""

    def answer(question):
        progress = until(lambda: next(project.root.glob(".git/parallel-issues/runs/*/jobs/*/progress.json"), None))
        until(lambda: question in progress.read_text(), question)
        server = next(project.folder.glob("tmux-*/parallel-issues-*"))
        pane = json.loads(progress.read_text())["data"]["pane"]
        subprocess.run(["tmux", "-S", server, "send-keys", "-t", pane, "y"], check=True)

    return answer
