"""Whether a run could start here. Looking changes nothing."""

import os
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from parallel_issues.agents import registry
from parallel_issues.cli.wiring import Wiring
from parallel_issues.config.keys import FILE_NAME
from parallel_issues.config.settings import Land
from parallel_issues.errors import Outage, UserError
from parallel_issues.lifecycle.branches import run_branch
from parallel_issues.structs import Struct
from parallel_issues.system import tmux
from parallel_issues.system.documents import FOLDER
from parallel_issues.system.git import Git
from parallel_issues.text import counted, listing

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Remark(Struct, frozen=True):
    subject: str
    level: Level
    text: str


def tools(wiring: Wiring) -> Iterator[Remark]:
    git = wiring.git
    version = git.line("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        yield Remark("git", Level.PROBLEM, f"{version} is too old. Install git 2.38 or newer.")
    else:
        yield Remark("git", Level.OK, version.removeprefix("git version "))
    if git.fallback_identity:
        yield Remark("git", Level.WARNING, "git has no user.name and user.email, so commits are by parallel-issues.")
    problem = tmux.problem(found := tmux.version())
    yield Remark("tmux", Level.PROBLEM if problem else Level.OK, problem or str(found))


def machine(wiring: Wiring, source: str | None = None) -> Iterator[Remark]:
    """`source` is the file or folder that the tasks come from, which need not be committed."""
    git, settings = wiring.git, wiring.settings
    yield from tools(wiring)
    if settings.temporal:
        yield from _cluster(wiring)
    else:
        yield agent(wiring, "agent", settings.agent)
    if settings.budget is not None and not _reports_cost(wiring):
        text = f"The budget counts only cost that agents report, and {settings.agent} may report none."
        yield Remark("budget", Level.WARNING, text)
    changed = [entry[3:] for entry in git.names("status", "--porcelain", "-z", "--no-renames", "-uall")]
    ours = (f"{FOLDER}/", ".parallel-issues")
    if source:
        given = Path(source).resolve()
        changed = [path for path in changed if not (git.root / path).is_relative_to(given)]
    if changed := [path for path in changed if not path.startswith(ours)]:
        text = f"Agents do not see uncommitted changes, and you have them in {counted(len(changed), 'file')}"
        yield Remark("checkout", Level.WARNING, f"{text}: {listing(changed, 3)}.")


def configuration(git: Git) -> Iterator[Remark]:
    main = git.common_dir.parent
    if git.common_dir.name == ".git" and (main / FILE_NAME).exists() and not (git.root / FILE_NAME).exists():
        text = f"This worktree has no {FILE_NAME}, and the one in {main} is not read. Commit it, or copy it here."
        yield Remark("settings", Level.WARNING, text)


def _reports_cost(wiring: Wiring) -> bool:
    settings = wiring.settings
    try:
        return registry.agent_for(settings.agent, settings.agents).reports_cost
    except UserError:  # only the workers know it
        return False


def _cluster(wiring: Wiring) -> Iterator[Remark]:
    try:
        workers = wiring.workers
    except UserError as error:
        yield Remark("cluster", Level.PROBLEM, str(error))
        return
    if workers.fault:
        yield Remark("cluster", Level.PROBLEM, f"No job can be sent: {workers.fault}. Put that right, then try again.")
        return
    for text in workers.problems:
        yield Remark("cluster", Level.WARNING, text)
    if workers.available:
        up = (f"{card.name} ({counted(card.panes, 'pane')})" for card in workers.available)
        yield Remark("cluster", Level.OK, listing(up, 20))
        yield agent(wiring, "agent", wiring.settings.agent)
        if not wiring.settings.check and any(card.gates for card in workers.available):
            text = "The workers' check runs on each change alone. Set `check` here too, to test the merged result."
            yield Remark("cluster", Level.WARNING, text)
    else:
        start = f"parallel-issues worker --temporal {wiring.endpoint.address}"
        yield Remark(
            "cluster", Level.WARNING, f"There is no worker for this repository yet. In a clone, run `{start}`."
        )
    if wiring.settings.land is not Land.PR and (commit := wiring.git.resolve("HEAD")):
        try:
            wiring.shared_remote.check_push(commit, run_branch(wiring.run_id))
        except (UserError, Outage) as error:
            yield Remark("push", Level.PROBLEM, str(error))


def _worker_agent(wiring: Wiring, subject: str, name: str) -> Remark:
    cards = wiring.workers.available
    if not cards or wiring.workers.with_agent(name):
        return Remark(subject, Level.OK, name)
    theirs = "; ".join(f"{card.name} has {listing(card.agents, 10)}" for card in cards[:10])
    advice = f"Name one of those, or add [agents.{name}] to a clone's configuration and start its worker again"
    return Remark(subject, Level.PROBLEM, f'No worker has the agent "{name}": {theirs}. {advice}.')


def agent(wiring: Wiring, subject: str, name: str) -> Remark:
    if wiring.settings.temporal:
        return _worker_agent(wiring, subject, name)
    try:
        problem = registry.problem(name, wiring.settings)
    except UserError as error:
        problem = str(error)
    if not problem and (program := _absent_from_worktrees(wiring, name)):
        text = f"{program} is not committed, so agents' worktrees will lack it. Commit it, or give its full path."
        return Remark(subject, Level.WARNING, text)
    return Remark(subject, Level.PROBLEM if problem else Level.OK, problem or name)


def _absent_from_worktrees(wiring: Wiring, agent: str) -> str | None:
    settings = wiring.settings
    program = registry.agent_for(agent, settings.agents).command[0]
    if os.sep not in program or program.startswith(os.sep) or settings.setup or settings.copy:
        return None
    return program if wiring.git.read("HEAD", os.path.normpath(program)) is None else None


def github(wiring: Wiring) -> Iterator[Remark]:
    from parallel_issues.forges.github.address import is_actions_token

    try:
        repository = wiring.tracker.repository()
    except (UserError, Outage) as error:
        yield Remark("token", Level.PROBLEM, str(error))
        return
    yield Remark("token", Level.OK, f"reads {repository.name}")
    if wiring.settings.land is not Land.PR:
        return
    if is_actions_token(wiring.token) or os.environ.get("GITHUB_ACTIONS") == "true":
        text = "Pull requests opened with GitHub Actions' own token get no CI. If this is that token, use another."
        yield Remark("token", Level.WARNING, text)
    problem = _push_problem(wiring, repository.name, repository.can_push)
    yield Remark("push", Level.PROBLEM if problem else Level.OK, problem or f"may push to {repository.name}")


def _push_problem(wiring: Wiring, repo: str, can_push: bool | None) -> str | None:
    from parallel_issues.forges.github.address import parse_remote

    if can_push is False:
        return f"The token may not push to {repo}. Use one with write access, or land with --land local."
    if wiring.remote is None:
        return f"This checkout has no remote to push to. Add {repo} as `origin`, or land with --land local."
    named = parse_remote(wiring.git.config(f"remote.{wiring.remote.name}.url") or "")
    if (
        named
        and named[0] == wiring.address.host
        and named[1].lower() not in (repo.lower(), wiring.address.repo.lower())
    ):
        return f"{wiring.remote.name} is {named[1]}, not {repo}. Run this in a clone of {repo}, or use --land local."
    try:
        if commit := wiring.git.resolve("HEAD"):
            wiring.remote.check_push(commit, run_branch(wiring.run_id))
    except (UserError, Outage) as error:
        return str(error)
    return None


def require(remarks: list[Remark]) -> list[str]:
    """The warnings, if nothing is worse."""
    if problems := [remark.text for remark in remarks if remark.level is Level.PROBLEM]:
        raise UserError("\n".join(problems))
    return [remark.text for remark in remarks if remark.level is Level.WARNING]
