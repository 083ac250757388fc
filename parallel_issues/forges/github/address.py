"""Which repository, on which server, with which token. It does not load PyGithub."""

import os
import re
from urllib.parse import urlsplit

from parallel_issues.errors import UserError
from parallel_issues.forges.address import (
    REPO,
    Address,
    is_loopback,
    is_web_address,
    remote_urls,
    split_remote,
    ssh_host,
    well_formed,
)
from parallel_issues.system import process
from parallel_issues.system.git import Git

GITHUB = "github.com"
# `github.com-work` and the like are the usual names in ~/.ssh/config for a second account.
_GITHUB_ALIAS = re.compile(r"(?:(?:ssh|www|api)\.)?github\.com(?:[-_][\w-]+)?")
_OTHER_FORGE = re.compile(
    r"(?:^|\.)(?:gitlab|gitea|forgejo|bitbucket|codeberg|gitee)\.|(?:^|\.)(?:sr\.ht|azure\.com|visualstudio\.com)$"
)


def parse_remote(url: str) -> tuple[str, str] | None:
    """The host, without a port, and OWNER/NAME. None for a local path or any other shape."""
    host, path = split_remote(url)
    repo = path.strip("/").removesuffix(".git")
    return (_web_host(host), repo) if host and REPO.fullmatch(repo) else None


def locate(git: Git, repo: str | None) -> Address | None:
    """None if neither `repo` nor `origin` names a repository that could be on a GitHub server."""
    found = _named(repo, git) if repo else remote_address(git, "origin")
    api_url = _configured_api()
    if found is None or api_url is None:
        return found
    api_host = urlsplit(api_url).hostname or ""
    return Address(found.repo, api_url, found.host if is_loopback(api_url) else _web_host(api_host))


def on_github(git: Git) -> bool:
    """Whether `origin` is known to be on GitHub, without asking any server."""
    origin = remote_address(git, "origin")
    return origin is not None and _is_github(origin.host)


def find_token(host: str) -> str:
    is_server = host != GITHUB and not host.endswith(".ghe.com")
    enterprise = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN") if is_server else ()
    for source in (*enterprise, "GH_TOKEN", "GITHUB_TOKEN"):
        if token := os.environ.get(source, "").strip():
            break
    else:
        source = "`gh auth token`"
        argv = ["gh", "auth", "token", "--hostname", host]
        done = process.run(argv, env=process.environment(token=True), timeout=20, check=False)
        token = "" if done.status else done.text.strip()
    if not token:
        variable = enterprise[0] if enterprise else "GH_TOKEN"
        raise UserError(f"There is no token for {host}. Set {variable}, or log in with `gh auth login -h {host}`.")
    return well_formed(token, source)


def token_warning(token: str) -> str | None:
    """Actions' own token is an app's installation token, and nothing in it tells it from another app's."""
    if token.startswith("ghs_") or os.environ.get("GITHUB_ACTIONS") == "true":
        return "Pull requests opened with GitHub Actions' own token get no CI. If this is that token, use another."
    return None


def is_other_forge(host: str) -> bool:
    return _OTHER_FORGE.search(host) is not None


def _configured_api() -> str | None:
    url = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/")
    if not url:
        return None
    if not is_web_address(url):
        raise UserError("GITHUB_API_URL is not an API address such as https://HOST/api/v3. Correct it, or unset it.")
    return url


def _named(repo: str, git: Git) -> Address:
    name = repo.strip().strip("/").removesuffix(".git")
    if REPO.fullmatch(name):
        origin = remote_address(git, "origin")
        return Address(name, origin.api_url, origin.host) if origin else Address(name, _api_url(GITHUB), GITHUB)
    if found := _address(name) or _address(f"https://{name}"):
        return found
    raise UserError("--repo does not name a repository on GitHub. Write it as OWNER/NAME.")


def remote_address(git: Git, name: str) -> Address | None:
    found = [address for url in remote_urls(git, name) if (address := _address(url))]
    return min(found, key=lambda address: not _is_github(address.host), default=None)


def _address(url: str) -> Address | None:
    remote = parse_remote(url)
    if remote is None:
        return None
    host, repo = remote
    port = None
    if url.strip().lower().startswith(("http://", "https://")):
        port = urlsplit(url.strip()).port
    elif not url.strip().lower().startswith("git://"):
        host = _behind_ssh_alias(split_remote(url)[0])
    # The token goes to this host, so one that is plainly another forge's is never tried.
    return None if is_other_forge(host) else Address(repo, _api_url(host, port), host)


def _behind_ssh_alias(alias: str) -> str:
    """Any name may be one, as it may for gh. A server that the user has named is taken by that name."""
    if alias.lower() in (GITHUB, os.environ.get("GH_HOST", "").lower()):
        return alias.lower()
    host = _web_host(ssh_host(alias))
    # What is left is an alias from a file that only git's own ssh command reads.
    return GITHUB if ("." not in host and "github" in host) or re.fullmatch(r"github\.com\.[\w-]+", host) else host


def _web_host(host: str) -> str:
    host = host.lower()
    if _GITHUB_ALIAS.fullmatch(host):
        return GITHUB
    return ".".join(host.split(".")[-3:]) if host.endswith(".ghe.com") else host


def _api_url(host: str, port: int | None = None) -> str:
    if host == GITHUB or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"https://{host}{f':{port}' if port else ''}/api/v3"


def _is_github(host: str) -> bool:
    named = (urlsplit(_configured_api() or "").hostname, os.environ.get("GH_HOST", "").lower())
    return host in named or host.endswith(".ghe.com") or not {"github", "ghe", "ghes"}.isdisjoint(host.split("."))
