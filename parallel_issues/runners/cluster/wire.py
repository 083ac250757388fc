"""What an orchestrator and a worker say to each other.

A request and its response stay in a workflow's history, and text in them may quote a secret that neither side knows
to be one. So they are sealed, with a key of the attempt's and one of the worker's. Queries enter no history.
"""

import json
import math
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Job, Outcome, Progress
from parallel_issues.runners.cluster.repository_identity import RepositoryIdentity
from parallel_issues.structs import Struct, field

FORMAT = 1
ATTEMPT, DESK = "parallel-issues-attempt", "parallel-issues-worker"  # workflow types
LARGEST_SEALED = 1_500_000  # Temporal refuses a payload of 2 MB
_LARGEST_OPENED = 64 << 20
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,159}")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SESSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}")
_T = TypeVar("_T")

Message = dict[str, Any]


class BadMessage(Exception):
    """Its text quotes nothing of the message but the format, so it may enter a history."""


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
    """All that a history shows of an JobRequest or a JobResponse."""

    job: str
    agent: str
    sender: str  # a public key
    sealed: str


class WorkerQuery(Struct, frozen=True):
    """For a worker's card, or with `log` or `attach` for just that."""

    run: str
    job: str | None = None
    log: int | None = None  # from this offset
    attach: bool = False


class WorkerInfo(Struct, frozen=True):
    name: str
    key: str
    repository: RepositoryIdentity
    panes: int
    agents: tuple[str, ...]
    gates: Mapping[str, str]
    draining: bool = False
    taken: int = 0  # panes that other runs have
    jobs: Mapping[str, Progress] = field(default_factory=dict)  # of the run that asked
    started_at: float = 0  # tells a worker that has been started again from its former self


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
        raise BadMessage(f"it is not a well-formed {kind.__name__.lower()}") from None


def new_key() -> str:
    return bytes(PrivateKey.generate()).hex()


def public_key(key: str) -> str:
    return bytes(PrivateKey(bytes.fromhex(key)).public_key).hex()


def seal(value: JobRequest | JobResponse, job: Job, key: str, recipient: str) -> SealedMessage:
    # The json module, as msgspec refuses the names of files that are not UTF-8.
    sealed = _box(key, recipient).encrypt(zlib.compress(json.dumps(pack(value)).encode()))
    return SealedMessage(job.id, job.agent, public_key(key), b64encode(sealed).decode())


def unseal(envelope: SealedMessage, key: str, kind: type[_T]) -> _T:
    try:
        packed = _box(key, envelope.sender).decrypt(b64decode(envelope.sealed))
        message = json.loads(zlib.decompressobj().decompress(packed, _LARGEST_OPENED))
    except (CryptoError, ValueError, zlib.error):
        raise BadMessage("it was sealed for somebody else") from None
    return unpack(message, kind)


def _box(key: str, other: str) -> Box:
    return Box(PrivateKey(bytes.fromhex(key)), PublicKey(bytes.fromhex(other)))


def digests(gates: Iterable[Gate]) -> dict[str, str]:
    return {gate.name: sha256(gate.command.encode(errors="replace")).hexdigest() for gate in gates}


def is_name(text: str) -> bool:
    """Whether it is safe as a file's name, as part of a ref and as an argument."""
    return _NAME.fullmatch(text) is not None


def is_commit(text: str) -> bool:
    return _COMMIT.fullmatch(text) is not None


def check_order(order: JobRequest) -> None:
    """A worker makes paths, refs and arguments of these fields. It picks the branch, and looks the agent up, itself."""
    job = order.job
    amounts = (order.lease, job.timeout, job.stall, 1 if job.budget_usd is None else job.budget_usd)
    sound = {
        "id": is_name(job.id),
        "run": is_name(job.run),
        "start": is_commit(job.start),
        "base": job.base is None or is_commit(job.base),
        "session": job.session is None or _SESSION.fullmatch(job.session.id),
        "task": job.task and "\0" not in job.task,
        "skill": "\0" not in (job.skill or ""),
        "limits": all(0 < amount < math.inf for amount in amounts),
    }
    if bad := [name for name, good in sound.items() if not good]:
        raise BadMessage(f"these fields are not valid: {', '.join(bad)}")
