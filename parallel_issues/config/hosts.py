"""The entries of an allow-list of hosts: `example.com`, `*.example.com`, `10.0.0.5:8080`, `[::1]:80` or a URL."""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from parallel_issues.config.values import parse_texts, quoted
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct

_NAME = re.compile(r"(?:\*\.)?[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63}){0,30}")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class HostPort(Struct, frozen=True):
    host: str  # in lower case. `*.example.com` stands for every name below that one.
    port: int | None = None  # None stands for any

    @classmethod
    def parse(cls, text: str) -> "HostPort | None":
        with suppress(ValueError):
            return cls(str(ip_address(text)))
        with suppress(ValueError):
            url = urlsplit(text if "://" in text else f"//{text}")
            host = (url.hostname or "").removesuffix(".")
            host = host if host.isascii() else host.encode("idna").decode()
            if url.port != 0 and ("://" in text or url.netloc == text):
                port = url.port or _DEFAULT_PORTS.get(url.scheme)
                return cls(host if _NAME.fullmatch(host) else str(ip_address(host)), port)
        return None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def is_wildcard(self) -> bool:
        return self.host.startswith("*.")

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host == "localhost"

    def covers(self, other: "HostPort") -> bool:
        named = other.host.endswith(self.host[1:]) if self.is_wildcard else other.host == self.host
        return named and self.port in (None, other.port)


def parse_hosts(value: object, what: object) -> tuple[str, ...]:
    hosts = []
    for text in parse_texts(value, what):
        if not (host_port := HostPort.parse(text)):
            forms = "`example.com`, `*.example.com` or `localhost:5432`"
            raise UserError(f"{what} holds {quoted(text)}, which is not a host. Write one in each entry, as {forms}.")
        hosts.append(str(host_port))
    return tuple(hosts)
