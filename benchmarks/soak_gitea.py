"""The soak, on a real Gitea: stacked and watched, with a required review, and with random faults all the way.

    python -m benchmarks.soak_gitea [SEED] [ISSUES]

The API is reached through a proxy that loses answers and goes down. People approve, ask for changes and merge by hand.
Exits 1 if anything is lost, doubled or left behind.
"""

import io
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import redirect_stdout, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from benchmarks.soak import PANES, REMARK, arguments, kills, report, resume_unless_over, tally, write_issues
from tests.support.project import Project, until
from tests.support.real_gitea import GiteaServer, JobRunner

WORKFLOW = """\
name: CI
on: [pull_request]
jobs:
  test: {runs-on: ubuntu-latest, steps: [run: "if ls | grep -E '^(red-|broken)'; then exit 1; fi"]}
"""


class FaultyProxy(ThreadingHTTPServer):
    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.origin, _, sub_path = site.rpartition("/")
        self.url = f"http://127.0.0.1:{self.server_port}/{sub_path}"
        self.due, self.down_until = set(), 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def takes(self, fault):
        is_due = fault in self.due
        self.due.discard(fault)
        return is_due

    def handle_error(self, *_):
        """A killed orchestrator leaves its requests unanswered."""


class _Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if proxy.takes("dropped connection"):
            return None
        if time.monotonic() < proxy.down_until:
            return self.send_error(503)
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
        answer = requests.request(self.command, proxy.origin + self.path, data=body, headers=headers, timeout=120)
        if self.command != "GET" and proxy.takes("502 after a write"):
            return self.send_error(502)
        self.send_response(answer.status_code)
        for name in {"content-type", "x-total-count"}.intersection(map(str.lower, answer.headers)):
            self.send_header(name, answer.headers[name])
        self.end_headers()
        return self.wfile.write(answer.content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


def disturb(project, proxy, running, chance):
    def outage():
        proxy.down_until = time.monotonic() + 2

    def person_commits():
        with suppress(AssertionError):  # a merge came first
            project.gitea.push("trunk", {"people.txt": f"{chance.random()}\n"})

    faults = {name: lambda name=name: proxy.due.add(name) for name in ("502 after a write", "dropped connection")}
    faults |= {"outage": outage, "a person's commit": person_commits, **kills(project, chance)}
    faults["orchestrator killed"] = running.process.kill
    name = chance.choice(list(faults))
    faults[name]()
    return name


class Reviewers:
    def __init__(self, project, chance):
        self.project, self.gitea, self.chance = project, project.gitea, chance
        self.deeds, self.stacked, self.sent_back = Counter(), set(), set()

    def act(self):
        """On the pull requests that are ready and lack an approval, wherever they are in their stacks."""
        tasks = self.project.status().tasks.values()
        self.stacked |= {task["key"] for task in tasks if task["stacked_on"]}
        for number in (task["pr"] for task in tasks if task["phase"] == "ready" and task["pr"]):
            reviews = self.gitea.call("GET", f"/pulls/{number}/reviews")
            if not any(each["state"] == "APPROVED" and each["official"] and not each["dismissed"] for each in reviews):
                with suppress(AssertionError):  # it was merged this moment
                    self.deeds[self._act_on(number)] += 1

    def _act_on(self, number):
        gitea, draw = self.gitea, self.chance.random()
        if draw < 0.15 and number not in self.sent_back:
            self.sent_back.add(number)
            gitea.review(number, "CHANGES_REQUESTED", REMARK)
            return "changes asked for"
        gitea.review(number)
        if draw > 0.7 and gitea.merge(number, self.chance.choice(["squash", "merge", "rebase"])):
            is_landed = gitea.call("GET", f"/pulls/{number}")["base"]["ref"] == "trunk"
            return "merged into the target" if is_landed else "merged into a parent"
        return "approved"


def soak(project, tasks, chance, faults, reviewers):
    gitea, epic = project.gitea, tasks + 1
    proxy = project.enter_context(FaultyProxy(gitea.server.url))
    project.enter_context(JobRunner(gitea))
    project.env["GITEA_URL"] = proxy.url
    project.git("config", "http.extraHeader", f"Authorization: token {gitea.token}")  # git goes past the proxy
    gitea.protect(checks=["CI / *"], reviews=1)
    write_issues(project, chance, faults, tasks)
    gitea.add_issue(epic, "The epic", "\n".join(f"- [ ] #{number}" for number in range(1, epic)))
    project.configure(stack=True, watch=True, check="test ! -e broken", stall="10s", merge="auto")
    running = project.spawn("--parent", str(epic), "--max", str(PANES), "--yes", "--json")
    until(lambda: gitea.comments(epic) or running.process.poll() is not None, seconds=600, pause=1)
    next_fault = 0
    while True:
        while running.process.poll() is None:
            if time.monotonic() > next_fault and len(gitea.open_issues) > 1:
                faults[disturb(project, proxy, running, chance)] += 1
                next_fault = time.monotonic() + chance.uniform(2, 10)
            reviewers.act()
            time.sleep(3)
        result, running = resume_unless_over(project, running, faults)
        if running is None:
            return result


def main():
    seed, tasks = arguments(__doc__)
    faults, chance, began = Counter(), random.Random(seed), time.monotonic()
    with (
        GiteaServer() as server,
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        Project(Path(folder)) as project,
    ):
        project.commit({".gitea/workflows/ci.yml": WORKFLOW})
        gitea = project.on_gitea(server)
        reviewers = Reviewers(project, chance)
        result = soak(project, tasks, chance, faults, reviewers)
        merged, closed = sum(pull["merged"] for pull in gitea.pulls.values()), tasks + 1 - len(gitea.open_issues)
        wrong = tally(project, result, reviewers, tasks, merged=merged, closed=closed, epic=tasks + 1)
    report(seed, time.monotonic() - began, result, faults, reviewers, wrong)
    sys.exit(any(wrong.values()))


if __name__ == "__main__":
    main()
