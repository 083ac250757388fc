"""Whether a run could start here. Looking changes nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from parallel_issues.agents import registry
from parallel_issues.config.file import FILE_NAME
from parallel_issues.config.settings import Land
from parallel_issues.errors import Outage, UserError
from parallel_issues.forges.github.address import is_actions_token, parse_remote
from parallel_issues.lifecycle.branches import run_branch
from parallel_issues.runs.base_branch import BRANCH_FOLDER, local_branches, remote_branches
from parallel_issues.runs.services import Services
from parallel_issues.structs import Struct
from parallel_issues.system import limits, tmux
from parallel_issues.system.documents import FOLDER
from parallel_issues.system.git import Git
from parallel_issues.text import counted, listing

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Diagnosis(Struct, frozen=True):
    subject: str
    level: Health
    text: str


def tools(services: Services) -> Iterator[Diagnosis]:
    git = services.git
    if too_low := limits.too_few_files():
        yield Diagnosis("limits", Health.PROBLEM, too_low)
    version = git.line("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        yield Diagnosis("git", Health.PROBLEM, f"{version} is too old. Install git 2.38 or newer.")
    else:
        yield Diagnosis("git", Health.OK, version.removeprefix("git version "))
    if git.fallback_identity:
        yield Diagnosis(
            "git", Health.WARNING, "git has no user.name and user.email, so commits are by parallel-issues."
        )
    problem = tmux.problem(found := tmux.version())
    yield Diagnosis("tmux", Health.PROBLEM if problem else Health.OK, problem or str(found))


def machine(services: Services, source: str | None = None) -> Iterator[Diagnosis]:
    """`source` is the file or folder that the tasks come from, which need not be committed."""
    git, settings = services.git, services.settings
    yield from tools(services)
    if settings.temporal:
        yield from _cluster(services)
    else:
        yield agent(services, "agent", settings.agent)
    if settings.budget is not None and not _reports_cost(services):
        text = f"The budget counts only cost that agents report, and {settings.agent} may report none."
        yield Diagnosis("budget", Health.WARNING, text)
    changed = [entry[3:] for entry in git.names("status", "--porcelain", "-z", "--no-renames", "-uall")]
    ours = (f"{FOLDER}/", ".parallel-issues")
    if source:
        given = Path(source).resolve()
        changed = [path for path in changed if not (git.root / path).is_relative_to(given)]
    if changed := [path for path in changed if not path.startswith(ours)]:
        text = f"Agents do not see uncommitted changes, and you have them in {counted(len(changed), 'file')}"
        yield Diagnosis("checkout", Health.WARNING, f"{text}: {listing(changed, 3)}.")


def branch_names(services: Services) -> Iterator[Diagnosis]:
    """git cannot have both a branch and a folder of branches by one name, and some disks ignore letter case."""
    cause = f"so git cannot make the branches {BRANCH_FOLDER}/… that work is kept on"
    for name in local_branches(services.git):
        if name.lower() == BRANCH_FOLDER:
            text = f"There is a branch called {name}, {cause}. Rename it: git branch -m {name} {name}-old"
            yield Diagnosis("branches", Health.PROBLEM, text)
    remote = services.remote
    if remote and services.settings.land is Land.PR:
        with suppress(Outage, UserError):  # the check of push rights reports these
            for name in remote_branches(remote):
                if name.lower() == BRANCH_FOLDER:
                    way_out = "Rename it there, or land with --land local."
                    yield Diagnosis(
                        "branches", Health.PROBLEM, f"{remote.name} has a branch called {name}, {cause}. {way_out}"
                    )


def configuration(git: Git) -> Iterator[Diagnosis]:
    main = git.common_dir.parent
    if git.common_dir.name == ".git" and (main / FILE_NAME).exists() and not (git.root / FILE_NAME).exists():
        text = f"This worktree has no {FILE_NAME}, and the one in {main} is not read. Commit it, or copy it here."
        yield Diagnosis("settings", Health.WARNING, text)


def _reports_cost(services: Services) -> bool:
    settings = services.settings
    try:
        return registry.agent_for(settings.agent, settings.agents).reports_cost
    except UserError:  # only the workers know it
        return False


def _cluster(services: Services) -> Iterator[Diagnosis]:
    try:
        workers = services.cluster.workers
    except UserError as error:
        yield Diagnosis("cluster", Health.PROBLEM, str(error))
        return
    if workers.fault:
        yield Diagnosis(
            "cluster", Health.PROBLEM, f"No job can be sent: {workers.fault}. Put that right, then try again."
        )
        return
    for text in workers.problems:
        yield Diagnosis("cluster", Health.WARNING, text)
    if workers.available:
        up = (f"{card.name} ({counted(card.panes, 'pane')})" for card in workers.available)
        yield Diagnosis("cluster", Health.OK, listing(up, 20))
        yield agent(services, "agent", services.settings.agent)
        if not services.settings.check and any(card.gates for card in workers.available):
            text = "The workers' check runs on each change alone. Set `check` here too, to test the merged result."
            yield Diagnosis("cluster", Health.WARNING, text)
    else:
        start = f"parallel-issues worker --temporal {services.cluster.endpoint.address}"
        yield Diagnosis(
            "cluster", Health.WARNING, f"There is no worker for this repository yet. In a clone, run `{start}`."
        )
    if services.settings.land is not Land.PR:
        try:
            check_push(services)
        except (UserError, Outage) as error:
            yield Diagnosis("push", Health.PROBLEM, str(error))


def _worker_agent(services: Services, subject: str, name: str) -> Diagnosis:
    cards = services.cluster.workers.available
    if not cards or services.cluster.workers.with_agent(name):
        return Diagnosis(subject, Health.OK, name)
    theirs = "; ".join(f"{card.name} has {listing(card.agents, 10)}" for card in cards[:10])
    advice = f"Name one of those, or add [agents.{name}] to a clone's configuration and start its worker again"
    return Diagnosis(subject, Health.PROBLEM, f'No worker has the agent "{name}": {theirs}. {advice}.')


def agent(services: Services, subject: str, name: str) -> Diagnosis:
    if services.settings.temporal:
        return _worker_agent(services, subject, name)
    try:
        problem = registry.problem(name, services.settings)
    except UserError as error:
        problem = str(error)
    if not problem and (program := _absent_from_worktrees(services, name)):
        text = f"{program} is not committed, so agents' worktrees will lack it. Commit it, or give its full path."
        return Diagnosis(subject, Health.WARNING, text)
    return Diagnosis(subject, Health.PROBLEM if problem else Health.OK, problem or name)


def _absent_from_worktrees(services: Services, agent: str) -> str | None:
    settings = services.settings
    program = registry.agent_for(agent, settings.agents).command[0]
    if os.sep not in program or program.startswith(os.sep) or settings.setup or settings.copy:
        return None
    return program if services.git.read("HEAD", os.path.normpath(program)) is None else None


def github(services: Services) -> Iterator[Diagnosis]:
    try:
        repository = services.tracker.repository()
    except (UserError, Outage) as error:
        yield Diagnosis("token", Health.PROBLEM, str(error))
        return
    yield Diagnosis("token", Health.OK, f"reads {repository.name}")
    if services.settings.land is not Land.PR:
        return
    if is_actions_token(services.token) or os.environ.get("GITHUB_ACTIONS") == "true":
        text = "Pull requests opened with GitHub Actions' own token get no CI. If this is that token, use another."
        yield Diagnosis("token", Health.WARNING, text)
    problem = _push_problem(services, repository.name, repository.can_push)
    yield Diagnosis("push", Health.PROBLEM if problem else Health.OK, problem or f"may push to {repository.name}")


def _push_problem(services: Services, repo: str, can_push: bool | None) -> str | None:
    if can_push is False:
        return f"The token may not push to {repo}. Use one with write access, or land with --land local."
    if services.remote is None:
        return f"This checkout has no remote to push to. Add {repo} as `origin`, or land with --land local."
    named = parse_remote(services.git.config(f"remote.{services.remote.name}.url") or "")
    names = repo.lower(), services.address.repo.lower()
    if named and named[0] == services.address.host and named[1].lower() not in names:
        return f"{services.remote.name} is {named[1]}, not {repo}. Run this in a clone of {repo}, or use --land local."
    try:
        check_push(services)
    except (UserError, Outage) as error:
        return str(error)
    return None


def check_push(services: Services) -> None:
    if commit := services.git.resolve("HEAD"):
        services.shared_remote.check_push(commit, run_branch(services.run_id))


def require(found: Iterable[Diagnosis]) -> list[str]:
    """Raises the problems, if there are any. Otherwise gives the warnings."""
    diagnoses = list(found)
    if problems := [diagnosis.text for diagnosis in diagnoses if diagnosis.level is Health.PROBLEM]:
        raise UserError("\n".join(problems))
    return [diagnosis.text for diagnosis in diagnoses if diagnosis.level is Health.WARNING]
