"""Where the Temporal server is and how to reach it, by Temporal's own conventions."""

import asyncio
import logging
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import tenacity
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowHandle
from temporalio.envconfig import ClientConfigProfile, ClientConnectConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, UserError
from parallel_issues.forges.address import is_loopback
from parallel_issues.structs import Struct
from parallel_issues.system.masking import SecretMask
from parallel_issues.system.process import SHORTEST_SECRET
from parallel_issues.text import one_line

FROM_PROFILE = "env"  # in place of HOST:PORT
DEFAULT_PORT = 7233
RPC_LIMIT = timedelta(seconds=4)
_DENIED = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)


class Endpoint(Struct, frozen=True):
    address: str
    options: ClientConnectConfig
    secrets: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Endpoint({self.address!r})"  # the rest is secret

    async def connect(self) -> Client:
        try:
            async with asyncio.timeout(2 * RPC_LIMIT.total_seconds()):
                return await Client.connect(**self.options, runtime=_runtime())
        except (RuntimeError, ValueError, TimeoutError) as error:
            raise Outage(self.describe(error)) from error

    def describe(self, error: BaseException) -> str:
        """A phrase for people, with no secret in it."""
        if isinstance(error, Outage):
            return str(error)
        said = SecretMask(self.secrets).text(str(error)) or "no answer"
        if "Connection refused" in said:
            said = "connection refused"
        elif isinstance(error, RPCError) and error.status in _DENIED:
            said += " (check TEMPORAL_API_KEY or the client certificate)"
        elif isinstance(error, RPCError) and error.status is RPCStatusCode.NOT_FOUND:
            said += " (check TEMPORAL_NAMESPACE)"
        return f"the Temporal server at {self.address} cannot be used: {one_line(said, 300)}"


def find_endpoint(settings: Settings) -> Endpoint:
    """From the settings, Temporal's variables and its profiles. It opens no connection."""
    try:
        profile = ClientConfigProfile.load()
        options = profile.to_client_connect_config()
    except (RuntimeError, OSError, ValueError) as error:
        # Only the first line: the rest would quote the file, which may hold a key.
        cause = one_line(str(error).partition("\n")[0], 300)
        raise UserError(
            f"Temporal's connection settings cannot be read: {cause}. Check its TEMPORAL_* variables and temporal.toml."
        ) from error
    written = profile.address if settings.temporal in (None, FROM_PROFILE) else settings.temporal
    if not written:
        raise UserError("No Temporal server is named. Give --temporal HOST:PORT, or set TEMPORAL_ADDRESS.")
    address = _parse(written)
    if not options.get("api_key"):
        options.pop("api_key", None)
    options["target_host"], options["tls"] = address, options.get("tls", False)
    if not (options["tls"] or settings.temporal_insecure or is_loopback(f"//{address}")):
        raise UserError(
            f"The connection to {address} would be plain text, and whoever can reach that server can run agents on "
            "its workers. Use TLS (TEMPORAL_TLS=true, a client certificate or TEMPORAL_API_KEY), or, on a network "
            "that you trust, give --temporal-insecure."
        )
    key = profile.tls.client_private_key if profile.tls else None
    secrets = (profile.api_key, key.decode() if isinstance(key, bytes) else key, *profile.grpc_meta.values())
    long_enough = tuple(each for each in secrets if isinstance(each, str) and len(each) >= SHORTEST_SECRET)
    return Endpoint(address, options, long_enough)


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, RPCError) and error.status is not RPCStatusCode.NOT_FOUND


# The only RPCError that then gets through says that there is no such workflow.
through_outages = tenacity.retry(retry=tenacity.retry_if_exception(_is_outage), wait=tenacity.wait_fixed(0.5))


async def describe_workflow(handle: WorkflowHandle[Any, Any]) -> WorkflowExecutionDescription | None:
    """None if the server does not know it. Waits through any outage."""
    try:
        return await through_outages(handle.describe)(rpc_timeout=RPC_LIMIT)
    except RPCError:
        return None


def _parse(written: str) -> str:
    try:
        parts = urlsplit(f"//{written.strip()}")
        host, port = parts.hostname, parts.port
        valid = port != 0 and not (parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc)
    except ValueError:
        host, port, valid = None, None, False
    if not (valid and host) or any(character.isspace() for character in host):
        raise UserError(
            "The Temporal server's address must be HOST:PORT, as in 127.0.0.1:7233, with no scheme or user."
        )
    return f"{f'[{host}]' if ':' in host else host}:{port or DEFAULT_PORT}"


@cache
def _runtime() -> Runtime:
    """A runtime that logs nothing. The SDK would otherwise log every retry of an outage that we report once."""
    logger = logging.getLogger("temporalio")
    logger.addHandler(logging.NullHandler())
    logger.propagate = False
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)
