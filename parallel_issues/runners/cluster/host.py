"""A worker's machine: its clone, its key, its local runners and their logs."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from parallel_issues.agents import registry
from parallel_issues.config.settings import WORKERS_AGENT, Settings
from parallel_issues.lifecycle.diff_guard.secrets import PASSWORD_IN_URL
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runners.cluster.connection import Endpoint
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.runners.cluster.wire import JobDetails, WorkerInfo, WorkerQuery
from parallel_issues.runners.cluster.withholding import secrets_of
from parallel_issues.runners.local import LocalRunner
from parallel_issues.system.git import Git
from parallel_issues.system.masking import SecretMask
from parallel_issues.system.process import SHORTEST_SECRET
from parallel_issues.system.remote import Remote

_LOG_CHUNK = 512 << 10
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_|API)KEY(?:$|_DATA)", re.IGNORECASE)


def credentials_in(env: Mapping[str, str], known: Iterable[str] = ()) -> set[str]:
    """A worker's own credentials stay on its machine, even when an agent or a check prints them."""
    values = {*known, *(value for name, value in env.items() if _SECRET_NAME.search(name) and value[:1] != "/")}
    values |= {password for value in env.values() for password in PASSWORD_IN_URL.findall(value)}
    lines = {line.strip() for value in values for line in value.splitlines()}
    return {line for line in lines if len(line) >= SHORTEST_SECRET}


def home_of(git: Git, name: str) -> Path:
    return git.home / "workers" / name


class Host:
    """The caller holds the lock in the worker's home."""

    def __init__(
        self, remote: Remote, settings: Settings, endpoint: Endpoint, name: str, ssh: str, say: Callable[[str], None]
    ) -> None:
        self.remote, self.settings, self.endpoint, self.name, self.say = remote, settings, endpoint, name, say
        self.repository = identify(remote, settings.repo)
        self.mask = SecretMask({*credentials_in(os.environ, endpoint.secrets), *secrets_of(remote, settings).values})
        self.tmux_lock = asyncio.Lock()  # a local runner opens and closes its tmux server from one thread at a time
        self.jobs_folder = home_of(remote.git, name) / "jobs"
        self.jobs_folder.mkdir(exist_ok=True)
        self.key = sealing.stored_key(home_of(remote.git, name) / "key.json")
        public_key = sealing.public_key(self.key)
        agents, gates = _installed_agents(settings), wire.digests(settings.check)
        self.info = WorkerInfo(name, public_key, self.repository, settings.panes, agents, gates, started_at=time.time())
        self._ssh = ssh

    def stop_file(self, job_id: str) -> Path:
        """A file, as the request to stop may come before the job does, or just before a restart."""
        return self.jobs_folder / f"{job_id}.stop"

    def new_runner(self, run: str, lease: float | None = None) -> LocalRunner:
        # Under a name of its own, so that it shares no folder or socket with others in this clone.
        return LocalRunner(self.remote.git, self.settings, f"{run}-on-{self.name}", lease, self.endpoint.secrets)

    def details(self, query: WorkerQuery) -> JobDetails:
        if not (wire.is_name(query.run) and wire.is_name(query.job or "any")):
            return JobDetails()
        runner = self.new_runner(query.run)
        if query.job and query.log is not None:
            return JobDetails(self.read_log(runner, query.job, max(query.log, 0), _LOG_CHUNK))
        return JobDetails(ssh=self._ssh, attach=tuple(runner.attach_command(query.job) or ()))

    def read_log(self, runner: LocalRunner, job_id: str, offset: int, size: int) -> bytes:
        """Masked. A margin is read on both sides, for a secret that the cut would split."""
        margin = min(offset, self.mask.longest)
        log = runner.read_log(job_id, offset - margin, margin + size + self.mask.longest)
        return self.mask.data(log)[margin : margin + size]


def _installed_agents(settings: Settings) -> tuple[str, ...]:
    names = sorted({*registry.BUILT_IN, *settings.agents})
    agents = tuple(name.casefold() for name in names if registry.installed(name, settings))
    if settings.agent.casefold() in agents and WORKERS_AGENT not in agents:
        agents += (WORKERS_AGENT,)
    return agents
