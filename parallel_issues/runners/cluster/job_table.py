"""The jobs that a worker has accepted and not yet finished with."""

import asyncio

import msgspec
from temporalio.client import Client

from parallel_issues.model.job import Progress
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runners.cluster.host import Host
from parallel_issues.runners.cluster.hosted_job import AcceptedJob, HostedJob
from parallel_issues.runners.cluster.wire import BadMessage, JobRequest, SealedMessage
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.supervisor import records

_MOST_FILES = 1000  # in a job's progress. Its outcome brings the whole diff.


class JobTable:
    def __init__(self, host: Host) -> None:
        self.jobs: dict[str, HostedJob] = {}
        self._host = host
        self._runners: dict[str, LocalRunner] = {}  # by run
        self._tasks: set[asyncio.Task[None]] = set()

    def adopt(self, client: Client) -> None:
        """Continue the jobs that this worker had when it last ended.

        One whose record is damaged comes back through `accept`, when the server retries its activity.
        """
        for file in sorted(self._host.jobs_folder.glob("*.json")):
            if accepted := records.read(file, AcceptedJob):
                self._start(client, accepted)

    def accept(self, client: Client, workflow_id: str, payload: object) -> HostedJob:
        message = wire.unpack(payload, SealedMessage)
        request = sealing.unseal(message, self._host.key, JobRequest)
        wire.check_request(request)
        if request.job.id != workflow_id:
            raise BadMessage("its id is not that of its workflow")
        if workflow_id in self.jobs:
            return self.jobs[workflow_id]
        accepted = AcceptedJob(request, message.sender, self._host.info.gates)
        records.write(self._host.jobs_folder / f"{workflow_id}.json", msgspec.to_builtins(accepted), durable=True)
        return self._start(client, accepted)

    def is_idle(self) -> bool:
        """With the server away, a job that has ended need not keep the worker running: a restart delivers it."""
        if not self.jobs:
            return not self._tasks
        return all(each.lease_expired and (each.response.done() or not each.started) for each in self.jobs.values())

    def progress(self, run: str) -> dict[str, Progress]:
        """Of the run's jobs, by id, with secrets masked."""
        return {
            job_id: self._host.mask.record(
                replace(each.progress, changed_files=each.progress.changed_files[:_MOST_FILES])
            )
            for job_id, each in tuple(self.jobs.items())
            if each.job.run == run
        }

    def busy_panes(self, but_for_run: str | None = None) -> int:
        return sum(each.has_pane for each in tuple(self.jobs.values()) if each.job.run != but_for_run)

    def _start(self, client: Client, accepted: AcceptedJob) -> HostedJob:
        job = accepted.request.job
        if job.run not in self._runners:
            self._runners[job.run] = self._host.new_runner(job.run, accepted.request.lease)
        hosted = HostedJob(self._host, self._runners[job.run], client, accepted, self.busy_panes)
        self.jobs[job.id] = hosted
        task = asyncio.create_task(self._run_and_remove(hosted))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return hosted

    async def _run_and_remove(self, hosted: HostedJob) -> None:
        host, job = self._host, hosted.job
        try:
            await hosted.run()
            (host.jobs_folder / f"{job.id}.json").unlink(missing_ok=True)
            host.stop_file(job.id).unlink(missing_ok=True)
        except Exception as error:  # one job's failure must not end the others
            host.say(f"The job {job.id} could not be wound up: {error}")
        del self.jobs[job.id]
        async with host.tmux_lock:
            if job.run in self._runners and all(other.job.run != job.run for other in self.jobs.values()):
                await asyncio.to_thread(self._runners.pop(job.run).close)
