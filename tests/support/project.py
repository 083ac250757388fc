"""A throw-away project in which the real command runs, with real git and tmux, and an agent that follows scripts.

    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    result = project.run("--merge", "auto")
    assert result.phases == {"1": "landed"}

With `project.on_github()` first, the issues live on the fake GitHub and land by pull request.
"""

import json
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("parallel-issues"))
FILES = {"a.py": "a\n", "b.py": "b\n", "c.py": "c\n", "README.md": "# Shop\n"}
# A script may call `await NAME` to wait for `project.release(NAME)`, and `result JSON` to hand that in.
AGENT = """\
stage=$1 me=$PARALLEL_ISSUES_ROLE-$PARALLEL_ISSUES_TASK${2:+-$2}
await() { until [ -e "$stage/released/$1" ]; do [ -d "$stage" ] || exit 1; sleep 0.05; done; }
release() { touch "$stage/released/$1"; }
result() { printf '%s' "$1" > "$PARALLEL_ISSUES_RESULT"; }
n=$(($(grep -cx "$me" "$stage/starts") + 1))
cat > "$stage/prompts/$me.$n"
echo "$me" >> "$stage/starts"
while [ "$n" -gt 0 ] && [ ! -e "$stage/scripts/$me.$n" ]; do n=$((n - 1)); done
[ "$n" -eq 0 ] || . "$stage/scripts/$me.$n"
"""
_background = []  # commands that were started and not yet waited for


