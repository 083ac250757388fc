"""Lending this clone to a Temporal cluster. Importing this needs the extra `cluster`."""

import asyncio
import getpass
import re
import socket
from collections.abc import Mapping
from contextlib import suppress

from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Land
from parallel_issues.errors import Outage, UserError
from parallel_issues.runners.cluster.connection import find_endpoint
from parallel_issues.runners.cluster.host import Host, home_of
from parallel_issues.runners.cluster.inspector import SSH_DESTINATION
from parallel_issues.runners.cluster.service import WorkerService
from parallel_issues.runs import plan_warnings, preflight, sandbox_trial
from parallel_issues.runs.control import Say
from parallel_issues.runs.services import Services
from parallel_issues.structs import replace
from parallel_issues.system.git import Git
from parallel_issues.system.locks import locked


def serve(git: Git, flags: Mapping[str, object], name: str | None, ssh: str | None, say: Say, warn: Say) -> bool:
    """Until it is told to stop. True if it has finished its jobs by then."""
    settings = load_settings(git.root, flags)
    # As for pull requests, git may use the GitHub token where it has no other way to push.
    services = Services(git, replace(settings, land=Land.PR), "worker")
    endpoint, name, ssh = find_endpoint(settings), _name(name), _destination(ssh)
    home = home_of(git, name)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(home / "lock", wait=False) as ours:
        if not ours:
            raise UserError(f"A worker called {name} is already running in this clone. Give another --name.")
        for warning in preflight.require(preflight.tools(git)) + plan_warnings.of_environment(git, settings):
            warn(warning)
        try:
            preflight.check_push(services)
        except Outage as error:  # a restart must not fail on this while its jobs' leases run out
            warn(f"{error}. No job can start here until that passes.")
        no_sandbox = sandbox_trial.problem(git.root, settings)
        if no_sandbox and settings.sandbox:
            raise UserError(no_sandbox)
        host = Host(services.shared_remote, settings, endpoint, name, ssh, say)
        host.info = replace(host.info, can_confine=not no_sandbox)
        if not host.info.agents:
            raise UserError(
                "No agent is installed here. Install claude, codex or gemini, or add your own under [agents.NAME] in "
                ".parallel-issues.toml."
            )
        # Not asyncio.run, which would wait for the jobs that are being left to the next start.
        return asyncio.new_event_loop().run_until_complete(WorkerService(host).serve())


def _name(given: str | None) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname().partition(".")[0]).strip("-") if given is None else given
    if not re.fullmatch(r"[A-Za-z0-9](?:\.?[A-Za-z0-9_-]){0,62}", name) or name.endswith(".lock"):
        raise UserError(f"{name!r} cannot be a worker's name. Give a --name of letters, digits, dots and hyphens.")
    return name


def _destination(given: str | None) -> str:
    if given is not None and not SSH_DESTINATION.fullmatch(given):
        raise UserError(f"--ssh takes what ssh takes as a destination, such as ana@build-2, and not {given!r}.")
    with suppress(OSError, KeyError):  # a container's user may have no name
        return given or f"{getpass.getuser()}@{socket.gethostname()}"
    return socket.gethostname()
