"""A real Temporal server on loopback, and workers that each have their own home and clone.

cluster.worker("w1", panes=2)
result = project.run(*cluster.flags)
"""

import json
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support.project import PROGRAM, Running, _toml, until

ROOT = Path(__file__).parents[2]
TEMPORAL = shutil.which("temporal") or str(ROOT / ".tools/temporal/bin/temporal")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, folder):
        assert Path(TEMPORAL).exists(), "there is no `temporal`: run scripts/setup --all"
        self.folder, self.port, self.process = folder, free_port(), None
        self.address = f"127.0.0.1:{self.port}"
        self.env = {"HOME": str(folder)}
        folder.mkdir()

    def start(self):
        command = [TEMPORAL, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--db-filename", str(self.folder / "db"), "--namespace", "team"],
                env=self.env, stdout=log, stderr=log, start_new_session=True,
            )  # fmt: skip
        until(self._answers, "the Temporal server")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cli(self, *arguments):
        command = [TEMPORAL, *arguments, "--address", self.address, "--output", "json"]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=60)

    def histories(self):
        """Every workflow's events, by its id."""
        ids = [each["execution"]["workflowId"] for each in json.loads(self.cli("workflow", "list").stdout)]
        return {id: json.loads(self.cli("workflow", "show", "--workflow-id", id).stdout)["events"] for id in ids}

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return self.cli("workflow", "list").returncode == 0
        return False


class Machine:
    """A worker's home and clone."""

    def __init__(self, folder, name, url, env, clone=None):
        self.name, self.folder, self.root, self.running = name, folder, clone or folder / "clone", None
        (folder / "home").mkdir(parents=True)
        shutil.copy(Path(env["HOME"], ".gitconfig"), folder / "home")
        self.env = {**env, "HOME": str(folder / "home"), "MACHINE": name}
        self.arguments, self._starts = [], 0
        if not clone:
            self.git("clone", "-q", url, str(self.root), cwd=folder)

    def configure(self, **settings):
        (self.root / ".parallel-issues.toml").write_text("".join(f"{k} = {_toml(v)}\n" for k, v in settings.items()))

    def spawn(self, *arguments):
        self._starts += 1
        out, err = (self.folder / f"{self._starts}.{stream}" for stream in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [PROGRAM, *arguments], cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, stdout=stdout,
                stderr=stderr, start_new_session=True,
            )  # fmt: skip
        return Running(process, out, err)

    def start(self):
        self.running = self.spawn(*self.arguments)
        self.running.said("is up")

    def signal(self, number):
        self.running.process.send_signal(number)

    def drain(self):
        self.signal(signal.SIGTERM)
        return self.running.wait()

    def git(self, *arguments, cwd=None):
        done = subprocess.run(["git", *arguments], cwd=cwd or self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def branches(self):
        return self.git("branch", "--list", "--format=%(refname:short)", "parallel-issues*").split()

    def processes(self):
        """All that still run of those that this worker started, known by its throw-away home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == self.env["HOME"]:
                    found.append(process)
        return found

    def end(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        if self.running:
            self.running.wait()
        for log in (self.folder / "home").rglob("crash-*.log"):
            print(log.read_text())


class Cluster(ExitStack):
    def __init__(self, folder, remote, env, settings):
        """`settings` are those of each worker's clone."""
        super().__init__()
        self.folder, self.remote, self.env, self.settings = folder, remote, env, settings
        self.server = Server(folder / "temporal")
        self.callback(self.server.kill)
        self.server.start()
        self.flags = ("--temporal", self.server.address)

    def machine(self, name, *, panes=2, url=None, clone=None, env=None, flags=None, **settings):
        folder = self.folder / f"m{len(list(self.folder.glob('m[0-9]*')))}"
        machine = Machine(folder, name, url or str(self.remote), {**self.env, **(env or {})}, clone)
        self.callback(machine.end)
        if not clone:
            machine.configure(**{**self.settings, **settings})
        machine.arguments = ["worker", *(self.flags if flags is None else flags), "--name", name, "--panes", str(panes)]
        return machine

    def worker(self, name, **options):
        machine = self.machine(name, **options)
        machine.start()
        return machine

    def refs(self):
        """What attempts have on the remote."""
        listing = ["git", "for-each-ref", "--format=%(refname)", "refs/parallel-issues"]
        return subprocess.run(listing, cwd=self.remote, env=self.env, capture_output=True, text=True).stdout.split()


def cluster_for(project):
    """The workers have the project's scripted agents, and no GitHub token."""
    env = dict(project.env)
    project.on_github()
    agents = {"mine": {"command": project.agent()}, "other": {"command": project.agent("other")}}
    return Cluster(project.folder, project.bare, env, {"agents": agents})
