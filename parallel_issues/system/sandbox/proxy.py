"""The only way out of a sandbox: an HTTP proxy with an allow-list, and forwarding for ports of this machine.

It runs on threads of the supervisor. The sockets that it listens on were opened inside, so nothing has to relay.
"""

import base64
import select
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import BufferedReader
from ipaddress import IPv6Address, ip_address
from urllib.parse import SplitResult, unquote, urlsplit

from parallel_issues.config.hosts import HostPort
from parallel_issues.errors import UserError

_CHUNK = 1 << 16
_MOST_HEADERS = 200
_CONNECT_SECONDS = 30
_NOT_PASSED_ON = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")


class _NotAllowed(Exception):
    pass


def may_resolve_to(rule: HostPort, address: str) -> bool:
    """Anybody may own a name below a wildcard, and point it at our network. No name leads to a cloud's metadata."""
    found = ip_address(address)
    if isinstance(found, IPv6Address):
        found = found.ipv4_mapped or found
    if rule.is_wildcard:
        return found.is_global
    return rule.host == address or not (found.is_link_local or found.is_unspecified)


def upstream_proxies(env: Mapping[str, str]) -> dict[str, SplitResult]:
    """The user's own proxy for each scheme."""
    found = {}
    for scheme in ("http", "https"):
        names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
        if name := next(filter(env.get, names), None):
            url = env[name] if "://" in env[name] else f"http://{env[name]}"
            if not (url.startswith("http://") and HostPort.parse(url)):
                advice = f"Set {names[0]} to one, or unset {name}."
                raise UserError(f"The sandbox can only go on through an http:// proxy, and {name} is none. {advice}")
            found[scheme] = urlsplit(url)
    return found


class Proxy:
    def __init__(self, rules: Sequence[HostPort], env: Mapping[str, str], on_refusal: Callable[[str], None]) -> None:
        """`on_refusal` is called on another thread, with the entry that would have allowed the request."""
        self._rules = rules
        self._upstreams = upstream_proxies(env)
        self._no_proxy = env.get("no_proxy") or env.get("NO_PROXY") or ""
        self._on_refusal = on_refusal
        self._listeners: dict[socket.socket, HostPort | None] = {}
        self._closed, self._closer = socket.socketpair()

    def serve(self, listeners: Mapping[socket.socket, HostPort | None]) -> None:
        """Each socket forwards to its own address on this machine, or with None speaks the proxy's protocol."""
        self._listeners.update(listeners)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closer.close()

    def _accept(self) -> None:
        with self._closed:
            while self._closed not in (ready := select.select([self._closed, *self._listeners], [], [])[0]):
                for listener in ready:
                    with suppress(OSError, RuntimeError):  # out of descriptors or threads: the client sees a failure
                        connection = listener.accept()[0], self._listeners[listener]
                        threading.Thread(target=self._handle, args=connection, daemon=True).start()
        for listener in self._listeners:
            listener.close()

    def _handle(self, client: socket.socket, forward_to: HostPort | None) -> None:
        with suppress(OSError, ValueError), client, client.makefile("rb") as request:
            if not forward_to:
                self._answer(client, request)
                return
            with _dial(forward_to.host, forward_to.port) as server:
                _exchange(client, server, lambda: _send_all(request, server))

    def _answer(self, client: socket.socket, request: BufferedReader) -> None:
        first, *headers = _read_head(request)
        method, target, version = first.decode("latin-1").split()
        tunnel = method == "CONNECT"
        wanted = HostPort.parse(target) if tunnel or target.startswith("http://") else None
        if not wanted or not wanted.port or wanted.is_wildcard:
            _reply(client, "400 Bad Request", "This proxy takes CONNECT, and requests for http:// addresses.")
            return
        upstream = self._upstream_for(wanted, "https" if tunnel else "http")
        try:
            server = self._connect(wanted, upstream)
        except _NotAllowed:
            entry = str(HostPort(wanted.host) if wanted.port in (80, 443) and not wanted.is_loopback else wanted)
            self._on_refusal(entry)
            _reply(client, "403 Forbidden", f"The sandbox does not allow {entry}. It is not in sandbox_hosts.")
            return
        except OSError as error:
            _reply(client, "502 Bad Gateway", f"{'Your proxy' if upstream else wanted} cannot be reached: {error}")
            return
        with server:
            if tunnel:
                if upstream:  # whose answer goes to the client
                    server.sendall(f"CONNECT {wanted} HTTP/1.1\r\nHost: {wanted}\r\n{_login(upstream)}\r\n".encode())
                else:
                    client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                if not upstream or _pass_on_answer(server, client):
                    _exchange(client, server, lambda: _send_all(request, server))
                return
            url, host = urlsplit(target), str(wanted).removesuffix(":80")
            path = (f"http://{host}" if upstream else "") + (url.path or "/") + (f"?{url.query}" if url.query else "")
            head = f"{method} {path} {version}\r\nHost: {host}\r\nConnection: close\r\n{_login(upstream)}"
            kept = (line for line in headers if line.partition(b":")[0].lower() not in _NOT_PASSED_ON)
            server.sendall(head.encode("latin-1") + b"".join(kept) + b"\r\n")
            _exchange(client, server, lambda: _send_body(headers, request, server))

    def _upstream_for(self, wanted: HostPort, scheme: str) -> SplitResult | None:
        if scheme not in self._upstreams or wanted.is_loopback:
            return None
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]  # slow to load

        return None if proxy_bypass_environment(str(wanted), {"no": self._no_proxy}) else self._upstreams[scheme]

    def _connect(self, wanted: HostPort, upstream: SplitResult | None) -> socket.socket:
        """A name is looked up only if it is allowed, as a look-up carries text out too. And then only once."""
        if not (rules := [rule for rule in self._rules if rule.covers(wanted)]):
            raise _NotAllowed
        if upstream:
            return _dial(upstream.hostname, upstream.port or 80)
        failure: Exception = _NotAllowed()
        for *_, (address, *_) in socket.getaddrinfo(wanted.host, wanted.port, type=socket.SOCK_STREAM):
            if any(may_resolve_to(rule, str(address)) for rule in rules):
                try:
                    return _dial(str(address), wanted.port)
                except OSError as error:
                    failure = error
        raise failure


