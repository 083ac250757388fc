"""The sample project: its files and issues as `sample.toml` gives them, and a git repository made from them."""

import json
import shlex
import sys
import tomllib
from pathlib import Path

import msgspec

from parallel_issues.config.file import FILE_NAME
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct
from parallel_issues.system import process
from parallel_issues.system.git import Git

AGENT, BRANCH, ISSUES = "scripted", "main", "issues.json"
_PANES = 5  # for all that can start at once, so that the hidden overlap is within a wave
# The user's own git settings must not ask for a passphrase, run their hooks, or leave a daemon behind.
_GIT_SETTINGS = {
    "user.name": "parallel-issues demo", "user.email": "demo@localhost", "commit.gpgSign": "false",
    "core.hooksPath": ".git/hooks", "core.excludesFile": "", "core.autocrlf": "false", "core.fsmonitor": "false",
    "gc.auto": "0", "maintenance.auto": "false",
}  # fmt: skip


class Edit(Struct, frozen=True):
    file: str
    new: str
    old: str | None = None  # without it, `new` goes at the end


class SampleIssue(Struct, frozen=True):
    number: int
    title: str
    labels: tuple[str, ...]
    body: str
    summary: str
    edits: tuple[Edit, ...]


class Sample(Struct, frozen=True):
    files: dict[str, str]
    issues: tuple[SampleIssue, ...]


def load_sample() -> Sample:
    text = Path(__file__).with_name("sample.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), Sample)


def create_project(folder: Path, sample: Sample, pause: float) -> Git:
    """`pause` is the scripted agent's, in seconds a step."""
    git = Git(folder)
    if (made := git.run("init", "--quiet", "--template=", check=False)).status:
        raise UserError(f"git could not create the sample project ({made.complaint}). Check that git is installed.")
    git.run("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")
    for key, value in _GIT_SETTINGS.items():
        git.run("config", key, value)
    for name, text in {**sample.files, ISSUES: _export(sample), FILE_NAME: _configuration(folder, pause)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    git.run("add", "--all")
    git.run("commit", "--quiet", "--message", "Open the bookshop")
    return git


def _export(sample: Sample) -> str:
    issues = [
        {"number": issue.number, "title": issue.title, "body": issue.body, "state": "OPEN",
         "labels": [{"name": name} for name in issue.labels]}
        for issue in sample.issues
    ]  # fmt: skip
    return json.dumps(issues, indent=2) + "\n"


def _configuration(folder: Path, pause: float) -> str:
    works = not process.run(["python3", "-c", "import unittest"], cwd=folder, check=False).status
    check = json.dumps(f"{'python3' if works else shlex.quote(sys.executable)} -m unittest", ensure_ascii=False)
    command = json.dumps([sys.executable, "-m", "parallel_issues.demo.agent", str(pause)], ensure_ascii=False)
    return f'panes = {_PANES}\ncheck = {check}\nagent = "{AGENT}"\n\n[agents.{AGENT}]\ncommand = {command}\n'
