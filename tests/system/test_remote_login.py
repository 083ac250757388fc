"""git over HTTP, with a token that is renewed while the run goes on."""

import threading
from base64 import b64encode
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from parallel_issues.errors import LoginNeeded
from parallel_issues.system.git import Git
from parallel_issues.system.login import Login
from parallel_issues.system.remote import Remote, token_credentials


class TokenHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + b64encode(b"x-access-token:renewed").decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        return self.end_headers()


@pytest.fixture
def site(project):
    project.git("update-server-info")
    with HTTPServer(("127.0.0.1", 0), partial(TokenHandler, directory=project.root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_git_waits_for_a_renewed_token_and_then_uses_it(project, site, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    project.git("remote", "add", "origin", f"{site}/.git")
    tokens = ["expired"]
    login = Login(lambda: tokens[-1])
    login.may_be_awaited = lambda: True
    remote = Remote(Git(project.root), "origin", token_credentials(site, login.token), login)

    with pytest.raises(LoginNeeded):
        remote.fetch("trunk")
    tokens.append("renewed")

    assert remote.fetch("trunk") == project.git("rev-parse", "HEAD")
