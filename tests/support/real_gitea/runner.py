"""A stand-in for Gitea's runner, which cannot be installed from a registry. Triggers, statuses and logs stay Gitea's.

It runs a job's `run:` steps on this machine, in a copy of the commit, and knows no `uses:`, `if:` or expressions.
"""

import subprocess
import tempfile
import threading
from base64 import b64decode
from datetime import UTC, datetime

import requests
import yaml


class JobRunner:
    """Takes the repository's jobs, one at a time, for as long as it is entered."""

    def __init__(self, gitea):
        self._gitea, self._identity, self._ending = gitea, {}, threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        token = self._gitea.call("POST", "/actions/runners/registration-token", by="admin")["token"]
        runner = self._ask("Register", name="tests", token=token, labels=["ubuntu-latest"])["runner"]
        self._identity = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._thread.join()

    def _serve(self):
        while not self._ending.is_set():
            if task := self._ask("FetchTask").get("task"):
                self._run(task)
            else:
                self._ending.wait(0.5)

    def _run(self, task):
        (job,) = yaml.safe_load(b64decode(task["workflowPayload"]))["jobs"].values()
        script = "\n".join(step["run"] for step in job["steps"] if "run" in step)
        with tempfile.TemporaryDirectory() as folder:
            self._gitea.git("archive", f"--output={folder}/.commit.tar", task["context"]["sha"])
            command = ["sh", "-ec", f"exec 2>&1; tar xf .commit.tar; {script}"]
            done = subprocess.run(command, cwd=folder, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True)
        now, result = datetime.now(UTC).isoformat(), "RESULT_FAILURE" if done.returncode else "RESULT_SUCCESS"
        rows = [{"time": now, "content": line} for line in [*done.stdout.splitlines(), f"Status {done.returncode}"]]
        self._ask("UpdateLog", taskId=task["id"], rows=rows, noMore=True)
        self._ask("UpdateTask", state={"id": task["id"], "result": result, "stoppedAt": now})

    def _ask(self, procedure, **message):
        address = f"{self._gitea.server.url}/api/actions/runner.v1.RunnerService/{procedure}"
        return requests.post(address, json=message, headers=self._identity, timeout=120).json()
