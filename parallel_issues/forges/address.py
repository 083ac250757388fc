"""Where a repository is, whatever its forge."""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from parallel_issues.errors import UserError
from parallel_issues.structs import Struct
from parallel_issues.system import process
from parallel_issues.system.git import Git

REPO = re.compile(r"[A-Za-z0-9_][\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_SCP = re.compile(r"(?:[^@/]+@)?(\w[\w.-]+):(?!//)(.+)")
_SCHEMES = ("https", "http", "ssh", "git", "git+ssh", "ssh+git")


class Address(Struct, frozen=True):
    repo: str  # OWNER/NAME
    api_url: str
    host: str  # of the web pages, and as `gh` knows it
    site: str = ""  # where the web pages are, if that is not https://HOST
    is_guessed: bool = False  # from an ssh remote, where the web pages may have a port or a sub-path

    @property
    def web_url(self) -> str:
        return self.site or f"https://{self.host}"


def split_remote(url: str) -> tuple[str, str]:
    """The host as it is written, and the path. Both are empty if it is no address."""
    if scp := _SCP.fullmatch(url.strip()):
        return scp[1], scp[2]
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        _ = parts.port  # raises for one that is not a number
        if parts.scheme in _SCHEMES:
            return parts.hostname or "", parts.path
    return "", ""


def remote_urls(git: Git, name: str) -> list[str]:
    """After `insteadOf` and before it, as that can expand a shorthand, or turn the forge's address into a mirror's."""
    if name not in git.remotes:
        return []
    urls = git.run("remote", "get-url", name, check=False).text.strip(), git.config(f"remote.{name}.url") or ""
    return list(dict.fromkeys(urls))


def ssh_host(alias: str) -> str:
    settings = process.run(["ssh", "-G", "--", alias], timeout=5, check=False).text
    real = re.search(r"^hostname (\S+)", settings, re.MULTILINE)
    return real[1] if real else alias


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username)
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def well_formed(token: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise UserError(f"The token from {source} holds a space or a character that no token has. Copy it again.")
    return token
