"""The Runner whose jobs go to workers. It answers from memory, and errands in the background do the talking."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.model.job import Job, JobStage, Outcome, Progress
from parallel_issues.runners.cluster import placing, refs
from parallel_issues.runners.cluster.background import BackgroundLoop
from parallel_issues.runners.cluster.connection import Endpoint
from parallel_issues.runners.cluster.inspector import Inspector
from parallel_issues.runners.cluster.job_folder import RemoteJobFolder, cluster_folder
from parallel_issues.runners.cluster.remote_job import ClusterContext, RemoteJob
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.runners.cluster.worker_registry import WorkerRegistry
from parallel_issues.runners.local import LocalRunner
from parallel_issues.system.remote import Remote
from parallel_issues.text import listing

_LOCAL_POLL = 0.05


class TemporalRunner:
    def __init__(
        self, endpoint: Endpoint, remote: Remote, settings: Settings, run_id: str, say: Callable[[str], None]
    ) -> None:
        """Of `settings`, `max_panes` caps the workers' panes, and `panes` plays no part."""
        self._remote, self._settings, self._run, self._say = remote, settings, run_id, say
        self._endpoint = endpoint
        self._ledger = cluster_folder(remote.git, run_id)
        # For a check that no worker has the commands of.
        self._local = LocalRunner(remote.git, settings, run_id, secrets=self._endpoint.secrets)
        self._inspector = Inspector(self._endpoint, self._ledger, run_id, self._local)
        self._live: tuple[BackgroundLoop, ClusterContext] | None = None
        self._news = threading.Event()
        self._seen: dict[str, JobStage] = {}  # live jobs, as last observed
        self._checks: set[str] = set()  # live jobs of the local runner
        self._notices: deque[str] = deque()
        self._said: set[str] = set()

    def panes(self) -> int:
        dispatch = self._open()[1]
        count = placing.panes(dispatch.roster, self._settings.agent, dispatch.busy())
        return min(count, self._settings.max_panes or count)

    def start(self, job: Job) -> None:
        entry = RemoteJobFolder(self._ledger, job.id)
        if entry.job() is None:
            dispatch = self._open()[1]
            if not job.role and (self._local.peek(job.id) or not placing.able(dispatch.roster, job, dispatch.gates)):
                self._local.start(job)
                self._checks.add(job.id)
                return
            entry.note(job)
        if not entry.ended():
            self._errand(entry)
            self._seen.setdefault(job.id, JobStage.PREPARING)

    def observe(self, job_id: str) -> Progress | Outcome | None:
        self._seen.pop(job_id, None)
        entry = RemoteJobFolder(self._ledger, job_id)
        errands = self._live[1].errands if self._live else {}
        if ended := entry.ended():
            errands.pop(job_id, None)
            self._speak()
            return ended.outcome
        if not (errand := self._errand(entry)):
            seen = self._local.observe(job_id)
            (self._checks.add if isinstance(seen, Progress) else self._checks.discard)(job_id)
            return seen
        if errand.fault:
            raise errand.fault
        if fault := self._open()[1].roster.fault:
            raise Outage(fault)
        progress = errand.progress()
        self._seen[job_id] = progress.stage
        return progress

    def peek(self, job_id: str) -> Progress | None:
        return self._inspector.peek(job_id)

    def stop(self, job_id: str) -> None:
        entry = RemoteJobFolder(self._ledger, job_id)
        if entry.ended():
            return
        if self._errand(entry):
            entry.stop.touch()
        else:
            self._local.stop(job_id)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._speak()
        while True:
            self._news.clear()
            if self._has_news() or (left := deadline - time.monotonic()) <= 0:
                return
            if not self._checks:
                self._news.wait(left)
            elif self._local.has_news():
                return
            else:
                self._news.wait(min(left, _LOCAL_POLL))

    def close(self) -> None:
        self._speak()
        if self._live:
            self._live[0].close()
            self._live = None
        self._seen.clear()
        self._inspector.close()
        self._local.close()
        if jobs := [path.name for path in self._ledger.glob("*")]:
            with suppress(Outage, Refusal):  # `clean` tries again
                refs.sweep(
                    self._remote, self._run, [job for job in jobs if not RemoteJobFolder(self._ledger, job).ended()]
                )

    def _open(self) -> tuple[BackgroundLoop, ClusterContext]:
        if self._live is None:
            roster = WorkerRegistry(
                self._endpoint, identify(self._remote, self._settings.repo), self._run, self._news.set
            )
            dispatch = ClusterContext(roster, self._remote, self._settings, self._notices.append, self._news.set)
            self._live = BackgroundLoop(), dispatch
            self._live[0].call(roster.open())
        return self._live

    def _errand(self, entry: RemoteJobFolder) -> RemoteJob | None:
        """None if the job was never meant for a worker."""
        if self._live and (errand := self._live[1].errands.get(entry.path.name)):
            return errand
        if not (job := entry.job()):
            return None
        background, dispatch = self._open()
        errand = dispatch.errands[job.id] = RemoteJob(dispatch, job, entry)
        background.spawn(errand.run())
        return errand

    def _has_news(self) -> bool:
        errands = self._live[1].errands if self._live else {}
        return any(
            errand.outcome or errand.progress().stage is not stage
            for job_id, stage in self._seen.items()
            if (errand := errands.get(job_id))
        )

    def _speak(self) -> None:
        """On the caller's thread, which has the terminal. What stays true is said once."""
        while self._notices:
            self._say(self._notices.popleft())
        if not self._live:
            return
        roster, agent = self._live[1].roster, self._settings.agent
        cards = [card for _, card in roster.offers()]
        lines = set()
        if roster.fault:
            lines.add(f"The Temporal server at {self._endpoint.address} does not answer. Waiting for it.")
        elif not cards:
            if self.panes():  # with none, the run itself says what it waits for
                lines.add("No worker is up for this repository. Waiting for one, from `parallel-issues worker`.")
            members = tuple(roster.members.values())
            lines.update(f"The worker {member.name} {member.problem}." for member in members if member.problem)
        elif not any(agent.casefold() in card.agents for card in cards):
            theirs = "; ".join(sorted(f"{card.name} has {listing(card.agents, 10)}" for card in cards)[:10])
            advice = "Waiting for one that has. For another agent, cancel the run and give --agent NAME."
            lines.add(f'No worker has the agent "{agent}": {theirs}. {advice}')
        for line in sorted(lines - self._said):
            self._say(line)
        self._said = lines
