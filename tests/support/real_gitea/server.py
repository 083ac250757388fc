"""Starting and ending the server, and its people."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import requests

from tests.support.project import until

_PINNED = Path(__file__).parents[3] / ".tools/gitea/bin/gitea"
PROGRAM = shutil.which(_PINNED) or shutil.which("gitea")
PEOPLE = ("maintainer", "colleague", "reader", "stranger")
_PASSWORD = "a-made-up-password-1"
_SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]


def _settings(folder, user, port, url):
    return {
        "DEFAULT": {"RUN_USER": user, "WORK_PATH": folder},
        "server": {
            "HTTP_ADDR": "127.0.0.1", "HTTP_PORT": port, "ROOT_URL": f"{url}/", "USE_SUB_URL_PATH": True,
            "LOCAL_ROOT_URL": f"{url}/", "DISABLE_SSH": True, "OFFLINE_MODE": True,
        },
        "database": {"DB_TYPE": "sqlite3", "SQLITE_JOURNAL_MODE": "WAL", "SQLITE_TIMEOUT": 60_000},
        "security": {"INSTALL_LOCK": True, "PASSWORD_HASH_ALGO": "pbkdf2_v1"},
        "cron": {"ENABLED": False},
        "cron.update_checker": {"ENABLED": False},
        "picture": {"DISABLE_GRAVATAR": True},
        "indexer": {"ISSUE_INDEXER_TYPE": "db"},
        "queue": {"TYPE": "channel"},
        "actions": {"DEFAULT_ACTIONS_URL": "self"},
        "log": {"LEVEL": "Warn"},
    }  # fmt: skip


class GiteaServer(ExitStack):
    """Each of PEOPLE has a token with the scopes that the manual asks for. `admin` only sets the scene."""

    def __enter__(self):
        if PROGRAM is None:
            pytest.fail(f"{_PINNED} is missing. Run scripts/setup --all.")
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp")))
            self._start()
            self.tokens = {"admin": self._new_token("admin", ["all"])}
            for name in PEOPLE:
                account = {"username": name, "email": f"{name}@example.com", "must_change_password": False}
                self.call("POST", "/admin/users", account | {"password": _PASSWORD}, by="admin")
                self.tokens[name] = self._new_token(name, _SCOPES)
            on_failure.pop_all()
        return self

    def call(self, method, path, body=None, *, by="maintainer", check=True):
        """The answer's JSON, if it has any."""
        headers = {"Authorization": f"token {self.tokens[by]}"}
        answer = requests.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers, timeout=120)
        assert answer.ok or not check, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def _new_token(self, name, scopes):
        address, wanted = f"{self.url}/api/v1/users/{name}/tokens", {"name": "tests", "scopes": scopes}
        return requests.post(address, json=wanted, auth=(name, _PASSWORD), timeout=120).json()["sha1"]

    def _start(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/forge"
        # Gitea refuses to be root, and `nobody` may not be able to reach this checkout. So it runs from its own folder.
        user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        program, config, log = self.folder / "gitea", self.folder / "app.ini", self.folder / "server.log"
        shutil.copy(PROGRAM, program)
        program.chmod(0o755)
        sections = _settings(self.folder, user.pw_name, port, self.url).items()
        config.write_text("".join(f"[{name}]\n" + _lines(keys) for name, keys in sections))
        path = f"/usr/bin:/bin:{Path(shutil.which('git')).parent}"
        options = {"env": {"HOME": str(self.folder), "USER": user.pw_name, "PATH": path}, "cwd": self.folder}
        options |= {
            "stdin": subprocess.DEVNULL,
            "stdout": self.enter_context(log.open("w")),
            "stderr": subprocess.STDOUT,
        }
        if os.geteuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for owned in self.folder, config:
                os.chown(owned, user.pw_uid, user.pw_gid)
        gitea = [program, "--config", config, "--work-path", self.folder]
        admin = ["--admin", "--username", "admin", "--email", "admin@example.com", "--password", _PASSWORD]
        for step in ["migrate"], ["admin", "user", "create", *admin, "--must-change-password=false"]:
            assert subprocess.run([*gitea, *step], **options).returncode == 0, log.read_text()
        server = subprocess.Popen([*gitea, "web"], start_new_session=True, **options)
        self.callback(_end, server)

        def answers():
            assert server.poll() is None, log.read_text()
            with suppress(requests.ConnectionError):
                return requests.get(f"{self.url}/api/v1/version", timeout=120).ok

        until(answers, "Gitea to start")


def _lines(keys):
    return "".join(f"{key} = {value}\n" for key, value in keys.items())


def _end(server):
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()
