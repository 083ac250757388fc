"""The messages between an orchestrator and a worker. Their field names, and the names below, are a format."""

import math
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Annotated, Any, TypeVar

import msgspec

from parallel_issues.config.settings import Gate
from parallel_issues.model.commit import are_ids
from parallel_issues.model.job import Ending, Job, Outcome, Progress, StoppedBy
from parallel_issues.runners.cluster.repository_identity import RepositoryIdentity
from parallel_issues.structs import Struct, field
from parallel_issues.supervisor.records import stopped

FORMAT = 1
JOB_WORKFLOW = "parallel-issues-attempt"
PRESENCE_WORKFLOW = "parallel-issues-worker"
RUN_ACTIVITY, STOP_ACTIVITY = "run", "stop"
KEY = r"\A[0-9a-f]{64}\Z"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,159}")
_BRANCH = re.compile(r"(?!/|.*\.\.)[^\x00-\x20]+")
_SESSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}")
_T = TypeVar("_T")
STOPPED_BEFORE_START = stopped(StoppedBy.REQUEST)

Message = dict[str, Any]
Key = Annotated[str, msgspec.Meta(pattern=KEY)]


class BadMessage(Exception):
    """A message that is refused. The text quotes only its format version, so it may enter a workflow's history."""


class JobRequest(Struct, frozen=True):
    job: Job
    lease: float


class JobResponse(Struct, frozen=True):
    outcome: Outcome
    gates: Mapping[str, str] = field(default_factory=dict)  # digests of the commands that ran, by name
    log: bytes = b""  # the end of it
    log_offset: int = 0
    unfit: bool = False  # the worker cannot get this run's code, so it should be given no more


class SealedMessage(Struct, frozen=True):
    """A JobRequest or a JobResponse, as a workflow's history shows it."""

    job: str
    agent: str
    sender: Key  # public
    sealed: str


class WorkerQuery(Struct, frozen=True):
    """Asks for WorkerInfo, or with `log` or `attach` for JobDetails. A query enters no history, so it is not sealed."""

    run: str
    job: str | None = None
    log: int | None = None  # from this offset
    attach: bool = False


class WorkerInfo(Struct, frozen=True):
    name: str
    key: Key  # public
    repository: RepositoryIdentity
    panes: int
    agents: tuple[str, ...]
    gates: Mapping[str, str]
    draining: bool = False
    taken: int = 0  # panes that other runs have
    jobs: Mapping[str, Progress] = field(default_factory=dict)  # of the run that asked
    started_at: float = 0  # only compared with itself, to see that the worker has been started again
    can_confine: bool = False  # so also for an older worker, which would overlook `Job.sandbox`

    @property
    def queue(self) -> str:
        """Its task queue, and the id of its presence workflow. It holds the key, as names need not be unique."""
        return f"{PRESENCE_WORKFLOW}/{self.name}/{self.key[:16]}"


class JobDetails(Struct, frozen=True):
    log: bytes = b""
    ssh: str = ""
    attach: tuple[str, ...] = ()


def pack(value: object) -> Message:
    return {"format": FORMAT, **msgspec.to_builtins(value)}


def unpack(message: object, kind: type[_T]) -> _T:
    found = message.get("format") if isinstance(message, dict) else None
    if found != FORMAT:
        theirs = f"format version {found}" if isinstance(found, int) else "an unknown format version"
        raise BadMessage(
            f"it uses {theirs}, not {FORMAT}. Install the same version of parallel-issues on every machine"
        )
    try:
        return msgspec.convert(message, kind)
    except (msgspec.ValidationError, UnicodeError):
        raise BadMessage("it is not well-formed") from None


def unstarted(ending: Ending, detail: str) -> Outcome:
    return Outcome(ending, detail, agent_started=False)


def digests(gates: Iterable[Gate]) -> dict[str, str]:
    return {gate.name: sha256(gate.command.encode(errors="replace")).hexdigest() for gate in gates}


def is_name(text: str) -> bool:
    """Whether it is safe as a file's name, as part of a ref and as an argument."""
    return _NAME.fullmatch(text) is not None


def check_request(request: JobRequest) -> None:
    """A worker makes paths, refs and arguments of these fields. It picks the branch, and looks the agent up, itself."""
    job, check = request.job, request.job.message_check
    amounts = (request.lease, job.timeout, job.stall, 1 if job.budget_usd is None else job.budget_usd)
    valid = {
        "id": is_name(job.id),
        "run": is_name(job.run),
        "start": are_ids(job.start),
        "base": job.base is None or are_ids(job.base),
        "commits": job.commits.fixed is None or are_ids(job.commits.fixed),
        "message_check": check is None or (check.messages and _BRANCH.fullmatch(check.branch)),
        "session": job.session is None or _SESSION.fullmatch(job.session.id),
        "task": job.task and "\0" not in job.task,
        "skill": "\0" not in (job.skill or ""),
        "limits": all(0 < amount < math.inf for amount in amounts),
    }
    if bad := [name for name, good in valid.items() if not good]:
        raise BadMessage(f"these fields are not valid: {', '.join(bad)}")