def _dial(host: str | None, port: int | None) -> socket.socket:
    server = socket.create_connection((host, port or 0), _CONNECT_SECONDS)
    server.settimeout(None)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def _read_head(stream: BufferedReader | socket.SocketIO) -> list[bytes]:
    lines: list[bytes] = []
    while (line := stream.readline(_CHUNK)).strip():
        if len(lines) > _MOST_HEADERS or not line.endswith(b"\n"):
            raise ValueError("the head is too long")
        lines.append(line)
    return lines


def _login(upstream: SplitResult | None) -> str:
    if not (upstream and upstream.username):
        return ""
    secret = base64.b64encode(unquote(f"{upstream.username}:{upstream.password or ''}").encode()).decode()
    return f"Proxy-Authorization: Basic {secret}\r\n"


def _pass_on_answer(upstream: socket.socket, client: socket.socket) -> bool:
    """Whether it opened the tunnel. If not, it would take what the client sends next for a request of ours."""
    with upstream.makefile("rb", buffering=0) as answer:
        status, *_ = _read_head(answer)
    client.sendall(status + b"Content-Length: 0\r\n" * (b" 200" not in status) + b"\r\n")
    return b" 200" in status


def _reply(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)


def _exchange(client: socket.socket, server: socket.socket, send: Callable[[], None]) -> None:
    """Until the server has said all."""

    def keep_sending() -> None:
        try:
            send()
        except (OSError, ValueError):
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)

    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=keep_sending, daemon=True).start()
    try:
        while data := server.recv(_CHUNK):
            client.sendall(data)
    finally:
        client.shutdown(socket.SHUT_RDWR)


def _send_all(request: BufferedReader, server: socket.socket) -> None:
    while data := request.read1(_CHUNK):
        server.sendall(data)
    server.shutdown(socket.SHUT_WR)


def _send_body(headers: Sequence[bytes], request: BufferedReader, server: socket.socket) -> None:
    """And no more: a second request on the connection could name any host to the user's own proxy."""

    def copy(size: int) -> None:
        while size > 0 and (data := request.read1(min(size, _CHUNK))):
            server.sendall(data)
            size -= len(data)

    fields = {name: value for name, _, value in (line.lower().partition(b":") for line in headers)}
    if b"chunked" in fields.get(b"transfer-encoding", b""):
        while size := int(request.readline(_CHUNK).partition(b";")[0], 16):
            server.sendall(b"%x\r\n" % size)
            copy(size + 2)
        server.sendall(b"0\r\n\r\n")
    else:
        copy(int(fields.get(b"content-length", 0)))
    while request.read1(_CHUNK):
        pass
    server.shutdown(socket.SHUT_WR)
