"""Encryption of a job's request and response, between a key of the job's and a key of the worker's.

Both stay in a workflow's history, and any text in them may quote a secret that neither side knows to be one.
"""

import json
import re
import zlib
from base64 import b64decode, b64encode
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey

from parallel_issues.model.job import Job
from parallel_issues.runners.cluster.wire import KEY, BadMessage, JobRequest, JobResponse, SealedMessage, pack, unpack
from parallel_issues.supervisor import records

LARGEST_SEALED = 1_500_000  # Temporal refuses a payload of 2 MB
_LARGEST_OPENED = 64 << 20
_T = TypeVar("_T")


def new_key() -> str:
    return bytes(PrivateKey.generate()).hex()


def stored_key(file: Path) -> str:
    """The private key in `file`, or a new one if that is missing or damaged."""
    key = records.read(file, str) or ""
    if not re.search(KEY, key):
        key = new_key()
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        records.write(file, key, durable=True)
    return key


def job_key(clone_key: str, job_id: str) -> str:
    """Derived, so that a job's response can be read even if its records are lost."""
    return blake2b(job_id.encode(), key=bytes.fromhex(clone_key), digest_size=PrivateKey.SIZE).hexdigest()


def public_key(key: str) -> str:
    return bytes(PrivateKey(bytes.fromhex(key)).public_key).hex()


def seal(value: JobRequest | JobResponse, job: Job, key: str, recipient: str) -> SealedMessage:
    # The json module, as msgspec refuses the names of files that are not UTF-8.
    sealed = _box(key, recipient).encrypt(zlib.compress(json.dumps(pack(value)).encode()))
    return SealedMessage(job.id, job.agent, public_key(key), b64encode(sealed).decode())


def unseal(message: SealedMessage, key: str, kind: type[_T]) -> _T:
    try:
        packed = _box(key, message.sender).decrypt(b64decode(message.sealed))
        opened = json.loads(zlib.decompressobj().decompress(packed, _LARGEST_OPENED))
    except (CryptoError, ValueError, zlib.error):
        raise BadMessage("it was sealed for somebody else") from None
    return unpack(opened, kind)


def _box(key: str, other: str) -> Box:
    return Box(PrivateKey(bytes.fromhex(key)), PublicKey(bytes.fromhex(other)))
