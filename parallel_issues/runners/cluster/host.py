"""A worker's machine: its clone, its panes and the jobs that it has taken."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from temporalio.client import Client

from parallel_issues.agents import registry
from parallel_issues.config.settings import WORKERS_AGENT, Settings
from parallel_issues.model.job import Job, Progress
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.connection import Endpoint
from parallel_issues.runners.cluster.hosted_job import AcceptedJob, HostedJob
from parallel_issues.runners.cluster.masking import SecretMask
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.runners.cluster.wire import (
    BadMessage,
    JobDetails,
    JobRequest,
    Message,
    SealedMessage,
    WorkerInfo,
    WorkerQuery,
)
from parallel_issues.runners.cluster.worker_registry import desk_id
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.system.git import Git
from parallel_issues.system.remote import Remote

_LOG_CHUNK = 512 << 10
_MOST_FILES = 1000  # of a job, in a card. Its outcome brings the whole diff.


def home_of(git: Git, name: str) -> Path:
    return git.home / "workers" / name


class Host:
    """The caller holds the lock in the worker's home."""

    def __init__(
        self, remote: Remote, settings: Settings, endpoint: Endpoint, name: str, ssh: str, say: Callable[[str], None]
    ) -> None:
        self.remote, self.settings, self.endpoint, self.name, self.say = remote, settings, endpoint, name, say
        self.repository = identify(remote, settings.repo)
        self.mask = SecretMask(os.environ, (*endpoint.secrets, remote.credentials.get("GH_TOKEN", "")))
        self.draining = False
        self.tenants: dict[str, HostedJob] = {}
        self.seating = asyncio.Lock()  # a local runner opens and closes its tmux server from one thread at a time
        self._ssh = ssh
        self._jobs = home_of(remote.git, name) / "jobs"
        self._jobs.mkdir(exist_ok=True)
        self._runners: dict[str, LocalRunner] = {}
        self._stays: set[asyncio.Task[None]] = set()
        key_file = self._jobs.with_name("key.json")
        self.key = records.read(key_file, str) or wire.new_key()
        records.write(key_file, self.key, durable=True)
        names = sorted({*registry.BUILT_IN, *settings.agents})
        agents = tuple(name.casefold() for name in names if registry.installed(name, settings))
        if settings.agent.casefold() in agents and WORKERS_AGENT not in agents:
            agents += (WORKERS_AGENT,)
        gates = wire.digests(settings.check)
        key = wire.public_key(self.key)
        self.info = WorkerInfo(name, key, self.repository, settings.panes, agents, gates, started_at=time.time())
        self.desk = desk_id(name, self.info.key)

    def adopt(self, client: Client) -> None:
        """Take up the jobs that this worker had when it last ended."""
        for file in sorted(self._jobs.glob("*.json")):
            if tenancy := records.read(file, AcceptedJob):
                self._lodge(client, tenancy)

    def admit(self, client: Client, workflow_id: str, message: object) -> HostedJob:
        envelope = wire.unpack(message, SealedMessage)
        order = wire.unseal(envelope, self.key, JobRequest)
        wire.check_order(order)
        if order.job.id != workflow_id:
            raise BadMessage("its id is not that of its workflow")
        if tenant := self.tenants.get(workflow_id):
            return tenant
        tenancy = AcceptedJob(order, envelope.sender, self.info.gates)
        records.write(self._jobs / f"{workflow_id}.json", tenancy, durable=True)
        return self._lodge(client, tenancy)

    def stop_file(self, job_id: str) -> Path:
        """A file, as the request may come before the job does, or just before a restart."""
        return self._jobs / f"{job_id}.stop"

    def has_room(self) -> bool:
        return sum(tenant.has_pane for tenant in self.tenants.values()) < self.settings.panes

    def is_idle(self) -> bool:
        """With the server away, a job that has ended need not keep the worker: a restart delivers it."""
        if not self.tenants:
            return not self._stays
        return all(each.is_out_of_touch and (each.delivery.done() or not each.seated) for each in self.tenants.values())

    def runner(self, run: str, lease: float) -> LocalRunner:
        if run not in self._runners:
            self._runners[run] = self._local(run, lease)
        return self._runners[run]

    def answer(self, message: object) -> Message:
        try:
            question = wire.unpack(message, WorkerQuery)
        except BadMessage:
            return {"format": wire.FORMAT}  # from which the asker sees what is wrong
        if question.log is None and not question.attach:
            return wire.pack(self._card_for(question.run))
        if not (wire.is_name(question.run) and wire.is_name(question.job or "any")):
            return wire.pack(JobDetails())
        local = self._local(question.run)
        if question.job and question.log is not None:
            return wire.pack(JobDetails(self._read(local.log_file(question.job), max(question.log, 0), _LOG_CHUNK)))
        return wire.pack(JobDetails(ssh=self._ssh, attach=tuple(local.attach_command(question.job) or ())))

    def log_tail(self, job: Job, size: int) -> tuple[int, bytes]:
        """With the offset at which it begins."""
        file = self._local(job.run).log_file(job.id)
        offset = max(file.stat().st_size - size, 0) if file.exists() else 0
        return offset, self._read(file, offset, size)

    def _read(self, file: Path, offset: int, size: int) -> bytes:
        """With a margin on both sides, for a secret that the cut would split."""
        margin = min(offset, self.mask.reach)
        with suppress(FileNotFoundError), file.open("rb") as log:
            log.seek(offset - margin)
            return self.mask.data(log.read(margin + size + self.mask.reach))[margin : margin + size]
        return b""

    def _card_for(self, run: str) -> WorkerInfo:
        def shown(progress: Progress) -> Progress:
            return self.mask.record(replace(progress, changed_files=progress.changed_files[:_MOST_FILES]))

        tenants = tuple(self.tenants.values())
        jobs = {tenant.job.id: shown(tenant.progress) for tenant in tenants if tenant.job.run == run}
        taken = sum(tenant.has_pane for tenant in tenants if tenant.job.run != run)
        return replace(self.info, draining=self.draining, taken=taken, jobs=jobs)

    def _local(self, run: str, lease: float | None = None) -> LocalRunner:
        # Under a name of its own, so that it shares no folder or socket with others in this clone.
        return LocalRunner(self.remote.git, self.settings, f"{run}-on-{self.name}", lease, self.endpoint.secrets)

    def _lodge(self, client: Client, tenancy: AcceptedJob) -> HostedJob:
        tenant = self.tenants[tenancy.order.job.id] = HostedJob(self, client, tenancy)
        self._stays.add(task := asyncio.create_task(self._see_off(tenant)))
        task.add_done_callback(self._stays.discard)
        return tenant

    async def _see_off(self, tenant: HostedJob) -> None:
        job = tenant.job
        try:
            await tenant.stay()
            (self._jobs / f"{job.id}.json").unlink(missing_ok=True)
            self.stop_file(job.id).unlink(missing_ok=True)
        except Exception as error:  # one job's trouble must not end the others
            self.say(f"The job {job.id} could not be wound up: {error}")
        del self.tenants[job.id]
        async with self.seating:
            if job.run in self._runners and all(other.job.run != job.run for other in self.tenants.values()):
                await asyncio.to_thread(self._runners.pop(job.run).close)