def until(condition, what="the condition", seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, _gave_up(what)
        time.sleep(pause)
    return value


def _gave_up(what):
    return "\n".join([f"gave up waiting for {what}", *(running.transcript() for running in _background)])


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def tasks(self):
        return {task["key"]: task for task in self.json["tasks"]}

    @property
    def phases(self):
        return self.each("phase")

    def each(self, field):
        return {key: task[field] for key, task in self.tasks.items()}


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen
    out: Path
    err: Path

    def wait(self, seconds=240):
        try:
            status = self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise AssertionError(_gave_up("a command to end")) from None
        if self in _background:
            _background.remove(self)
        print(self.transcript())
        return Result(status, self.out.read_text(errors="replace"), self.err.read_text(errors="replace"))

    def transcript(self):
        status = self.process.poll()
        written = self.err.read_text(errors="replace") + self.out.read_text(errors="replace")[:3000]
        ending = "still running" if status is None else f"status {status}"
        return f"$ {shlex.join(self.process.args)}\n{written}\n{ending}"

    def kill(self):
        self.process.kill()
        return self.wait()

    def said(self, text):
        """Wait until the run has printed this."""

        def printed():
            ended = self.process.poll() is not None
            found = text in self.err.read_text(errors="replace") + self.out.read_text(errors="replace")
            assert found or not ended, f"it ended without saying {text!r}: {self.wait()}"
            return found

        until(printed, repr(text))


class Project(ExitStack):
    def __init__(self, folder, files=FILES, branch="trunk"):
        super().__init__()
        self.folder, self.root, self.stage, self.branch = folder, folder / "shop", folder / "stage", branch
        self.program = [PROGRAM]
        self.github, self.gitea, self.issues, self.settings, self._running = None, None, [], {}, []
        for path in (self.root, folder / "home", *(self.stage / name for name in ("scripts", "prompts", "released"))):
            path.mkdir(parents=True)
        (self.stage / "agent.sh").write_text(AGENT)
        (self.stage / "starts").touch()
        (folder / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n[gc]\nauto = 0\n")
        self.env = {"PATH": _tools(folder), "HOME": str(folder / "home"), "LANG": "C.UTF-8", "TMUX_TMPDIR": str(folder)}
        self.git("init", "-qb", branch)
        self.commit(files)
        self.callback(self._end_processes)

    def on_github(self):
        from tests.support.fake_github import FakeGitHub

        self.bare = self.folder / "origin.git"
        self.git("clone", "-q", "--bare", ".", str(self.bare))
        self.git("remote", "add", "origin", str(self.bare))
        self.git("fetch", "-q")
        self.github = self.enter_context(FakeGitHub(self.bare))
        self.env |= self.github.env
        self.configure(repo="acme/shop", ci_settle="0s", ci_grace="0s")
        return self.github

    def on_gitea(self, server):
        """git has no login of its own here, so it has to push with the token."""
        from tests.support.real_gitea import GiteaRepository

        self.gitea = GiteaRepository(server, self.root, self.branch)
        self.git("remote", "add", "origin", self.gitea.url)
        self.git("fetch", "-q")
        self.env |= self.gitea.env
        self.configure(forge="gitea", ci_settle="0s", ci_grace="0s")
        return self.gitea

    @property
    def forge(self):
        return self.github or self.gitea

    def configure(self, **settings):
        self.settings |= settings
        agents = {name: {"command": self.agent(name)} for name in ("", "other")}
        settings = {"agent": "mine", "agents": {"mine": agents[""], "other": agents["other"]}, **self.settings}
        self._replace(self.root / ".parallel-issues.toml", "".join(f"{k} = {_toml(v)}\n" for k, v in settings.items()))

    def agent(self, name=""):
        return ["sh", str(self.stage / "agent.sh"), str(self.stage), name]

    def issue(self, number, body="", *, does=None, title=None, **more):
        """`does` is a shell script, or a list of them: one for each start, the last one repeated."""
        title = title or f"Issue {number}"
        self.issues.append({"number": number, "title": title, "body": body, "state": "OPEN", **more})
        if self.forge:
            self.forge.add_issue(number, title, body, **more)
        self.script(number, f"echo {number} >> file-{number}.txt" if does is None else does)

    def script(self, key, does, role="build", agent=""):
        for start, text in enumerate([does] if isinstance(does, str) else does, 1):
            (self.stage / f"scripts/{_name(key, role, agent)}.{start}").write_text(text + "\n")

    def release(self, name):
        (self.stage / "released" / name).touch()

    def released(self, name):
        """Wait until a script has called `release NAME`."""
        until((self.stage / "released" / name).exists, name)

    def starts(self, key, role="build", agent=""):
        return (self.stage / "starts").read_text().split().count(_name(key, role, agent))

    def prompt(self, key, start=1, role="build", agent=""):
        return (self.stage / f"prompts/{_name(key, role, agent)}.{start}").read_text()

    def start(self, *arguments, only=None):
        """Run every issue given so far, or `only` those, in the background."""
        numbers = [str(number) for number in only or (issue["number"] for issue in self.issues)]
        if not self.forge:
            self._replace(self.stage / "issues.json", json.dumps(self.issues))
        source = [] if self.forge else ["--issues", str(self.stage / "issues.json")]
        return self.spawn(*source, *numbers, "--yes", "--json", *arguments)

    def run(self, *arguments, only=None):
        return self.start(*arguments, only=only).wait()

    def spawn(self, *arguments, stdin="", cwd=None):
        self.configure()
        given, out, err = (self.stage / f"{len(self._running)}.{name}" for name in ("in", "out", "err"))
        given.write_text(stdin)
        with given.open() as fed, out.open("w") as stdout, err.open("w") as stderr:
            streams = {"stdin": fed, "stdout": stdout, "stderr": stderr}
            command = [*self.program, *arguments]
            process = subprocess.Popen(command, cwd=cwd or self.root, env=self.env, start_new_session=True, **streams)
        self._running.append(process)
        _background.append(running := Running(process, out, err))
        return running

    def cli(self, *arguments, **options):
        return self.spawn(*arguments, **options).wait()

    def resume(self, *arguments):
        return self.cli("resume", "--json", *arguments)

    def status(self):
        return self.cli("status", "--json")

    def git(self, *arguments, cwd=None):
        done = subprocess.run(["git", *arguments], cwd=cwd or self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="A change by a person"):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "-qm", message)

    def landed(self, path, branch=None):
        """The lines of a file on the target: on GitHub's default branch, or on the latest run's own branch."""
        return self._on_target("show", f"{branch or self._target()}:{path}").splitlines()

    def log(self, branch=None):
        """The target's commit subjects, the oldest first, without the project's first."""
        return self._on_target("log", "--reverse", "--format=%s", branch or self._target()).splitlines()[1:]

    def worktrees(self):
        return self.git("worktree", "list", "--porcelain").count("worktree ") - 1

    def processes(self, name=""):
        """All that still run of those that this project started, known by its throw-away home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == self.env["HOME"] or f"{self.folder}/" in " ".join(
                    process.cmdline()
                ):
                    found += [process] if process.name().startswith(name) else []
        return found

    def _replace(self, file, text):
        """A command in the background may be reading the file, and must never find it empty."""
        draft = self.stage / "draft"
        draft.write_text(text)
        draft.replace(file)

    def _target(self):
        return self.branch if self.forge else self.status().json["target"]

    def _on_target(self, *arguments):
        if self.gitea:
            return self.gitea.git(*arguments)
        return self.git(*arguments, cwd=self.bare if self.github else None)

    def _end_processes(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        for process in self._running:
            process.wait()
        _background[:] = [running for running in _background if running.process not in self._running]
        for log in (self.folder / "home").rglob("crash-*.log"):
            print(log.read_text())


def _name(key, role, agent):
    return "-".join(filter(None, (role, str(key), agent)))


def _tools(folder):
    """A PATH with git and tmux, and without any agent or `gh` that this machine may have in its own folders."""
    (folder / "bin").mkdir()
    for tool in ("git", "tmux"):
        (folder / "bin" / tool).symlink_to(shutil.which(tool))
    return f"{folder / 'bin'}:/usr/bin:/bin"


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)
