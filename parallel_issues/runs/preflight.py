"""Whether a run could start here. Looking changes nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from parallel_issues.agents import registry
from parallel_issues.config.file import FILE_NAME
from parallel_issues.config.settings import PLAN_DIR, Land, Settings
from parallel_issues.errors import Outage, UserError
from parallel_issues.forges.drivers import recognise
from parallel_issues.lifecycle.branches import run_branch
from parallel_issues.runs import base_branch, forks, sandbox_trial
from parallel_issues.runs.services import Services
from parallel_issues.structs import Struct
from parallel_issues.system import limits, tmux
from parallel_issues.system.copied_files import include_file_problem
from parallel_issues.system.git import Git
from parallel_issues.text import counted, listing

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


OK, WARNING, PROBLEM = Health


class Diagnosis(Struct, frozen=True):
    subject: str
    level: Health
    text: str


def require(found: Iterable[Diagnosis]) -> list[str]:
    """Raises the problems, if there are any. Otherwise gives the warnings."""
    diagnoses = list(found)
    if problems := [diagnosis.text for diagnosis in diagnoses if diagnosis.level is PROBLEM]:
        raise UserError("\n".join(problems))
    return [diagnosis.text for diagnosis in diagnoses if diagnosis.level is WARNING]


def tools(git: Git) -> Iterator[Diagnosis]:
    if too_low := limits.too_few_files():
        yield Diagnosis("limits", PROBLEM, too_low)
    version = git.line("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        yield Diagnosis("git", PROBLEM, f"{version} is too old. Install git 2.38 or newer.")
    else:
        yield Diagnosis("git", OK, version.removeprefix("git version "))
    if git.fallback_identity:
        yield Diagnosis("git", WARNING, "git has no user.name and user.email, so commits are by parallel-issues.")
    problem = tmux.problem(found := tmux.version())
    yield Diagnosis("tmux", PROBLEM if problem else OK, problem or str(found))


def machine(services: Services, source: str | None = None) -> Iterator[Diagnosis]:
    """`source` is the file or folder that the tasks come from, which need not be committed."""
    git, settings = services.git, services.settings
    yield from tools(git)
    if settings.sandbox:  # on a cluster too, as some checks and `pre-push` run here
        yield from sandbox(git, settings)
    if settings.temporal:
        yield from guarded("cluster", _cluster(services))
    else:
        yield agent(services, "agent", settings.agent)
    if settings.budget is not None and not _reports_cost(settings):
        text = f"The budget counts only cost that agents report, and {settings.agent} may report none."
        yield Diagnosis("budget", WARNING, text)
    changed = [entry[3:] for entry in git.names("status", "--porcelain", "-z", "--no-renames", "-uall")]
    if source:
        changed = [path for path in changed if not (git.root / path).is_relative_to(Path(source).resolve())]
    ours = (f"{PLAN_DIR}/", f"{settings.plan_dir}/", ".parallel-issues")
    if changed := [path for path in changed if not path.startswith(ours)]:
        text = f"Agents do not see uncommitted changes, and you have them in {counted(len(changed), 'file')}"
        yield Diagnosis("checkout", WARNING, f"{text}: {listing(changed, 3)}.")


def sandbox(git: Git, settings: Settings) -> Iterator[Diagnosis]:
    problem = sandbox_trial.problem(git.root, settings)
    if not settings.sandbox:
        yield Diagnosis("sandbox", OK, f"off. {problem or f'--sandbox works here, with {sandbox_trial.BACK_END}'}")
        return
    yield Diagnosis("sandbox", PROBLEM if problem else OK, problem or sandbox_trial.BACK_END)
    if missing := sandbox_trial.missing_paths(git.root, settings):
        yield Diagnosis("sandbox", WARNING, f"`sandbox_read` names what does not exist: {listing(missing)}.")


def branch_names(services: Services) -> Iterator[Diagnosis]:
    """git cannot have both a branch and a folder of branches by one name, and some disks ignore letter case."""
    folder, remote = base_branch.BRANCH_FOLDER, services.push_remote
    cause = f"so git cannot make the branches {folder}/… that work is kept on"
    for name in services.git.branches():
        if name.lower() == folder:
            text = f"There is a branch called {name}, {cause}. Rename it: git branch -m {name} {name}-old"
            yield Diagnosis("branches", PROBLEM, text)
    with suppress(Outage, UserError):  # the check of push rights reports these
        for name in base_branch.remote_branches(remote) if services.settings.land is Land.PR else ():
            if remote and name.lower() == folder:
                text = f"has a branch called {name}, {cause}. Rename it there, or land with --land local."
                yield Diagnosis("branches", PROBLEM, f"{remote.name} {text}")


def configuration(git: Git) -> Iterator[Diagnosis]:
    main = git.common_dir.parent
    if git.common_dir.name == ".git" and (main / FILE_NAME).exists() and not (git.root / FILE_NAME).exists():
        text = f"This worktree has no {FILE_NAME}, and the one in {main} is not read. Commit it, or copy it here."
        yield Diagnosis("settings", WARNING, text)
    if problem := include_file_problem(git.root):
        yield Diagnosis("settings", PROBLEM, problem)


def agent(services: Services, subject: str, name: str) -> Diagnosis:
    settings = services.settings
    if settings.temporal:
        workers = services.cluster.workers
        if not workers.available or workers.with_agent(name):
            return Diagnosis(subject, OK, name)
        advice = f"Name one of those, or add [agents.{name}] to a clone's configuration and start its worker again"
        return Diagnosis(subject, PROBLEM, f"{workers.none_has(name)} {advice}.")
    if problem := registry.problem(name, settings):
        return Diagnosis(subject, PROBLEM, problem)
    program = registry.agent_for(name, settings.agents).command[0]
    git, may_be_made = services.git, settings.setup or settings.copy
    is_absent = os.sep in program and not (may_be_made or (git.root / program).is_file())
    if is_absent and git.read("HEAD", os.path.normpath(program)) is None:
        text = f"{program} is not in the repository, from whose top a relative path counts. Give its full path."
        return Diagnosis(subject, WARNING, text)
    return Diagnosis(subject, OK, name)


def require_token(services: Services) -> None:
    try:
        services.token  # noqa: B018
    except UserError as error:
        raise UserError(wrong_forge(services) or str(error)) from None


def wrong_forge(services: Services) -> str | None:
    """It may ask the server, so it is only for explaining what has failed."""
    found = recognise(services.git)
    if found is None or found is services.settings.forge:
        return None
    return f'`origin` is on {found.label}. To work with its issues, put `forge = "{found}"` in {FILE_NAME}.'


def forge(services: Services) -> Iterator[Diagnosis]:
    try:
        repository = services.tracker.repository()
    except (UserError, Outage) as error:
        yield Diagnosis("token", PROBLEM, wrong_forge(services) or str(error))
        return
    if services.address.site:
        yield Diagnosis("forge", OK, f"{services.settings.forge.label} at {services.address.web_url}")
    yield Diagnosis("token", OK, f"reads {repository.name}")
    if services.settings.land is Land.PR:
        if text := services.driver.token_warning(services.token):
            yield Diagnosis("token", WARNING, text)
        yield from guarded("push", _push(services, repository.name, repository.can_push), Outage)


def check_push(services: Services) -> None:
    if commit := services.git.resolve("HEAD"):
        services.shared_remote.check_push(commit, run_branch(services.run_id))


def guarded(subject: str, checks: Iterator[Diagnosis], also: type[Exception] = UserError) -> Iterator[Diagnosis]:
    """A `UserError` that ends the checks is a problem of this subject, and so is an error of the class `also`."""
    try:
        yield from checks
    except (UserError, also) as error:
        yield Diagnosis(subject, PROBLEM, str(error))


def _reports_cost(settings: Settings) -> bool:
    with suppress(UserError):  # only the workers know the agent
        return registry.agent_for(settings.agent, settings.agents).reports_cost
    return False


def _cluster(services: Services) -> Iterator[Diagnosis]:
    workers = services.cluster.workers
    if workers.fault:
        raise UserError(f"No job can be sent: {workers.fault}. Put that right, then try again.")
    yield from (Diagnosis("cluster", WARNING, text) for text in workers.problems)
    if workers.available:
        up = (f"{worker.name} ({counted(worker.panes, 'pane')})" for worker in workers.available)
        yield Diagnosis("cluster", OK, listing(up, 20))
        yield agent(services, "agent", services.settings.agent)
        if services.settings.sandbox and (unable := [each.name for each in workers.available if not each.can_confine]):
            level = PROBLEM if len(unable) == len(workers.available) else WARNING
            advice = "Run `parallel-issues doctor --sandbox` there, then start the worker again"
            yield Diagnosis("sandbox", level, f"No job can go to {listing(unable)}, which has no sandbox. {advice}.")
        if not services.settings.check and any(worker.gates for worker in workers.available):
            text = "The workers' check runs on each change alone. Set `check` here too, to test the merged result."
            yield Diagnosis("cluster", WARNING, text)
    else:
        start = f"parallel-issues worker --temporal {services.cluster.endpoint.address}"
        yield Diagnosis("cluster", WARNING, f"There is no worker for this repository yet. In a clone, run `{start}`.")
    if services.settings.land is not Land.PR:
        try:
            check_push(services)
        except (UserError, Outage) as error:
            yield Diagnosis("push", PROBLEM, str(error))


def _push(services: Services, repo: str, can_push: bool | None) -> Iterator[Diagnosis]:
    remote, address = services.remote, services.address
    if fork := services.settings.push_to:
        check_push(services)
        yield Diagnosis("push", OK, f"may push to {fork}")
        return
    if can_push is False:
        advice = "Use one with write access, push to your fork with --push-to REMOTE, or land with --land local."
        raise UserError(" ".join([f"The token may not push to {repo}. {advice}", *forks.offer(services)]))
    if remote is None:
        raise UserError(f"This checkout has no remote to push to. Add {repo} as `origin`, or land with --land local.")
    named = services.driver.remote_address(services.git, remote.name)
    if named and named.host == address.host and named.repo.lower() not in (repo.lower(), address.repo.lower()):
        advice = f"If that is your fork, give --push-to {remote.name}. Otherwise run this in a clone of {repo}"
        raise UserError(f"{remote.name} is {named.repo}, not {repo}. {advice}, or use --land local.")
    check_push(services)
    yield Diagnosis("push", OK, f"may push to {repo}")
